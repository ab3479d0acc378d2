package control

import (
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// watchForEviction is for a restart that takes more room, after which another topology has lost its place.
func watchForEviction(t *Topology) {
	a := t.Record.LastAction()
	if a == nil || !t.ReservesResources() || !mayEvict(t, a) {
		return
	}
	for _, other := range t.cluster.topologies {
		if other == t || !other.displaced.After(a.At) {
			continue
		}
		name := "another tenant's topology"
		if other.Tenant == t.Tenant {
			name = other.Name
		}
		foundNoPlace(t, a,
			"Resizing it left "+name+" without a place.",
			"Restarting it left "+name+" without a place. Make room in the cluster.")
		return
	}
}

func mayEvict(t *Topology, a *state.Action) bool {
	if a.Deployment != t.ID || a.By == state.Revert || a.By == state.Outsider ||
		a.Result == instrumentation.Failed || a.Verdict == plugins.Unscheduled {
		return false
	}
	if targets.Has(a.Targets, instrumentation.Probe) {
		return a.Result == instrumentation.Pending
	}
	// The scheduler evicts in the very round in which it places the new executors.
	c := t.cluster
	recent := a.Result == instrumentation.Pending ||
		c.now.Sub(t.Record.Deployment.Resized) < c.Engine.Timeouts.Apply+c.config.Interval
	_, missing := t.FirstMissing(a.Targets)
	return recent && missing == "" && slices.ContainsFunc(a.Targets, targets.Grows)
}

// foundNoPlace rolls back an action that left executors without a place, and blocks it for a while.
// One that has no sizes to go back to only fails. There is a text for each case.
func foundNoPlace(t *Topology, a *state.Action, ifResized, otherwise string) {
	forgetSizes(t, a)
	if !slices.ContainsFunc(a.Targets, targets.IsReversible) {
		fail(t, a, costlyRetryDelay, state.Unscheduled, otherwise)
		return
	}
	if a.Result == instrumentation.Pending {
		a.Finish(instrumentation.Failed, state.Unscheduled, ifResized)
		announceEnd(t, a)
	}
	setVerdict(t, a, plugins.Unscheduled, ifResized)
	scheduleUndo(t, state.Revert, plugins.Unscheduled, ifResized, a.Targets)
	t.Record.Block(state.BlockedAction{
		At: t.cluster.now, Reason: plugins.Unscheduled, Text: ifResized,
		Fingerprint: t.Fingerprint, Tried: a.Targets, LastsADay: true,
	})
}
