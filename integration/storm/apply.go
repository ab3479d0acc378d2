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

// deployment is a topology as Nimbus has it just before a change.
type deployment struct {
	cluster    clusterSettings
	definition nimbus.Definition
	info       nimbus.Info
}

func hasKnob(change engine.Change, knob instrumentation.Knob) bool {
	return slices.ContainsFunc(change.Targets, func(t instrumentation.Target) bool { return t.Knob == knob })
}

// readForChange fails unless the topology is there and would take a change.
func (v *view) readForChange(ctx context.Context, change engine.Change) (d deployment, err error) {
	if len(change.Targets) == 0 {
		return d, errors.New("a change without targets would restart the topology for nothing")
	}
	e := v.engine
	if d.cluster, err = e.readSettings(ctx); err != nil {
		return d, err
	}
	if d.cluster.resourceAware && hasKnob(change, instrumentation.Workers) {
		return d, errors.New("the resource-aware scheduler chooses the number of workers itself")
	}
	// A topology that has lost its place has no executors to count tasks by.
	d.definition, err = e.nimbus.Definition(ctx, change.Topology)
	if err == nil {
		// Nimbus takes the name, which a redeployed topology would share. Asking by ID first tells them apart.
		d.info, err = e.nimbus.Info(ctx, change.Topology)
	}
	switch {
	case errors.Is(err, nimbus.ErrNotAlive) || d.info.Status == nimbus.Killed:
		return d, engine.ErrGone
	case e.resubmitter.isUnderWay(d.info.Name):
		return d, fmt.Errorf("%w: it is being submitted again", engine.ErrOutdated)
	case err == nil && d.info.Status != nimbus.Active:
		return d, fmt.Errorf("%w: it is %s", engine.ErrOutdated, d.info.Status)
	default:
		return d, err
	}
}

// planResize returns the rebalance for a change of sizes or settings.
func (v *view) planResize(ctx context.Context, d deployment, change engine.Change) (nimbus.Rebalance, error) {
	request, err := plan(v.topologies[change.Topology].baseOnly(d.info), d.definition, change)
	if err == nil {
		request.Settings, err = v.overrides(ctx, d.cluster, d.definition, change)
	}
	return request, err
}

func (v *view) Apply(ctx context.Context, change engine.Change) error {
	defer v.cache.invalidate(change.Topology)
	if hasKnob(change, instrumentation.ExtraWorkers) {
		return v.applyExtraWorkers(ctx, change)
	}
	if hasKnob(change, instrumentation.Keys) {
		return v.applyKeys(ctx, change)
	}
	d, err := v.readForChange(ctx, change)
	if err != nil {
		return err
	}
	var request nimbus.Rebalance
	switch knob := change.Targets[0].Knob; {
	case knob == instrumentation.Restart && len(change.Targets) == 1:
		return v.restartWorker(ctx, d.info, change)
	case knob == instrumentation.Resubmit:
		return v.applyResubmit(ctx, d, change)
	case knob == instrumentation.Placement:
		// The scheduler moves nothing but in a rebalance, which then need change no size.
		request.Wait = max(change.Drain, minMoveDrain)
		err = v.placements.post(ctx, d.cluster, change)
	case knob == instrumentation.Probe:
		request, err = v.planAttachment(ctx, d.cluster, d.definition, change)
	default:
		request, err = v.planResize(ctx, d, change)
	}
	if err != nil {
		return err
	}
	return engineError(v.engine.nimbus.Rebalance(ctx, d.info.Name, request, change.Confirm))
}

// engineError turns the result of a write to Nimbus into one of Apply.
func engineError(err error) error {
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
