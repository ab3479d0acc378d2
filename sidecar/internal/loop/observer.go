package loop

import (
	"context"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/history"
	"github.com/weir-sidecar/weir/sidecar/internal/policyset"
)

// observer takes the loop's snapshots, and knows how their time relates to this host's clock.
type observer struct {
	process   *Process
	options   *Options
	histories *history.Supplier
	// takenAt is the latest snapshot's time, and observedAt is when that was on this host's clock.
	takenAt, observedAt time.Time
	// clockAhead is how far the cluster's time is ahead of this host's.
	clockAhead time.Duration
}

// observe takes a snapshot, on a cluster's shared clock. A loop that is driven waits for the gauge, so that
// a busy machine does not change its result.
func (o *observer) observe(
	ctx context.Context, set *policyset.Set, driven bool,
) (snapshot instrumentation.Snapshot, err error) {
	if o.options.Scope == plugins.NodeScope {
		snapshot, err = o.readHost(ctx, set)
	} else {
		snapshot, err = o.readCluster(ctx, set, driven)
	}
	if err != nil {
		return snapshot, err
	}
	o.takenAt, o.observedAt = snapshot.TakenAt, o.process.Now()
	for i := range snapshot.Topologies {
		health.CountSourceWaits(&snapshot.Topologies[i])
	}
	return snapshot, nil
}

func (o *observer) readCluster(ctx context.Context, set *policyset.Set, driven bool) (instrumentation.Snapshot, error) {
	snapshot, err := o.options.Engine.Observe(ctx)
	if err != nil {
		return snapshot, err
	}
	if o.options.SharedTime != nil {
		snapshot.TakenAt = o.options.SharedTime(snapshot.TakenAt)
	}
	if !driven {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, gaugeTimeout(set.Config.Interval))
		defer cancel()
	}
	o.measureSources(ctx, &set.Config, snapshot)
	o.histories.Supply(&set.Config, snapshot)
	return snapshot, nil
}

// readHost has only the topologies with a policy of node scope. Without any such policy it spares the engine.
func (o *observer) readHost(ctx context.Context, set *policyset.Set) (instrumentation.Snapshot, error) {
	now := o.process.Now()
	// The difference is stored for a start with no coordinator, and only once it matters.
	if ahead := o.options.SharedTime(now).Sub(now); (ahead - o.clockAhead).Abs() > time.Second {
		o.clockAhead = ahead
	}
	if o.options.Engine == nil || len(askedRunners(set, plugins.NodeScope)) == 0 {
		return instrumentation.Snapshot{TakenAt: o.options.SharedTime(now)}, nil
	}
	snapshot, err := o.options.Engine.Observe(ctx)
	snapshot.TakenAt = o.options.SharedTime(snapshot.TakenAt)
	snapshot.Topologies = slices.DeleteFunc(snapshot.Topologies, func(t instrumentation.Topology) bool {
		entry, managed := set.Config.For(t.Name)
		assignment := set.For(t.Name, entry)
		return !managed || !assignment.HasScope(plugins.NodeScope)
	})
	return snapshot, err
}

// askedRunners leaves out, in node scope, the policies that only the leader asks.
func askedRunners(set *policyset.Set, scope plugins.Scope) []*policyset.Runner {
	return slices.DeleteFunc(set.Runners(), func(r *policyset.Runner) bool {
		return scope == plugins.NodeScope && !r.HasScope(plugins.NodeScope)
	})
}
