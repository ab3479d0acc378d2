// Package threads gives threads of other processes their real-time scheduling, and takes it away
// from those that overrun. It is the only writer of those settings. It needs Linux.
package threads

import (
	"context"
	"fmt"
	"maps"
	"os"
	"runtime"
	"sync"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
)

const (
	watchEvery = 100 * time.Millisecond
	// forgetAfter ends a grant that nobody renews, as for a worker that is no longer heard.
	forgetAfter = 15 * time.Second
	// mostOfACore is what real-time threads may take together, so that heartbeats still run.
	mostOfACore = 0.9
)

// Process is the owner of some threads.
type Process struct {
	PID int
	// Folder is the kernel's description of it, which stays that process's even if its id is used again.
	Folder *os.Root
}

// Want is a grant that some threads share. A zero Priority gives them back their process's settings.
type Want struct {
	// Name is the grant's. What was used of it counts whichever threads have it next.
	Name     string
	Threads  []int
	Priority int
	in.Grant
}

// Warden holds threads to their grants. The zero value is ready, and safe for concurrent use.
type Warden struct {
	mu     sync.Mutex
	groups map[string]*group
	// idle holds the meters of grants that no threads have just now.
	idle map[string]meter
	// freed is when each process was last rid of inherited cores.
	freed   map[int]time.Time
	stopped bool
}

// Hold puts a grant in force, or back in force after drift, and returns what the kernel then says.
// It must be called again every few seconds.
func (w *Warden) Hold(p Process, want Want) in.Scheduling {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(want.Threads) == 0 {
		return in.Scheduling{}
	}
	if w.groups == nil {
		w.groups, w.idle = map[string]*group{}, map[string]meter{}
	}
	g, now := w.groups[want.Name], time.Now()
	if g != nil && (g.threads[0].pid != p.PID || !g.holds(want.Threads)) {
		w.drop(want.Name)
		g = nil
	}
	if g == nil {
		var err error
		if g, err = openGroup(p, want.Threads); err != nil {
			return in.Scheduling{Cause: err.Error()}
		}
		g.meter = w.idle[want.Name]
		g.meter.total, _ = g.cpu()
		g.meter.at, g.want, w.groups[want.Name] = now, want, g
	}
	if want.Priority == 0 || w.stopped {
		return w.drop(want.Name)
	}
	g.want, g.renewed = want, now
	return g.enforce()
}

func (w *Warden) drop(name string) in.Scheduling {
	g := w.groups[name]
	defer g.close()
	if used, alive := g.cpu(); alive {
		g.meter.charge(used, time.Now(), g.want.Grant, g.inForce.Class == in.FIFO)
	}
	delete(w.groups, name)
	g.want.Priority, w.idle[name] = 0, g.meter
	return g.enforce()
}

// Run watches for overruns until ctx ends, and then gives all threads their settings back for good.
func (w *Warden) Run(ctx context.Context) {
	for tick := time.Tick(watchEvery); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-tick:
			w.watch(time.Now())
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	for id := range w.groups {
		w.drop(id)
	}
}

func (w *Warden) watch(now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.idle, func(_ string, m meter) bool { return now.Sub(m.at) > 2*longestPenalty })
	maps.DeleteFunc(w.freed, func(_ int, at time.Time) bool { return now.Sub(at) > freeEvery })
	byCore, roaming := map[int][]*group{}, 0.0
	for id, g := range w.groups {
		used, alive := g.cpu()
		if !alive || now.Sub(g.renewed) > forgetAfter {
			w.drop(id)
			continue
		}
		if g.meter.charge(used, now, g.want.Grant, g.inForce.Class == in.FIFO) {
			g.enforce()
		}
		if core, pinned := g.inForce.CPU.Get(); g.inForce.Class == in.FIFO && pinned {
			byCore[core] = append(byCore[core], g)
		} else if g.inForce.Class == in.FIFO {
			roaming += g.meter.recent / float64(runtime.NumCPU())
		}
	}
	for groups := range maps.Values(byCore) {
		relieve(groups, roaming, now)
	}
}

// relieve demotes the worst of a core's groups if they overrun a little each, and too much together.
func relieve(groups []*group, load float64, now time.Time) {
	worst := groups[0]
	for _, g := range groups {
		if load += g.meter.recent; g.meter.recent-g.want.Share() > worst.meter.recent-worst.want.Share() {
			worst = g
		}
	}
	if load > mostOfACore {
		worst.meter.demote(now, fmt.Sprintf("it was demoted, as real-time threads took %.0f%% of its core and it was the furthest over its grant", 100*load))
		worst.enforce()
	}
}
