package sidecar

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
	"github.com/weir-sidecar/weir/sidecar/internal/timeline"
)

// wakeTime is how long after a start a policy may take to repeat its wish to shrink.
const wakeTime = 2 * time.Minute

// change is a request, and why it is made.
type change struct {
	guard.Request
	reason plugins.Reason
	text   string
	// policy and chain are set if a policy wants it.
	policy string
	chain  []plugins.Step
	// minDrain lets the workers of a change that is superseded finish starting.
	minDrain time.Duration
}

// decideAll goes by urgency, since only so many topologies may restart at once.
func (s *Sidecar) decideAll(ctx context.Context, subjects []*subject) {
	urgency := func(t *subject) int {
		switch {
		case t.record.Deployment.Owed != nil:
			return 2
		case slices.ContainsFunc(t.proposal.Targets, targets.Grows):
			return 1
		default:
			return 0
		}
	}
	queue := slices.DeleteFunc(slices.Clone(subjects), func(t *subject) bool { return !t.managed || t.decided })
	slices.SortStableFunc(queue, func(a, b *subject) int {
		return cmp.Or(urgency(b)-urgency(a), cmp.Compare(b.Class.Weight, a.Class.Weight), a.record.Deployment.Resized.Compare(b.record.Deployment.Resized))
	})
	for _, t := range queue {
		if ctx.Err() == nil {
			s.decide(ctx, t)
		}
	}
}

func (s *Sidecar) decide(ctx context.Context, t *subject) {
	t.also, t.bound, t.decided, t.details = nil, in.Maybe[time.Duration]{}, true, t.proposal.Details
	noteTrialsFinished(t)
	for _, v := range t.voices() {
		if v.Seat == t.cast.Owner(in.Priority) {
			t.bound = v.proposal.Expect.Latency
		}
		d := s.hear(ctx, t, v)
		if v.delegate < 0 {
			t.decision = d
		} else {
			t.also = append(t.also, api.Delegate{Policy: v.Name, Knobs: t.cast.Also[v.delegate].Knobs, Decision: d})
		}
		if last := t.logged[v.Name]; last == nil || timeline.Differ(last, d) {
			t.log.Info(d.Text, "event", "decision", "reason", d.Reason, "mode", t.entry.Mode)
			t.logged[v.Name] = d
		}
	}
	if s.realTime {
		s.countDecision(t)
	}
}

// hear carries out one policy's proposal as far as it may be: first what restarts nothing, and then the rest.
func (s *Sidecar) hear(ctx context.Context, t *subject, v voice) *api.Decision {
	now := s.look.now
	situation := s.situation(t, now)
	if knobs := s.knobsOf(t, v.Seat); len(knobs) != len(t.Knobs) {
		situation.Topology = new(*t.Topology)
		situation.Topology.Knobs = knobs
	}
	live, rest := v.wish(), v.wish()
	live.Targets, rest.Targets = s.splitLive(t, t.withoutOthers(v, rest.Targets))
	var adjusted guard.Verdict
	if len(live.Targets) > 0 {
		adjusted = s.adjust(ctx, t, situation, live)
	}
	s.noteTending(t, v, adjusted)
	c := s.nextChange(t, v, rest)
	if c.By != guard.Policy {
		situation.Topology = t.Topology
	}
	verdict := s.resize(ctx, t, v, situation, c)
	if delete(t.refusals, v.Name); c.By == guard.Policy && verdict.Reason != "" {
		t.refusals[v.Name] = in.Refusal{Reason: string(verdict.Reason), Text: verdict.Text}
	} else if adjusted.Reason != "" {
		t.refusals[v.Name] = in.Refusal{Reason: string(adjusted.Reason), Text: adjusted.Text}
	}
	switch {
	case len(live.Targets) == 0:
	case len(c.Targets) == 0:
		return live.decision(adjusted, now)
	case adjusted.Reason != "":
		verdict.Text = strings.TrimSpace(verdict.Text + " " + adjusted.Text)
	default:
		verdict.Targets = slices.Concat(adjusted.Targets, verdict.Targets)
	}
	return c.decision(verdict, now)
}

func (v voice) wish() change {
	p := v.proposal
	c := change{
		Request: guard.Request{By: guard.Policy, Targets: p.Targets, Kind: cmp.Or(p.Kind, plugins.Corrective), Expect: p.Expect},
		reason:  p.Reason, text: p.Text, policy: v.Name, chain: p.Chain,
	}
	if v.Runner != nil {
		c.Knobs = v.Runner.Description.Knobs
	}
	return c
}

// resize passes a change that restarts something through the guard, and acts on it.
func (s *Sidecar) resize(ctx context.Context, t *subject, v voice, situation guard.Situation, c change) (verdict guard.Verdict) {
	now, stored := s.look.now, &t.record.Deployment
	if v.delegate >= 0 {
		// These are not stored, so after a restart a shrink waits anew.
		verdict, t.wishes[v.Name] = guard.Review(situation, c.Request, t.wishes[v.Name])
	} else {
		if len(c.Targets) > 0 && len(t.dormant.Run) > 0 {
			stored.Wishes, t.dormant = t.dormant.Resumed(now), guard.Wishes{}
		} else if now.Sub(t.found) > wakeTime+s.config.Interval {
			t.dormant = guard.Wishes{}
		}
		if verdict, stored.Wishes = guard.Review(situation, c.Request, stored.Wishes); len(t.dormant.Run) > 0 {
			stored.Wishes = t.dormant
		}
	}
	if c.By != guard.Policy && slices.Contains([]plugins.Reason{plugins.AtLimit, plugins.Excluded, plugins.InvalidProposal}, verdict.Reason) {
		// Waiting would not help, and the policy must not be shut out for good.
		stored.Owed = nil
	}
	if verdict.Reason == "" && len(verdict.Targets) > 0 && now.Before(stored.RetryAt) && !t.leavesTrial(c) {
		verdict = guard.Verdict{Reason: plugins.ApplyFailed, Text: fmt.Sprintf("The last attempt failed, and the next is in %s: %s",
			stored.RetryAt.Sub(now).Round(time.Second), lastAction(t.record).OutcomeText)}
	}
	if len(verdict.Targets) > 0 && (t.entry.Mode == config.Apply || t.revertsApproved(c)) {
		verdict = s.act(ctx, t, c, verdict, now)
	}
	return verdict
}

// nextChange puts an undo that is owed before whatever the policy wants.
func (s *Sidecar) nextChange(t *subject, v voice, wish change) change {
	stored := &t.record.Deployment
	// A revert needs no readings, only an engine that will take it.
	revertible := t.Phase != in.Inactive && t.Phase != in.Unreadable && !t.rebalancing.Equal(s.look.now)
	if owed := stored.Owed; owed != nil && v.delegate < 0 && t.pending() == nil && (t.Phase == in.Running || owed.By == guard.Revert && revertible) {
		if back := t.towards(owed.Targets); len(back) > 0 {
			text := fmt.Sprintf("%s Take %s.", owed.Text, targets.Describe(back))
			return change{Request: guard.Request{By: owed.By, Targets: back, Kind: plugins.Corrective}, reason: owed.Reason, text: text}
		}
		stored.Owed = nil
	}
	if t.leavesTrial(wish) && len(wish.Targets) > 0 && revertible && t.pending() == nil {
		return wish
	}
	// What stands goes on mattering while there are no readings.
	if t.Phase != in.Running && (len(wish.Targets) > 0 || !slices.ContainsFunc(t.Standing, targets.Lasts) || v.Seat != t.cast.Owner(in.Priority) || t.Phase == in.Unreadable) {
		*v.proposal = plugins.Hold(t.ID, plugins.Reason(t.Phase), "%s", t.explainPhase(s.config))
		return v.wish()
	}
	return wish
}

// leavesTrial reports whether a change leads away from a trial that may have left the topology unable to run.
func (t *subject) leavesTrial(c change) bool {
	last := lastAction(t.record)
	return c.Kind == plugins.Trial && last != nil && last.Deployment == t.ID && last.Kind == plugins.Trial && last.Outcome != "refused"
}

// towards returns the targets that lead from the present sizes to the given ones.
func (t *subject) towards(sizes []in.Target) (list []in.Target) {
	for _, target := range sizes {
		present, exists := targets.Present(t.Topology, target)
		if target.From = present; exists && target.From != target.To && slices.Contains(t.Knobs, target.Knob) {
			list = append(list, target)
		}
	}
	return list
}

func (s *Sidecar) situation(t *subject, now time.Time) guard.Situation {
	r := t.record
	judged := t.awaitingVerdict()
	return guard.Situation{
		Now: now, Topology: t.Topology, Nodes: s.look.nodes, Entry: &t.entry, Trend: &t.trend, Cluster: s.look.cluster,
		Paused: s.pauses().Covers(t.Name), Local: s.scope == plugins.NodeScope, Restarts: len(r.Restarts), Trials: len(r.Trials), Lessons: r.Lessons,
		Resized: r.Deployment.Resized, Adopted: r.Deployment.Adopted, Allowance: func() *guard.Allowance { return s.allowance(t) },
		OnProbation: judged != nil && slices.ContainsFunc(judged.Targets, targets.Grows),
	}
}

// decision puts a reason for doing nothing before the reason for acting.
func (c change) decision(v guard.Verdict, now time.Time) *api.Decision {
	d := &api.Decision{At: now, Reason: string(cmp.Or(v.Reason, c.reason)), Targets: describeTargets(v.Targets)}
	switch {
	case v.Reason == "":
		d.Text = strings.TrimSpace(c.text + " " + v.Text)
	case c.By == guard.Policy:
		d.Text = v.Text + " The policy says: " + c.text
	case c.By == guard.Operator:
		d.Text = v.Text
	default:
		d.Text = v.Text + " An undo is waiting: " + c.text
	}
	return d
}
