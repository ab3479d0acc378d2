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
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// activate starts or stops a topology's spouts by hand.
func (s *Sidecar) activate(ctx context.Context, by caller, request api.Activate) (api.Scaled, error) {
	t, now, err := s.find(by, request.Topology)
	if err != nil {
		return api.Scaled{}, err
	} else if err := engine.CapabilitiesOf(s.options.Engine).Require(in.Active); err != nil {
		return api.Scaled{}, badRequest("%v", err)
	}
	target := in.Target{Knob: in.Active, To: 1}
	if request.Deactivate {
		target.From, target.To = 1, 0
	}
	c := change{Request: guard.Request{By: guard.Operator, Kind: plugins.Corrective, Targets: []in.Target{target}}, reason: reasonManual}
	c.text = "An operator asked to take " + targets.Describe(c.Targets) + "."
	var v guard.Verdict
	switch {
	case t.Phase == in.Restarting || t.Phase == in.Unreadable:
		v = guard.Verdict{Reason: plugins.Reason(t.Phase), Text: t.explainPhase(s.config)}
	case t.pending() != nil:
		v = guard.Verdict{Reason: guard.Settling, Text: "The effect of the last action has not been seen yet."}
	case !slices.Contains(t.Knobs, in.Active):
		return api.Scaled{}, badRequest("%s has no knob %q", t.Name, in.Active)
	case !t.managed || t.entry.Mode != config.Apply:
		v = guard.Verdict{Reason: reasonAdviseOnly, Text: "Its mode is not apply, so Weir changes nothing."}
	default:
		v = guard.ReviewSwitch(s.situation(t, now), target)
	}
	if v.Reason == "" {
		v = s.act(ctx, t, c, v, now)
		s.publishLook()
	}
	return api.Scaled{Decision: *c.decision(v, now), Sent: v.Reason == ""}, nil
}

func (t *subject) settleSwitch(a *journal.Action, now time.Time, overdue time.Duration) {
	missed, inForce := t.firstMiss(a.Targets)
	if inForce && (t.Phase == in.Running || t.Phase == in.Inactive) {
		finish(t.log, a, in.Done, "observed", fmt.Sprintf("The topology is %s.", t.Phase))
		leaveUnjudged(a, "It changes no size.")
	} else if overdue > assignPatience {
		t.fail(a, now, 0, "not_carried_out", "The engine did not carry it out: "+cmp.Or(missed, "it cannot be seen")+".")
	}
}
