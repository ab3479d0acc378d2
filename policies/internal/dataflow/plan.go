package dataflow

import (
	"fmt"
	"math"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/prose"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// Worthwhile is the gain that justifies a restart when the machines are full.
// Threads that wait for a core look busy, so a smaller one is an illusion.
const Worthwhile = 1.25

// Direction is the way in which a size changes.
type Direction int

// Growth outranks the others.
const (
	Stay Direction = iota
	Shrink
	Grow
)

// Bound returns the size as far as the direction allows it.
func (d Direction) Bound(size, present int) int {
	return [...]int{Stay: present, Shrink: min(size, present), Grow: size}[d]
}

// Plan is the sizes that a topology should have, and how they came about.
type Plan struct {
	*Graph
	Mean      *Average
	margins   Margins
	Sources   []Source
	Stages    []StagePlan
	Hosting   *sizing.Hosting
	FreeSlots int
	// SlotsUnused says why it cannot have all of the free slots that the cluster has, if so.
	SlotsUnused string
	// held says which sizes are not proposed because they are not safe.
	held string
	// growthHeld is set if the plan called for growth, and none of it is safe.
	growthHeld bool

	// CPU is the cores that the demand takes, and CPUShort is set if there are not that many.
	CPU       float64
	CPUShort  bool
	ToWorkers int
	// Passes is the share of each source's demand that the largest sizes let through.
	Passes []float64
	// Reach is the same without the bound of 1: a backlog drains no faster than that allows.
	Reach []float64
	// Direction is why a restart is called for. Once it is, the other stages are resized too.
	Direction Direction
}

// OverallDirection is the way in which anything changes, with a restart or without.
func (p *Plan) OverallDirection() Direction {
	d := p.Direction
	for _, stage := range p.Stages {
		d = max(d, stage.Width)
	}
	return d
}

// StagePlan is one component's part of a plan.
type StagePlan struct {
	Present, Size int
	Split         Split
	// LeftAlone says why the stage is not sized, if it is not.
	LeftAlone string
	// Work is the executors' worth of useful time that the demand takes, and Input its rate.
	Work, Input float64
	// Useful is the most executors that the machines' cores could keep busy.
	Useful int
	// Width is why a stage that can be narrowed changes, whatever the others do.
	Width Direction
}

// busiest returns the share of its time that the demand asks of the busiest executor, at the planned size.
func (s StagePlan) busiest() float64 { return s.Work * s.Split.Busiest(s.Size) }

// Load is each stage's work at some rate, and the CPU for all of it.
type Load struct {
	Work, Scale []float64
	CPU         float64
}

// MakePlan returns a plan that keeps the present sizes, or else the proposal that says why there is none.
// Before the ceilings are worked out, amend adds what the policy has learned of each stage.
func (m *Observer) MakePlan(g *Graph, c sizing.Cluster, o Margins, amend func(*Plan)) (*Plan, plugins.Proposal) {
	avg := &m.Average
	p := &Plan{Graph: g, Mean: avg, margins: o, Sources: m.findDemand(g, o), ToWorkers: len(g.Workers)}
	c, p.SlotsUnused = c.UsableBy(g.Widths.Whole())
	p.FreeSlots = c.FreeSlots
	if most := g.Elastic.Max; most > 0 && g.Elastic.Assigned+c.FreeSlots > most && p.SlotsUnused == "" {
		p.SlotsUnused = fmt.Sprintf("It was submitted for at most %s.", prose.Plural(most, "extra worker"))
	}
	m.interrupted = false
	p.Hosting = sizing.FindHosting(g.Topology, c, m.minCosts.slowed(avg) && p.Behind())
	for _, s := range p.Sources {
		if a := g.Activity[s.Stage]; s.Basis != Gauged && s.Basis != FromGoal && a.Failed > a.Out/2 {
			return nil, plugins.Hold(g.ID, reasonTuplesFailing,
				"%s emits %s and %s fail, so replays hide its demand. If tuples time out in long queues, "+
					"set topology.max.spout.pending.",
				g.Components[s.Stage].Name, prose.Rate(a.Out), prose.Rate(a.Failed))
		}
		if s.behind && IsSilent(avg.Stages[s.Stage].Input) {
			return nil, plugins.Hold(g.ID, plugins.NoData,
				"%s has input but emits nothing, so the cost of a tuple is unknown.", g.Components[s.Stage].Name)
		}
	}
	demand, diverging := p.LoadAt(func(s Source) float64 { return s.Demand })
	if diverging >= 0 {
		return nil, plugins.Hold(g.ID, reasonUnboundedCycle,
			"The cycle that feeds %s sends back as much as it takes in, so no size would be enough.",
			g.Components[diverging].Name)
	}
	p.CPU = demand.CPU
	for i := range g.Components {
		n := len(g.Components[i].Executors)
		split := newSplit(g, i, avg.Stages[i].TaskIn, avg.Window, demand.Work[i])
		p.Stages = append(p.Stages, StagePlan{
			Present: n, Size: n, Split: split, LeftAlone: p.whyLeftAlone(i),
			Work: demand.Work[i], Input: demand.Scale[i] * avg.Stages[i].Input,
			Useful: split.Feeding(m.minCosts.maxUseful(i, avg.Stages[i], p.Hosting, o.Target)),
		})
	}
	amend(p)
	p.findCeilings()
	return p, plugins.Proposal{}
}

// LoadAt returns the load at a rate for each source, and the stage at fault if a cycle amplifies it, or -1.
func (p *Plan) LoadAt(rate func(Source) float64) (Load, int) {
	scale, diverging := propagate(p.Graph, p.Mean, p.Sources, rate)
	least, most := 1.0, 0.0
	for _, s := range p.Sources {
		least = min(least, scale[s.Stage])
		most = max(most, scale[s.Stage])
	}
	l := Load{Work: make([]float64, len(scale)), Scale: scale}
	for i, stage := range p.Mean.Stages {
		// In a cycle that keeps itself going, work seems to fall by more than the sources do. Elsewhere
		// it really does, where a stage has been working off its queue.
		if p.cyclic {
			scale[i] = max(scale[i], least)
		}
		l.Work[i] = stage.Work * scale[i]
		l.CPU += stage.CPU * scale[i]
	}
	if h := p.Hosting; h != nil {
		l.CPU += h.Fixed + h.Network*most
	}
	return l, diverging
}

func (p *Plan) whyLeftAlone(i int) string {
	c := p.Components[i]
	if c.Role == instrumentation.System {
		return "it is the engine's own"
	}
	if c.Role == instrumentation.Spout {
		if b := p.sourceAt(i).Basis; b != Gauged && b != FromGoal {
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

// Behind reports whether some spout has input that it cannot get through.
func (p *Plan) Behind() bool {
	return slices.ContainsFunc(p.Sources, func(s Source) bool { return s.behind })
}

// QueuesInside reports whether tuples wait over a second in some stage's queues.
func (p *Plan) QueuesInside() bool {
	return slices.ContainsFunc(p.Sources, func(s Source) bool { return secondsQueued(p.Graph, s.Reaches) > 0 })
}

func (p *Plan) blind(i int) bool {
	return p.Mean.Stages[i].Input == 0 && arriving(p.Graph, p.Mean, i, nil) > 0
}

func (p *Plan) sourceAt(stage int) Source {
	return p.Sources[slices.IndexFunc(p.Sources, func(s Source) bool { return s.Stage == stage })]
}

// WaitsInside tells whether a stage is a spout that waits for its source inside its own code. Only a backlog
// would show how much of that waiting its tuples take, so its work is no ground for fewer executors.
func (p *Plan) WaitsInside(i int) bool {
	const shareOfWork = 0.25
	mean := p.Mean.Stages[i]
	return !IsSilent(mean.Input) && mean.SourceWait > shareOfWork*mean.Work
}

// findCeilings works out how much of the demand can pass at all. Sizing the
// other stages for more than that would buy nothing.
func (p *Plan) findCeilings() {
	byCPU := math.Inf(1)
	if h := p.Hosting; h != nil && p.CPU > h.Fixed {
		byCPU = max(sizing.UsableCPU*h.Cores()-h.Fixed, 0) / (p.CPU - h.Fixed)
	}
	p.CPUShort = byCPU < 1
	p.Passes = make([]float64, len(p.Stages))
	p.Reach = make([]float64, len(p.Stages))
	for _, s := range p.Sources {
		reach := math.Inf(1)
		for i, stage := range p.Stages {
			if s.Reaches[i] && stage.LeftAlone == "" && stage.Work > 0 {
				reach = min(reach, 1/(stage.Work*stage.Split.Best()))
			}
		}
		// If a stage's ceiling is lower than the CPU's, CPU is not what is short.
		p.CPUShort = p.CPUShort && byCPU < reach
		p.Reach[s.Stage] = min(reach, byCPU)
		p.Passes[s.Stage] = min(p.Reach[s.Stage], 1)
	}
}

// MayShrink is false while the true load may be higher than it seems.
func (p *Plan) MayShrink() bool { return p.LoadIsKnown() && !p.Fails() }

// Fails reports whether a noticeable share of some spout's tuples fail.
func (p *Plan) Fails() bool {
	return slices.ContainsFunc(p.Sources, func(s Source) bool {
		return p.Activity[s.Stage].Failed > health.Noticeable*p.Activity[s.Stage].Out
	})
}

// LoadIsKnown reports whether the readings show all of the demand, and what it takes of each stage.
func (p *Plan) LoadIsKnown() bool {
	for _, s := range p.Sources {
		if s.Basis == LowerBound || s.Basis == Stuck || s.Basis == BeforeRestart || p.Passes[s.Stage] < 1 {
			return false
		}
		if c := &p.Components[s.Stage]; c.Source.Fault != "" || health.MayHaveUnseenBacklog(c) {
			return false
		}
	}
	for i := range p.Stages {
		if p.Components[i].Role != instrumentation.System && p.blind(i) {
			return false
		}
	}
	return true
}
