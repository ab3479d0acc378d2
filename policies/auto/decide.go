package auto

import (
	"fmt"
	"math"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
	"github.com/weir-sidecar/weir/policies/internal/prose"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

const (
	// Growth waits at least so long for a second reading, and at most so long for the load to settle.
	confirmGrowth, settleTimeout = 10 * time.Second, 40 * time.Second
	// minSaving is the share of the executors that a restart must free.
	minSaving = 0.05
)

func (r *round) decide(p *policy) plugins.Proposal {
	r.learnShortfall()
	r.backoff.observe(r.executorsStarted(), r.now)
	if proposal, found := r.remedy(); found {
		r.plan.wanted = nil
		return proposal
	}
	r.setWidths()
	short := r.isShort()
	waited := lasted(&r.overloadedSince, short || r.needsMachines(), r.now)
	forced := waited >= settleTimeout || waited >= confirmGrowth && r.load.settled
	entry := r.entry()
	if urgent, due := r.isPlanDue(forced && short, entry); due && (waited < 0 || forced) && (r.load.settled || forced) && p.mayPlan(urgent) {
		r.replan(&p.solver, forced && short, entry)
	}

	remark := r.adoptPlan(waited >= 0 && !forced)
	r.setWorkers(forced)
	if r.Direction != dataflow.Stay {
		r.MakeSafe()
		if r.Direction == dataflow.Stay {
			remark = ""
		}
	}
	proposal := r.explain(remark)
	if waited >= 0 && r.Direction == dataflow.Stay && len(proposal.Targets) == 0 && (!forced || !r.plan.forced && short) {
		proposal.Reason, proposal.Text = plugins.Confirming, fmt.Sprintf("The sizes are good for %s, which is too little for a load of %s and a backlog of %.0f. Waiting to see if this lasts.",
			prose.Rate(min(r.capacity(), r.maxLoad)), prose.Rate(r.load.rise(time.Minute)), r.backlog)
	}
	return proposal
}

// entry returns the load that a restart now must be sized for.
func (r *round) entry() float64 {
	load := r.load.rise(r.pause())
	if path := &r.plan.path; path.Cyclic && r.slack() > 0 {
		// A load that falls works off a part of the pause.
		since := r.now.Sub(r.plan.at)
		load *= min(1, path.At(since+replanEvery)/max(path.At(since), 1e-9))
	}
	return max(load*r.catchUp(r.waited()+r.pause()), r.load.level*max(1+r.load.noise, r.extrapolationMargin()))
}

// extrapolationMargin returns the margin for growing far beyond any size that was measured, where a stage may well scale less than linearly.
func (r *round) extrapolationMargin() float64 {
	const most = 0.35
	margin := 0.0
	for i, stage := range r.Stages {
		if c := r.Curves[r.Components[i].Name]; r.isSized(i) && len(c.Points) > 0 && r.Behind() {
			margin = max(margin, most*(1-1.5*float64(c.Points[len(c.Points)-1].Size)/max(stage.Work, 1)))
		}
	}
	return 1 + margin
}

// canGrow reports whether any sizes would carry clearly more than the present ones.
func (r *round) canGrow() bool {
	gain := 1.01
	if r.CPUShort {
		gain = dataflow.Worthwhile
	} else if r.load.level > r.maxLoad && !r.onlyThroughput() {
		// It stays behind whatever is done, and the readings of a ceiling are rough.
		gain = 1.1
	}
	for i := range r.Stages {
		if present := r.started(i); r.isSized(i) && r.carries(i, present)*gain < r.maxLoad && r.carries(i, present)*gain < r.carries(i, r.Stages[i].Split.Max)/r.Stages[i].Split.Tolerance &&
			r.carries(i, present) <= r.capacity()*gain {
			return true
		}
	}
	return false
}

// isShort reports whether the goal is about to be missed for lack of executors.
func (r *round) isShort() bool {
	for i, stage := range r.Stages {
		if r.isSized(i) && r.started(i) < stage.Split.Min {
			return true
		}
	}
	if !r.canGrow() {
		return false
	}
	const lookAhead, slowDrain = time.Minute, 1.25
	capacity, waited := r.capacity(), r.waited()
	over := min(r.load.rise(lookAhead), r.maxLoad)/capacity - 1
	// Where there is time, what may be noise waits for a backlog to show.
	certain := r.slack() == 0 || r.Behind() || over > 3*r.load.noise
	if over > 0 && certain && waited.Seconds()+over*replanEvery.Seconds() > r.slack().Seconds() {
		return true
	}
	// A backlog beyond the goal is worth a restart if that would end it much sooner.
	late := waited - r.allowedWait()
	spare := capacity/max(r.load.level, 1e-9) - 1
	return late > 0 && late.Seconds() > spare*(10*time.Minute).Seconds() && min(r.load.level*r.catchUp(waited+r.pause()), r.maxLoad) > slowDrain*capacity
}

func (r *round) isPlanDue(forced bool, entry float64) (urgent, due bool) {
	const moved, movedMuch = 0.04, 0.12
	c := &r.plan
	differs := func(a, b, by float64) bool { return math.Abs(a-b) > by*max(a, b) }
	if !slices.Equal(c.from, r.startedSizes()) {
		c.wanted, r.tooLargeSince = nil, time.Time{}
		return forced, true
	}
	urgent = forced != c.forced || c.wanted != nil && differs(entry, c.entry, moved+r.load.noise)
	lasts := replanEvery
	if differs(c.origin, c.level, movedMuch) {
		lasts = min(lasts, max(r.Limits.ShrinkDelay, confirmGrowth))
	}
	return urgent, urgent || r.now.Sub(c.at).Abs() >= lasts || differs(r.load.level, c.level, movedMuch+r.load.noise)
}

// adoptPlan puts the plan's sizes in place if their time has come, and returns what there is to say of them.
func (r *round) adoptPlan(undecided bool) (remark string) {
	wanted, from := r.plan.wanted, r.plan.from
	var present, saved int
	var grows, overLimit bool
	for i, size := range wanted {
		grows = grows || size > from[i]
		overLimit = overLimit || r.isSized(i) && from[i] > r.Stages[i].Split.Max && size < from[i]
		if r.Components[i].Role != in.Acker && r.Components[i].Role != in.System {
			present = present + r.Stages[i].Present
			saved = saved + from[i] - size
		}
	}
	grows = grows && (r.plan.forced || r.plan.covers > r.capacity())
	shrinks := !grows && (overLimit || saved > 0 && float64(saved) >= minSaving*float64(present) && r.mayShrink())
	lasted(&r.tooLargeSince, shrinks, r.now)
	switch {
	case !undecided && !grows && !shrinks && r.plan.origin > 2*r.load.level && r.MayShrink():
		return fmt.Sprintf("It still allows for the %s of late.", prose.Rate(r.plan.origin))
	// The load may have leapt since the plan, and there is no new one until it settles.
	case undecided || !grows && (!shrinks || !overLimit && min(r.load.level, r.maxLoad) > r.plan.covers):
		return ""
	case r.backoffLeft() > 0:
		return fmt.Sprintf("It could do with %s fewer, but recent shrinks were undone, so it waits another %s.",
			prose.Plural(saved, "executor"), r.backoffLeft().Round(time.Second))
	}
	r.Direction = dataflow.Shrink
	if grows {
		r.Direction = dataflow.Grow
	}
	for i, size := range wanted {
		// Beside any growth, the guard would carry out the growth alone.
		size = r.Direction.Bound(size, from[i])
		if size != from[i] || !r.Components[i].Narrowable {
			r.Stages[i].Size = size
		}
	}
	return fmt.Sprintf("That is good for %s, going by %s.", prose.Rate(r.plan.covers), r.plan.path.Method)
}

// backoffLeft returns how much longer a shrink is put off. The guard's shrink delay comes after that.
func (r *round) backoffLeft() time.Duration {
	if r.tooLargeSince.IsZero() || r.fallWasForecast() {
		return 0
	}
	return r.backoff.delay - r.now.Sub(r.tooLargeSince)
}

// mayShrink is false while the readings may understate the load, or the restarts left are kept for growth.
func (r *round) mayShrink() bool {
	stale := slices.ContainsFunc(r.Activity, health.IsStale)
	return !stale && r.MayShrink() && !r.QueuesInside() && r.waited() < r.pause()/2+time.Second && (!r.Behind() || r.backlog > 0) &&
		r.Limits.RestartsLeft >= r.restartsToShrink()
}

// fallWasForecast is false of a load that has dropped out of its cycle, as it does when a source fails.
func (r *round) fallWasForecast() bool {
	const muchLess = -0.25
	return r.plan.path.Cyclic && r.plan.path.Surprise > muchLess
}

func (r *round) executorsStarted() (total int) {
	for _, size := range r.startedSizes() {
		total += size
	}
	return total
}

func (r *round) executors() (total int) {
	for i, stage := range r.Stages {
		total += max(stage.Size, r.started(i)-stage.Present+stage.Size)
	}
	return total
}

// cpuAt returns the cores that a load takes.
func (r *round) cpuAt(load float64) float64 {
	l, _ := r.LoadAt(func(s dataflow.Source) float64 { return s.Demand * min(load, r.maxLoad) / max(r.demand, 1e-9) })
	return l.CPU
}

func (r *round) needsMachines() bool {
	present, h := len(r.Workers), r.Hosting
	return slices.Contains(r.Knobs, in.Workers) && (r.Limits.Workers.Clamp(present) > present && r.FreeSlots > 0 && r.executors() > present ||
		h != nil && h.Fit(r.cpuAt(r.load.level)/sizing.UsableCPU) > h.Present)
}

// setWorkers lets the workers follow a restart, and calls for one only if the machines are too few.
func (r *round) setWorkers(forced bool) {
	before, load := r.Direction, r.load.level
	if before == dataflow.Stay && !forced && r.Limits.Workers.Clamp(len(r.Workers)) >= len(r.Workers) {
		return
	} else if before != dataflow.Stay {
		load = max(load, r.plan.covers)
	}
	r.SizeWorkers(dataflow.Needs{Target: r.cpuAt(load) / 0.8, OrGrow: r.cpuAt(r.load.level) / sizing.UsableCPU, OrShrink: math.Inf(1)}, r.executors())
	r.ToWorkers = r.Direction.Bound(r.ToWorkers, len(r.Workers))
}
