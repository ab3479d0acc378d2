package sidecar

import (
	"cmp"
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

func ofWidth(t in.Target) bool { return t.Knob == in.Width }

// lastNarrowing returns the latest change of width if it was a policy's, and what it narrowed that is still so.
// A width that was not restricted before counts as all executors.
func lastNarrowing(t *subject) (_ *journal.Action, narrowed []in.Target) {
	for _, a := range slices.Backward(t.record.Adjustments) {
		if !slices.ContainsFunc(a.Targets, ofWidth) {
			continue
		}
		if a.Deployment != t.ID || a.By != guard.Policy || a.Kind == plugins.Trial || a.Before == nil ||
			a.At.Before(t.record.Deployment.Resized) {
			return nil, nil
		}
		for _, target := range targets.Only(a.Targets, ofWidth) {
			c := t.Component(target.Subject)
			if c == nil || target.To == 0 || t.Stands(in.Width, c.Name) != target.To {
				continue
			}
			target.From = cmp.Or(target.From, float64(len(c.Executors)))
			if target.To < target.From {
				narrowed = append(narrowed, target)
			}
		}
		return a, narrowed
	}
	return nil, nil
}

// reviewNarrowing widens the stages again whose narrowing has done harm.
func reviewNarrowing(s *Sidecar, t *subject) {
	a, narrowed := lastNarrowing(t)
	if len(narrowed) == 0 || s.pauses().Covers(t.Name) || t.HeldBack() != "" {
		return
	}
	c := s.caseOf(t, a)
	c.Targets, c.Resized = narrowed, a.At
	v, harmed := c.Narrowing()
	if !harmed {
		return
	}
	t.pronounce(a, v.Reason, v.Text)
	t.learn(*v.Lesson)
	undo := change{Request: guard.Request{By: guard.Undo, Kind: plugins.Corrective}, reason: plugins.ShrinkReversed, text: v.Text}
	s.noteAdjustment(t, undo, guard.Verdict{Targets: reversed(narrowed)})
	t.Standing = t.standing()
}
