package ds2

import (
	"math"
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/prose"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// worthwhile is the gain that justifies a restart when the machines are full.
// Threads that wait for a core look busy, so a smaller one is an illusion.
const worthwhile = 1.25

type direction int

const (
	stay direction = iota
	shrink
	grow
)

// plan is the sizes that a topology should have, and how they came about.
type plan struct {
	*graph
	avg       *average
	options   options
	sources   []source
	stages    []stagePlan
	hosting   *sizing.Hosting
	freeSlots int

	// cpu is the cores that the demand takes, and cpuShort is set if there are not that many.
	cpu      float64
	cpuShort bool
	workers  int
	// passes is the share of each source's demand that the largest sizes let through.
	passes []float64
	// reach is the same without the bound of 1: a backlog drains no faster than that allows.
	reach []float64
	// ahead is the multiple of the demand for which growth is sized.
	ahead float64
	// direction is why a restart is called for. Once it is, the other stages are resized too.
	direction direction
}

type stagePlan struct {
	present, size int
	split         split
	// leftAlone says why the stage is not sized, if it is not.
	leftAlone string
	// work is the executors' worth of useful time that the demand takes, and input its rate.
	work, input float64
	// useful is the most executors that the machines' cores could keep busy.
	useful int
}

// load is each stage's work at some rate, and the CPU for all of it.
type load struct {
	work, scale []float64
	cpu         float64
}

// makePlan returns a plan, or else the proposal that says why there is none.
func (m *memory) makePlan(g *graph, c sizing.Cluster, o options) (*plan, plugins.Proposal) {
	avg := &m.average
	p := &plan{graph: g, avg: avg, options: o, sources: m.findDemand(g, o), workers: len(g.Workers), freeSlots: c.FreeSlots}
	p.hosting = sizing.FindHosting(g.Topology, c, m.fastest.slowed(avg) && p.behind())
	for _, s := range p.sources {
		if a := g.activity[s.stage]; s.basis != gauged && s.basis != fromGoal && a.Failed > a.Out/2 {
			return nil, plugins.Hold(g.ID, reasonTuplesFailing,
				"%s emits %s and %s fail, so replays hide its demand. If tuples time out in long queues, set topology.max.spout.pending.",
				g.Components[s.stage].Name, prose.Rate(a.Out), prose.Rate(a.Failed))
		}
		if s.behind && avg.stages[s.stage].input == 0 {
			return nil, plugins.Hold(g.ID, plugins.NoData, "%s has input but emits nothing, so the cost of a tuple is unknown.", g.Components[s.stage].Name)
		}
	}
	demand, diverging := p.loadAt(func(s source) float64 { return s.demand })
	if diverging >= 0 {
		return nil, plugins.Hold(g.ID, reasonUnboundedCycle,
			"The cycle that feeds %s sends back as much as it takes in, so no size would be enough.", g.Components[diverging].Name)
	}
	p.cpu = demand.cpu
	for i := range g.Components {
		n := len(g.Components[i].Executors)
		p.stages = append(p.stages, stagePlan{
			present: n, size: n, split: newSplit(g, i, avg.stages[i].taskIn, avg.window, m.contentions[i], demand.work[i]), leftAlone: p.whyLeftAlone(i),
			work: demand.work[i], input: demand.scale[i] * avg.stages[i].input, useful: m.fastest.mostUseful(i, avg.stages[i], p.hosting, o.target),
		})
	}
	p.ahead = m.peak.ration(p.sources, avg.end, g.Limits)
	p.findCeilings()
	p.size()
	return p, plugins.Proposal{}
}

func (p *plan) loadAt(rate func(source) float64) (load, int) {
	scale, diverging := propagate(p.graph, p.avg, p.sources, rate)
	least, most := 1.0, 0.0
	for _, s := range p.sources {
		least, most = min(least, scale[s.stage]), max(most, scale[s.stage])
	}
	l := load{work: make([]float64, len(scale)), scale: scale}
	for i, stage := range p.avg.stages {
		// In a cycle that keeps itself going, work seems to fall by more than the sources do. Elsewhere
		// it really does, where a stage has been working off its queue.
		if p.cyclic {
			scale[i] = max(scale[i], least)
		}
		l.work[i] = stage.work * scale[i]
		l.cpu += stage.cpu * scale[i]
	}
	if h := p.hosting; h != nil {
		l.cpu += h.Fixed + h.Network*most
	}
	return l, diverging
}

func (p *plan) whyLeftAlone(i int) string {
	c := p.Components[i]
	if c.Role == in.System {
		return "it is the engine's own"
	}
	if c.Role == in.Spout {
		if b := p.sourceAt(i).basis; b != gauged && b != fromGoal {
			return "a spout is resized only when its demand is known"
		}
	}
	if why := p.unmeasurable(i); why != "" {
		return why
	}
	if p.blind(i) {
		return "it has finished none of the tuples sent to it"
	}
	return ""
}

func (p *plan) behind() bool {
	return slices.ContainsFunc(p.sources, func(s source) bool { return s.behind })
}

func (p *plan) queuesInside() bool {
	return slices.ContainsFunc(p.sources, func(s source) bool { return secondsQueued(p.graph, s.reaches) > 0 })
}

func (p *plan) blind(i int) bool {
	return p.avg.stages[i].input == 0 && arriving(p.graph, p.avg, i, nil) > 0
}

func (p *plan) sourceAt(stage int) source {
	return p.sources[slices.IndexFunc(p.sources, func(s source) bool { return s.stage == stage })]
}

// waitsInside tells whether a stage's useful time may include waiting for input,
// as that of a spout does that polls or sleeps when it has no backlog.
func (p *plan) waitsInside(i int) bool {
	return p.Components[i].Role == in.Spout && !p.sourceAt(i).behind
}

// findCeilings works out how much of the demand can pass at all. Sizing the
// other stages for more than that would buy nothing.
func (p *plan) findCeilings() {
	byCPU := math.Inf(1)
	if h := p.hosting; h != nil && p.cpu > h.Fixed {
		byCPU = max(sizing.UsableCPU*h.Cores()-h.Fixed, 0) / (p.cpu - h.Fixed)
	}
	p.cpuShort, p.passes, p.reach = byCPU < 1, make([]float64, len(p.stages)), make([]float64, len(p.stages))
	for _, s := range p.sources {
		reach := math.Inf(1)
		for i, stage := range p.stages {
			if s.reaches[i] && stage.leftAlone == "" && !p.waitsInside(i) && stage.work > 0 {
				reach = min(reach, 1/(stage.work*stage.split.best()))
			}
		}
		// A ceiling that lets less through leaves CPU to spare.
		p.cpuShort = p.cpuShort && byCPU < reach
		p.reach[s.stage] = min(reach, byCPU)
		p.passes[s.stage] = min(p.reach[s.stage], 1)
	}
}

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
			if p.stages[i].leftAlone == "" {
				p.sizeStage(i, p.needsOf(ahead*steady.work[i], draining.work[i], afterRestart.work[i]), mayShrink)
			}
			executors += p.stages[i].size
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
	bound := func(size, present int) int {
		return [...]int{stay: present, shrink: min(size, present), grow: size}[p.direction]
	}
	for i := range p.stages {
		p.stages[i].size = bound(p.stages[i].size, p.stages[i].present)
	}
	p.workers = bound(p.workers, len(p.Workers))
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

func (p *plan) sizeStage(i int, n needs, mayShrink bool) {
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
		p.direction = grow
	case stage.size < stage.present && (underused || stage.present > s.most):
		p.direction = max(p.direction, shrink)
	}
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
