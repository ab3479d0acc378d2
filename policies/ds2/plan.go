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

func (d direction) bound(size, present int) int {
	return [...]int{stay: present, shrink: min(size, present), grow: size}[d]
}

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

// course is the way in which anything changes, with a restart or without.
func (p *plan) course() direction {
	d := p.direction
	for _, stage := range p.stages {
		d = max(d, stage.width)
	}
	return d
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
	// width is why a stage that can be narrowed changes, whatever the others do.
	width direction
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
