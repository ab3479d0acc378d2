package auto

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
	"github.com/weir-sidecar/weir/policies/internal/prose"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

const (
	// Growth waits confirmGrowth for a second reading, and up to settleTimeout for the load to settle.
	confirmGrowth, settleTimeout = 10 * time.Second, 40 * time.Second
	// minSaving is the share of the executors that a restart must free.
	minSaving = 0.05
	// narrowAfter is how long a stage must be too wide before it is narrowed. Widening is done at once.
	narrowAfter = 20 * time.Second
)

// decider turns one cycle's demand, capacity and plan into a proposal.
type decider struct {
	*observation
	job      *job
	demand   *demand
	capacity *capacity
	learner  *learner
	planner  *planner
}

func newDecider(j *job, obs *observation) *decider {
	d := &demand{observation: obs, load: &j.load}
	c := &capacity{observation: obs, demand: d}
	return &decider{
		observation: obs, job: j, demand: d, capacity: c,
		learner: &learner{observation: obs, demand: d, capacity: c, learned: j.learned, costState: &j.costs},
		planner: &planner{observation: obs, demand: d, capacity: c, learned: j.learned, costs: &j.costs, plan: &j.plan},
	}
}

func (d *decider) decide(p *policy) plugins.Proposal {
	job, load := d.job, d.demand.load
	d.learner.learnShortfall()
	job.backoff.observe(d.capacity.startedExecutors(), d.now)
	faults := remedy{observation: d.observation, demand: d.demand, capacity: d.capacity, straggler: d.learner.straggler}
	if proposal, found := faults.propose(&job.faultSince); found {
		job.plan.discard()
		return proposal
	}
	d.setWidths()

	short := d.capacity.isShort()
	overloaded := short || d.capacity.needsMachines()
	overloadedFor := lasted(&job.overloadedSince, overloaded, d.now)
	confirmed := overloadedFor >= settleTimeout || overloadedFor >= confirmGrowth && load.settled
	confirming := overloadedFor >= 0 && !confirmed
	mustGrow := confirmed && short

	entry := d.planner.entryLoad()
	urgent, due := d.planner.isDue(mustGrow, entry)
	if d.planner.isOutdated() {
		job.plan.wanted, job.tooLargeSince = nil, time.Time{}
		urgent, due = mustGrow, true
	}
	if due && !confirming && (load.settled || confirmed) && p.mayPlan(urgent) {
		d.planner.replan(&p.solver, mustGrow, entry)
	}

	remark := d.adoptPlan(confirming)
	d.setWorkers(confirmed)
	if d.flow.Direction != dataflow.Stay {
		d.flow.MakeSafe()
		if d.flow.Direction == dataflow.Stay {
			remark = ""
		}
	}
	proposal := d.explain(remark)
	// A call makes only so many plans, and this topology may not have had its turn.
	awaitsPlan := mustGrow && !job.plan.forced
	if (confirming || awaitsPlan) && d.flow.Direction == dataflow.Stay && len(proposal.Targets) == 0 {
		proposal.Reason = plugins.Confirming
		proposal.Text = fmt.Sprintf(
			"The sizes are good for %s, which is too little for a load of %s and %.0f tuples in the backlog and "+
				"the queues. Waiting to see if this lasts.",
			d.presentRate(), prose.Rate(load.rise(time.Minute)), d.demand.backlog)
	}
	return proposal
}

// setWidths sizes the stages that need no restart. They look only a few readings ahead.
func (d *decider) setWidths() {
	demand, c := d.demand, d.capacity
	ahead, hysteresis := 2*d.latest.Window, 1.01
	load := demand.load.rise(ahead)
	drainTime := max(min(demand.allowedWait()/2, 30*time.Second), ahead)
	if demand.slack() == 0 {
		load *= 1 + 2*demand.load.noise
		drainTime, hysteresis = max(ahead, 3*time.Second), 1.05
	}
	if demand.queued() {
		load += min(demand.backlog/drainTime.Seconds(), 2*load)
	}
	load = min(load, c.maxLoad)
	for i := range d.flow.Stages {
		if !d.flow.Components[i].Narrowable || !c.isSized(i) {
			continue
		}
		stage, state := &d.flow.Stages[i], &d.job.costs.stages[i]
		wider, narrower := min(c.fit(i, 1, load), c.started(i)), c.fit(i, 1, load*hysteresis)
		tooWide := narrower < stage.Present && d.flow.MayShrink() && !demand.queued()
		tooWideFor := lasted(&state.tooWideSince, tooWide, d.now)
		if tooWideFor <= 0 {
			state.widest = 0
		}
		state.widest = max(state.widest, narrower)
		switch {
		case wider > stage.Present:
			stage.Size, stage.Width = wider, dataflow.Grow
		case tooWideFor >= min(narrowAfter, 10*d.latest.Window):
			stage.Size, stage.Width = state.widest, dataflow.Shrink
			state.tooWideSince = time.Time{}
		}
	}
}

// resize sums up how the plan's sizes differ from those that it began with.
type resize struct {
	grows bool
	// overLimit is set if a stage shrinks because it is over its bound.
	overLimit bool
	// present and saved count the executors of spouts and bolts.
	present, saved int
}

func (d *decider) plannedResize() (r resize) {
	plan := &d.job.plan
	for i, size := range plan.wanted {
		from, stage := plan.from[i], &d.flow.Stages[i]
		r.grows = r.grows || size > from
		r.overLimit = r.overLimit || d.capacity.isSized(i) && from > stage.Split.Max && size < from
		if role := d.flow.Components[i].Role; role != instrumentation.Acker && role != instrumentation.System {
			r.present += stage.Present
			r.saved += from - size
		}
	}
	return r
}

// adoptPlan puts the plan's sizes in place if they are due, and returns a remark on them.
func (d *decider) adoptPlan(confirming bool) (remark string) {
	plan, level, r := &d.job.plan, d.demand.load.level, d.plannedResize()
	grows := r.grows && (plan.forced || plan.covers > d.capacity.present())
	savesEnough := r.saved > 0 && float64(r.saved) >= minSaving*float64(r.present)
	shrinks := !grows && (r.overLimit || savesEnough && d.mayShrink())
	lasted(&d.job.tooLargeSince, shrinks, d.now)
	switch {
	case confirming:
		return ""
	case !grows && !shrinks:
		if plan.origin > 2*level && d.flow.MayShrink() {
			return fmt.Sprintf("It still allows for the %s of late.", prose.Rate(plan.origin))
		}
		return ""
	case shrinks && !r.overLimit && min(level, d.capacity.maxLoad) > plan.covers:
		// The load has jumped since the plan, and there is no new plan until it settles.
		return ""
	case d.backoffLeft() > 0:
		return fmt.Sprintf("It could do with %s fewer, but recent shrinks were undone, so it waits another %s.",
			prose.Plural(r.saved, "executor"), d.backoffLeft().Round(time.Second))
	}
	d.flow.Direction = dataflow.Shrink
	if grows {
		d.flow.Direction = dataflow.Grow
	}
	for i, size := range plan.wanted {
		// A shrink grows no stage, or the guard would carry out that growth alone.
		size = d.flow.Direction.Bound(size, plan.from[i])
		if size != plan.from[i] || !d.flow.Components[i].Narrowable {
			d.flow.Stages[i].Size = size
		}
	}
	goodFor := min(d.capacity.at(func(i int) int { return plan.wanted[i] }), d.capacity.maxLoad)
	if math.IsInf(goodFor, 1) {
		// No tuple has shown what one costs.
		return ""
	}
	return fmt.Sprintf("That is good for %s, going by %s.", prose.Rate(goodFor), plan.path.Method)
}

// backoffLeft returns how much longer a shrink is put off. The guard's shrink delay comes after that.
func (d *decider) backoffLeft() time.Duration {
	// A load far below its cycle, as when a source fails, does not count as a fall that was forecast.
	const farBelow = -0.25
	path := &d.job.plan.path
	if d.job.tooLargeSince.IsZero() || path.Cyclic && path.Surprise > farBelow {
		return 0
	}
	return d.job.backoff.delay - d.now.Sub(d.job.tooLargeSince)
}

// mayShrink is false while the readings may understate the load, or the restarts left are kept for growth.
func (d *decider) mayShrink() bool {
	flow, demand := d.flow, d.demand
	if !flow.MayShrink() || flow.QueuesInside() {
		return false
	}
	// A topology that is behind by an unknown amount has a backlog of zero.
	smallBacklog := demand.waited() < demand.pause()/2+time.Second && (!flow.Behind() || demand.backlog > 0)
	return smallBacklog && flow.Limits.RestartsLeft >= restartsToShrink(&flow.Limits)
}

// setWorkers resizes the workers along with a restart, and calls for one itself only if the machines are too few.
func (d *decider) setWorkers(overloaded bool) {
	flow, level := d.flow, d.demand.load.level
	workers, load := len(flow.Workers), level
	if flow.Direction != dataflow.Stay {
		load = max(load, d.job.plan.covers)
	} else if !overloaded && flow.Limits.Workers.Clamp(workers) >= workers {
		return
	}
	cpu := dataflow.Needs{
		Target:   d.capacity.cpuAt(load) / 0.8,
		OrGrow:   d.capacity.cpuAt(level) / sizing.UsableCPU,
		OrShrink: math.Inf(1),
	}
	flow.SizeWorkers(cpu, d.capacity.plannedExecutors())
	flow.ToWorkers = flow.Direction.Bound(flow.ToWorkers, workers)
}

func (d *decider) presentRate() string {
	return prose.Rate(min(d.capacity.present(), d.capacity.maxLoad))
}

// explain makes the proposal, and refines the DS2 model's reason by what only this policy knows.
func (d *decider) explain(remark string) plugins.Proposal {
	flow, demand, wait := d.flow, d.demand, &d.job.wait
	p := flow.Explain()
	p.Text = strings.TrimSpace(p.Text + " " + remark)
	p.Outlook = d.planner.outlook()
	// Only growth that answers a backlog can be asked to show a gain.
	if flow.Direction == dataflow.Grow && !demand.queued() {
		p.Kind = plugins.Anticipatory
	}
	carriesLoad := demand.load.level < d.capacity.present()
	behind := p.Reason == plugins.FallingBehind
	switch {
	case p.Reason == plugins.Underprovisioned && flow.Direction == dataflow.Grow && carriesLoad && !flow.Behind():
		p.Reason = reasonRiseAhead
	case len(p.Targets) > 0:
	case d.backoffLeft() > 0:
		p.Reason = plugins.Confirming
	case behind && demand.onlyThroughput() && demand.emitted >= 0.99*flow.Goal.Throughput:
		p.Reason = plugins.Steady
		p.Text = flow.DescribeDemand() + " That meets goal.throughput. The rest waits."
	case behind && demand.backlog > 0 && carriesLoad && demand.waited() < demand.allowedWait():
		p.Reason = plugins.CatchingUp
		p.Text = fmt.Sprintf("The sizes are good for %s, which works off the backlog of %.0f at a load of %s.",
			d.presentRate(), demand.backlog, prose.Rate(demand.load.level))
	case behind && demand.slack() > 0 && demand.waited() <= demand.slack() && d.capacity.canGrow():
		p.Reason = plugins.WithinGoal
		p.Text = fmt.Sprintf("The sizes are good for %s, and the load is %s. Input waits %s, which the goal allows. "+
			"It grows before that passes %s.", d.presentRate(), prose.Rate(demand.load.level),
			demand.waited().Round(time.Second), demand.slack().Round(time.Second))
	case p.Reason == plugins.Steady && wait.unreachable.Bound > 0:
		p.Reason = reasonLatencyFloor
		p.Text += fmt.Sprintf(" A tuple that waits in no queue takes %.1f ms, so no size meets the goal of %s.",
			1000*wait.floor, wait.unreachable.Bound)
	case p.Reason == plugins.Steady && wait.tail.Bound > 0:
		p.Reason = reasonLatencyFloor
		p.Text += fmt.Sprintf(" Its slowest tuples miss the goal of %s although queues are short, "+
			"which more executors would not fix.", wait.tail.Bound)
	}
	if len(p.Targets) > 0 && flow.Direction != dataflow.Stay {
		p.Chain = d.job.plan.chain
	}
	return p
}
