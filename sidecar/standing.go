package sidecar

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

const (
	// usualCeiling is below the kernel's threads for interrupts.
	usualCeiling   = 49
	adjustPatience = 30 * time.Second
)

// addStanding adds to the topology its timing, its ceiling, and what is held for it.
func (s *Sidecar) addStanding(t *subject) {
	t.declare()
	t.Limits.Priority, t.Limits.AdviseOnly = s.ceiling(t), t.entry.Mode != config.Apply
	s.revoke(t)
	t.settleAdjustment(s.look.now, s.pauses().Covers(t.Name))
	if t.Standing = t.standing(); slices.ContainsFunc(t.Standing, targets.OfPlacement) {
		// The placement decides that.
		t.Knobs = slices.DeleteFunc(slices.Clone(t.Knobs), func(k in.Knob) bool { return k == in.Workers })
	}
}

// ceiling comes from the file alone, since tenants can choose policies and their options through the API.
func (s *Sidecar) ceiling(t *subject) int {
	if limit := t.entry.Limits.Priority; limit != nil {
		return *limit
	} else if !turns(&t.cast, in.Priority) {
		return 0
	}
	written := s.lineup.Load().OfEntry(t.entry)
	if own, files := t.cast.Owner(in.Priority), written.Owner(in.Priority); own.Name == files.Name && reflect.DeepEqual(own.Complete, files.Complete) {
		return usualCeiling
	}
	return 0
}

// declare lays the operator's timing over that in the code.
func (t *subject) declare() {
	for i := range t.Components {
		c := &t.Components[i]
		over, configured := t.entry.Realtime[c.Name]
		if !configured && c.Timing == nil {
			continue
		}
		own := cmp.Or(c.Timing, &in.Timing{})
		c.Timing = &in.Timing{
			Release: cmp.Or(over.Release, own.Release, in.Periodic), Period: cmp.Or(over.Period, own.Period), Cost: cmp.Or(over.Cost, own.Cost),
			Deadline: cmp.Or(over.Deadline, own.Deadline), Budget: cmp.Or(over.Budget, own.Budget), Blocking: cmp.Or(over.Blocking, own.Blocking),
			Jitter: cmp.Or(over.Jitter, own.Jitter), Priority: cmp.Or(over.Priority, own.Priority), Node: cmp.Or(over.Node, own.Node), Label: cmp.Or(over.Label, own.Label),
		}
		if c.Role != in.Spout && c.Timing.Release == in.Periodic {
			c.Timing.Release = in.Sporadic
		}
	}
}

// standing includes a placement that is under way.
func (t *subject) standing() []in.Target {
	if a := t.pending(); a != nil && slices.ContainsFunc(a.Targets, targets.OfPlacement) {
		return targets.WithPlacement(t.record.Deployment.Standing, a.Targets)
	}
	return t.record.Deployment.Standing
}

// revoke withdraws what the configuration no longer allows, or no policy looks after.
func (s *Sidecar) revoke(t *subject) {
	stored := &t.record.Deployment
	overCeiling := slices.ContainsFunc(stored.Standing, func(held in.Target) bool { return targets.OfPriority(held) && held.To > float64(t.Limits.Priority) })
	c := change{Request: guard.Request{By: guard.Undo, Kind: plugins.Corrective}, reason: plugins.Lapsed, text: "No policy has been looking after it."}
	var gone []in.Target
	for _, held := range stored.Standing {
		if t.entry.Mode != config.Apply || t.cast.Err == nil && (!turns(&t.cast, held.Knob) || overCeiling && targets.OfPriority(held)) {
			c.By, c.reason, c.text = guard.Operator, plugins.NotGranted, "Its mode, policy or limits.priority has changed."
		} else if !s.hasLapsed(t, held) {
			continue
		}
		gone = append(gone, in.Target{Knob: held.Knob, Subject: held.Subject, From: held.To})
	}
	if len(gone) > 0 {
		s.noteAdjustment(t, c, guard.Verdict{Targets: gone})
	}
}

// splitLive parts the targets that restart nothing from the rest.
func (s *Sidecar) splitLive(t *subject, all []in.Target) (live, rest []in.Target) {
	placement := targets.Only(all, targets.OfPlacement)
	inPlace := len(placement) > 0 && t.pending() == nil &&
		targets.InPlace(t.Topology, s.look.nodes, targets.Only(targets.Merge(t.Standing, placement), targets.OfPlacement))
	for _, target := range all {
		if targets.OfPriority(target) || targets.Lapses(target) || inPlace && targets.OfPlacement(target) {
			live = append(live, target)
		} else {
			rest = append(rest, target)
		}
	}
	return live, rest
}

// adjust passes targets that restart nothing through the guard, and makes them stand.
func (s *Sidecar) adjust(ctx context.Context, t *subject, situation guard.Situation, c change) guard.Verdict {
	v, r := guard.ReviewLive(situation, c.Request), t.record
	before, adjustments := r.Deployment.Standing, r.Adjustments
	if v.Reason != "" || t.entry.Mode != config.Apply {
		return v
	} else if slices.Equal(targets.Merge(before, v.Targets), before) {
		return guard.Verdict{Text: v.Text}
	} else if refusal := s.approve(ctx, t, c, v, s.look.now); refusal.Reason != "" {
		return refusal
	}
	s.noteAdjustment(t, c, v)
	s.unsaved = append(s.unsaved, func() {
		r.Deployment.Standing, r.Adjustments = before, adjustments
		t.Standing, t.decision = t.standing(), c.decision(s.journalFailure(), s.look.now)
	})
	// Many topologies' live knobs move in one cycle. They share its one write, before which none is held.
	if (s.journalErr != nil || slices.ContainsFunc(v.Targets, targets.Lasts)) && !s.save() {
		return s.journalFailure()
	}
	t.Standing = t.standing()
	s.metrics.Count(actionsFamily, t.Name, string(c.By))
	return v
}

func (s *Sidecar) noteAdjustment(t *subject, c change, v guard.Verdict) {
	r, a := t.record, c.action(t, v, s.look.now)
	r.Deployment.Standing = targets.Merge(r.Deployment.Standing, v.Targets)
	a.Targets, a.Outcome, a.OutcomeText = a.Targets[:min(len(a.Targets), mostShown)], "held", "Watching for the effect."
	if sample, known := t.trend.Recent(); known && slices.ContainsFunc(a.Targets, ofWidth) {
		a.Before = &sample
	}
	supersedeAdjustment(r, "Another change came first.")
	s.journal.Adjust(r, a)
	t.logOf(a).Info("Held: "+targets.Describe(a.Targets)+".", "event", "action", "reason", a.Outcome, "action", a.Number)
}

func pendingAdjustment(r *journal.Record) *journal.Action {
	if n := len(r.Adjustments); n > 0 && r.Adjustments[n-1].Result == in.Pending {
		return r.Adjustments[n-1]
	}
	return nil
}

func supersedeAdjustment(r *journal.Record, why string) {
	if a := pendingAdjustment(r); a != nil {
		a.Result, a.Outcome, a.OutcomeText = in.Failed, "superseded", why
	}
}

// settleAdjustment goes by what the kernel has in force. The targets stand however it ends.
func (t *subject) settleAdjustment(now time.Time, paused bool) {
	a := pendingAdjustment(t.record)
	if a == nil || paused || t.Phase == in.Unreadable || t.Phase == in.Restarting {
		return
	}
	for _, target := range a.Targets {
		cause := t.ungranted(target)
		if targets.Lapses(target) {
			cause = t.missing(target)
		}
		if cause == "" {
			continue
		}
		if min(now.Sub(a.At), now.Sub(t.watchedSince), now.Sub(t.disturbed)) > adjustPatience {
			finish(t.log, a, in.Failed, "not_in_force", fmt.Sprintf("It is not in force for %s: %s.", target.Subject, cause))
		}
		return
	}
	finish(t.logOf(a), a, in.Done, "observed", "It is in force.")
}

// ungranted says why a priority is not in force, or returns "".
func (t *subject) ungranted(target in.Target) string {
	var got in.Scheduling
	if e := t.Executor(target.Subject); e != nil && e.Realtime != nil {
		got = e.Realtime.InForce
	}
	inForce := got.Class == in.FIFO && float64(got.Priority) == target.To || got.Class == in.Deadline && target.Grant.Reserved
	if !targets.OfPriority(target) || inForce || target.To == 0 && got.Class != in.FIFO && got.Class != in.Deadline {
		return ""
	}
	return cmp.Or(got.Cause, "its host's sidecar does not hear it")
}

func (t *subject) logOf(a *journal.Action) *slog.Logger {
	if a.By == guard.Policy && !slices.ContainsFunc(a.Targets, func(target in.Target) bool { return !targets.IsRoutine(target.Knob) }) {
		return slog.New(slog.DiscardHandler)
	}
	return t.log
}
