package auto

import (
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// observation is one cycle's readings of a topology. The parts of the policy share it.
type observation struct {
	// flow is the DS2 model of the topology. Its sizes begin as the present ones, and become the proposal.
	flow   *dataflow.Plan
	now    time.Time
	latest dataflow.Sample
	// fresh is false if the engine repeats its readings.
	fresh bool
	// machineFull is set if a worker's machine has no idle core, so that waiting for one looks like work.
	machineFull bool
	// atNodeLimit is set if that machine is a container at its CPU limit, which further workers in it would share.
	atNodeLimit bool
	// cold is set while a worker may still be compiling its code.
	cold bool
}

// assess reads the demand and the capacity of a topology. If it cannot, it returns the proposal that says why.
func (j *job) assess(
	t *instrumentation.Topology,
	nodes []instrumentation.Node,
	cluster sizing.Cluster,
	now time.Time,
) (*decider, plugins.Proposal) {
	graph, latest, hold := j.observer.Observe(t, cluster, now)
	if graph != nil && costJumped(&j.observer.Average, latest) {
		j.observer.Average = dataflow.Average{}
		graph, latest, hold = j.observer.Observe(t, cluster, now)
		j.observer.Average.Straddles = true
	}
	if graph == nil {
		j.interrupt(sizing.InGap(t))
		return nil, hold
	}
	obs := &observation{now: now, latest: latest, machineFull: onNode(t, nodes, health.IsFull), cold: isCold(t)}
	obs.atNodeLimit = obs.machineFull &&
		onNode(t, nodes, func(n instrumentation.Node) bool { return n.Limited() && health.IsFull(n) })
	margins := dataflow.Margins{Target: 0.8, High: health.Saturated, GrowthStep: 2}
	if isExact(graph) {
		margins.High = 0.97
	}
	d := newDecider(j, obs)
	flow, hold := j.observer.MakePlan(graph, cluster, margins, func(flow *dataflow.Plan) {
		obs.flow = flow
		d.readDemand()
		d.readCosts()
	})
	if flow == nil {
		return nil, hold
	}
	d.findCapacity()
	return d, hold
}

func (d *decider) readDemand() {
	j := d.job
	if stepped := d.demand.read(&j.history); stepped {
		j.plan.forecast = nil
		d.learner.learnDrift()
	}
	// A history from a query comes some cycles after the first plan.
	if j.load.level > 0 && j.seed.plant(&j.history, j.load.level, d.now) {
		j.plan.forecast = nil
		j.plan.discard()
	}
}

func (d *decider) readCosts() {
	c := d.capacity
	c.stages, c.unit = make([]stageCapacity, len(d.flow.Stages)), unitOf(d.flow)
	for i := range c.stages {
		if c.isSized(i) {
			c.adopt(i, d.learner.learn(i))
			bounder{d.observation, c}.bound(i, d.job.costs.stages[i].mayBeLimited)
		}
	}
}

func (d *decider) findCapacity() {
	j, c := d.job, d.capacity
	margin := headroom{observation: d.observation, demand: d.demand, capacity: c, wait: &j.wait}
	margin.setUtilizations(j.costs.stages)
	c.machines = newMachines(d.observation, d.demand, margin.maxUtilization(), &j.cpu)
	d.maxBusy = min(margin.maxUtilization(), maxElasticCPUShare)
	bounds := bounder{d.observation, c}
	bounds.keepLatency(&j.latency)
	bounds.waitForSources(j.costs.stages)
	c.findMaxLoad()
	d.demand.stuck = !c.holdsInputBack()
}

// interrupt forgets whatever must last without a break before it is acted on. Over a mere gap in the readings,
// it keeps what calls for growth or a remedy.
func (j *job) interrupt(inGap bool) {
	j.tooLargeSince = time.Time{}
	j.plan.discard()
	if !inGap {
		j.overloadedSince, j.faultSince = time.Time{}, time.Time{}
	}
}

// costJumped reports whether a saturated stage now takes much longer per tuple than its average says.
func costJumped(mean *dataflow.Average, latest dataflow.Sample) bool {
	const jump = 1.3
	for i, now := range latest.Stages {
		was := mean.Stages[i]
		saturated := now.Work > health.Saturated*float64(now.Executors)
		if saturated && now.Work*was.Input > jump*was.Work*now.Input {
			return true
		}
	}
	return false
}

// isExact reports whether both the demand and the work are measured closely enough for a thin margin.
func isExact(g *dataflow.Graph) bool {
	for i, c := range g.Components {
		_, offeredKnown := c.Source.Offered.Get()
		_, backlogKnown := c.Source.Backlog.Get()
		if c.Role == instrumentation.Spout && (!offeredKnown || !backlogKnown) {
			return false
		}
		if c.Role != instrumentation.System && g.Activity[i].Origin != instrumentation.Exact {
			return false
		}
	}
	return true
}

func isCold(t *instrumentation.Topology) bool {
	const compileTime = 90 * time.Second
	for i := range t.Components {
		for _, e := range t.Components[i].Executors {
			if e.Uptime.Or(compileTime) < compileTime {
				return true
			}
		}
	}
	return false
}

func onNode(t *instrumentation.Topology, nodes []instrumentation.Node, matches func(instrumentation.Node) bool) bool {
	return slices.ContainsFunc(nodes, func(n instrumentation.Node) bool {
		return matches(n) &&
			slices.ContainsFunc(t.Workers, func(w instrumentation.Worker) bool { return w.Node == n.ID })
	})
}
