package control

import (
	"maps"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// The wait after a failure doubles with each. One that cost a restart starts higher.
const (
	retryDelay       = time.Minute
	costlyRetryDelay = 10 * time.Minute
	maxRetryDelay    = 6 * time.Hour
)

// followAction follows the pending action that the engine carries out on this deployment.
func followAction(t *Topology) {
	if a := t.Record.InEngine(); a != nil && !targets.Redeploy(a.Targets) {
		follow(t, a, targets.Disruption(a.Targets))
	}
}

// followAdjustment follows the pending change of live knobs, while they are meant to be in force.
func followAdjustment(t *Topology) {
	a := t.Record.PendingAdjustment()
	if a != nil && !t.isPaused() && t.Phase != instrumentation.Unreadable && t.Phase != instrumentation.Restarting {
		// A placement among them moved nothing.
		follow(t, a, instrumentation.RestartsNothing)
	}
}

// follow ends an action of any knob once its effect is seen, or clearly will not be.
// It makes no difference whether this process began it.
func follow(t *Topology, a *state.Action, disruption instrumentation.Disruption) {
	c := t.cluster
	if loop := t.Trend.Crashes.Loop(c.now); loop != "" && disruption != instrumentation.RestartsNothing {
		fail(t, a, 0, state.CrashLoop, "It did not come up: "+loop+".")
		t.Record.Deployment.Sizes = state.Sizes{}
		return
	}
	change := engine.PendingChange{
		Targets: a.Targets, Disruption: disruption, Accepted: a.Accepted,
		Elapsed: c.now.Sub(a.At), Timeouts: c.Engine.Timeouts,
	}
	if targets.Has(a.Targets, instrumentation.Probe) {
		change.Attached = t.attachment().Attached
	}
	progress := c.Engine.Progress(t.Topology, change)
	lacksPlace := t.Unscheduled && t.ReservesResources()
	switch {
	case progress.Outcome == engine.Observed:
		complete(t, a, disruption, progress)
	case lacksPlace && disruption == instrumentation.RestartsTopology && a.By != state.Revert:
		foundNoPlace(t, a,
			"The scheduler found no place for it at that size.",
			"The scheduler found no place for it afresh. Make room in the cluster.")
	case timeWaited(t, a, progress.Outcome) > progress.Timeout:
		timeOut(t, a, disruption, progress)
	}
}

// timeWaited leaves out the drain, and any time in which the effect could not have been seen.
func timeWaited(t *Topology, a *state.Action, awaited engine.Outcome) time.Duration {
	since := []time.Time{a.At.Add(a.Drain), t.watchedSince}
	switch awaited {
	case engine.NotReceived, engine.NotCarriedOut:
		since = append(since, t.rebalancing)
	case engine.NotInForce:
		since = append(since, t.disturbed)
	default:
	}
	return t.cluster.now.Sub(slices.MaxFunc(since, time.Time.Compare))
}

func complete(t *Topology, a *state.Action, disruption instrumentation.Disruption, progress engine.Progress) {
	a.Finish(instrumentation.Done, engine.Observed, progress.Text)
	announceEnd(t, a)
	if disruption == instrumentation.RestartsNothing {
		return
	}
	if !disruption.Restarts() && !slices.ContainsFunc(a.Targets, targets.IsReversible) {
		// Growth would wait for a verdict that could change nothing.
		t.Record.LeaveUnjudged("It restarted nothing, and there is nothing to undo.")
		return
	}
	stored, started := &t.Record.Deployment, t.cluster.now.Add(-progress.Uptime)
	if disruption.Restarts() {
		a.Pause = instrumentation.Known(max(0, started.Sub(a.At)))
	}
	noteRestart(t, started)
	if disruption == instrumentation.RestartsTopology {
		// After one worker's restart, any other sizes are someone else's doing.
		stored.Sizes = t.sizes()
	}
	switch {
	case slices.ContainsFunc(a.Targets, targets.Stands):
		stored.Desired = targets.Replace(stored.Desired, a.Targets)
		t.Record.LeaveUnjudged("A move is not judged.")
	case !slices.ContainsFunc(a.Targets, targets.IsReversible):
	case a.By == state.Operator:
		deferToPerson(t, a.Targets, started)
	default:
		stored.PendingUndo = undoLeftAfter(stored.PendingUndo, a)
	}
}

func timeOut(t *Topology, a *state.Action, disruption instrumentation.Disruption, progress engine.Progress) {
	switch {
	case progress.Outcome == engine.NotInForce:
		// The targets stay desired, so there is nothing to retry.
		a.Finish(instrumentation.Failed, progress.Outcome, progress.Text)
		announceEnd(t, a)
	case progress.Harmless:
		t.Record.Refund(a)
		fail(t, a, 0, progress.Outcome, progress.Text)
	case progress.Outcome == engine.NoReport && disruption == instrumentation.ChangesWorkers:
		fail(t, a, retryDelay, progress.Outcome, progress.Text)
		rollBackFailedStart(t)
	case progress.Outcome == engine.NoReport && disruption == instrumentation.RestartsTopology:
		fail(t, a, costlyRetryDelay, progress.Outcome, progress.Text)
		forgetSizes(t, a)
		_, missing := t.FirstMissing(a.Targets)
		if missing == "" && slices.ContainsFunc(a.Targets, targets.IsReversible) {
			rollBackFailedStart(t)
		}
	default:
		fail(t, a, costlyRetryDelay, progress.Outcome, progress.Text)
		keepPartialSizes(t, a)
	}
}

// fail ends an action, and sets when a policy may try again.
func fail(t *Topology, a *state.Action, firstDelay time.Duration, outcome engine.Outcome, text string) {
	stored := &t.Record.Deployment
	if stored.Failures > 0 {
		firstDelay = max(firstDelay, retryDelay/2)
	}
	stored.RetryAt = t.cluster.now.Add(min(firstDelay<<min(stored.Failures, 16), maxRetryDelay))
	stored.Failures++
	a.Finish(instrumentation.Failed, outcome, text)
	announceEnd(t, a)
}

// forgetSizes is for a failed action whose sizes cannot be seen yet. Whatever sizes come next are not taken for
// someone else's. A change of the probe leaves the sizes as they were.
func forgetSizes(t *Topology, a *state.Action) {
	if !targets.Has(a.Targets, instrumentation.Probe) {
		t.Record.Deployment.Sizes = state.Sizes{}
	}
}

// keepPartialSizes notes the sizes that a failed action did bring about, so that they do not pass for someone else's.
func keepPartialSizes(t *Topology, a *state.Action) {
	sizes := &t.Record.Deployment.Sizes
	if !sizes.Known() {
		return
	}
	// The record of the last good size may share the map.
	sizes.Executors = maps.Clone(sizes.Executors)
	for _, target := range a.Targets {
		switch current, _ := t.Current(target); {
		case target.Knob == instrumentation.Workers:
			sizes.Workers = int(current)
		case target.Knob == instrumentation.Executors && current == target.To:
			sizes.Executors[target.Subject] = int(current)
		}
	}
}

// noteRestart forgets what was seen before the executors started.
func noteRestart(t *Topology, started time.Time) {
	stored := &t.Record.Deployment
	stored.Resized, stored.Failures, stored.RetryAt = started, 0, time.Time{}
	stored.Restorable = state.Sizes{}
	t.resumableWindow = state.ShrinkWindow{}
	t.closeShrinkWindows()
	t.Trend.Interrupt()
}
