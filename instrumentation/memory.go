package instrumentation

import (
	"fmt"
	"slices"
)

const (
	// maxHeapShare is how full a change may leave a worker's heap. A generational collector keeps
	// up to a third of the heap for new objects, and thrashes once the rest is full.
	maxHeapShare = 0.6
	// A worker is under memory pressure if it spends pressureGC of its time collecting
	// while pressureHeapShare of its heap stays live.
	pressureGC        = 0.1
	pressureHeapShare = 0.6
)

// Memory is the heap of one worker.
type Memory struct {
	// LiveMB is what was still in use after the latest garbage collection.
	LiveMB Maybe[float64]
	// LimitMB is the most that the heap may grow to.
	LimitMB Maybe[float64]
	// GC is the share of the reading's window that was spent in garbage collection.
	GC Maybe[float64]
}

// UnderPressure reports whether the worker loses much time to collections that free little.
func (m Memory) UnderPressure() bool {
	limit, known := m.LimitMB.Get()
	return known && m.GC.Or(0) >= pressureGC && m.LiveMB.Or(0) >= pressureHeapShare*limit
}

// MemoryPressure describes, in a clause, a worker that is under memory pressure. It returns "" if none is.
func (t *Topology) MemoryPressure() string {
	for _, w := range t.Workers {
		if m := w.Memory; m.UnderPressure() {
			const text = "worker %s spends %.0f%% of its time in garbage collection, with %.0f of its %.0f MB live"
			return fmt.Sprintf(text, w.ID, 100*m.GC.Or(0), m.LiveMB.Or(0), m.LimitMB.Or(0))
		}
	}
	return ""
}

// HeapShortage says, in a clause, why the workers' heaps may not hold the topology once some targets
// are in force. It returns "" if they would, or if no worker would hold more than one does now.
//
// Fewer workers need measured heaps. Fewer executors can also gather a stage's tasks in one worker,
// which counts only where the heaps are measured.
func (t *Topology) HeapShortage(targets []Target) string {
	present := t.BaseWorkers()
	workers := sizeAfter(targets, Workers, "", present)
	merges := workers < present
	factor := float64(present) / float64(max(workers, 1))
	for i := range t.Components {
		c := &t.Components[i]
		executors := c.ExecutorsAfter(targets)
		if c.Role != Acker && (merges || executors < len(c.Executors)) {
			factor = max(factor, c.largestShare(executors, workers)/c.largestShare(len(c.Executors), present))
		}
	}
	if factor <= 1 {
		return ""
	}
	var total, fullest, limit float64
	for _, w := range t.Workers {
		live, measured := w.Memory.LiveMB.Get()
		own, limited := w.Memory.LimitMB.Get()
		switch {
		case (!measured || !limited) && merges:
			return fmt.Sprintf("the heap of worker %s is not measured", w.ID)
		case !measured || !limited:
			return ""
		case limit == 0 || own < limit:
			limit = own
		}
		total, fullest = total+live, max(fullest, live)
	}
	needed := min(total, factor*fullest)
	if needed <= maxHeapShare*limit || needed <= fullest {
		return ""
	}
	const text = "one worker could then hold %.0f MB of live heap, " +
		"and %.0f MB of its %.0f MB is the most that leaves room"
	return fmt.Sprintf(text, needed, maxHeapShare*limit, limit)
}

// largestShare returns the share of the component's tasks that its fullest worker holds
// when executors are dealt out in turn.
func (c *Component) largestShare(executors, workers int) float64 {
	executors, workers = max(executors, 1), max(workers, 1)
	together := (executors + workers - 1) / workers
	if c.Tasks == 0 {
		return float64(together) / float64(executors)
	}
	// The remainder goes to the first executors, one task each.
	longer := (c.Tasks%executors + workers - 1) / workers
	return float64(together*(c.Tasks/executors)+longer) / float64(c.Tasks)
}

// FewestWorkers returns how far the base workers can be merged, by [Topology.HeapShortage].
func (t *Topology) FewestWorkers() int {
	workers := t.BaseWorkers()
	for workers > 1 && t.HeapShortage([]Target{{Knob: Workers, To: float64(workers - 1)}}) == "" {
		workers--
	}
	return workers
}

// WorkersAfter returns the workers that the topology has once some targets are in force, extra ones included.
func (t *Topology) WorkersAfter(targets []Target) int {
	return sizeAfter(targets, Workers, "", t.BaseWorkers()) + sizeAfter(targets, ExtraWorkers, "", t.ExtraWorkersUp())
}

// ExecutorsAfter returns the executors that the component has once some targets are in force.
func (c *Component) ExecutorsAfter(targets []Target) int {
	return sizeAfter(targets, Executors, c.Name, len(c.Executors))
}

func sizeAfter(targets []Target, knob Knob, subject string, present int) int {
	i := slices.IndexFunc(targets, func(t Target) bool { return t.Knob == knob && t.Subject == subject })
	if i < 0 {
		return present
	}
	return int(targets[i].To)
}
