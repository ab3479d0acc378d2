package storm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// retireMargin is how long extra workers may take to empty, beyond the message timeout. They wait
// for that long if their bolts do not ack.
const retireMargin = 30 * time.Second

// extraWorkersChange is a change of extra workers that has been checked against the cluster.
type extraWorkersChange struct {
	cluster        clusterSettings
	messageTimeout time.Duration
	// leaving are the workers to remove that must be emptied first. One that is down needs no emptying.
	leaving []*collector.Worker
	// keyed are the keyed stages that have executors in those.
	keyed []string
	move  keyMove
}

func (v *view) checkExtraWorkers(ctx context.Context, change engine.Change) (c extraWorkersChange, _ error) {
	d, err := v.readForChange(ctx, change)
	if err != nil {
		return c, err
	}
	t, target := v.topologies[change.Topology], change.Targets[0]
	if t == nil {
		return c, engine.ErrGone
	}
	layout := t.elastic.divide(assignmentsOf(d.info))
	asked, isAsked := v.placements.requestFor(change.Topology)
	switch {
	case len(change.Targets) > 1 || !layout.isElastic || !d.cluster.pins:
		return c, errors.New("its extra workers cannot be changed, or not together with anything else")
	case layout.assigned != int(target.From):
		return c, fmt.Errorf(
			"%w: it has %d extra workers where it had %v",
			engine.ErrOutdated,
			layout.assigned,
			target.From,
		)
	case isAsked && asked != layout.assigned && (asked < layout.assigned || int(target.To) < asked):
		// The scheduler may be acting on that request just now, and would then remove workers that are not empty.
		return c, fmt.Errorf("%w: the scheduler has yet to give it %d extra workers", engine.ErrOutdated, asked)
	}
	c = extraWorkersChange{cluster: d.cluster, messageTimeout: t.messageTimeout}
	c.move = v.newKeyMove(t, change, layout.base, int(target.To))
	reports := v.latestReports(t, change.Topology)
	for number := int(target.To) + 1; number <= layout.assigned; number++ {
		a, assigned := layout.extra[number]
		heard, sending := layout.senders(number, reports)
		if report := a.report(reports); report != nil {
			c.leaving = append(c.leaving, report)
			c.keyed = append(c.keyed, t.elastic.keyedStagesIn(a)...)
		} else if assigned && (sending > 0 || heard < len(layout.base)) {
			return c, fmt.Errorf("the worker at %s may hold tuples, and its probe is not heard", a.id)
		}
	}
	slices.Sort(c.keyed)
	c.keyed = slices.Compact(c.keyed)
	for _, stage := range c.keyed {
		if !slices.Contains(v.stateless(change.Topology), stage) {
			return c, fmt.Errorf("they may have keys of %s, which is no longer listed under stateless", stage)
		}
	}
	return c, nil
}

// emptyExtraWorkers closes those that a change removes. It returns no drain if there are none to empty.
func (v *view) emptyExtraWorkers(ctx context.Context, change engine.Change) (engine.Drain, error) {
	checked, err := v.checkExtraWorkers(ctx, change)
	if err != nil || len(checked.leaving) == 0 {
		return nil, err
	}
	probes := v.engine.agent.Collector.NewRetirement(checked.leaving)
	if probes == nil {
		return nil, nil
	}
	if change.Confirm != nil {
		if err := change.Confirm(ctx); err != nil {
			return nil, err
		}
	}
	terms := drainTerms{limit: checked.messageTimeout + retireMargin, quiet: quietIfAcked}
	if len(checked.keyed) > 0 {
		vacate := func(ctx context.Context) error { return checked.move.vacate(ctx, checked.keyed) }
		terms.prepare = func(ctx context.Context) error { return v.mover.start(ctx, change.Topology, vacate).wait() }
	}
	return startDrain(probes, terms), nil
}

// applyExtraWorkers asks the scheduler, which acts in Nimbus's next round. Keys follow once new workers are up.
func (v *view) applyExtraWorkers(ctx context.Context, change engine.Change) error {
	checked, err := v.checkExtraWorkers(ctx, change)
	if err != nil {
		return err
	}
	for _, report := range checked.leaving {
		if report.Retired {
			continue
		}
		if _, fault := v.mover.status(change.Topology); fault != "" {
			return fmt.Errorf("the extra worker on port %d still has keys: %s", report.Port, fault)
		}
		return fmt.Errorf("the extra worker on port %d still holds tuples", report.Port)
	}
	if change.Confirm != nil {
		if err := change.Confirm(ctx); err != nil {
			return err
		}
	}
	target := change.Targets[0]
	keyed := v.topologies[change.Topology].elastic.keyedStages()
	stateless := func() []string {
		isUnlisted := func(stage string) bool { return !slices.Contains(v.stateless(change.Topology), stage) }
		return slices.DeleteFunc(slices.Clone(keyed), isUnlisted)
	}
	// An earlier move may still wait for workers that now go.
	v.mover.cancel(change.Topology)
	if target.To > target.From && len(stateless()) > 0 {
		spread := func(ctx context.Context) error { return checked.move.spread(ctx, stateless) }
		v.mover.start(context.WithoutCancel(ctx), change.Topology, spread)
	}
	request := workersRequest{Count: int(target.To), Stateless: stateless()}
	if err := v.placements.request(ctx, checked.cluster, change.Topology, request); err != nil {
		// The write may have got through, and is repeated if not.
		return fmt.Errorf("%w: %w", engine.ErrOutcomeUnknown, err)
	}
	return nil
}

// baseOnly returns a topology's executors without those of its extra workers, whose number no rebalance changes.
func (t *topology) baseOnly(info nimbus.Info) nimbus.Info {
	if t == nil || t.elastic.maxWorkers == 0 {
		return info
	}
	base := t.elastic.divide(assignmentsOf(info)).base
	info.Executors = nil
	for _, a := range base {
		for _, x := range a.executors {
			info.Executors = append(info.Executors, *x)
		}
	}
	return info
}
