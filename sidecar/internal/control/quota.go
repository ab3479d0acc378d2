package control

import (
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// weighExecutors notes what one executor of each component counts for against a quota of cores.
// That outlasts a restart, in which there are no readings.
func weighExecutors(t *Topology) {
	if t.Tenant == nil || t.Phase == instrumentation.Unreadable {
		return
	}
	if t.coresEach == nil {
		t.coresEach = map[string]float64{}
	}
	for _, c := range t.Components {
		var used, measured float64
		for _, e := range c.Executors {
			// A thread uses no more than its useful time, and no more than a core.
			if r := e.Reading; r != nil && t.Phase == instrumentation.Running {
				used, measured = used+r.CPU.Or(r.Useful.Or(1)), measured+1
			}
		}
		if _, known := t.coresEach[c.Name]; measured > 0 {
			t.coresEach[c.Name] = max(used/measured, c.Reserves.Cores)
		} else if !known {
			t.coresEach[c.Name] = max(1, c.Reserves.Cores)
		}
	}
}

// allowanceOf adds up what a topology's tenant uses. Sizes that are on their way count, and
// so do those that an undo may bring back.
func allowanceOf(t *Topology) *guard.Allowance {
	if t.Tenant == nil {
		return nil
	}
	a := &guard.Allowance{Tenant: t.Tenant.Name, Quota: t.Tenant.Quota, CoresEach: t.coresEach}
	for _, other := range t.cluster.topologies {
		if other.Tenant != t.Tenant {
			continue
		}
		var claims []instrumentation.Target
		if last := other.Record.LastAction(); last != nil &&
			(other.Record.Pending() != nil || other.Record.AwaitingVerdict() != nil) {
			claims = slices.Concat(last.Targets, targets.Reversed(last.Targets))
		} else if undo := other.Record.Deployment.PendingUndo; undo != nil {
			claims = undo.Targets
		}
		claims = other.Resizes(targets.Only(claims, targets.Grows)...)
		// The last sizes seen at rest stand in for a topology that cannot be read or has no place.
		sizes := other.sizes().Executors
		for name, size := range other.Record.Deployment.Sizes.Executors {
			sizes[name] = max(sizes[name], size)
		}
		for i := range other.Components {
			if c := &other.Components[i]; c.IsSpread() {
				sizes[c.Name] = other.ExecutorsWith(c, other.Elastic.Assigned)
			}
		}
		for name, size := range sizes {
			knob := instrumentation.Target{Knob: instrumentation.Executors, Subject: name}
			if claim, found := targets.Find(claims, knob); found {
				size = max(size, int(claim.To))
			}
			each, weighed := other.coresEach[name]
			if !weighed {
				each = 1
			}
			a.Executors, a.Cores = a.Executors+size, a.Cores+float64(size)*each
		}
	}
	return a
}
