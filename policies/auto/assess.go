package auto

import (
	"cmp"
	"math"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// round is one cycle's view of a topology. Loads are in tuples per second, over all spouts.
type round struct {
	*dataflow.Plan
	*job
	now    time.Time
	window time.Duration
	latest dataflow.Sample
	// fresh is false if the engine repeats its readings.
	fresh bool
	// demand is the load in the averaged readings, emitted what is read of it, and backlog what waits, inside too.
	demand, emitted, backlog float64
	// machineFull is set if a worker's machine has no idle core, so that waiting for one passes for work.
	machineFull bool
	// atNodeLimit is set if that is a container at its CPU limit, which further workers in it would share.
	atNodeLimit bool
	models      []model
	// maxLoad is the most load that is worth sizing for.
	maxLoad float64
	// straggler is the worst executor that is slower than its peers, if that sets the pace.
	straggler *straggler
}

// model is what one stage can carry.
type model struct {
	// unit is the executors' worth of work that one tuple a second of load makes, at the present size.
	unit float64
	// busiest is the most that its busiest executor may be used.
	busiest float64
	// limit is the load at which something outside holds it, if that is known.
	limit float64
}

// assess returns a round, or else the proposal that says why there is none.
func (j *job) assess(t *in.Topology, nodes []in.Node, cluster sizing.Cluster, now time.Time) (*round, plugins.Proposal) {
	g, latest, hold := j.observer.Observe(t, cluster, now)
	if g != nil && costJumped(&j.observer.Average, latest) {
		j.observer.Average = dataflow.Average{}
		g, latest, hold = j.observer.Observe(t, cluster, now)
		j.observer.Average.Straddles = true
	}
	if g == nil {
		j.overloadedSince = time.Time{}
		j.tooLargeSince = time.Time{}
		j.faultSince = time.Time{}
		j.stall = stall{}
		j.plan.wanted = nil
		return nil, hold
	}
	r := &round{job: j, now: now, window: latest.Window, latest: latest, machineFull: onNode(t, nodes, health.IsFull)}
	r.atNodeLimit = r.machineFull && onNode(t, nodes, func(n in.Node) bool { return n.Limited() && health.IsFull(n) })
	margins := dataflow.Margins{Target: 0.8, High: health.Saturated, GrowthStep: 2}
	if isExact(g) {
		margins.High = 0.97
	}
	plan, hold := j.observer.MakePlan(g, cluster, margins, func(p *dataflow.Plan) {
		r.Plan = p
		r.readLoad(latest)
		r.learnStages()
	})
	if plan == nil {
		return nil, hold
	}
	r.findHeadroom()
	r.findMaxLoad()
	return r, hold
}

// costJumped reports whether a saturated stage takes much longer over a tuple than the average has it, which is then of no more use.
func costJumped(mean *dataflow.Average, latest dataflow.Sample) bool {
	const leap = 1.3
	for i, now := range latest.Stages {
		if was := mean.Stages[i]; now.Work > health.Saturated*float64(now.Executors) && now.Work*was.Input > leap*was.Work*now.Input {
			return true
		}
	}
	return false
}

// isExact reports whether both the demand and the work are measured closely enough for a thin margin.
func isExact(g *dataflow.Graph) bool {
	for i, c := range g.Components {
		_, gauged := c.Source.Offered.Get()
		if _, counted := c.Source.Backlog.Get(); c.Role == in.Spout && (!gauged || !counted) || c.Role != in.System && g.Activity[i].Origin != in.Exact {
			return false
		}
	}
	return true
}

func onNode(t *in.Topology, nodes []in.Node, matches func(in.Node) bool) bool {
	return slices.ContainsFunc(nodes, func(n in.Node) bool {
		return matches(n) && slices.ContainsFunc(t.Workers, func(w in.Worker) bool { return w.Node == n.ID })
	})
}

func (r *round) readLoad(latest dataflow.Sample) {
	var now float64
	guessed := false
	for _, s := range r.Sources {
		heldBack := s.Basis == dataflow.LowerBound || s.Basis == dataflow.FromGoal || s.Basis == dataflow.Stuck
		guessed = guessed || heldBack || r.Components[s.Stage].Source.Fault != "" && dataflow.IsSilent(latest.Stages[s.Stage].Offered)
		r.demand = r.demand + s.Demand
		r.emitted = r.emitted + r.Mean.Stages[s.Stage].Input
		r.backlog = r.backlog + s.Backlog + s.Inside
		if s.Basis == dataflow.Gauged || s.Basis == dataflow.Emitting {
			now += latest.Stages[s.Stage].Offered
		} else {
			now += s.Demand
		}
	}
	if dataflow.IsSilent(r.demand) {
		r.demand = 0
	}
	var stepped bool
	r.fresh, stepped = r.load.add(reading{latest.End, latest.Window, now, guessed}, r.Limits.ShrinkDelay, &r.history)
	if stepped {
		r.plan.forecast = nil
		r.learnDrift()
	}
}

// draining reports whether more gets through than arrives.
func (r *round) draining() bool { return r.emitted > r.demand }

func (r *round) isSized(i int) bool { return r.Stages[i].LeftAlone == "" }

// carries returns the load that a stage is good for at a size.
func (r *round) carries(i, size int) float64 {
	return r.models[i].busiest / (r.models[i].unit * r.Stages[i].Split.Busiest(size))
}

// fit returns the fewest executors, from some number on, that carry a load or come as close as is worth it.
func (r *round) fit(i, from int, load float64) int {
	s := &r.Stages[i].Split
	load = min(load, r.carries(i, s.Max)/s.Tolerance) * (1 - dataflow.Rounding)
	size := min(max(from, s.Min), s.Max)
	for size < s.Max && r.carries(i, size) < load {
		size += 1 + size/256
	}
	return min(size, s.Max)
}

// started returns the executors that a stage has without a restart.
func (r *round) started(i int) int {
	if c := &r.Components[i]; c.Narrowable {
		return r.Widths.Started(c)
	}
	return r.Stages[i].Present
}

// capacity returns the load that the topology carries without a restart.
func (r *round) capacity() float64 {
	most := math.Inf(1)
	for i := range r.Stages {
		if r.isSized(i) {
			most = min(most, r.carries(i, r.started(i)))
		}
	}
	return most
}

func (r *round) findMaxLoad() {
	r.maxLoad = math.Inf(1)
	if r.onlyThroughput() {
		r.maxLoad = r.Goal.Throughput
	}
	for i, stage := range r.Stages {
		if !r.isSized(i) {
			continue
		}
		if stage.Useful < stage.Split.Max {
			r.Stages[i].Split.Max = max(stage.Useful, min(r.started(i), stage.Split.Max), stage.Split.Min)
		}
		// At its ceiling a stage runs full, and the others must keep up with that.
		s := &r.Stages[i].Split
		r.maxLoad = min(r.maxLoad, r.carries(i, s.Max)/s.Tolerance/r.models[i].busiest, cmp.Or(r.models[i].limit, r.maxLoad))
	}
	if h := r.Hosting; h != nil && r.CPU > h.Fixed && r.demand > 0 {
		r.maxLoad = min(r.maxLoad, r.demand*max(sizing.UsableCPU*h.Cores()-h.Fixed, 0)/(r.CPU-h.Fixed))
	}
}

// onlyThroughput reports whether input beyond the goal may be left to wait.
func (r *round) onlyThroughput() bool {
	return r.Goal.Throughput > 0 && r.Goal.BacklogAge == 0 && len(r.Goal.Latency) == 0
}
