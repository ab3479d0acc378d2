package sidecar

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
)

// activate starts or stops a topology's spouts by hand.
func (s *Sidecar) activate(ctx context.Context, by caller, request api.Activate) (api.Scaled, error) {
	t, now, err := s.find(by, request.Topology)
	if err != nil {
		return api.Scaled{}, err
	} else if err := engine.CapabilitiesOf(s.options.Engine).Require(in.Active); err != nil {
		return api.Scaled{}, badRequest("%v", err)
	}
	target := switched(in.Active, !request.Deactivate)
	var v guard.Verdict
	switch {
	case t.Phase == in.Restarting || t.Phase == in.Unreadable:
		v = s.wrongPhase(t)
	case t.pending() != nil:
		v = stillPending
	case !slices.Contains(t.Knobs, in.Active):
		return api.Scaled{}, badRequest("%s has no knob %q", t.Name, in.Active)
	case !t.managed || t.entry.Mode != config.Apply:
		v = guard.Verdict{Reason: plugins.AdviseOnly, Text: "Its mode is not apply, so Weir changes nothing."}
	default:
		v = guard.ReviewSwitch(s.situation(t, now), target)
	}
	return s.conclude(ctx, t, byHand(target), v, now, false), nil
}

func (t *subject) settleSwitch(a *journal.Action, now time.Time, overdue time.Duration) {
	missed, inForce := t.firstMiss(a.Targets)
	if inForce && (t.Phase == in.Running || t.Phase == in.Inactive) {
		finish(t.log, a, in.Done, "observed", fmt.Sprintf("The topology is %s.", t.Phase))
	} else if overdue > assignPatience {
		t.fail(a, now, 0, "not_carried_out", "The engine did not carry it out: "+cmp.Or(missed, "it cannot be seen")+".")
	}
}
