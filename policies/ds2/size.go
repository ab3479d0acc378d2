package ds2

import (
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// needs is what some resource must provide: enough for the target, and the
// amounts above and below which the present size is changed.
type needs struct{ target, orGrow, orShrink float64 }

// needsOf lets the headroom that the target leaves do the catching up, and asks
// for more only if that would take too long.
func (p *plan) needsOf(steady, draining, afterRestart float64) needs {
	o := p.options
	if p.cpuShort {
		return needs{target: steady, orGrow: steady / worthwhile, orShrink: steady}
	}
	return needs{
		target:   max(steady/o.target, afterRestart/o.high),
		orGrow:   max(steady/o.high, draining),
		orShrink: max(steady/o.low, afterRestart/o.target),
	}
}

func (p *plan) size() {
	withBacklog := func(backlog func(source) float64) load {
		l, _ := p.loadAt(func(s source) float64 {
			if passes := p.passes[s.stage]; passes < 1 || p.options.catchUp == 0 || s.basis != gauged && s.basis != recalled {
				return s.demand * passes
			}
			rate := s.demand + backlog(s)/p.options.catchUp.Seconds()
			if wait := p.Goal.BacklogAge; wait > 0 {
				// All that waits must be read within the goal. A pause that is longer breaks it at any size.
				rate = max(rate, backlog(s)/max(wait, sizing.Pause(p.Topology)).Seconds())
			}
			if s.demand > 0 {
				rate = min(rate, s.demand*p.reach[s.stage])
			}
			return rate
		})
		return l
	}
	steady := withBacklog(func(source) float64 { return 0 })
	draining := withBacklog(func(s source) float64 { return s.backlog + s.inside })
	afterRestart := withBacklog(func(s source) float64 { return s.backlog + s.inside + s.demand*sizing.Pause(p.Topology).Seconds() })

	mayShrink := p.mayShrink()
	sizeStages := func(ahead float64) (executors int) {
		for i := range p.stages {
			c, stage := &p.Components[i], &p.stages[i]
			n := p.needsOf(ahead*steady.work[i], draining.work[i], afterRestart.work[i])
			switch {
			case stage.leftAlone != "":
			case c.Narrowable:
				p.sizeWidth(i, p.needsOf(steady.work[i], draining.work[i], draining.work[i]), n, mayShrink)
				executors += max(0, p.widths.Started(c)-stage.size)
			default:
				p.direction = max(p.direction, p.sizeStage(i, n, mayShrink))
			}
			executors += stage.size
		}
		return executors
	}
	executors := sizeStages(1)
	if p.direction == grow && p.ahead > 1 {
		executors = sizeStages(p.ahead)
	}
	if p.direction == shrink && !p.savesEnough() {
		p.direction = stay
	}
	if slices.Contains(p.Knobs, in.Workers) {
		if p.hosting != nil {
			p.sizeWorkers(p.needsOf(steady.cpu, draining.cpu, afterRestart.cpu), mayShrink)
		}
		p.limitWorkers(executors)
	}
	if p.direction == shrink && (p.behind() || p.queuesInside()) {
		p.direction = stay
	}

	// A shrink rounds nothing up: any growth would let it pass the guard's delay.
	for i := range p.stages {
		if stage := &p.stages[i]; !p.Components[i].Narrowable {
			stage.size = p.direction.bound(stage.size, stage.present)
		}
	}
	p.workers = p.direction.bound(p.workers, len(p.Workers))
}

// limitWorkers keeps the workers within the operator's limits, as far as slots and executors allow.
func (p *plan) limitWorkers(executors int) {
	present := len(p.Workers)
	p.workers = min(p.Limits.Workers.Clamp(p.workers), executors, present+p.freeSlots)
	switch allowed := p.Limits.Workers.Clamp(present); {
	case allowed > present && p.workers > present:
		p.direction = grow
	case allowed < present:
		p.direction = max(p.direction, shrink)
	}
}

// mayShrink is false while the true load may be higher than it seems.
func (p *plan) mayShrink() bool {
	for _, s := range p.sources {
		a := p.activity[s.stage]
		if s.basis == lowerBound || s.basis == stuck || s.basis == recalled || p.passes[s.stage] < 1 || a.Failed > noticeable*a.Out {
			return false
		}
		if p.Components[s.stage].Source.Fault != "" {
			return false
		}
	}
	for i := range p.stages {
		if p.Components[i].Role != in.System && p.blind(i) {
			return false
		}
	}
	return true
}

// sizeWidth calls for a restart only if all the executors that a stage has are too few.
func (p *plan) sizeWidth(i int, live, withRestart needs, mayShrink bool) {
	stage, started := &p.stages[i], p.widths.Started(&p.Components[i])
	stage.width = p.sizeStage(i, live, mayShrink && !p.behind() && !p.queuesInside())
	if stage.size > started && (live.orGrow*stage.split.busiest(started) > 1+rounding || started < stage.split.least) {
		p.direction = grow
		p.sizeStage(i, withRestart, mayShrink)
		return
	}
	if stage.size = stage.width.bound(min(stage.size, started), stage.present); stage.size == stage.present {
		stage.width = stay
	}
}

func (p *plan) sizeStage(i int, n needs, mayShrink bool) direction {
	stage := &p.stages[i]
	s := stage.split
	stage.size = s.fit(n.target)
	if stage.size > stage.present {
		stage.size = min(stage.size, max(stage.useful, stage.present, s.least))
	}
	if p.waitsInside(i) {
		stage.size = min(stage.size, max(stage.present, s.least))
	}
	if !mayShrink {
		stage.size = max(stage.size, min(stage.present, s.most))
	}
	share := s.busiest(stage.present)
	overloaded := n.orGrow*share > 1+rounding && s.busiest(stage.size) < share
	smaller := s.fit(n.orShrink)
	// An idle acker is too cheap to restart for. It goes when something else changes.
	underused := smaller < stage.present && n.orShrink*s.busiest(smaller) <= 1+rounding && p.Components[i].Role != in.Acker
	switch {
	case stage.size > stage.present && (overloaded || stage.present < s.least):
		return grow
	case stage.size < stage.present && (underused || stage.present > s.most):
		return shrink
	}
	return stay
}

func (p *plan) sizeWorkers(n needs, mayShrink bool) {
	h := p.hosting
	switch machines := h.Fit(n.target); {
	case machines > h.Present:
		p.workers = h.WorkersOn(machines)
		if h.Fit(n.orGrow) > h.Present {
			p.direction = grow
		}
	case mayShrink && machines < h.Nodes:
		p.workers = h.WorkersOn(machines)
		if h.Fit(n.orShrink) < h.Nodes && p.Limits.Workers.Clamp(p.workers) < len(p.Workers) {
			p.direction = max(p.direction, shrink)
		}
	}
}
