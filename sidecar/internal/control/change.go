package control

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

const intendedText = "It may have been sent; watching for the effect."

// crashLoopDrain is short, as workers that keep crashing finish nothing.
const crashLoopDrain = 5 * time.Second

// change is a request to the guard, and why it is made.
type change struct {
	guard.Request
	reason plugins.Reason
	text   string
	// policy and chain are set if a policy wants it, and parent if an action on a node does.
	policy string
	chain  []plugins.Step
	parent uint64
	// unchanged is the answer to a command that turns out to have no targets.
	unchanged string
}

// corrective returns a change that is no policy's.
func corrective(by state.Author, reason plugins.Reason, text string, list []instrumentation.Target) change {
	return change{Request: guard.Request{By: by, Kind: plugins.Corrective, Targets: list}, reason: reason, text: text}
}

// decision words a verdict. For a refusal, the guard's reason comes first, and then why the change was wanted.
func (c change) decision(v guard.Verdict, now time.Time) *Decision {
	d := &Decision{At: now, Reason: cmp.Or(v.Reason, c.reason), Targets: v.Targets}
	switch {
	case c.By == state.Policy && len(v.Targets) > 0 && v.Text != "" && !targets.Same(v.Targets, c.Targets):
		// What is done comes first, as the policy's own words are of something else.
		d.Text = fmt.Sprintf("Take %s. %s The policy says: %s", targets.Describe(v.Targets), v.Text, c.text)
	case !v.Refused():
		d.Text = strings.TrimSpace(c.text + " " + v.Text)
	case c.By == state.Policy:
		d.Text = v.Text + " The policy says: " + c.text
	case c.By == state.Operator:
		d.Text = v.Text
	default:
		d.Text = v.Text + " An undo is waiting: " + c.text
	}
	return d
}

// newAction returns the journal's entry for the targets that the guard has passed.
func (c change) newAction(t *Topology, v guard.Verdict) *state.Action {
	now := t.cluster.now
	return &state.Action{
		Number: t.cluster.nextNumber(), Deployment: t.ID, Parent: c.parent, At: now, By: c.By, Policy: c.policy,
		Kind: c.Kind, Targets: v.Targets, Result: instrumentation.Pending,
		Reason: plugins.Reason(state.Shorten(string(c.reason))), Text: state.Shorten(c.decision(v, now).Text),
		ExpectedThroughput: c.Expect.Throughput, ExpectedLatency: c.Expect.Latency,
	}
}

func (c change) newOperation(t *Topology, v guard.Verdict) *operation {
	return &operation{verdict: v, intent: &Intent{t, c.By, *c.decision(v, t.cluster.now)}}
}

// sendOperation returns the operation for a change that the engine carries out.
func (c change) sendOperation(t *Topology, v guard.Verdict) *operation {
	var intent state.Action
	op := c.newOperation(t, v)
	drain, mayEndEarly := drainBefore(t, c, v.Targets)
	op.send = &Send{
		Change: engine.Change{Topology: t.ID, Targets: v.Targets, Drain: drain},
		Name:   t.Name, IgnoresPause: c.Passes(plugins.Paused), MayEndEarly: mayEndEarly,
	}
	op.prepare = func() edit {
		intent = *c.newAction(t, v)
		intent.Outcome, intent.OutcomeText = state.Intended, intendedText
		op.send.action = intent.Number
		intent.Drain, intent.Chain = op.send.Drain, state.StepsOf(c.chain)
		if sample, known := t.Trend.Last(); known {
			intent.Before = &sample
		}
		return edit{topology: t.Name, apply: func(rs state.Records) { rs.Of(t.Name).Begin(new(intent)) }}
	}
	op.sent = func(err error) guard.Verdict { return recordSent(t, &intent, v, err) }
	return op
}

// drainBefore is [usualDrain] for a topology in any state.
func drainBefore(t *Topology, c change, list []instrumentation.Target) (drain time.Duration, mayEndEarly bool) {
	drain, mayEndEarly = usualDrain(t, list)
	switch {
	case targets.OnlyChangeWorkers(list):
		return drain, mayEndEarly
	case targets.Disruption(list) != instrumentation.RestartsTopology || t.Unscheduled:
		drain, mayEndEarly = 0, false
	case t.Phase == instrumentation.CrashLoop:
		drain, mayEndEarly = min(drain, crashLoopDrain), false
	case c.reason == plugins.Unscheduled:
		drain, mayEndEarly = max(drain, t.cluster.Engine.Timeouts.WorkerStart), false
	case t.Record.InEngine() != nil && targets.StartWorkers(t.Record.InEngine().Targets):
		mayEndEarly = false
	}
	// The workers of a change that this one replaces must finish starting.
	situation := t.situation()
	return max(drain, situation.StartupLeft()), mayEndEarly
}

// noteAnswer puts the engine's answer into an action, and reports whether that goes on.
func noteAnswer(t *Topology, a *state.Action, err error) bool {
	switch {
	case errors.Is(err, ErrDraining):
		a.Outcome, a.OutcomeText = state.Draining, "It is sent once the spouts have closed and nothing is in flight."
		if targets.EmptyWorkers(a.Targets) {
			a.OutcomeText = "They get no more tuples. Their slots are freed once they hold none."
		}
		t.cluster.draining[a.Number] = true
	case err == nil:
		a.Accepted, a.Outcome, a.OutcomeText = true, state.Accepted, "The engine accepted it."
	case errors.Is(err, engine.ErrOutcomeUnknown):
		// Sending it again could restart the topology twice. The next snapshots show what happened.
		a.Outcome, a.OutcomeText = state.OutcomeUnknown, fmt.Sprintf("Watching for the effect: %v.", err)
	default:
		return false
	}
	return true
}

// notSent returns the refusal for a change that was held back or came too late, which is no fault of the engine's.
func notSent(err error) (_ guard.Verdict, is bool) {
	if withheld, isWithheld := errors.AsType[Withheld](err); isWithheld {
		return guard.Verdict{Reason: withheld.Reason, Text: withheld.Text}, true
	}
	if errors.Is(err, engine.ErrGone) || errors.Is(err, engine.ErrOutdated) {
		return guard.Refuse(plugins.Outdated, "Nothing was changed: %v.", err), true
	}
	return guard.Verdict{}, false
}

func failRefused(t *Topology, a *state.Action, err error) {
	fail(t, a, retryDelay, state.Refused, fmt.Sprintf("The engine refused it: %v.", err))
}

// recordSent begins an action as the result of sending it has it, and returns the final verdict.
func recordSent(t *Topology, a *state.Action, passed guard.Verdict, err error) guard.Verdict {
	if refusal, is := notSent(err); is {
		return refusal
	}
	if !noteAnswer(t, a, err) {
		a.Outcome = state.Refused
	}
	replaced := t.Record.Pending()
	t.Record.Begin(a)
	if replaced != nil {
		announceEnd(t, replaced)
		keepPartialSizes(t, replaced)
	}
	if a.Outcome == state.Refused {
		failRefused(t, a, err)
		return guard.Verdict{Reason: plugins.ApplyFailed, Text: a.OutcomeText}
	}
	if a.Outcome == state.Draining {
		announceStart(t, a, "Draining: ")
	} else {
		announceStart(t, a, "Sent: ")
	}
	countRestart(&t.cluster.activity, t)
	if pendingInterruption(t) != nil {
		t.Phase = instrumentation.Restarting
	}
	clear(t.announced)
	return passed
}

// adjustOperation returns the operation for a change of live knobs.
func (c change) adjustOperation(t *Topology, v guard.Verdict) *operation {
	op := c.newOperation(t, v)
	op.sharesWrite = !slices.ContainsFunc(v.Targets, targets.IsHeld)
	op.prepare = func() edit {
		a := c.newAdjustment(t, v)
		t.staged = targets.Overlay(t.staged, v.Targets)
		t.Standing = t.desired()
		return edit{
			topology: t.Name,
			apply:    func(rs state.Records) { rs.Of(t.Name).BeginAdjustment(new(*a)) },
			settled: func(stored bool) {
				t.staged = nil
				t.Standing = t.desired()
				if stored {
					announceStart(t, a, "Held: ")
				} else {
					t.Decision = c.decision(t.cluster.journalFailure(), t.cluster.now)
				}
			},
		}
	}
	return op
}

func (c change) newAdjustment(t *Topology, v guard.Verdict) *state.Action {
	a := c.newAction(t, v)
	a.Outcome, a.OutcomeText = state.Held, "Watching for the effect."
	isSize := func(target instrumentation.Target) bool { return target.Knob.Spec().IsSize }
	if !slices.ContainsFunc(a.Targets, isSize) {
		return a
	}
	if sample, known := t.Trend.Recent(); known {
		a.Before = &sample
	}
	return a
}

// loosen changes live knobs in a way that restricts the topology less. That is
// always safe, so it needs no guard, no approval and no write before it.
func loosen(t *Topology, c change) {
	if len(c.Targets) == 0 {
		return
	}
	a := c.newAdjustment(t, guard.Verdict{Targets: c.Targets})
	t.Record.BeginAdjustment(a)
	t.Standing = t.desired()
	announceStart(t, a, "Held: ")
}

// withdrawals returns the targets that lift some of those that are maintained for a topology.
func withdrawals(t *Topology, include func(instrumentation.Target) bool) (list []instrumentation.Target) {
	for _, held := range t.Record.Deployment.Desired {
		if include(held) {
			list = append(list, instrumentation.Target{Knob: held.Knob, Subject: held.Subject, From: held.To})
		}
	}
	return list
}

func severityOf(a *state.Action) Severity {
	switch {
	case a.Result == instrumentation.Failed && a.Outcome != state.Superseded:
		return Warning
	case a.By == state.Policy && len(targets.Without(a.Targets, targets.IsRoutine)) == 0:
		return Routine
	}
	return Info
}

func announceStart(t *Topology, a *state.Action, verb string) {
	e := Event{Kind: ActionEvent, Severity: severityOf(a), Reason: string(a.Outcome), Action: a.Number, BegunBy: a.By}
	if e.Severity != Routine {
		e.Text = verb + targets.Describe(a.Targets[:min(len(a.Targets), state.MaxShownTargets)]) + "."
	}
	t.announce(e)
}

func announceEnd(t *Topology, a *state.Action) { t.announce(endEvent(a)) }

func endEvent(a *state.Action) Event {
	text := "done. " + a.OutcomeText
	if a.Result != instrumentation.Done {
		text = "not " + text
	}
	return Event{Kind: ActionEvent, Severity: severityOf(a), Reason: string(a.Outcome), Text: text, Action: a.Number}
}
