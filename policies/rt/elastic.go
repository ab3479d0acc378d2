package rt

import (
	"math"

	in "github.com/weir-sidecar/weir/instrumentation"
)

const (
	// A plan stays while the measured frequency is within these shares of the planned one.
	leastUse, mostUse = 0.35, 0.9
	headroom          = 1.25
	// Plans go in steps of √2, down to a 64th of the declared frequency.
	stepsPerDoubling, mostSteps = 2, 12
)

// followFrequency plans a stream for what is measured, with its declared period as the shortest.
func (j *job) followFrequency() {
	if j.stretch = 1; j.spread.Max == 0 {
		return
	}
	first := j.streams[0].Stages[0]
	steps, planned := 0.0, false
	if grant, admitted := j.granted[first.Name]; admitted {
		steps, planned = math.Round(stepsPerDoubling*math.Log2(float64(grant.Grant.Period)/float64(first.Period))), true
	}
	use, measured := j.useOfDeclared()
	if ofPlan := use * math.Exp2(steps/stepsPerDoubling); measured && (!planned || ofPlan < leastUse || ofPlan > mostUse) {
		steps = math.Floor(-stepsPerDoubling * math.Log2(use*headroom))
	}
	j.stretch = math.Exp2(min(max(steps, 0), mostSteps) / stepsPerDoubling)
	for i := range j.streams {
		j.streams[i] = j.streams[i].Stretched(j.stretch)
	}
}

// useOfDeclared returns the busiest spout's frequency over its declared one.
func (j *job) useOfDeclared() (use float64, measured bool) {
	for _, c := range j.Components {
		if c.Role != in.Spout || !c.Timing.IsRealtime() {
			continue
		} else if c.Timing.Release == in.Periodic {
			return 1, true
		}
		for _, e := range c.Executors {
			if e.Reading == nil {
				return 0, false
			}
			rate := c.Source.Offered.Or(0) / float64(len(c.Executors))
			for _, flow := range e.Reading.Out {
				if !flow.Control {
					rate = max(rate, flow.Rate)
				}
			}
			use = max(use, rate*c.Timing.Gap().Seconds())
		}
	}
	return use, use >= 0
}
