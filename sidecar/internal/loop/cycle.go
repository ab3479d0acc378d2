package loop

import (
	"context"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/policyset"
	"github.com/weir-sidecar/weir/sidecar/internal/telemetry"
)

// cycle is one decision for every topology: observe, ask the policies, decide and act, store, and show.
func (l *Loop) cycle(ctx context.Context) error {
	defer l.setGauges(time.Now())
	l.recorder.wait()
	snapshot, err := l.observe(ctx)
	if err != nil {
		if ctx.Err() == nil {
			l.observeFailed(err)
		}
		return err
	}
	l.measureSources(ctx, snapshot)
	l.takenAt, l.observedAt = snapshot.TakenAt, l.process.Now()
	observation := control.Observation{Snapshot: snapshot}
	observation.Attachments, _ = l.options.Engine.(engine.Attacher)
	observation.Submissions, _ = l.options.Engine.(engine.SubmissionReader)
	l.carryOut(ctx, l.withPauses().Observe(observation))

	frame := l.recorder.beginFrame(snapshot, l.core.Topologies())
	l.consult(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	l.carryOut(ctx, l.core.EndCycle())
	l.countCycle(true)
	l.publishTopologies()
	if !l.driven && l.options.Scope != plugins.NodeScope {
		l.charts.add(snapshot.TakenAt, l.Status().Topologies)
	}
	l.recorder.write(frame, l.Status().Topologies)
	return nil
}

// observe takes a snapshot, on a cluster's shared clock.
func (l *Loop) observe(ctx context.Context) (instrumentation.Snapshot, error) {
	if l.options.Scope == plugins.NodeScope {
		return l.observeHost(ctx)
	}
	snapshot, err := l.options.Engine.Observe(ctx)
	if l.options.SharedTime != nil {
		snapshot.TakenAt = l.options.SharedTime(snapshot.TakenAt)
	}
	return snapshot, err
}

// observeHost has only the topologies with a policy of node scope. Without any such policy it spares the engine.
func (l *Loop) observeHost(ctx context.Context) (instrumentation.Snapshot, error) {
	now, set := l.process.Now(), l.policies
	// The difference is stored for a start with no coordinator, and only once it matters.
	if ahead := l.options.SharedTime(now).Sub(now); (ahead - l.clockAhead).Abs() > time.Second {
		l.clockAhead = ahead
	}
	if l.options.Engine == nil || len(l.askedRunners()) == 0 {
		return instrumentation.Snapshot{TakenAt: l.options.SharedTime(now)}, nil
	}
	snapshot, err := l.options.Engine.Observe(ctx)
	snapshot.TakenAt = l.options.SharedTime(snapshot.TakenAt)
	snapshot.Topologies = slices.DeleteFunc(snapshot.Topologies, func(t instrumentation.Topology) bool {
		entry, managed := set.Config.For(t.Name)
		assignment := set.For(t.Name, entry)
		return !managed || !assignment.HasScope(plugins.NodeScope)
	})
	return snapshot, err
}

// askedRunners leaves out, in node scope, the policies that only the leader asks.
func (l *Loop) askedRunners() []*policyset.Runner {
	return slices.DeleteFunc(l.policies.Runners(), func(r *policyset.Runner) bool {
		return l.options.Scope == plugins.NodeScope && !r.HasScope(plugins.NodeScope)
	})
}

// observeFailed keeps the last readings on show, marked by the error and their age.
func (l *Loop) observeFailed(err error) {
	l.core.ObserveFailed()
	l.charts.addGap(Access{loop: l}.Now())
	if l.process.Now().Sub(l.observedAt) > control.LeaseDuration(l.policies.Config.Interval) {
		l.enforcer.expireOwnLeases()
	}
	l.countCycle(false)
	status := l.Status()
	status.EngineError = err.Error()
	l.publish(status)
}

func (l *Loop) countCycle(read bool) {
	if !l.driven && l.options.Scope != plugins.NodeScope {
		l.process.Metrics.CountCycle(read)
	}
}

func (l *Loop) setGauges(began time.Time) {
	if l.driven || l.options.SharesMetrics != nil && l.options.SharesMetrics() {
		return
	}
	l.process.Metrics.SetGauges(telemetry.Cycle{
		Took:    time.Since(began),
		Leads:   l.options.Scope != plugins.NodeScope,
		Status:  l.Status(),
		Runners: l.askedRunners(),
	})
}

// configure puts a set of policies, and its configuration, in force.
func (l *Loop) configure(ctx context.Context, set *policyset.Set) {
	l.policies = set
	l.carryOut(ctx, l.core.Configure(set.Config, set.Policies))
	l.recorder.configure(set)
}
