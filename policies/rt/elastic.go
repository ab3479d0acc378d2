package rt

import (
	"math"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/rtstorm"
)

const (
	// A plan stays while the measured frequency is within these shares of the planned one.
	minUse, maxUse = 0.35, 0.9
	headroom       = 1.25
	// A stream is limited to its planned frequency, so one that uses all of it may want much more.
	wholeUse, leap = 0.97, 4
	// Plans go in steps of √2, down to a 64th of the declared frequency.
	stepsPerDoubling, maxSteps = 2, 12
)

// followFrequency keeps the plan that is granted, and notes which would suit what is measured.
// The declared period is the shortest.
func (j *job) followFrequency() {
	j.declared, j.stretch, j.wanted = j.streams, 1, 1
	if j.spread.Max == 0 {
		return
	}
	first := j.streams[0].Stages[0]
	stretchOf := func(steps float64) float64 { return math.Exp2(min(max(steps, 0), maxSteps) / stepsPerDoubling) }
	grant, planned := j.granted[first.Name]
	if planned {
		j.plan(stretchOf(math.Round(stepsPerDoubling * math.Log2(float64(grant.Grant.Period)/float64(first.Period)))))
	}
	j.wanted = j.stretch
	use, measured := j.useOfDeclared()
	if ofPlan := use * j.stretch; measured && (!planned || ofPlan < minUse || ofPlan > maxUse) {
		if planned && ofPlan > wholeUse {
			use *= leap
		}
		j.wanted = stretchOf(math.Floor(-stepsPerDoubling * math.Log2(use*headroom)))
	}
	if !planned {
		j.plan(j.wanted)
	}
}

func (j *job) plan(stretch float64) { j.stretch, j.streams = stretch, j.stretched(stretch) }

func (j *job) stretched(factor float64) (streams []rtstorm.Stream) {
	for _, s := range j.declared {
		streams = append(streams, s.Stretched(factor))
	}
	return streams
}

// replan comes after all admissions, so that a job whose new plan does not fit keeps the one that it has.
func (r *admissionPass) replan() {
	for _, j := range r.jobs {
		if before := j.stretch; j.wanted != before && j.fault == nil && len(j.lost) == 0 {
			j.plan(j.wanted)
			if trial := r.cluster.Clone(); trial.Admit(j.asItIs()) == nil {
				r.cluster = trial
			} else {
				j.plan(before)
			}
		}
	}
}

// useOfDeclared returns the busiest spout's frequency over its declared one.
func (j *job) useOfDeclared() (use float64, measured bool) {
	for _, c := range j.Components {
		if c.Role != instrumentation.Spout || !c.Timing.IsRealtime() {
			continue
		} else if c.Timing.Release == instrumentation.Periodic {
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
