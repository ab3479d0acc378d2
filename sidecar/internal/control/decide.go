package control

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// windowResumeTime is how long after a start a policy may take to propose its shrink again.
const windowResumeTime = 2 * time.Minute

// policyTurn carries out one policy's proposal as far as it may be: first the live knobs, and then the restart.
type policyTurn struct {
	topology *Topology
	participant
	live, restart reviewed
	// answered is set if the policy gave a proposal on sound readings.
	answered bool
}

// reviewed is a change, and what has become of it.
type reviewed struct {
	change
	guarded guard.Verdict
	// operation is nil if nothing is carried out.
	operation *operation
}

func (r *reviewed) verdict() guard.Verdict {
	if r.operation != nil {
		return r.operation.verdict
	}
	return r.guarded
}

func (p *policyTurn) begin() (operations []*operation) {
	t := p.topology
	if fault := t.Trend.Fault; fault != "" && p.proposal.Reason == plugins.Steady && !t.cluster.isLocal() {
		// A policy may overlook how old its readings are.
		p.proposal.Reason, p.proposal.Text = plugins.NoData, "Nothing can be concluded while "+fault+"."
	}
	if !p.delegated {
		t.Also, t.ResponseBound, t.Details = nil, instrumentation.Maybe[time.Duration]{}, t.Proposal.Details
	}
	if p.Binding == t.Policies.Owner(instrumentation.Priority) {
		t.ResponseBound = p.proposal.Expect.Latency
	}
	noteSearchFinished(t, p.participant)
	p.answered = isSoundAnswer(t, p.proposal)

	situation := t.situation()
	if knobs := t.knobsOf(p.Binding); len(knobs) != len(t.Knobs) {
		situation.Topology = new(*t.Topology)
		situation.Topology.Knobs = knobs
	}
	live, rest := situation.SplitLive(p.ownTargets())
	p.reviewLive(situation, p.proposed(live))
	p.reviewRestart(situation, p.nextRestart(situation, p.proposed(rest)))
	for _, op := range []*operation{p.live.operation, p.restart.operation} {
		if op != nil {
			operations = append(operations, op)
		}
	}
	return operations
}

// ownTargets keeps a policy from withdrawing what is maintained for another.
func (p *policyTurn) ownTargets() []instrumentation.Target {
	return targets.Without(p.proposal.Targets, func(target instrumentation.Target) bool {
		return targets.Withdraws(target) && p.topology.Policies.Owner(target.Knob) != p.Binding
	})
}

// proposed returns the policy's proposal as a change of some of its targets.
func (p *policyTurn) proposed(list []instrumentation.Target) change {
	proposal := p.proposal
	c := change{reason: proposal.Reason, text: proposal.Text, policy: p.Name, chain: proposal.Chain}
	c.By, c.Targets, c.Kind, c.Expect = state.Policy, list, cmp.Or(proposal.Kind, plugins.Corrective), proposal.Expect
	if p.Description != nil {
		c.Knobs = p.Description.Knobs
	}
	return c
}

func (p *policyTurn) reviewLive(situation guard.Situation, c change) {
	t := p.topology
	v, _ := guard.Review(situation, c.Request, state.ShrinkWindow{})
	p.live = reviewed{change: c, guarded: v}
	switch {
	case len(c.Targets) == 0 || v.Refused() || t.Entry.Mode != config.Apply:
	case slices.Equal(targets.Merge(t.Standing, v.Targets), t.Standing):
		p.live.guarded.Targets = nil
	default:
		p.live.operation = c.adjustOperation(t, v)
	}
}

// nextRestart puts a pending undo before whatever the policy wants.
func (p *policyTurn) nextRestart(situation guard.Situation, wanted change) change {
	t := p.topology
	stored := &t.Record.Deployment
	// A rollback needs no readings, only an engine that will take it.
	engineIsFree := t.Record.Pending() == nil && t.Phase != instrumentation.Inactive &&
		t.Phase != instrumentation.Unreadable &&
		!t.rebalancing.Equal(t.cluster.now)
	if undo := stored.PendingUndo; undo != nil && !p.delegated && engineIsFree &&
		(t.Phase == instrumentation.Running || undo.By == state.Revert) {
		if back := firstStep(t.fromCurrent(undo.Targets)); len(back) > 0 {
			return corrective(undo.By, undo.Reason, fmt.Sprintf("%s Take %s.", undo.Text, targets.Describe(back)), back)
		}
		stored.PendingUndo = nil
	}
	if t.Phase == instrumentation.Running || leavesTrial(t, wanted) && len(wanted.Targets) > 0 && engineIsFree {
		return wanted
	}
	// Priorities stay in force while there are no readings, so their owner's decision is still shown.
	holdsPriorities := p.Binding == t.Policies.Owner(instrumentation.Priority) &&
		slices.ContainsFunc(t.Standing, targets.IsHeld)
	if holdsPriorities && len(wanted.Targets) == 0 && t.Phase != instrumentation.Unreadable {
		return wanted
	}
	phase := situation.WrongPhase()
	*p.proposal = plugins.Proposal{Topology: t.ID, Reason: phase.Reason, Text: phase.Text}
	return p.proposed(nil)
}

// leavesTrial reports whether a change leads away from a trial that may have left the topology unable to run.
func leavesTrial(t *Topology, c change) bool {
	last := t.Record.LastAction()
	return c.Kind == plugins.Trial && last != nil && last.Deployment == t.ID &&
		last.Kind == plugins.Trial && last.Outcome != state.Refused
}

func (p *policyTurn) reviewRestart(situation guard.Situation, c change) {
	t := p.topology
	stored, now := &t.Record.Deployment, t.cluster.now
	if c.By != state.Policy {
		// An undo is not bound to the knobs that the policy owns.
		situation.Topology = t.Topology
	}
	v := p.reviewInWindow(situation, c)
	hopeless := []plugins.Reason{plugins.AtLimit, plugins.Excluded, plugins.InvalidProposal}
	if c.By != state.Policy && slices.Contains(hopeless, v.Reason) {
		// Waiting would not help, and the policy must not be shut out for good.
		stored.PendingUndo = nil
	}
	if len(v.Targets) > 0 && now.Before(stored.RetryAt) && !leavesTrial(t, c) {
		v = guard.Refuse(plugins.ApplyFailed, "The last attempt failed, and the next is in %s: %s",
			stored.RetryAt.Sub(now).Round(time.Second), t.Record.LastAction().OutcomeText)
	}
	p.restart = reviewed{change: c, guarded: v}
	if len(v.Targets) > 0 && (t.Entry.Mode == config.Apply || revertsOperator(t, c)) {
		p.restart.operation = c.sendOperation(t, v)
	}
}

// reviewInWindow passes a change through the guard with this policy's shrink window.
func (p *policyTurn) reviewInWindow(situation guard.Situation, c change) (v guard.Verdict) {
	t := p.topology
	if p.delegated {
		v, t.delegatedWindows[p.Name] = guard.Review(situation, c.Request, t.delegatedWindows[p.Name])
		return v
	}
	// The window from before a start stays stored until the policy proposes again, or has had its time to.
	stored, now := &t.Record.Deployment, t.cluster.now
	if len(c.Targets) > 0 && t.resumableWindow.IsOpen() {
		stored.ShrinkWindow, t.resumableWindow = t.resumableWindow.Resumed(now), state.ShrinkWindow{}
	} else if now.Sub(t.found) > windowResumeTime+t.cluster.config.Interval {
		t.resumableWindow = state.ShrinkWindow{}
	}
	v, stored.ShrinkWindow = guard.Review(situation, c.Request, stored.ShrinkWindow)
	if t.resumableWindow.IsOpen() {
		stored.ShrinkWindow = t.resumableWindow
	}
	return v
}

// revertsOperator reports whether a change gives back the places that an operator's change has
// cost. That is a part of the operator's command, so it is made in mode advise too.
func revertsOperator(t *Topology, c change) bool {
	if c.By != state.Revert {
		return false
	}
	for _, a := range slices.Backward(t.Record.Actions) {
		if a.By != state.Revert {
			return a.By == state.Operator
		}
	}
	return false
}

func (p *policyTurn) end() {
	t, live, restart := p.topology, p.live.verdict(), p.restart.verdict()
	if p.answered {
		renewLease(t, p.Name, live)
	}
	switch {
	case p.restart.By == state.Policy && restart.Refused():
		t.refusals[p.Name] = instrumentation.Refusal{Reason: string(restart.Reason), Text: restart.Text}
	case live.Refused():
		t.refusals[p.Name] = instrumentation.Refusal{Reason: string(live.Reason), Text: live.Text}
	default:
		delete(t.refusals, p.Name)
	}
	d := p.decision(live, restart)
	if p.delegated {
		t.Also = append(t.Also, DelegatedDecision{p.Name, p.Knobs, d})
	} else {
		t.Decision = d
	}
	event := Event{
		Kind: DecisionEvent, Severity: Routine, Reason: string(d.Reason), Text: d.Text,
		Mode: t.Entry.Mode, Delegated: p.delegated,
	}
	if last := t.announced[p.Name]; last == nil || d.DiffersFrom(last) {
		event.Severity, t.announced[p.Name] = Info, d
	}
	t.announce(event)
}

// decision joins the verdicts on the live knobs and on the restart.
func (p *policyTurn) decision(live, restart guard.Verdict) *Decision {
	now := p.topology.cluster.now
	switch {
	case len(p.live.Targets) == 0:
	case len(p.restart.Targets) == 0:
		return p.live.decision(live, now)
	case live.Refused():
		restart.Text = strings.TrimSpace(restart.Text + " " + live.Text)
	default:
		restart.Targets = slices.Concat(live.Targets, restart.Targets)
	}
	return p.restart.decision(restart, now)
}

// DiffersFrom reports whether a decision is news after another. The moves of routine knobs are none.
func (d *Decision) DiffersFrom(other *Decision) bool {
	notable := func(d *Decision) []instrumentation.Target { return targets.Without(d.Targets, targets.IsRoutine) }
	return d.Reason != other.Reason || !slices.EqualFunc(notable(d), notable(other), showsAlike)
}

// showsAlike compares the parts of two targets that an operator is shown.
func showsAlike(a, b instrumentation.Target) bool {
	return targets.SameKnob(a, b) && a.From == b.From && a.To == b.To && a.Node == b.Node
}
