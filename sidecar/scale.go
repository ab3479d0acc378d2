package sidecar

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

var onlyWatched = guard.Verdict{
	Reason: plugins.AdviseOnly, Text: "No entry of the configuration matches it, so it is only watched.",
}

func (s *Sidecar) scale(ctx context.Context, by caller, request api.Scale) (api.Scaled, error) {
	if request.Force && by.tenant != "" {
		return api.Scaled{}, errOperatorOnly
	}
	t, now, err := s.find(by, request.Topology)
	if err != nil {
		return api.Scaled{}, err
	}
	if t.Phase == in.Unreadable {
		return s.conclude(ctx, t, byHand(), s.wrongPhase(t), now, request.DryRun), nil
	}
	sizes, err := askedSizes(t, request)
	if err != nil {
		return api.Scaled{}, err
	}
	c := byHand(t.wayTo(sizes)...).forced(request.Force)
	v := onlyWatched
	if t.managed {
		v = reviewResize(s, t, c, now)
	}
	if v.Reason == "" && !request.DryRun && t.entry.Mode != config.Apply {
		const text = "The guard would pass it, but its mode is advise, in which Weir changes nothing."
		v = guard.Verdict{Reason: plugins.AdviseOnly, Text: text}
	}
	if v.Reason == plugins.Steady && !request.DryRun && undoes(t.record.Deployment.Owed, sizes) {
		dropUndo(s, t)
		v.Text += " The undo that was waiting is dropped."
	}
	return offerForce(s.conclude(ctx, t, c, v, now, request.DryRun), by), nil
}

func askedSizes(t *subject, request api.Scale) (sizes journal.Sizes, _ error) {
	bySize := len(request.Executors) > 0 || request.Workers != 0
	switch {
	case request.Restore == bySize:
		return sizes, badRequest("ask either for sizes or to restore")
	case request.Restore && t.record.Deployment.Restorable.Executors == nil:
		return sizes, badRequest("there is nothing to restore: "+
			"no earlier deployment of %s kept up, or this one has been resized", t.Name)
	case request.Restore:
		return t.record.Deployment.Restorable, nil
	case request.Workers < 0:
		return sizes, badRequest("%d is not a number of workers", request.Workers)
	case request.Workers > 0 && !slices.Contains(t.Knobs, in.Workers):
		return sizes, badRequest("the scheduler of %s chooses the number of workers itself", t.Name)
	}
	components := slices.Sorted(maps.Keys(t.sizes().Executors))
	for _, name := range slices.Sorted(maps.Keys(request.Executors)) {
		if err := strictyaml.OneOf(name, components); err != nil {
			return sizes, badRequest("%s has no such component: %v", t.Name, err)
		}
		if size := request.Executors[name]; size < 1 {
			return sizes, badRequest("%d is not a number of executors of %s", size, name)
		}
	}
	return journal.Sizes{Executors: request.Executors, Workers: request.Workers}, nil
}

// undoes reports whether an undo would change any of the sizes.
func undoes(owed *journal.Owed, sizes journal.Sizes) bool {
	return owed != nil && slices.ContainsFunc(owed.Targets, func(t in.Target) bool {
		return targets.OfWorkers(t) && sizes.Workers > 0 || t.Knob == in.Executors && sizes.Executors[t.Subject] > 0
	})
}

// reviewResize judges an operator's sizes. It needs no readings: only an engine that will take the change.
func reviewResize(s *Sidecar, t *subject, c change, now time.Time) guard.Verdict {
	if t.Phase == in.Inactive || t.Phase == in.Unreadable {
		return s.wrongPhase(t)
	}
	a := t.pending()
	if a != nil && now.Before(a.At.Add(a.Drain)) {
		left := a.At.Add(a.Drain).Sub(now).Round(time.Second)
		text := fmt.Sprintf("The last change drains it for another %s, and until then the engine takes no other.", left)
		return guard.Verdict{Reason: plugins.Reason(in.Restarting), Text: text}
	}
	if len(c.Targets) == 0 {
		return guard.Verdict{Reason: plugins.Steady, Text: "It has these sizes already."}
	}
	v, _ := guard.Review(commandSituation(s, t, now), c.Request, guard.Wishes{})
	if left := startupLeft(t, now); v.Reason == "" && left > 0 && !c.Passes(plugins.Settling) {
		text := fmt.Sprintf("The last change has another %s to come up.", left.Round(time.Second))
		return guard.Verdict{Reason: plugins.Settling, Text: text}
	}
	return v
}

// startupLeft returns how long the workers of the pending action may still be starting. After that it counts as stuck.
func startupLeft(t *subject, now time.Time) time.Duration {
	a := t.pending()
	if a == nil || t.Unscheduled || t.Phase == in.CrashLoop {
		return 0
	}
	return max(0, a.At.Add(a.Drain+leastRevertDrain).Sub(now))
}

// commandSituation is for a change that takes the place of the topology's own pending one.
func commandSituation(s *Sidecar, t *subject, now time.Time) guard.Situation {
	others := look{cluster: s.look.cluster}
	others.cluster.Restarting, others.cluster.SlotsPromised = 0, 0
	for _, other := range s.look.subjects {
		if other != t {
			others.count(other)
		}
	}
	situation := s.situation(t, now)
	situation.Cluster = others.cluster
	if t.Phase == in.CrashLoop {
		// There is nothing to settle.
		situation.Resized = time.Time{}
	}
	return situation
}

// forced returns an operator's change with or without force, which its history then shows.
func (c change) forced(force bool) change {
	if force {
		c.Force, c.text = true, c.text+" It was forced."
	}
	return c
}

// offerForce has a refusal say so if force would pass it, unless the caller may not force.
func offerForce(answer api.Scaled, by caller) api.Scaled {
	if by.tenant == "" && guard.Forceable(plugins.Reason(answer.Reason)) {
		answer.Forceable, answer.Text = true, answer.Text+" --force passes this."
	}
	return answer
}

// overrule carries out an operator's change in place of the pending action, and of any undo that is owed.
func overrule(ctx context.Context, s *Sidecar, t *subject, c change, v guard.Verdict, now time.Time) guard.Verdict {
	stuck := t.pending()
	var before journal.Action
	if stuck != nil {
		// The journal stores an action for good once another follows, so this one must end first.
		before, c.minDrain = *stuck, startupLeft(t, now)
		stuck.Result, stuck.Outcome = in.Failed, "withdrawn"
		stuck.OutcomeText = "An operator took " + targets.Describe(v.Targets) + " instead."
	}
	v = s.act(ctx, t, c, v, now)
	switch {
	case stuck == nil:
	case lastAction(t.record) == stuck:
		*stuck = before
		s.save()
	default:
		finish(t.log, stuck, in.Failed, stuck.Outcome, stuck.OutcomeText)
		t.acceptPart(stuck)
	}
	if v.Reason == "" && !slices.ContainsFunc(v.Targets, targets.OfActivity) {
		dropUndo(s, t)
	}
	return v
}

func dropUndo(s *Sidecar, t *subject) {
	if stored := &t.record.Deployment; stored.Owed != nil {
		t.log.Info("An operator's change takes the place of the undo that was waiting.",
			"event", "action", "reason", "superseded")
		stored.Owed = nil
		s.save()
	}
}
