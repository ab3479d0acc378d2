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
)

// wakeTime is how long after a start a policy may take to repeat its wish to shrink.
const wakeTime = 2 * time.Minute

// change is a request, and why it is made.
type change struct {
	guard.Request
	reason plugins.Reason
	text   string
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
	now, stored := s.look.now, &t.record.Deployment
	c := s.nextChange(t)
	if len(c.Targets) > 0 && len(t.dormant.Run) > 0 {
		stored.Wishes, t.dormant = t.dormant.Resumed(now), guard.Wishes{}
	} else if now.Sub(t.found) > wakeTime+s.config.Interval {
		t.dormant = guard.Wishes{}
	}
	verdict, wishes := guard.Review(s.situation(t, now), c.Request, stored.Wishes)
	if stored.Wishes = wishes; len(t.dormant.Run) > 0 {
		stored.Wishes = t.dormant
	}
	if c.By != guard.Policy && slices.Contains([]plugins.Reason{guard.AtLimit, guard.Excluded, guard.InvalidProposal}, verdict.Reason) {
		// Waiting would not help, and the policy must not be shut out for good.
		stored.Owed = nil
	}
	if verdict.Reason == "" && len(verdict.Targets) > 0 && now.Before(stored.RetryAt) {
		verdict = guard.Verdict{Reason: reasonApplyFailed, Text: fmt.Sprintf("The last attempt failed, and the next is in %s: %s",
			stored.RetryAt.Sub(now).Round(time.Second), lastAction(t.record).OutcomeText)}
	}
	if len(verdict.Targets) > 0 && t.entry.Mode == config.Apply {
		verdict = s.act(ctx, t, c, verdict, now)
	}
	t.decision, t.decided = c.decision(verdict, now), true
	if s.realTime {
		s.countDecision(t)
	}
	if d, last := t.decision, t.logged; last == nil || last.Reason != d.Reason || !slices.Equal(last.Targets, d.Targets) {
		t.log.Info(d.Text, "event", "decision", "reason", d.Reason, "mode", t.entry.Mode)
		t.logged = d
	}
}

// nextChange puts an undo that is owed before whatever the policy wants.
func (s *Sidecar) nextChange(t *subject) change {
	stored := &t.record.Deployment
	// A revert needs no readings, only an engine that will take it.
	revertible := t.Phase != in.Inactive && t.Phase != in.Unreadable && !t.rebalancing.Equal(s.look.now)
	if owed := stored.Owed; owed != nil && t.pending() == nil && (t.Phase == in.Running || owed.By == guard.Revert && revertible) {
		if back := t.towards(owed.Targets); len(back) > 0 {
			text := fmt.Sprintf("%s Take %s.", owed.Text, targets.Describe(back))
			return change{guard.Request{By: owed.By, Targets: back, Kind: plugins.Corrective}, owed.Reason, text}
		}
		stored.Owed = nil
	}
	if t.Phase != in.Running {
		t.proposal = plugins.Hold(t.ID, plugins.Reason(t.Phase), "%s", t.explainPhase(s.config))
	}
	p := t.proposal
	c := change{guard.Request{By: guard.Policy, Targets: p.Targets, Kind: cmp.Or(p.Kind, plugins.Corrective), Expect: p.Expect}, p.Reason, p.Text}
	if t.cast.Runner != nil {
		c.Knobs = t.cast.Runner.Description.Knobs
	}
	return c
}

// towards returns the targets that lead from the present sizes to the given ones.
func (t *subject) towards(sizes []in.Target) (list []in.Target) {
	for _, target := range sizes {
		present, exists := targets.Present(t.Topology, target)
		if target.From = float64(present); exists && target.From != target.To && slices.Contains(t.Knobs, target.Knob) {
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
		Paused: s.pauses().Covers(t.Name), Restarts: len(r.Restarts), Trials: len(r.Trials), Lessons: r.Lessons,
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
