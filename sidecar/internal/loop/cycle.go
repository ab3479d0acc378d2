package loop

import (
	"context"
	"time"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/policyset"
	"github.com/weir-sidecar/weir/sidecar/internal/status"
	"github.com/weir-sidecar/weir/sidecar/internal/telemetry"
)

// cycle is one decision for every topology: observe, ask the policies, decide and act, store, and show.
func (l *Loop) cycle(ctx context.Context) error {
	defer l.setGauges(time.Now())
	l.recorder.wait()
	snapshot, err := l.observer.observe(ctx, l.policies, l.driven)
	if err != nil {
		if ctx.Err() == nil {
			l.observeFailed(ctx, err)
		}
		return err
	}
	observation := control.Observation{Snapshot: snapshot}
	observation.Attachments, _ = l.options.Engine.(engine.Attacher)
	observation.Submissions, _ = l.options.Engine.(engine.SubmissionReader)
	l.carryOut(ctx, l.withPauses().Observe(observation))
	l.handOverResubmits()

	frame := l.recorder.beginFrame(snapshot, l.core.Topologies())
	l.consult(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	l.carryOut(ctx, l.core.EndCycle())
	l.publishTopologies()
	if !l.driven && l.options.Scope != plugins.NodeScope {
		l.charts.Add(snapshot.TakenAt, l.Status().Topologies)
	}
	l.recorder.write(frame, l.Status().Topologies)
	return nil
}

// handOverResubmits tells the engine of those in the journal, as a former leader may have left a topology killed.
func (l *Loop) handOverResubmits() {
	if resubmitter, ok := l.options.Engine.(engine.Resubmitter); ok {
		for _, pending := range control.PendingResubmits(l.core.Records()) {
			resubmitter.AdoptResubmit(pending)
		}
	}
}

// observeFailed keeps the last readings on show, marked by the error and their age.
func (l *Loop) observeFailed(ctx context.Context, err error) {
	l.carryOut(ctx, l.core.ObserveFailed())
	l.charts.AddGap(Access{loop: l}.Now())
	if l.process.Now().Sub(l.observer.observedAt) > control.LeaseDuration(l.policies.Config.Interval) {
		l.enforcer.expireOwnLeases()
	}
	l.publish(status.Unread(l.Status(), err))
}

func (l *Loop) setGauges(began time.Time) {
	if l.driven || l.options.SharesMetrics != nil && l.options.SharesMetrics() {
		return
	}
	l.process.Metrics.SetGauges(telemetry.Cycle{
		Took:    time.Since(began),
		Leads:   l.options.Scope != plugins.NodeScope,
		Status:  l.Status(),
		Runners: askedRunners(l.policies, l.options.Scope),
	})
}

// configure puts a set of policies, and its configuration, in force.
func (l *Loop) configure(ctx context.Context, set *policyset.Set) {
	l.policies = set
	l.carryOut(ctx, l.core.Configure(set.Config, set.Policies))
	l.recorder.configure(set)
}
