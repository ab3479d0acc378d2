package sidecar

import (
	"context"
	"fmt"
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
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
		if targets.IsApprovable(target.Knob) {
			sizes = append(sizes, in.Target{Knob: target.Knob, Subject: target.Subject, From: target.From, To: target.To})
		}
	}
	c := byHand(sizes...)
	advisor, advice := t.adviceLike(request.Targets)
	var v guard.Verdict
	switch {
	case advice == nil:
		v = guard.Verdict{Reason: plugins.Outdated, Text: "Nothing is advised now."}
	case !slices.Equal(advice.Targets, request.Targets):
		v = guard.Verdict{Reason: plugins.Outdated, Text: "The advice has changed: " + advice.Text}
	case len(c.Targets) == 0:
		v = guard.Verdict{Reason: plugins.AdviseOnly, Text: `Only sizes and restarts can be approved. The other knobs need tending, and so "mode: apply".`}
	case t.Phase != in.Running:
		v = s.wrongPhase(t)
	default:
		c.text = fmt.Sprintf("An operator approved the advice of %s: %s", advisor, advice.Text)
		if len(sizes) < len(request.Targets) {
			c.text += " Of that, only the sizes and restarts are carried out."
		}
		v, _ = guard.Review(s.situation(t, now), c.Request, guard.Wishes{})
	}
	return s.conclude(ctx, t, c, v, now, false), nil
}

// adviceLike returns the decision that has these targets, or else the last that has any, and whose it is.
func (t *subject) adviceLike(asked []api.Target) (policy string, advice *api.Decision) {
	for _, voice := range append([]api.Delegate{{Policy: t.cast.Name, Decision: t.decision}}, t.also...) {
		if d := voice.Decision; d != nil && len(d.Targets) > 0 && (advice == nil || !slices.Equal(advice.Targets, asked)) {
			policy, advice = voice.Policy, d
		}
	}
	return policy, advice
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
