package auto

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
	"github.com/weir-sidecar/weir/policies/internal/prose"
)

const (
	// Growth waits confirmGrowth for a second reading, and up to settleTimeout for the load to settle.
	confirmGrowth, settleTimeout = 10 * time.Second, 40 * time.Second
	// minSaving is the share of the cost that a restart must save.
	minSaving = 0.05
	// narrowAfter is how long a stage must be too wide before it is narrowed. Widening is done at once.
	narrowAfter = 20 * time.Second
	// failuresLinger covers the readings between two bursts of failures.
	failuresLinger = 2 * time.Minute
)

// decider turns one cycle's demand, capacity and plan into a proposal.
type decider struct {
	*observation
	job      *job
	demand   *demand
	capacity *capacity
	learner  *learner
	planner  *planner
	// maxBusy is the share of the machines' cores that the goal lets it use.
	maxBusy float64
	// loadIsKnown is false while the readings may understate the load.
	loadIsKnown bool
}

func newDecider(j *job, obs *observation) *decider {
	d := &demand{observation: obs, load: &j.load}
	c := &capacity{observation: obs, demand: d}
	return &decider{
		observation: obs, job: j, demand: d, capacity: c,
		learner: &learner{observation: obs, demand: d, learned: j.learned, costState: &j.costs},
		planner: &planner{observation: obs, demand: d, capacity: c, learned: j.learned, costs: &j.costs, plan: &j.plan},
	}
}

// decide takes the cheapest knob first: a remedy for a fault, widths and extra workers, and then a restart.
func (d *decider) decide(p *policy) plugins.Proposal {
	job, load := d.job, d.demand.load
	job.backoff.observe(d.capacity.costOf(layout{sizes: d.capacity.startedSizes()}), d.now)
	faults := remedy{observation: d.observation, demand: d.demand, capacity: d.capacity}
	if proposal, found := faults.propose(&job.faultSince); found {
		job.plan.discard()
		return proposal
	}
	// Failures that go on for long are the job's own, and no outage.
	if d.flow.Fails() {
		job.failedAt = d.now
	}
	failingFor := lasted(&job.failingSince, d.now.Sub(job.failedAt).Abs() < failuresLinger, d.now)
	d.loadIsKnown = d.flow.LoadIsKnown() && (failingFor < 0 || failingFor > doubtLifetime)
	d.setWidths()

	overloaded, cannotWait := d.findOverload()
	overloadedFor := lasted(&job.overloadedSince, overloaded, d.now)
	confirmed := overloadedFor >= settleTimeout || overloadedFor >= confirmGrowth && load.settled
	confirming, mustGrow := cannotWait && !confirmed, cannotWait && confirmed

	entry := d.planner.entryLoad()
	urgent, due := d.planner.isDue(mustGrow, entry)
	if d.planner.isOutdated() {
		job.plan.wanted, job.tooLargeSince = nil, time.Time{}
		urgent, due = mustGrow, true
	}
	// A shrink that is dropped must wait its whole delay again, so it follows a load that only wanders.
	isFollowing := !job.tooLargeSince.IsZero() && !d.planner.hasLoadJumped()
	if due && !confirming && (load.settled || mustGrow || isFollowing) && p.mayPlan(urgent) {
		d.planner.replan(&p.solver, mustGrow, entry)
	}

	var remark string
	if confirming {
		job.tooLargeSince = time.Time{}
	} else {
		remark = d.adoptPlan()
	}
	d.keepWorkersInLimits()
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
	faults.nameCause(&proposal)
	return proposal
}

// findOverload reports whether larger sizes are called for, and whether the goal leaves no more time to wait and see.
func (d *decider) findOverload() (overloaded, cannotWait bool) {
	const lookAhead, maxDrainTime, worthwhileGain = time.Minute, 10 * time.Minute, 1.25
	c, demand, load := d.capacity, d.demand, d.demand.load
	if c.isBelowItsLimits() {
		return true, true
	}
	if !c.canGrow() {
		return false, false
	}
	present, waited := c.present(), demand.toWorkOff()
	// A backlog beyond the goal is worth a restart if that would end it much sooner.
	late, spare := waited-demand.allowedWait(), present/max(load.level, 1e-9)-1
	if late > 0 && late.Seconds() > spare*maxDrainTime.Seconds() &&
		min(load.level*demand.catchUp(waited+demand.pause()), c.maxLoad) >= worthwhileGain*present {
		return true, true
	}
	// The wait grows by so many seconds in each.
	growth := 1 - present/min(d.planner.rise(lookAhead), c.maxLoad)
	// An overload within the noise counts only once a backlog shows, if the goal leaves time for that.
	if !(growth > 0) || demand.slack() > 0 && !d.flow.Behind() && growth < 3*load.noise {
		return false, false
	}
	untilNextChance := 1.5 * d.latest.Window.Seconds()
	return true, waited.Seconds()+growth*untilNextChance >= demand.slack().Seconds()
}

// setWidths sizes the stages that need no restart. They look only a few readings ahead.
func (d *decider) setWidths() {
	demand, c := d.demand, d.capacity
	ahead, hysteresis := 2*d.latest.Window, 1.01
	load := demand.load.rise(ahead)
	drainTime := max(min(demand.allowedWait()/2, 2*time.Minute), ahead)
	if demand.slack() == 0 {
		load *= 1 + 2*demand.load.noise
		drainTime, hysteresis = max(ahead, 3*time.Second), 1.05
	}
	if demand.queued() && !demand.stuck {
		load += min(demand.backlog/drainTime.Seconds(), 2*load)
	}
	load = min(load, c.maxLoad, trialRoom*c.withoutWidths())
	if emitted := d.emittedOfLate(); emitted > 0 {
		d.job.live.Provide(load*demand.attempts/emitted, d.maxBusy)
	}
	for i := range d.flow.Stages {
		if !d.flow.Components[i].Narrowable || !c.isSized(i) {
			continue
		}
		stage, state := &d.flow.Stages[i], &d.job.costs.stages[i]
		wider, narrower := min(c.fit(i, 1, load), c.started(i)), c.fit(i, 1, load*hysteresis)
		tooWide := narrower < stage.Present && d.loadIsKnown && !demand.queued()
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

// emittedOfLate returns the rate of the latest reading, with the noise taken out while that is like those before.
func (d *decider) emittedOfLate() (latest float64) {
	for _, s := range d.flow.Sources {
		latest += d.latest.Stages[s.Stage].Input
	}
	if !differs(latest, d.demand.emitted, 3*d.demand.load.noise) {
		return d.demand.emitted
	}
	return latest
}

// planDirection returns the way in which the plan's layout is due to change the topology.
func (d *decider) planDirection() dataflow.Direction {
	plan, c := &d.job.plan, d.capacity
	if plan.wanted == nil {
		return dataflow.Stay
	}
	adds, isOverLimit := plan.wanted.workers > plan.from.workers, false
	for i, size := range plan.wanted.sizes {
		from := plan.from.sizes[i]
		adds = adds || size > from
		isOverLimit = isOverLimit || c.isSized(i) && from > d.flow.Stages[i].Split.Max && size < from
	}
	savesEnough := plan.saves >= max(c.minStep(), minSaving*c.costOf(*plan.from))
	// After a jump in load there is no new plan until that settles.
	stillFits := min(d.demand.load.level, c.maxLoad) <= plan.covers
	hasFallen := d.planner.hasLoadJumped() && d.demand.load.level < plan.level
	switch {
	case adds && !hasFallen && (plan.forced || plan.covers > c.present()):
		return dataflow.Grow
	case isOverLimit || savesEnough && stillFits && d.mayShrink():
		return dataflow.Shrink
	}
	return dataflow.Stay
}

// adoptPlan puts the plan's layout in place if it is due, and returns a remark on it.
func (d *decider) adoptPlan() (remark string) {
	plan, c, direction := &d.job.plan, d.capacity, d.planDirection()
	lasted(&d.job.tooLargeSince, direction == dataflow.Shrink, d.now)
	switch {
	case direction == dataflow.Stay:
		return ""
	case direction == dataflow.Grow && d.demand.untilNextGuess() > 0:
		if !d.flow.Behind() {
			return ""
		}
		return fmt.Sprintf("Its source may only be working off a backlog, which no gauge shows, "+
			"so it waits another %s before it grows again.", d.demand.untilNextGuess().Round(time.Second))
	case d.backoffLeft() > 0:
		return fmt.Sprintf("It could do with %s fewer, but recent shrinks were undone, so it waits another %s.",
			prose.Plural(int(plan.saves), string(c.unit)), d.backoffLeft().Round(time.Second))
	}
	d.flow.Direction = direction
	for i, size := range plan.wanted.sizes {
		// A shrink grows no stage, or the guard would carry out that growth alone.
		size = direction.Bound(size, plan.from.sizes[i])
		if size != plan.from.sizes[i] || !d.flow.Components[i].Narrowable {
			d.flow.Stages[i].Size = size
		}
	}
	goodFor := min(c.at(plan.wanted.sizes), c.maxLoad)
	if plan.wanted.workers > 0 {
		d.flow.ToWorkers, goodFor = plan.wanted.workers, min(goodFor, plan.covers)
	}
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
	limits := &d.flow.Limits
	// The guard takes the largest sizes asked for during its delay, so that begins once a fall has ended.
	mayBegin := !d.job.tooLargeSince.IsZero() || !d.demand.load.isFallingFast()
	return d.loadIsKnown && !d.demand.queued() && mayBegin && limits.RestartsLeft >= restartsToShrink(limits)
}

// keepWorkersInLimits calls for a restart if the operator's limits do.
func (d *decider) keepWorkersInLimits() {
	flow := d.flow
	if slices.Contains(flow.Knobs, instrumentation.Workers) {
		flow.LimitWorkers(d.capacity.plannedExecutors())
		flow.ToWorkers = flow.Direction.Bound(flow.ToWorkers, len(flow.Workers))
	}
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
	case behind && carriesLoad && demand.backlog > 0 && demand.waited() < demand.allowedWait() &&
		(!demand.stuck || !demand.queued()):
		p.Reason = plugins.CatchingUp
		p.Text = fmt.Sprintf("The sizes are good for %s, which works off the backlog of %.0f at a load of %s.",
			d.presentRate(), demand.backlog, prose.Rate(demand.load.level))
	case behind && !carriesLoad && demand.slack() > 0 && demand.waited() <= demand.slack() && d.capacity.canGrow():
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
	case p.Reason == plugins.Steady:
		p.Text = strings.TrimSpace(p.Text + " " + d.job.plan.hazard)
	}
	if len(p.Targets) > 0 && flow.Direction != dataflow.Stay {
		p.Chain = d.job.plan.chain
	}
	return p
}
