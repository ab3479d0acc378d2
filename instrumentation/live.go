package instrumentation

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// These restart nothing. A target stands until one with a To of 0 withdraws it, and its From is
// what [Topology.Stands]. All of them lapse once nobody looks after them.
const (
	// Width is how many executors of a [Component.Narrowable] stage get tuples: its first ones, or of a
	// spread stage as many in each worker. It may be more than there are, up to its tasks, for when there are more.
	Width Knob = "width"
	// Rate is the most tuples that a spout emits in a second. Its executors get equal parts.
	Rate Knob = "rate"
	// InFlight takes the place of a spout's [Component.MaxPending].
	InFlight Knob = "in_flight"
	// Cap is the most cores that a worker may use. Its subject is the worker's ID.
	Cap Knob = "cap"
	// Weight is a claim on cores that are short, where 1 is an ordinary thread's. Its subject is a
	// worker's ID, or a [StageName] for a part of what that worker gets.
	Weight Knob = "weight"
)

// The guard holds targets to these. The least cap keeps a worker's heartbeats alive.
const (
	MinCap    = 0.05
	MinWeight = 0.01
	MaxWeight = 100.0
)

// StageName names the executors that a component has in one worker.
func StageName(worker, component string) string { return worker + "/" + component }

// SplitStageName reverses [StageName]. The component is empty for a worker's ID alone.
func SplitStageName(name string) (worker, component string) {
	worker, component, _ = strings.Cut(name, "/")
	return worker, component
}

// Intake is the [Rate] and [InFlight] that are in force. Zero is for none.
type Intake struct {
	Rate     float64
	InFlight int
}

// Allotment is the [Cap] and [Weight] that are in force for a worker. Zero is for none.
type Allotment struct {
	Cap, Weight float64
	// Cause, if not empty, says why that is not what was asked for.
	Cause string
}

// Stands returns the value of a standing target, or 0 if there is none.
func (t *Topology) Stands(knob Knob, subject string) float64 {
	for i := range t.Standing {
		if held := &t.Standing[i]; held.Knob == knob && held.Subject == subject {
			return held.To
		}
	}
	return 0
}

// MuchThrottled is the share of time from which a cap is what sets a stage's pace.
const MuchThrottled = 0.1

// HeldBack says how a cap or a rate of Weir's sets the topology's pace, or returns "". No growth would fix that.
func (t *Topology) HeldBack() string {
	capped := slices.ContainsFunc(t.Workers, func(w Worker) bool { return w.Allotment.Cap > 0 })
	for i := range t.Components {
		c := &t.Components[i]
		if !capped && c.Intake.Rate == 0 {
			continue
		}
		a := c.Activity()
		if share := a.Throttled.Or(0); capped && share > MuchThrottled {
			const text = "A CPU cap holds %s back for %.0f%% of the time, so no size is what sets the pace."
			return fmt.Sprintf(text, c.Name, 100*share)
		}
		if c.Intake.Rate > 0 && a.Out > 0.9*c.Intake.Rate {
			const text = "%s is held to %.0f tuples a second, so no size is what sets the pace."
			return fmt.Sprintf(text, c.Name, c.Intake.Rate)
		}
	}
	return ""
}

// Active returns how many of the component's executors are not parked.
func (c *Component) Active() (n int) {
	for i := range c.Executors {
		if !c.Executors[i].Parked {
			n++
		}
	}
	return n
}

// Delay is what a [Class] is held to: a quantile of the latency, and the longest wait at a source.
// It has as much of that as is known.
func (t *Topology) Delay(quantile float64) Maybe[time.Duration] {
	latency, known := t.Latency.Quantile(quantile).Get()
	var longest time.Duration
	for i := range t.Components {
		c := &t.Components[i]
		wait, aged := c.Source.BacklogAge.Get()
		if backlog, counted := c.Source.Backlog.Get(); counted && !aged && c.Source.Offered.Or(0) > 0 {
			// It took so long to arrive.
			seconds := min(backlog/c.Source.Offered.Or(0), maxDuration.Seconds())
			wait, aged = time.Duration(seconds*float64(time.Second)), true
		}
		longest, known = max(longest, wait), known || aged
	}
	return Maybe[time.Duration]{latency + longest, known}
}
