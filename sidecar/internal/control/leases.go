package control

import (
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// LeaseDuration is how long a leased knob outlasts its policy's last answer. It allows for a failover.
func LeaseDuration(interval time.Duration) time.Duration { return 30*time.Second + 2*interval }

// reconcileLiveKnobs lifts what may no longer stand, and adds the rest to the topology's snapshot.
func reconcileLiveKnobs(t *Topology) {
	revoke(t)
	followAdjustment(t)
	t.Standing = t.desired()
	if targets.Has(t.Standing, instrumentation.Placement) {
		// The placement decides the workers.
		isWorkers := func(k instrumentation.Knob) bool { return k == instrumentation.Workers }
		t.Knobs = slices.DeleteFunc(slices.Clone(t.Knobs), isWorkers)
	}
}

// revoke withdraws what the configuration no longer allows, and what has lost its lease.
func revoke(t *Topology) {
	desired := t.Record.Deployment.Desired
	if len(desired) == 0 {
		return
	}
	// Priorities are worked out together, so one that is too high takes the others with it.
	tooHigh := slices.ContainsFunc(desired, func(held instrumentation.Target) bool {
		return held.Knob == instrumentation.Priority && held.To > float64(t.Limits.Priority)
	})
	isForbidden := func(held instrumentation.Target) bool {
		return t.Entry.Mode != config.Apply ||
			t.Policies.Err == nil && (!t.Policies.Turns(held.Knob) || tooHigh && held.Knob == instrumentation.Priority)
	}
	mustGo := func(held instrumentation.Target) bool { return isForbidden(held) || leaseExpired(t, held) }
	lifted := withdrawals(t, mustGo)
	if slices.ContainsFunc(desired, isForbidden) {
		const text = "Its mode, policy or limits.priority has changed."
		loosen(t, corrective(state.Operator, plugins.NotGranted, text, lifted))
	} else {
		loosen(t, corrective(state.Undo, plugins.Lapsed, "No policy has been looking after it.", lifted))
	}
}

// isSoundAnswer reports whether a policy has answered, with readings that it could trust.
func isSoundAnswer(t *Topology, p *plugins.Proposal) bool {
	unanswered := []plugins.Reason{
		plugins.NoData, plugins.PolicyFailed, plugins.PolicySlow,
		plugins.NoProposal, plugins.NotLeader, plugins.DecidedOnHosts,
	}
	// A policy sizes nothing under memory pressure, so a width that it chose for less load must not hold a job back.
	if sample, known := t.Trend.Recent(); p.Reason == plugins.MemoryPressure && known && sample.Behind {
		return false
	}
	return t.hadReadings && (t.Trend.Fault == "" || t.cluster.isLocal()) && !slices.Contains(unanswered, p.Reason)
}

// renewLease extends a policy's restrictions. It does not while the policy's changes
// are being refused, as the policy then has no way to lift them.
func renewLease(t *Topology, policy string, live guard.Verdict) {
	heeded := []plugins.Reason{"", plugins.AtLimit, plugins.Excluded, plugins.ShrinkReversed}
	if !t.isPaused() && t.cluster.journalErr == nil && slices.Contains(heeded, live.Reason) {
		t.leaseRenewed[policy] = t.cluster.now
	}
}

// leaseExpired is also true of a target whose subject has gone, or whose knob has passed to another.
func leaseExpired(t *Topology, held instrumentation.Target) bool {
	if !targets.IsLeased(held) {
		return false
	}
	c, owner := t.cluster, t.Policies.Owner(held.Knob)
	renewed, ever := t.leaseRenewed[owner.Name]
	if !ever && c.SharedJournal {
		// The hosts have been keeping it up, so a new leader takes it over.
		renewed = t.found
	}
	if c.now.Sub(renewed) > LeaseDuration(c.config.Interval) {
		return true
	}
	_, exists := t.Current(held)
	return t.Phase == instrumentation.Running && (!exists || !slices.Contains(t.knobsOf(owner), held.Knob))
}
