// Package threads gives threads of other processes their real-time scheduling, and takes it away
// from those that overrun. It is the only writer of those settings. It needs Linux.
package threads

import (
	"context"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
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
	Threads  []int
	Priority int
	in.Grant
}

// Warden holds threads to their grants. The zero value is ready, and safe for concurrent use.
type Warden struct {
	mu      sync.Mutex
	groups  map[groupID]*group
	stopped bool
}

type groupID struct{ pid, firstThread int }

// Hold puts a grant in force, or back in force after drift, and returns what the kernel then says.
// It must be called again every few seconds.
func (w *Warden) Hold(p Process, want Want) in.Scheduling {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(want.Threads) == 0 {
		return in.Scheduling{}
	}
	id, now := groupID{p.PID, slices.Min(want.Threads)}, time.Now()
	g := w.groups[id]
	if g != nil && !g.holds(want.Threads) {
		w.drop(id)
		g = nil
	}
	if g == nil {
		var err error
		if g, err = openGroup(p, want.Threads, now); err != nil {
			return in.Scheduling{Cause: err.Error()}
		}
	}
	if g.want, g.renewed = want, now; want.Priority == 0 || w.stopped {
		delete(w.groups, id)
		defer g.close()
		g.want.Priority = 0
	} else if w.groups == nil {
		w.groups = map[groupID]*group{id: g}
	} else {
		w.groups[id] = g
	}
	return g.enforce()
}

func (w *Warden) drop(id groupID) {
	g := w.groups[id]
	g.want.Priority = 0
	g.enforce()
	g.close()
	delete(w.groups, id)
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
