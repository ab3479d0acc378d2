// Package sizing holds what every policy that resizes stages must know: how large each may
// be, and how its load falls on whole tasks.
package sizing

import (
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
)

// Unbounded stands in for the ceiling of a stage that has none.
const Unbounded = 1 << 16

// Pause returns how long a restart is expected to stop the spouts.
func Pause(t *instrumentation.Topology) time.Duration { return t.Restart.Pause.Or(t.Restart.Drain) }

// Bounds returns the fewest and the most executors that a stage may have.
func Bounds(t *instrumentation.Topology, c *instrumentation.Component) (least, most int) {
	if slices.Contains(t.Limits.Excluded, c.Name) || c.IsSpread() && !c.Narrowable || c.Keys.Routed {
		return len(c.Executors), len(c.Executors)
	}
	most = min(t.Limits.Executors.Clamp(Unbounded), max(c.Source.Partitions.Or(Unbounded), 1))
	if c.Tasks > 0 {
		most = min(most, c.Tasks)
	}
	// Idle executors cost too little to restart an elastic topology's base workers for.
	if (c.Spare || t.Elastic.Max > 0) && !c.Narrowable {
		return min(max(t.Limits.Executors.Clamp(1), len(c.Executors)), most), most
	}
	return min(t.Limits.Executors.Clamp(1), most), most
}

// WhyExcluded says, in a clause, why a component is among those that keep their size. It may be nil.
func WhyExcluded(c *instrumentation.Component) string {
	if c != nil && c.Single != "" {
		return "its entry does not let it be resized, and " + c.Single
	}
	return "it is in limits.exclude"
}

// FedOnlyBy reports whether a component has inputs, and all have one of the groupings.
func FedOnlyBy(
	t *instrumentation.Topology,
	c *instrumentation.Component,
	groupings ...instrumentation.Grouping,
) (fed bool) {
	for _, e := range t.Edges {
		if e.To == c.Name {
			fed = true
			if !slices.Contains(groupings, e.Grouping) {
				return false
			}
		}
	}
	return fed
}

// MissingReadings says why a topology's readings do not cover it, or returns "".
func MissingReadings(t *instrumentation.Topology) string {
	if t.Phase != instrumentation.Running || len(t.Components) == 0 {
		return "The topology is not running."
	}
	for i := range t.Components {
		c := &t.Components[i]
		if missing := health.MissingReadings(c); missing != "" && c.Role != instrumentation.System {
			return "Nothing can be concluded while " + missing + "."
		}
	}
	return ""
}

// InGap reports whether a topology runs on while its readings are missing. What was seen of it before still counts.
func InGap(t *instrumentation.Topology) bool {
	return t.Phase == instrumentation.Running && MissingReadings(t) != ""
}

// TaskInputs returns each task's rate of input. Where only an executor's is
// known, its tasks are taken to share it evenly. Without tasks, it returns each executor's.
func TaskInputs(c *instrumentation.Component) []float64 {
	var rates []float64
	for _, e := range c.Executors {
		tasks := e.LastTask - e.FirstTask + 1
		if e.Reading != nil && c.Tasks == 0 {
			rates = append(rates, Input(e.Reading))
			continue
		}
		if e.Reading == nil || len(rates)+tasks > c.Tasks {
			return nil
		}
		if len(e.Reading.TaskIn) == tasks {
			rates = append(rates, e.Reading.TaskIn...)
			continue
		}
		for range tasks {
			rates = append(rates, Input(e.Reading)/float64(tasks))
		}
	}
	return rates
}

// Input returns the rate at which an executor takes tuples.
func Input(r *instrumentation.Reading) (rate float64) {
	for _, f := range r.In {
		rate += f.Rate
	}
	return rate
}

// CanRestart reports whether the knob [instrumentation.Restart] works on a worker.
func CanRestart(t *instrumentation.Topology, worker string) bool {
	return slices.Contains(t.Knobs, instrumentation.Restart) &&
		slices.ContainsFunc(t.Workers, func(w instrumentation.Worker) bool { return w.ID == worker && w.Restartable })
}
