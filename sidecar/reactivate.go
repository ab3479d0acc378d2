package sidecar

import (
	"context"
	"errors"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// Some engines deactivate a topology to update it, and leave it so if the update fails or its caller dies.
// The journal therefore holds a reactivation from when such an update is pending until the topology has run again.

const (
	// activationGrace is how long the engine gets to activate a topology by itself. Heron tries every 10 s.
	activationGrace = 45 * time.Second
	// After quickActivations attempts the update counts as over, and further ones wait slowActivationDelay.
	quickActivations    = 3
	slowActivationDelay = 5 * time.Minute
)

func isUpdate(a *journal.Action) bool {
	_, ofOneWorker := targets.OneWorker(a.Targets)
	return !ofOneWorker && !slices.ContainsFunc(a.Targets, targets.OfActivity)
}

// watchDeactivation has a topology that an update left deactivated count as restarting, while that is being mended.
// It must come before the action is settled, and while the drain is still the engine's own.
func (s *Sidecar) watchDeactivation(t *subject) {
	stored, now := &t.record.Deployment, s.look.now
	a := t.pending()
	if a != nil && isUpdate(a) && (stored.Reactivation == nil || !stored.Reactivation.Update.Equal(a.At)) &&
		engine.CapabilitiesOf(s.options.Engine).UpdatesDeactivate {
		stored.Reactivation = &journal.Reactivation{Update: a.At}
	}
	r := stored.Reactivation
	if r == nil || t.Phase == in.Unreadable {
		return
	}
	if t.Phase != in.Inactive {
		r.Due = time.Time{}
		return
	}
	if r.Due.IsZero() {
		drainLeft := max(0, r.Update.Add(t.Restart.Drain).Sub(now))
		r.Due = now.Add(drainLeft + activationGrace)
	}
	switch {
	case s.pauses().Covers(t.Name):
		t.Notes = append(t.Notes, `An update has left it deactivated. Weir activates it after "weir resume".`)
	case r.Attempts >= quickActivations:
		t.Notes = append(t.Notes, "An update has left it deactivated, and Weir's attempts to activate it have failed so far.")
	default:
		t.Phase = in.Restarting
	}
}

// reactivate sends the activations that are due, and forgets those of topologies that run again.
func (s *Sidecar) reactivate(ctx context.Context) {
	for _, t := range s.look.subjects {
		stored := &t.record.Deployment
		switch r := stored.Reactivation; {
		case r == nil || t.Phase == in.Unreadable:
		case t.Phase != in.Inactive && t.Phase != in.Restarting && t.pending() == nil:
			stored.Reactivation = nil
		case !r.Due.IsZero() && !s.look.now.Before(r.Due) && !s.pauses().Covers(t.Name):
			s.sendActivation(ctx, t, r)
		}
	}
}

func (s *Sidecar) sendActivation(ctx context.Context, t *subject, r *journal.Reactivation) {
	before := *r
	r.Attempts, r.Due = r.Attempts+1, s.look.now.Add(activationGrace)
	if r.Attempts >= quickActivations {
		r.Due = s.look.now.Add(slowActivationDelay)
	}
	if !s.save() {
		*r = before
		return
	}
	err := s.send(ctx, t, &journal.Action{Targets: []in.Target{switched(in.Active, true)}}, false)
	switch _, isWithheld := errors.AsType[withheld](err); {
	case isWithheld:
		*r = before
	case err == nil || errors.Is(err, engine.ErrOutcomeUnknown):
		t.log.Warn("Sent: activate, as an update has left it deactivated.", "event", "action", "reason", "reactivating")
	default:
		t.log.Warn("An update has left it deactivated, and activating it failed: "+err.Error()+".",
			"event", "action", "reason", "refused")
	}
}
