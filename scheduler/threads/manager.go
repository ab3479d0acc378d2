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

	"github.com/weir-sidecar/weir/instrumentation"
)

const (
	watchInterval = 100 * time.Millisecond
	// forgetAfter ends a grant that nobody renews, as for a worker that is no longer heard.
	forgetAfter = 15 * time.Second
	// maxCoreShare is what real-time threads may take together, so that heartbeats still run.
	maxCoreShare = 0.9
)

// Process is the owner of some threads.
type Process struct {
	PID int
	// Folder is the kernel's description of it, which stays that process's even if its id is used again.
	Folder *os.Root
}

// Request asks for a grant that some threads share. A zero Priority gives them back their process's settings.
type Request struct {
	// Name identifies the grant. Its CPU use carries over to the threads that have it next.
	Name     string
	Threads  []int
	Priority int
	instrumentation.Grant
}

// Manager holds threads to their grants. The zero value is ready, and safe for concurrent use.
type Manager struct {
	mu     sync.Mutex
	groups map[string]*group
	// idle holds the meters of grants that no threads have just now.
	idle map[string]meter
	// unpinnedAt is when each process was last rid of inherited cores.
	unpinnedAt map[int]time.Time
	stopped    bool
}

// Apply puts a grant in force, or back in force after drift, and returns what the kernel then says.
// It must be called again every few seconds.
func (mgr *Manager) Apply(p Process, want Request) instrumentation.Scheduling {
	mgr.mu.Lock()
	defer mgr.mu.Unlock()
	if len(want.Threads) == 0 {
		return instrumentation.Scheduling{}
	}
	if mgr.groups == nil {
		mgr.groups, mgr.idle = map[string]*group{}, map[string]meter{}
	}
	g, now := mgr.groups[want.Name], time.Now()
	if g != nil && (g.threads[0].pid != p.PID || !g.holds(want.Threads)) {
		mgr.drop(want.Name)
		g = nil
	}
	if g == nil {
		var err error
		if g, err = openGroup(p, want.Threads); err != nil {
			return instrumentation.Scheduling{Cause: err.Error()}
		}
		g.meter = mgr.idle[want.Name]
		g.meter.total, _ = g.cpu()
		g.meter.at, g.want, mgr.groups[want.Name] = now, want, g
	}
	if want.Priority == 0 || mgr.stopped {
		return mgr.drop(want.Name)
	}
	g.want, g.renewed = want, now
	return g.enforce()
}

func (mgr *Manager) drop(name string) instrumentation.Scheduling {
	g := mgr.groups[name]
	defer g.close()
	if used, alive := g.cpu(); alive {
		g.meter.charge(used, time.Now(), g.want.Grant, g.inForce.Class == instrumentation.FIFO)
	}
	delete(mgr.groups, name)
	g.want.Priority, mgr.idle[name] = 0, g.meter
	return g.enforce()
}

// Run watches for overruns until ctx ends, and then gives all threads their settings back for good.
func (mgr *Manager) Run(ctx context.Context) {
	for tick := time.Tick(watchInterval); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-tick:
			mgr.watch(time.Now())
		}
	}
	mgr.mu.Lock()
	defer mgr.mu.Unlock()
	mgr.stopped = true
	for id := range mgr.groups {
		mgr.drop(id)
	}
}

func (mgr *Manager) watch(now time.Time) {
	mgr.mu.Lock()
	defer mgr.mu.Unlock()
	maps.DeleteFunc(mgr.idle, func(_ string, m meter) bool { return now.Sub(m.at) > 2*maxPenalty })
	maps.DeleteFunc(mgr.unpinnedAt, func(_ int, at time.Time) bool { return now.Sub(at) > unpinInterval })
	byCore, unpinnedLoad := map[int][]*group{}, 0.0
	for id, g := range mgr.groups {
		used, alive := g.cpu()
		if !alive || now.Sub(g.renewed) > forgetAfter {
			mgr.drop(id)
			continue
		}
		if g.meter.charge(used, now, g.want.Grant, g.inForce.Class == instrumentation.FIFO) {
			g.enforce()
		}
		if core, pinned := g.inForce.CPU.Get(); g.inForce.Class == instrumentation.FIFO && pinned {
			byCore[core] = append(byCore[core], g)
		} else if g.inForce.Class == instrumentation.FIFO {
			unpinnedLoad += g.meter.recent / float64(runtime.NumCPU())
		}
	}
	for groups := range maps.Values(byCore) {
		demoteWorst(groups, unpinnedLoad, now)
	}
}

// demoteWorst demotes the worst of a core's groups if they overrun a little each, and too much together.
func demoteWorst(groups []*group, load float64, now time.Time) {
	worst := groups[0]
	for _, g := range groups {
		load += g.meter.recent
		if g.meter.recent-g.want.Share() > worst.meter.recent-worst.want.Share() {
			worst = g
		}
	}
	if load > maxCoreShare {
		worst.meter.demote(
			now,
			fmt.Sprintf(
				"it was demoted, as real-time threads took %.0f%% of its core and it was the furthest over its grant",
				100*load,
			),
		)
		worst.enforce()
	}
}
