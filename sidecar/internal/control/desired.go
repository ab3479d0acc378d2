package control

import (
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// desiredState returns what the engine is to maintain, whatever is paused. It is nil while the cluster is not seen.
func (c *cluster) desiredState() []engine.Holding {
	if !c.observing {
		return nil
	}
	all := []engine.Holding{}
	for _, t := range c.topologies {
		h := engine.Holding{Topology: t.ID, Name: t.Name, Targets: t.desired(), Profile: t.Profile.isActive(c.now)}
		h.Stateless = t.Entry.Stateless
		if len(h.Targets)+len(h.Stateless) == 0 && !h.Profile {
			continue
		}
		if t.Phase == instrumentation.Unreadable {
			h.Timing, h.Tasks, h.Workers = t.lastDesired.Timing, t.lastDesired.Tasks, t.lastDesired.Workers
		} else {
			h.Timing = timingOf(t.Topology)
			locateSubjects(t.Topology, &h)
		}
		t.lastDesired = h
		all = append(all, h)
	}
	return all
}

func timingOf(t *instrumentation.Topology) map[string]instrumentation.Timing {
	timing := map[string]instrumentation.Timing{}
	for i := range t.Components {
		c := &t.Components[i]
		if !c.Timing.IsRealtime() {
			continue
		}
		own := *c.Timing
		if c.Role == instrumentation.Spout {
			own.Deadline = own.EndToEnd()
		}
		timing[c.Name] = own
	}
	return timing
}

// locateSubjects adds the task numbers by which a host tells its own threads and workers.
func locateSubjects(t *instrumentation.Topology, h *engine.Holding) {
	for _, target := range h.Targets {
		if _, exists := t.Current(target); !exists || !targets.IsLeased(target) {
			continue
		}
		if h.Tasks == nil {
			h.Tasks, h.Workers = map[string][]int{}, map[string]int{}
		}
		worker, component := t.SubjectOf(target)
		if component != nil && len(component.Executors) > 0 && h.Tasks[component.Name] == nil {
			h.Tasks[component.Name] = taskBoundaries(component)
		}
		if worker == nil {
			continue
		}
		if task, found := firstTaskIn(t, worker.ID); found {
			h.Workers[worker.ID] = task
		}
	}
}

// taskBoundaries returns the first task of each executor, and then the one after the last.
func taskBoundaries(c *instrumentation.Component) (tasks []int) {
	for _, e := range c.Executors {
		tasks = append(tasks, e.FirstTask)
	}
	return append(tasks, c.Executors[len(c.Executors)-1].LastTask+1)
}

func firstTaskIn(t *instrumentation.Topology, worker string) (task int, found bool) {
	for i := range t.Components {
		executors := t.Components[i].Executors
		runsThere := func(e instrumentation.Executor) bool { return e.Worker == worker }
		if n := slices.IndexFunc(executors, runsThere); n >= 0 {
			return executors[n].FirstTask, true
		}
	}
	return 0, false
}
