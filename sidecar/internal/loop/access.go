package loop

import (
	"context"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/policyset"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// Access is the loop's own state, for work that runs in the loop. Nothing that it returns may be changed or kept.
type Access struct {
	loop *Loop
	// ctx is the loop's, so that a caller who gives up does not cut a change short.
	ctx context.Context
}

// Now is the present time on the snapshots' clock.
func (a Access) Now() time.Time {
	l := a.loop
	return l.observer.takenAt.Add(l.process.Now().Sub(l.observer.observedAt).Truncate(time.Second))
}

// Topology returns the one of that name in the latest snapshot, or nil.
func (a Access) Topology(name string) *control.Topology { return a.loop.core.Topology(name) }

// Nodes returns those of the latest snapshot.
func (a Access) Nodes() []instrumentation.Node { return a.loop.core.Nodes() }

// Records returns all that the journal has of topologies and nodes.
func (a Access) Records() state.Records { return a.loop.core.Records() }

// Timeline returns the recent past of a topology.
func (a Access) Timeline(t *control.Topology) api.Timeline { return a.loop.charts.Describe(t.ID) }

// DigestsInUse returns the copies of policies that are still needed, or nil if the journal cannot tell.
func (a Access) DigestsInUse() map[string]bool {
	if a.loop.core.JournalError() != nil {
		return nil
	}
	return policyset.DigestsInUse(a.loop.policies, a.Records())
}

// Command carries out an operator's command, and shows its effect in the status.
func (a Access) Command(request control.Request) control.Reply {
	l := a.loop
	request.Now = a.Now()
	reply := l.carryOut(a.ctx, l.withPauses().Command(request))
	if !request.DryRun {
		l.publishTopologies()
	}
	return *reply
}

// Profile has the probes time each tuple of a topology for a while longer.
func (a Access) Profile(t *control.Topology, afresh bool) {
	a.loop.carryOut(a.ctx, a.loop.core.Profile(t.Name, a.Now(), afresh))
	a.loop.publish(a.loop.Status())
}

// policyHost is the loop as the policy manager sees it.
type policyHost struct{ loop *Loop }

func (h policyHost) Switch(
	ctx context.Context, next *policyset.Set, subject string, activate func(),
) (inUse map[string]bool, _ error) {
	l := h.loop
	err := l.Do(ctx, func(a Access) error {
		if subject != "" {
			l.carryOut(a.ctx, l.core.Choose(subject, next.Choices[subject]))
			if err := l.core.JournalError(); err != nil {
				return err
			}
		}
		activate()
		l.configure(a.ctx, next)
		l.publishTopologies()
		inUse = a.DigestsInUse()
		return nil
	})
	return inUse, err
}

// IsAlive is always false in node scope, where choices are the leader's to refuse.
func (h policyHost) IsAlive(topology string) bool {
	return h.loop.options.Scope != plugins.NodeScope && h.loop.Status().Topologies[topology].ID != ""
}

func (h policyHost) PreviousPolicy(ctx context.Context, topology string) (previous state.Selection, _ error) {
	err := h.loop.Do(ctx, func(a Access) error {
		if r := a.Records().Topologies[topology]; r != nil {
			previous = r.Previous
		}
		return nil
	})
	return previous, err
}
