package agent

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/scheduler/cgroups"
	"github.com/weir-sidecar/weir/scheduler/threads"
)

const (
	// uncappedStart lets a JVM load and compile its code.
	uncappedStart = 30 * time.Second
	// reapplyAfter is how often limits are applied again, which corrects drift and covers new threads.
	reapplyAfter = 3 * time.Second
	// releaseAfter is when a silent worker is uncapped, since its cap may be why it is silent.
	releaseAfter = 10 * time.Second
	maxReclaimed = 4096
)

// cpuLimits holds this host's workers to their caps and weights.
type cpuLimits struct {
	mu      sync.Mutex
	desired map[string]engine.Holding
	// manager is nil while the agent is not listening, or if opening it failed with problem.
	manager *cgroups.Manager
	problem error
	// workers are by their process ids.
	workers map[int]limitedWorker
	// reclaimed holds those that are known to be in no group of an earlier sidecar's.
	reclaimed  map[int]bool
	baseGroups baseGroups
}

type limitedWorker struct {
	limits  cgroups.Limits
	inForce instrumentation.Allotment
	at      time.Time
}

func (c *cpuLimits) setDesired(all []engine.Holding) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.desired = byTopology(all)
}

func (c *cpuLimits) open() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.workers = map[int]limitedWorker{}
	c.reclaimed = map[int]bool{}
	c.baseGroups = baseGroups{}
	c.manager, c.problem = cgroups.New(uncappedStart)
}

func (c *cpuLimits) close() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.manager != nil {
		err = c.manager.Close()
	}
	c.manager, c.workers = nil, nil
	return err
}

func (c *cpuLimits) releaseSilent(ctx context.Context) {
	for tick := time.Tick(reapplyAfter); ; {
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
		c.baseGroups.forgetSilent(time.Now())
		c.mu.Unlock()
	}
}

// release leaves one that fails for the next try.
func (c *cpuLimits) release(pid int) {
	if _, limited := c.workers[pid]; limited && c.manager.Release(pid) == nil {
		delete(c.workers, pid)
	}
}

func (c *cpuLimits) limitsOf(worker collector.LocalWorker, e Engine) (limits cgroups.Limits, wanted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.desired[worker.Topology]
	for _, t := range h.Targets {
		id, component := instrumentation.SplitStageName(t.Subject)
		task, known := h.Workers[id]
		if !known || !e.IsOf(worker, id, task) {
			continue
		}
		wanted = true
		switch {
		case t.Knob == instrumentation.Cap:
			limits.Cores = t.To
		case component == "":
			limits.Weight = t.To
		default:
			stage := cgroups.Stage{Weight: t.To, Name: component}
			for _, thread := range worker.Threads {
				if tasks := h.Tasks[component]; slices.Contains(tasks[:max(len(tasks)-1, 0)], thread.FirstTask) {
					stage.Threads = append(stage.Threads, thread.ID)
				}
			}
			if len(stage.Threads) > 0 {
				limits.Stages = append(limits.Stages, stage)
			}
		}
	}
	if e.Pooled {
		limits.Pool = fmt.Sprint(worker.Topology, ":", worker.Port)
	}
	return limits, wanted
}

// apply releases the process if limits is nil.
func (c *cpuLimits) apply(
	worker collector.LocalWorker,
	limits *cgroups.Limits,
) (instrumentation.Allotment, instrumentation.Maybe[time.Duration]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.manager == nil {
		if limits != nil && c.problem != nil {
			return instrumentation.Allotment{Cause: c.problem.Error()}, instrumentation.Maybe[time.Duration]{}
		}
		return instrumentation.Allotment{}, instrumentation.Maybe[time.Duration]{}
	}
	p := threads.Process{PID: worker.PID, Folder: worker.Folder}
	var throttled instrumentation.Maybe[time.Duration]
	if cgroup, err := c.manager.BaseGroup(p); err == nil {
		c.baseGroups[worker.Slot] = baseGroup{cgroup, time.Now()}
		throttled = instrumentation.Known(c.manager.Throttled(p.PID, cgroup))
	}
	if len(c.reclaimed) > maxReclaimed {
		clear(c.reclaimed)
	}
	c.reclaimed[p.PID] = c.reclaimed[p.PID] || c.manager.Reclaim(p) == nil
	if w := c.workers[p.PID]; limits == nil {
		c.release(p.PID)
	} else if time.Since(w.at) >= reapplyAfter || !reflect.DeepEqual(w.limits, *limits) {
		c.workers[p.PID] = limitedWorker{*limits, c.manager.Apply(p, *limits), time.Now()}
	}
	return c.baseGroups.checkWeight(worker.Slot, c.workers[p.PID].inForce), throttled
}
