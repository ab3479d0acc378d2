package storm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// newWorkersPoll is how often a move looks for the extra workers that it waits for.
const newWorkersPoll = 200 * time.Millisecond

// keyMove evens out some keyed stages. It holds nothing that a cycle changes, as it runs beside the loop.
type keyMove struct {
	collector *collector.Collector
	reports   func() []*collector.Worker
	base      []assignment
	confirm   func(context.Context) error
	// extraWorkers is how many of them get keys.
	extraWorkers   int
	messageTimeout time.Duration
	quiet, idle    time.Duration
}

func (v *view) newKeyMove(t *topology, change engine.Change, base []assignment, extraWorkers int) keyMove {
	m := keyMove{
		collector: v.engine.agent.Collector,
		reports:   func() []*collector.Worker { return v.latestReports(t, change.Topology) },
		base:      base, confirm: change.Confirm, extraWorkers: extraWorkers, messageTimeout: t.messageTimeout,
		quiet: idleIfUnacked, idle: idleIfUnacked,
	}
	// An idle bolt may still work on other threads.
	if t.worksElsewhere {
		m.quiet, m.idle = quietIfUnacked, math.MaxInt64
	}
	if t.watchesDrain && t.tracksTuples {
		m.quiet = quietIfAcked
	}
	return m
}

// run moves the keys of those stages whose plans are wanted. If none is, it leaves the spouts alone.
func (m keyMove) run(ctx context.Context, stages []string, isWanted func(keyPlan) bool) error {
	survey, err := surveyKeys(m.base, m.reports())
	if err != nil {
		return err
	}
	var tables []collector.KeyTable
	for _, stage := range stages {
		plan, err := survey.plan(stage, m.extraWorkers)
		if err != nil {
			return err
		}
		if isWanted(plan) {
			tables = append(tables, plan.next())
		}
	}
	if len(tables) == 0 {
		return nil
	}
	queue := survey.longestQueue()
	if queue > m.messageTimeout {
		return errors.New("its queues would take longer than the message timeout; set topology.max.spout.pending")
	}
	probes := m.collector.NewBarrier(survey)
	if probes == nil {
		return errors.New("not all of its probes can close their spouts")
	}
	if m.confirm != nil {
		if err := m.confirm(ctx); err != nil {
			return err
		}
	}
	limit := max(minBarrier, min(minBarrier+2*queue, m.messageTimeout))
	return barrier{probes: probes, limit: limit, quiet: m.quiet, idle: m.idle}.pass(ctx, tables)
}

// spread waits for the extra workers that were asked for, and gives them their share of the keys.
func (m keyMove) spread(ctx context.Context, stages func() []string) error {
	timeout, polls := time.After(3*engine.ExtraWorkersTimeout), time.Tick(newWorkersPoll)
	for {
		survey, _ := surveyKeys(m.base, m.reports())
		if len(survey.takers(m.extraWorkers)) == len(m.base)+m.extraWorkers {
			return m.run(ctx, stages(), func(p keyPlan) bool { return !slices.Equal(p.Owners, p.balanced) })
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-timeout:
			return errors.New("the new extra workers did not come within reach")
		case <-polls:
		}
	}
}

// vacate takes all keys from the other extra workers.
func (m keyMove) vacate(ctx context.Context, stages []string) error {
	return m.run(ctx, stages, func(p keyPlan) bool { return p.isStranded })
}

// applyKeys returns once the move has begun.
func (v *view) applyKeys(ctx context.Context, change engine.Change) error {
	d, err := v.readForChange(ctx, change)
	if err != nil {
		return err
	}
	t := v.topologies[change.Topology]
	if t == nil {
		return engine.ErrGone
	}
	if isReady, _ := v.mover.status(change.Topology); !isReady {
		return fmt.Errorf("%w: its keys are being moved, or just were", engine.ErrOutdated)
	}
	layout := t.elastic.divide(assignmentsOf(d.info))
	move := v.newKeyMove(t, change, layout.base, layout.assigned)
	survey, err := surveyKeys(move.base, move.reports())
	if err != nil {
		return err
	}
	var stages []string
	for _, target := range change.Targets {
		if target.Knob != instrumentation.Keys || !slices.Contains(v.stateless(change.Topology), target.Subject) {
			return fmt.Errorf("no move of keys can change the %s", target.Label())
		}
		plan, err := survey.plan(target.Subject, layout.assigned)
		if err != nil {
			return err
		}
		if plan.present.Version != int64(target.From) {
			return fmt.Errorf("%w: the keys of %s have moved since", engine.ErrOutdated, target.Subject)
		}
		stages = append(stages, target.Subject)
	}
	if change.Confirm != nil {
		if err := change.Confirm(ctx); err != nil {
			return err
		}
	}
	v.mover.start(context.WithoutCancel(ctx), change.Topology, func(ctx context.Context) error {
		return move.run(ctx, stages, func(keyPlan) bool { return true })
	})
	return nil
}

// stateless returns the list in a topology's entry. It may be called from any goroutine.
func (v *view) stateless(topology string) []string {
	if all := v.statelessStages.Load(); all != nil {
		return (*all)[topology]
	}
	return nil
}

// describeKeys says how even the keyed stages are, and offers the knob unless a move has to wait.
func (v *view) describeKeys(out *instrumentation.Topology, t *topology, e *cacheEntry, reports []*collector.Worker) {
	if !slices.ContainsFunc(out.Components, func(c instrumentation.Component) bool { return c.Keys.Movable }) {
		return
	}
	isReady, fault := v.mover.status(out.ID)
	if fault != "" {
		out.Notes = append(out.Notes, "Its keys could not be moved: "+fault+".")
	}
	survey, err := surveyKeys(t.elastic.divide(e.assignments).base, reports)
	for _, name := range t.elastic.keyedStages() {
		keys := &out.Component(name).Keys
		keys.Fault = fault
		if plan, err := survey.plan(name, out.Elastic.Assigned); err == nil {
			plan.describe(keys)
		}
	}
	if isReady && err == nil {
		out.Knobs = append(out.Knobs, instrumentation.Keys)
	}
}
