package heron

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/heron/internal/service"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// dryRunTimeoutFactor is how many request timeouts a dry run may take: the server connects to
// Heron's state for each call.
const dryRunTimeoutFactor = 3

// sender makes one request that changes something.
type sender func(ctx context.Context, timeout time.Duration) error

func (v *view) Apply(ctx context.Context, change engine.Change) error {
	if len(change.Targets) == 0 {
		return errors.New("a change without targets would restart the topology for nothing")
	}
	e, first := v.engine, change.Targets[0]
	l, err := v.recheck(ctx, change.Topology)
	if err != nil {
		return err
	}
	want := instrumentation.Running
	if first.Knob == instrumentation.Active && first.To == 1 {
		want = instrumentation.Inactive
	}
	if phase := l.phase(); phase != want {
		return fmt.Errorf("%w: it is %s", engine.ErrOutdated, phase)
	} else if e.calls.isOpen(l.id) {
		return errors.New("the last change has not been answered yet")
	}
	var capacity load
	if j := v.jobs[l.Name]; j != nil {
		capacity = j.capacity
	}
	send, err := e.prepare(ctx, l, capacity, change.Targets)
	isUpdate := first.Knob != instrumentation.Restart && first.Knob != instrumentation.Active
	if err == nil && isUpdate {
		// A dry run takes a while.
		err = v.confirmUnchanged(ctx, l)
	}
	if err == nil && change.Confirm != nil {
		err = change.Confirm(ctx)
	}
	if err != nil {
		return err
	}
	return e.send(ctx, l, send, isUpdate)
}

// recheck reads the plans anew. Changes go by the name, which a redeployed topology would share.
func (v *view) recheck(ctx context.Context, id string) (*layout, error) {
	list, err := v.engine.list(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(list, func(a service.Address) bool { return a.Name == v.engine.ownerOf(id).name })
	if i < 0 {
		return nil, engine.ErrGone
	}
	l, err := v.engine.readLayout(ctx, list[i])
	if err == nil && (l.id != id && l.id != "" || l.status == "Killed") {
		return nil, engine.ErrGone
	}
	return l, err
}

func (v *view) confirmUnchanged(ctx context.Context, before *layout) error {
	l, err := v.recheck(ctx, before.id)
	if err == nil && (l.phase() != instrumentation.Running || !slices.Equal(l.containers, before.containers)) {
		return fmt.Errorf("%w: its containers are not what they were", engine.ErrOutdated)
	}
	return err
}

func (e *Engine) prepare(
	ctx context.Context,
	l *layout,
	capacity load,
	targets []instrumentation.Target,
) (sender, error) {
	first := targets[0]
	switch {
	case first.Knob == instrumentation.Placement:
		return e.preparePlacement(l, targets)
	case e.api == nil:
		return nil, errors.New("no API server is configured (engine.heron.api)")
	case len(targets) == 1 && first.Knob == instrumentation.Active:
		return func(ctx context.Context, timeout time.Duration) error {
			return e.api.SetActive(ctx, l.Address, first.To == 1, timeout)
		}, nil
	case len(targets) == 1 && first.Knob == instrumentation.Restart:
		return e.prepareRestart(l, first.Subject)
	}
	update, err := plan(l, targets)
	if err != nil {
		return nil, err
	} else if err := l.checkCapacity(capacity, update); err != nil {
		return nil, err
	} else if err := e.api.DryRun(ctx, l.Address, update, dryRunTimeoutFactor*e.options.Timeout); err != nil {
		return nil, fmt.Errorf("the dry run failed: %w", err)
	}
	return func(ctx context.Context, timeout time.Duration) error {
		return e.api.Update(ctx, l.Address, update, timeout)
	}, nil
}

func (e *Engine) prepareRestart(l *layout, worker string) (sender, error) {
	i := slices.IndexFunc(l.containers, func(c container) bool { return workerID(c.number) == worker })
	if why := e.options.whyNoRestart(l); why != "" {
		return nil, fmt.Errorf("%.100s is not restarted: %s", worker, why)
	} else if i < 0 {
		return nil, fmt.Errorf("%w: it has no %.100s", engine.ErrOutdated, worker)
	}
	return func(ctx context.Context, timeout time.Duration) error {
		return e.api.Restart(ctx, l.Address, l.containers[i].number, timeout)
	}, nil
}

func plan(l *layout, targets []instrumentation.Target) (service.Update, error) {
	update := service.Update{Parallelism: map[string]int{}}
	for _, target := range targets {
		size, s := int(target.To), l.stage(target.Subject)
		var present int
		switch {
		case target.Knob != instrumentation.Executors && target.Knob != instrumentation.Workers:
			return update, fmt.Errorf("an update of Heron's has no knob %.40q", target.Knob)
		case l.stateful:
			return update, errors.New("its state is stored by task, and an update would orphan it")
		case size < 1 || float64(size) != target.To:
			return update, fmt.Errorf("%v is not a number of %s", target.To, target.Knob)
		case target.Knob == instrumentation.Workers:
			present, update.Containers = len(l.containers), size
		case s == nil:
			return update, fmt.Errorf("it has no component %.100q", target.Subject)
		default:
			present, update.Parallelism[s.name] = len(s.instances), size
		}
		if present != int(target.From) {
			return update, fmt.Errorf("%w: it has %d %s where it had %v",
				engine.ErrOutdated, present, target.Knob, target.From)
		}
	}
	return update, nil
}
