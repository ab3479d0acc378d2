package storm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/plugins/engine"
)

func (v *view) Apply(ctx context.Context, change engine.Change) error {
	if len(change.Targets) == 0 {
		return errors.New("a change without targets would restart the topology for nothing")
	}
	defer v.cache.invalidate(change.Topology)
	e := v.engine
	cluster, err := e.readSettings(ctx)
	if err != nil {
		return err
	}
	if cluster.resourceAware &&
		slices.ContainsFunc(change.Targets, func(t instrumentation.Target) bool {
			return t.Knob == instrumentation.Workers
		}) {
		return errors.New("the resource-aware scheduler chooses the number of workers itself")
	}
	// A topology that has lost its place has no executors to count tasks by.
	definition, err := e.nimbus.Definition(ctx, change.Topology)
	if errors.Is(err, nimbus.ErrNotAlive) {
		return engine.ErrGone
	}
	if err != nil {
		return err
	}
	// Nimbus takes the name, which a redeployed topology would share. Asking by ID first tells them apart.
	info, err := e.nimbus.Info(ctx, change.Topology)
	if errors.Is(err, nimbus.ErrNotAlive) || info.Status == nimbus.Killed {
		return engine.ErrGone
	}
	if err != nil {
		return err
	}
	if info.Status != nimbus.Active {
		return fmt.Errorf("%w: it is %s", engine.ErrOutdated, info.Status)
	}
	if len(change.Targets) == 1 && change.Targets[0].Knob == instrumentation.Restart {
		return v.restartWorker(ctx, info, change)
	}
	// The scheduler moves nothing but in a rebalance, which then need change no size.
	request := nimbus.Rebalance{Wait: max(change.Drain, minMoveDrain)}
	if change.Targets[0].Knob == instrumentation.Placement {
		err = v.placements.post(ctx, cluster, change)
	} else if change.Targets[0].Knob == instrumentation.Probe {
		request, err = v.planAttachment(ctx, cluster, definition, change)
	} else if request, err = plan(info, definition, change); err == nil {
		request.Settings, err = v.overrides(ctx, cluster, definition, change)
	}
	if err != nil {
		return err
	}
	err = e.nimbus.Rebalance(ctx, info.Name, request, change.Confirm)
	switch {
	case errors.Is(err, nimbus.ErrNotAlive):
		return engine.ErrGone
	case errors.Is(err, nimbus.ErrOutcomeUnknown):
		return fmt.Errorf("%w: %w", engine.ErrOutcomeUnknown, err)
	default:
		return err
	}
}

// restartWorker relies on the supervisor, which starts a worker again once it has ended.
func (v *view) restartWorker(ctx context.Context, info nimbus.Info, change engine.Change) error {
	worker := change.Targets[0].Subject
	i := slices.IndexFunc(info.Executors, func(assigned nimbus.Executor) bool {
		return placeOf(assigned).String() == worker
	})
	if i < 0 || v.topologies[info.ID] == nil {
		return fmt.Errorf("%w: it has no worker at %s", engine.ErrOutdated, worker)
	}
	at := placeOf(info.Executors[i]).slot
	report, heard := v.topologies[info.ID].heard[at]
	if !heard || !report.MayExit {
		return fmt.Errorf("the worker at %s has no probe that would restart it", worker)
	}
	if change.Confirm != nil {
		if err := change.Confirm(ctx); err != nil {
			return err
		}
	}
	if err := v.engine.agent.Collector.Exit(*report); err != nil {
		return fmt.Errorf("%w: the worker at %s: %w", engine.ErrOutdated, worker, err)
	}
	return nil
}

func plan(info nimbus.Info, definition nimbus.Definition, change engine.Change) (nimbus.Rebalance, error) {
	executors := map[string]int{}
	tasks := map[string]int{}
	workers := map[slot]bool{}
	for _, assigned := range info.Executors {
		executors[assigned.Component]++
		workers[placeOf(assigned).slot] = true
	}
	for name, c := range allComponents(definition) {
		tasks[name] = tasksOf(c)
	}
	request := nimbus.Rebalance{Wait: change.Drain, Executors: map[string]int{}}
	for _, target := range change.Targets {
		size := int(target.To)
		var present int
		switch {
		case target.Knob == instrumentation.Setting:
			continue
		case size < 1 || float64(size) != target.To:
			return request, fmt.Errorf("%v is not a number of %s", target.To, target.Knob)
		case target.Knob == instrumentation.Workers:
			present, request.Workers = len(workers), size
		case target.Knob != instrumentation.Executors:
			return request, fmt.Errorf("this cluster has no knob %q", target.Knob)
		case size > tasks[target.Subject]:
			// Nimbus would accept this, restart the topology, and do less.
			return request, fmt.Errorf("%s has %d tasks, too few for %d executors",
				target.Subject, tasks[target.Subject], size)
		default:
			present, request.Executors[target.Subject] = executors[target.Subject], size
		}
		if present != int(target.From) {
			return request, fmt.Errorf("%w: it has %d %s where it had %v",
				engine.ErrOutdated, present, target.Knob, target.From)
		}
	}
	return request, nil
}
