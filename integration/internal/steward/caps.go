package steward

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/scheduler/cgroups"
	"github.com/weir-sidecar/weir/scheduler/threads"
)

const (
	// uncappedStart lets a JVM load and compile its code.
	uncappedStart = 30 * time.Second
	// mendAfter is how soon drift and new threads are seen to.
	mendAfter = 3 * time.Second
	// releaseAfter frees a worker that is not heard, which its cap may be the cause of.
	releaseAfter  = 10 * time.Second
	mostReclaimed = 4096
)

// caps holds this host's workers to their caps and weights.
type caps struct {
	mu   sync.Mutex
	held map[string]engine.Holding
	// keeper is nil while the probes are not heard, or for the reason in trouble.
	keeper  *cgroups.Keeper
	trouble error
	// workers are by their process ids.
	workers map[int]capped
	// reclaimed holds those that are known to be in no group of an earlier sidecar's.
	reclaimed map[int]bool
	homes     homes
}

type capped struct {
	want    cgroups.Want
	inForce in.Allotment
	at      time.Time
}

func (c *caps) hold(all []engine.Holding) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = byTopology(all)
}

func (c *caps) open() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.workers, c.reclaimed, c.homes = map[int]capped{}, map[int]bool{}, homes{}
	c.keeper, c.trouble = cgroups.New(uncappedStart)
}

func (c *caps) close() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.keeper != nil {
		err = c.keeper.Close()
	}
	c.keeper, c.workers = nil, nil
	return err
}

func (c *caps) releaseSilent(ctx context.Context) {
	for tick := time.Tick(mendAfter); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		c.mu.Lock()
		for pid, w := range c.workers {
			if time.Since(w.at) > releaseAfter {
				c.release(pid)
			}
		}
		c.homes.forgetSilent(time.Now())
		c.mu.Unlock()
	}
}

// release leaves one that fails for the next try.
func (c *caps) release(pid int) {
	if _, held := c.workers[pid]; held && c.keeper.Release(pid) == nil {
		delete(c.workers, pid)
	}
}

func (c *caps) wantOf(worker collector.Neighbour, e Engine) (want cgroups.Want, wanted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.held[worker.Topology]
	for _, t := range h.Targets {
		id, component := in.SplitStageName(t.Subject)
		task, known := h.Workers[id]
		if !known || !e.IsOf(worker, id, task) {
			continue
		}
		switch wanted = true; {
		case t.Knob == in.Cap:
			want.Cores = t.To
		case component == "":
			want.Weight = t.To
		default:
			stage := cgroups.Stage{Weight: t.To, Name: component}
			for _, thread := range worker.Threads {
				if tasks := h.Tasks[component]; slices.Contains(tasks[:max(len(tasks)-1, 0)], thread.FirstTask) {
					stage.Threads = append(stage.Threads, thread.ID)
				}
			}
			if len(stage.Threads) > 0 {
				want.Stages = append(want.Stages, stage)
			}
		}
	}
	if e.Pooled {
		want.Pool = fmt.Sprint(worker.Topology, ":", worker.Port)
	}
	return want, wanted
}

// apply releases the process if there is no want.
func (c *caps) apply(worker collector.Neighbour, want *cgroups.Want) (in.Allotment, in.Maybe[time.Duration]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.keeper == nil {
		if want != nil && c.trouble != nil {
			return in.Allotment{Cause: c.trouble.Error()}, in.Maybe[time.Duration]{}
		}
		return in.Allotment{}, in.Maybe[time.Duration]{}
	}
	p := threads.Process{PID: worker.PID, Folder: worker.Folder}
	cgroup, err := c.keeper.Home(p)
	if err == nil {
		c.homes[worker.Slot] = home{cgroup, time.Now()}
	}
	if len(c.reclaimed) > mostReclaimed {
		clear(c.reclaimed)
	}
	c.reclaimed[p.PID] = c.reclaimed[p.PID] || c.keeper.Reclaim(p) == nil
	if w := c.workers[p.PID]; want == nil {
		c.release(p.PID)
	} else if time.Since(w.at) >= mendAfter || !reflect.DeepEqual(w.want, *want) {
		c.workers[p.PID] = capped{*want, c.keeper.Hold(p, *want), time.Now()}
	}
	return c.homes.checkWeight(worker.Slot, c.workers[p.PID].inForce), c.keeper.Throttled(p)
}
