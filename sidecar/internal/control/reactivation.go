package control

import (
	"errors"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// Some engines deactivate a topology to update it, and leave it so if the update fails or its caller dies.
// The journal therefore holds a reactivation from when such an update is pending until the topology has run again.

const (
	// activationGrace is how long the engine gets to activate a topology by itself.
	activationGrace = 45 * time.Second
	// After quickActivations attempts the update counts as over, and further ones wait slowActivationDelay.
	quickActivations    = 3
	slowActivationDelay = 5 * time.Minute
)

// watchDeactivation has a topology that an update left deactivated count as restarting, while that is being fixed.
func watchDeactivation(t *Topology) {
	stored, now := &t.Record.Deployment, t.cluster.now
	a := t.Record.Pending()
	isUpdate := a != nil && t.cluster.Engine.UpdatesDeactivate &&
		targets.Disruption(a.Targets) == instrumentation.RestartsTopology
	if isUpdate && (stored.Reactivation == nil || !stored.Reactivation.Update.Equal(a.At)) {
		stored.Reactivation = &state.Reactivation{Update: a.At}
	}
	r := stored.Reactivation
	if r == nil || t.Phase == instrumentation.Unreadable {
		return
	}
	if t.Phase != instrumentation.Inactive {
		r.Due = time.Time{}
		return
	}
	if r.Due.IsZero() {
		drainLeft := max(0, r.Update.Add(t.engineRestart.Drain).Sub(now))
		r.Due = now.Add(drainLeft + activationGrace)
	}
	switch {
	case t.isPaused():
		t.Notes = append(t.Notes, `An update has left it deactivated. Weir activates it after "weir resume".`)
	case r.Attempts >= quickActivations:
		const note = "An update has left it deactivated, and Weir's attempts to activate it have failed so far."
		t.Notes = append(t.Notes, note)
	default:
		t.Phase = instrumentation.Restarting
	}
}

// reactivation is the turn in which an activation that is due is sent. It is a part of the
// update, so it is no action of its own and needs no approval.
type reactivation struct{ topology *Topology }

func (r reactivation) begin() []*operation {
	t := r.topology
	stored := &t.Record.Deployment
	due := stored.Reactivation.Due
	switch {
	case t.Phase == instrumentation.Unreadable:
	case t.Phase != instrumentation.Inactive && t.Phase != instrumentation.Restarting && t.Record.Pending() == nil:
		stored.Reactivation = nil
	case !due.IsZero() && !t.cluster.now.Before(due) && !t.isPaused():
		return []*operation{r.activate()}
	}
	return nil
}

func (r reactivation) activate() *operation {
	t := r.topology
	next := *t.Record.Deployment.Reactivation
	next.Attempts++
	next.Due = t.cluster.now.Add(activationGrace)
	if next.Attempts >= quickActivations {
		next.Due = t.cluster.now.Add(slowActivationDelay)
	}
	attempt := edit{
		topology: t.Name,
		apply:    func(rs state.Records) { rs.Of(t.Name).Deployment.Reactivation = new(next) },
	}
	return &operation{
		prepare: func() edit { return attempt },
		send: &Send{
			Name: t.Name,
			Change: engine.Change{
				Topology: t.ID,
				Targets:  []instrumentation.Target{switchTo(instrumentation.Active, true)},
			},
		},
		sent: func(err error) guard.Verdict {
			if _, withheld := errors.AsType[Withheld](err); withheld {
				return guard.Verdict{}
			}
			attempt.apply(t.cluster.records)
			event := Event{Kind: ActionEvent, Severity: Warning}
			if err == nil || errors.Is(err, engine.ErrOutcomeUnknown) {
				event.Reason, event.Text = "reactivating", "Sent: activate, as an update has left it deactivated."
			} else {
				event.Reason = string(state.Refused)
				event.Text = "An update has left it deactivated, and activating it failed: " + err.Error() + "."
			}
			t.announce(event)
			return guard.Verdict{}
		},
	}
}

func (reactivation) end() {}
