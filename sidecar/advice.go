package sidecar

import (
	"context"
	"fmt"
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
)

// approveAdvice carries out, as an operator's change, what was advised for a topology in mode advise.
func (s *Sidecar) approveAdvice(ctx context.Context, by caller, request api.Approve) (api.Scaled, error) {
	t, now, err := s.find(by, request.Topology)
	if err != nil {
		return api.Scaled{}, err
	} else if !t.managed || t.entry.Mode != config.Advise {
		return api.Scaled{}, badRequest("only a topology in mode advise has anything to approve")
	}
	var sizes []in.Target
	for _, target := range request.Targets {
		if target.Knob == in.Executors || target.Knob == in.Workers || target.Knob == in.Restart {
			sizes = append(sizes, in.Target{Knob: target.Knob, Subject: target.Subject, From: target.From, To: target.To})
		}
	}
	c := byHand(sizes...)
	var v guard.Verdict
	switch {
	case t.decision == nil || len(t.decision.Targets) == 0:
		v = guard.Verdict{Reason: guard.Outdated, Text: "Nothing is advised now."}
	case !slices.Equal(t.decision.Targets, request.Targets):
		v = guard.Verdict{Reason: guard.Outdated, Text: "The advice has changed: " + t.decision.Text}
	case len(c.Targets) == 0:
		v = guard.Verdict{Reason: reasonAdviseOnly, Text: `Only sizes and restarts can be approved. The other knobs need tending, and so "mode: apply".`}
	case t.Phase != in.Running:
		v = s.wrongPhase(t)
	default:
		c.text = fmt.Sprintf("An operator approved the advice of %s: %s", t.cast.Name, t.decision.Text)
		if len(sizes) < len(request.Targets) {
			c.text += " Of that, only the sizes and restarts are carried out."
		}
		v, _ = guard.Review(s.situation(t, now), c.Request, guard.Wishes{})
	}
	return s.conclude(ctx, t, c, v, now, false), nil
}

// revertsApproved reports whether a change gives back the places that an operator's change has
// cost. That is a part of the approval, so it is made in mode advise too.
func (t *subject) revertsApproved(c change) bool {
	if c.By != guard.Revert {
		return false
	}
	for _, a := range slices.Backward(t.record.Actions) {
		if a.By != guard.Revert {
			return a.By == guard.Operator
		}
	}
	return false
}
