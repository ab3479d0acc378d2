package ds2

import (
	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// sizer fills in a plan's sizes.
type sizer struct {
	*dataflow.Plan
	options options
	// ahead is the multiple of the demand for which growth is sized.
	ahead float64
}

// needsOf lets the headroom that the target leaves do the catching up, and asks
// for more only if that would take too long.
func (p *sizer) needsOf(steady, draining, afterRestart float64) dataflow.Needs {
	o := p.options
	if p.CPUShort {
		return dataflow.Needs{Target: steady, OrGrow: steady / dataflow.Worthwhile, OrShrink: steady}
	}
	return dataflow.Needs{
		Target:   max(steady/o.Target, afterRestart/o.catchingUp),
		OrGrow:   max(steady/o.High, draining),
		OrShrink: max(steady/o.low, afterRestart/o.Target),
	}
}

func (p *sizer) size() {
	withBacklog := func(backlog func(dataflow.Source) float64) dataflow.Load {
		l, _ := p.LoadAt(func(s dataflow.Source) float64 {
			if passes := p.Passes[s.Stage]; passes < 1 || p.options.catchUp == 0 ||
				s.Basis != dataflow.Gauged && s.Basis != dataflow.BeforeRestart {
				return s.Demand * passes
			}
			rate := s.Demand + backlog(s)/p.options.catchUp.Seconds()
			if wait := p.Goal.BacklogAge; wait > 0 {
				// All that waits must be read within the goal. A pause that is longer breaks it at any size.
				rate = max(rate, backlog(s)/max(wait, sizing.Pause(p.Topology)).Seconds())
			}
			if s.Demand > 0 {
				rate = min(rate, s.Demand*p.Reach[s.Stage])
			}
			return rate
		})
		return l
	}
	steady := withBacklog(func(dataflow.Source) float64 { return 0 })
	draining := withBacklog(func(s dataflow.Source) float64 { return s.Backlog + s.Inside })
	afterRestart := withBacklog(func(s dataflow.Source) float64 {
		return s.Backlog + s.Inside + s.Demand*sizing.Pause(p.Topology).Seconds()
	})

	mayShrink := p.MayShrink()
	sizeStages := func(ahead float64) (executors int) {
		for i := range p.Stages {
			c, stage := &p.Components[i], &p.Stages[i]
			n := p.needsOf(ahead*steady.Work[i], draining.Work[i], afterRestart.Work[i])
			switch {
			case stage.LeftAlone != "":
			case c.Narrowable:
				p.sizeWidth(i, p.needsOf(steady.Work[i], draining.Work[i], draining.Work[i]), n, mayShrink)
				executors += max(0, p.Widths.Started(c)-stage.Size)
			default:
				p.Direction = max(p.Direction, p.sizeStage(i, n, mayShrink))
			}
			executors += stage.Size
		}
		return executors
	}
	executors := sizeStages(1)
	if p.Direction == dataflow.Grow && p.ahead > 1 {
		executors = sizeStages(p.ahead)
	}
	if p.Direction == dataflow.Shrink && !p.savesEnough() {
		p.Direction = dataflow.Stay
	}
	p.SizeWorkers(p.needsOf(steady.CPU, draining.CPU, afterRestart.CPU), executors)
	if p.Direction == dataflow.Shrink && (p.Behind() || p.QueuesInside()) {
		p.Direction = dataflow.Stay
	}

	// A shrink rounds nothing up: the guard would carry out the growth alone.
	for i := range p.Stages {
		if stage := &p.Stages[i]; !p.Components[i].Narrowable {
			stage.Size = p.Direction.Bound(stage.Size, stage.Present)
		}
	}
	p.ToWorkers = p.Direction.Bound(p.ToWorkers, len(p.Workers))
	p.MakeSafe()
}

// sizeWidth calls for a restart only if all the executors that a stage has are too few.
func (p *sizer) sizeWidth(i int, live, withRestart dataflow.Needs, mayShrink bool) {
	stage, started := &p.Stages[i], p.Widths.Started(&p.Components[i])
	stage.Width = p.sizeStage(i, live, mayShrink && !p.Behind() && !p.QueuesInside())
	if stage.Size > started &&
		(live.OrGrow*stage.Split.Busiest(started) > 1+dataflow.Rounding || started < stage.Split.Min) {
		p.Direction = dataflow.Grow
		p.sizeStage(i, withRestart, mayShrink)
		return
	}
	stage.Size = stage.Width.Bound(min(stage.Size, started), stage.Present)
	if stage.Size == stage.Present {
		stage.Width = dataflow.Stay
	}
}

func (p *sizer) sizeStage(i int, n dataflow.Needs, mayShrink bool) dataflow.Direction {
	stage := &p.Stages[i]
	s := stage.Split
	stage.Size = s.Fit(n.Target)
	if stage.Size > stage.Present {
		stage.Size = min(stage.Size, max(stage.Useful, stage.Present, s.Min))
	}
	if !mayShrink || p.WaitsInside(i) {
		stage.Size = max(stage.Size, min(stage.Present, s.Max))
	}
	share := s.Busiest(stage.Present)
	overloaded := n.OrGrow*share > 1+dataflow.Rounding && s.Busiest(stage.Size) < share
	smaller := s.Fit(n.OrShrink)
	// An idle acker is too cheap to restart for. It goes when something else changes.
	underused := smaller < stage.Present && n.OrShrink*s.Busiest(smaller) <= 1+dataflow.Rounding &&
		p.Components[i].Role != instrumentation.Acker
	switch {
	case stage.Size > stage.Present && (overloaded || stage.Present < s.Min):
		return dataflow.Grow
	case stage.Size < stage.Present && (underused || stage.Present > s.Max):
		return dataflow.Shrink
	}
	return dataflow.Stay
}
