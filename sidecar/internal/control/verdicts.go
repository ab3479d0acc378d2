package control

import (
	"cmp"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/outcome"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// reviewLastAction judges a topology's last action, and notes what is to be blocked and undone.
func reviewLastAction(t *Topology) {
	now, r := t.cluster.now, t.Record
	expired := func(b state.BlockedAction) bool { return b.Expired(now, t.Topology, &t.Trend) }
	r.Blocked = slices.DeleteFunc(r.Blocked, expired)
	dropStaleUndo(t)
	watchForEviction(t)
	if t.cluster.isLocal() {
		r.LeaveUnjudged("One host cannot see what it did for the topology.")
	} else {
		rollBackCrashes(t)
		reviewUnjudged(t)
		reviewNarrowing(t)
		rollBackCrowding(t)
	}
	if a := r.AwaitingVerdict(); a != nil {
		v, reached := outcome.Evaluate(caseOf(t, a))
		if !reached {
			return
		}
		acceptVerdict(t, a, v)
	}
	sample, known := t.Trend.Recent()
	if known && t.Trend.Doubt() == "" && !sample.Behind && !sample.TooSlow && r.Deployment.PendingUndo == nil {
		r.LastGood = r.Deployment.Sizes
	}
}

func caseOf(t *Topology, a *state.Action) outcome.Case {
	c, resized := t.cluster, t.Record.Deployment.Resized
	return outcome.Case{
		Now:          c.now,
		Topology:     t.Topology,
		Nodes:        c.observation.Nodes,
		Trend:        &t.Trend,
		SharedOutage: c.activity.InOutage(),
		Targets:      a.Targets,
		Kind:         a.Kind,
		Expected:     a.ExpectedThroughput,
		Before:       a.Before,
		Resized:      resized,
		Settled:      resized.Add(t.Entry.Limits.Settle),
	}
}

// reviewUnjudged goes on looking for harm where readings were missing for a verdict.
func reviewUnjudged(t *Topology) {
	a := t.Record.LastAction()
	if a == nil || a.Deployment != t.ID || a.Verdict != plugins.Unjudged ||
		t.cluster.now.Sub(a.At) > outcome.Probation {
		return
	}
	if v, found := caseOf(t, a).Slowdown(); found {
		acceptVerdict(t, a, v)
	}
}

func acceptVerdict(t *Topology, a *state.Action, v outcome.Verdict) {
	setVerdict(t, a, v.Reason, v.Text)
	if v.Block != nil {
		t.Record.Block(*v.Block)
	}
	// An undo can be held up by a freeze or the budget. If the job carries less, use a rollback, which cannot.
	undoMayWait := t.Limits.FreezeNear || len(t.Record.Restarts) >= t.Limits.RestartsPerDay
	switch {
	case v.Reason == plugins.RolledBack || v.CarriesLess && undoMayWait:
		scheduleUndo(t, state.Revert, v.Reason, v.Text, v.Undo)
	case len(v.Undo) > 0:
		scheduleUndo(t, state.Undo, v.Reason, v.Text, v.Undo)
	}
}

func setVerdict(t *Topology, a *state.Action, verdict plugins.Reason, text string) {
	a.Verdict, a.VerdictText = verdict, text
	t.announce(Event{Kind: VerdictEvent, Reason: string(verdict), Text: "judged. " + text, Action: a.Number})
}

// scheduleUndo makes turning some targets back the topology's next change.
func scheduleUndo(t *Topology, by state.Author, reason plugins.Reason, text string, done []instrumentation.Target) {
	stored := &t.Record.Deployment
	stored.PendingUndo = &state.PendingUndo{By: by, Reason: reason, Text: text, Targets: targets.Reversed(done)}
	// The backoff after a failed action must not delay its undo.
	stored.Failures, stored.RetryAt = 0, time.Time{}
}

// firstStep returns the part of a way back that comes first. An exclusive knob follows in an action of its own.
func firstStep(back []instrumentation.Target) []instrumentation.Target {
	if shared := targets.Without(back, targets.IsExclusive); len(shared) > 0 || len(back) == 0 {
		return shared
	}
	return targets.Only(back, targets.Of(back[0].Knob))
}

// undoLeftAfter returns what remains of an undo once an action is done, or nil.
func undoLeftAfter(undo *state.PendingUndo, done *state.Action) *state.PendingUndo {
	if undo == nil || done.By == state.Policy {
		return nil
	}
	left := *undo
	left.Targets = targets.Without(targets.Only(undo.Targets, targets.IsExclusive), targets.In(done.Targets))
	if len(left.Targets) == 0 {
		return nil
	}
	return &left
}

// dropStaleUndo gives up an undo that has had to wait until its reason was gone.
func dropStaleUndo(t *Topology) {
	stored := &t.Record.Deployment
	if stored.PendingUndo == nil || stored.PendingUndo.By != state.Undo {
		return
	}
	sample, known := t.Trend.Recent()
	isItsReason := func(b state.BlockedAction) bool {
		return b.Text == stored.PendingUndo.Text && b.Applies(t.cluster.now, sample, known)
	}
	if !slices.ContainsFunc(t.Record.Blocked, isItsReason) {
		stored.PendingUndo = nil
	}
}

// reviewNarrowing widens the stages again whose narrowing has done harm.
func reviewNarrowing(t *Topology) {
	a, narrowed := lastNarrowing(t)
	if len(narrowed) == 0 || t.isPaused() || t.HeldBack() != "" {
		return
	}
	c := caseOf(t, a)
	c.Targets, c.Resized = narrowed, a.At
	if v, harmed := c.Narrowing(); harmed {
		setVerdict(t, a, v.Reason, v.Text)
		t.Record.Block(*v.Block)
		loosen(t, corrective(state.Undo, plugins.ShrinkReversed, v.Text, targets.Reversed(narrowed)))
	}
}

// lastNarrowing returns the latest change of width if it was a policy's, and what it narrowed that is still so.
// A width that was not restricted before counts as all executors.
func lastNarrowing(t *Topology) (_ *state.Action, narrowed []instrumentation.Target) {
	for _, a := range slices.Backward(t.Record.Adjustments) {
		if !targets.Has(a.Targets, instrumentation.Width) {
			continue
		}
		if a.Deployment != t.ID || a.By != state.Policy || a.Kind == plugins.Trial || a.Before == nil ||
			a.At.Before(t.Record.Deployment.Resized) {
			return nil, nil
		}
		for _, target := range targets.Only(a.Targets, targets.Of(instrumentation.Width)) {
			c := t.Component(target.Subject)
			if c == nil || t.Stands(instrumentation.Width, c.Name) != target.To {
				continue
			}
			target.From = cmp.Or(target.From, float64(len(c.Executors)))
			if targets.Shrinks(target) {
				narrowed = append(narrowed, target)
			}
		}
		return a, narrowed
	}
	return nil, nil
}

// addOutcomes adds to a topology's snapshot what was done to it lately.
func addOutcomes(t *Topology) {
	// The outcomes travel to the policy in every cycle.
	const outcomesShown, searchedForPause = 4, 20
	latest := t.Record.Actions[max(0, len(t.Record.Actions)-searchedForPause):]
	for i, a := range latest {
		// The pause of one worker, or of a change of the probe, says nothing of a resize's.
		_, measured := a.Pause.Get()
		if measured && targets.Disruption(a.Targets) == instrumentation.RestartsTopology &&
			!targets.Has(a.Targets, instrumentation.Probe) {
			t.Restart.Pause = a.Pause
		}
		if a.Deployment == t.ID && len(latest)-i <= outcomesShown {
			t.Outcomes = append(t.Outcomes, instrumentation.Outcome{
				At: a.At, Targets: a.Targets, Result: a.Result, Reason: string(a.Outcome), Text: a.OutcomeText,
				Pause: a.Pause, Verdict: string(a.Verdict),
			})
		}
	}
}

// addBars adds to a topology's snapshot what is not to be tried again.
func addBars(t *Topology) {
	for _, block := range t.Record.Blocked {
		if sample, known := t.Trend.Recent(); block.Applies(t.cluster.now, sample, known) && !block.Exact {
			t.Bars = append(t.Bars, block.Bar())
		}
	}
}
