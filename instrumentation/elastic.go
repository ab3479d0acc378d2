package instrumentation

import (
	"fmt"
	"slices"
)

// ExtraWorkers is the number of workers beside the base workers. They hold only executors of spread
// stages, and come and go with no restart. It is the only target of its proposal, but for live knobs.
const ExtraWorkers Knob = "extra_workers"

// Elastic is what a topology has of extra workers.
type Elastic struct {
	// Max is the most that it can have.
	Max int
	// Assigned is the value of the knob. It includes those that are starting, down or being emptied.
	Assigned int
}

// IsSpread reports whether the component has executors in extra workers, when there are any.
func (c *Component) IsSpread() bool { return c.PerExtraWorker > 0 }

// HasSpreadStage reports whether an extra worker would have anything to do.
func (t *Topology) HasSpreadStage() bool {
	return slices.ContainsFunc(t.Components, func(c Component) bool { return c.IsSpread() })
}

// ExtraWorkersUp returns how many of the topology's listed workers are extra ones.
func (t *Topology) ExtraWorkersUp() (n int) {
	for i := range t.Workers {
		if t.Workers[i].Extra {
			n++
		}
	}
	return n
}

// BaseWorkers returns how many are not.
func (t *Topology) BaseWorkers() int { return len(t.Workers) - t.ExtraWorkersUp() }

// ExecutorsWith returns the executors that a component has beside so many extra workers.
func (t *Topology) ExecutorsWith(c *Component, extraWorkers int) int {
	if !c.IsSpread() {
		return len(c.Executors)
	}
	return max(0, len(c.Executors)+c.PerExtraWorker*(extraWorkers-t.ExtraWorkersUp()))
}

func currentExtraWorkers(t *Topology, target Target) (float64, bool) {
	return float64(t.Elastic.Assigned), target.Subject == "" && t.Elastic.Max > 0
}

func boundedByElastic(t *Topology, _ Target) Bounds {
	if !t.HasSpreadStage() && slices.ContainsFunc(t.Components, func(c Component) bool { return c.Keys.Routed }) {
		return Bounds{0, 0, "stateless, which lists none of its keyed stages"}
	}
	return Bounds{0, float64(t.Elastic.Max), "weir.elastic.workers"}
}

func resizesSpreadStages(t *Topology, target Target) (list []Target) {
	for i := range t.Components {
		if c := &t.Components[i]; c.IsSpread() {
			from, to := t.ExecutorsWith(c, int(target.From)), t.ExecutorsWith(c, int(target.To))
			list = append(list, Target{Knob: Executors, Subject: c.Name, From: float64(from), To: float64(to)})
		}
	}
	return list
}

func describeExtraWorkers(t Target) string {
	return fmt.Sprintf("extra workers from %v to %v", t.From, t.To)
}
