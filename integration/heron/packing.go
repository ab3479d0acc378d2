package heron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/heron/internal/service"
	"github.com/weir-sidecar/weir/plugins/engine"
)

func (e *Engine) preparePlacement(l *layout, targets []instrumentation.Target) (sender, error) {
	if !slices.Contains(e.options.knobs(l, false), instrumentation.Placement) {
		return nil, errors.New("its scheduler does not run as a service, or the Tracker shows no packing plan")
	}
	if err := e.options.checkScheduler(l.scheduler); err != nil {
		return nil, err
	}
	present := withScheduledDisk(l.packing)
	proposed, err := repack(l, present, targets)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, timeout time.Duration) error {
		return service.Repack(ctx, l.scheduler, present, proposed, timeout)
	}, nil
}

// checkScheduler refuses an address that a topology's submitter chose, and the operator did not allow.
func (o Options) checkScheduler(endpoint string) error {
	host, _, _ := net.SplitHostPort(endpoint)
	allows := func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(host))
		return matched
	}
	if o.SchedulerHosts == nil || slices.ContainsFunc(o.SchedulerHosts, allows) {
		return nil
	}
	return fmt.Errorf("the operator has not allowed its scheduler's host; to allow it, "+
		"add under engine.heron scheduler_hosts: [%.253q]", host)
}

// withScheduledDisk puts right the one figure that the Tracker has wrong. Schedulers that set it give all
// containers the most that any requires. The scheduler compares the plan with its own, so a mistake changes nothing.
func withScheduledDisk(p service.Packing) service.Packing {
	var maxDisk int64
	for _, c := range p.Containers {
		maxDisk = max(maxDisk, c.Required.Disk)
	}
	p.Containers = slices.Clone(p.Containers)
	for i := range p.Containers {
		if scheduled := &p.Containers[i].Scheduled; *scheduled != (service.Resources{}) {
			scheduled.Disk = maxDisk
		}
	}
	return p
}

// repack moves instances among the containers that there are. They keep their tasks, and so their state.
func repack(l *layout, present service.Packing, targets []instrumentation.Target) (service.Packing, error) {
	proposed := service.Packing{ID: present.ID, Containers: slices.Clone(present.Containers)}
	moved := false
	for _, target := range targets {
		component, task, _ := instrumentation.SplitExecutorName(target.Subject)
		isIt := func(i service.InstancePlan) bool { return i.Task == task && i.Component == component }
		from := slices.IndexFunc(proposed.Containers, func(c service.ContainerPlan) bool {
			return slices.ContainsFunc(c.Instances, isIt)
		})
		to := slices.IndexFunc(proposed.Containers, func(c service.ContainerPlan) bool {
			return nodeID(l.Name, c.ID) == target.Node
		})
		switch {
		case target.Knob != instrumentation.Placement:
			return proposed, errors.New("a placement goes with no other change")
		case target.To == 0:
		case from < 0 || to < 0:
			return proposed, fmt.Errorf("%w: it has no %.100s, or no %.100s",
				engine.ErrOutdated, target.Subject, target.Node)
		case from != to:
			source, goal := &proposed.Containers[from], &proposed.Containers[to]
			i := source.Instances[slices.IndexFunc(source.Instances, isIt)]
			source.Instances = slices.DeleteFunc(slices.Clone(source.Instances), isIt)
			source.Required = add(source.Required, i.Resources, -1)
			goal.Instances = append(slices.Clone(goal.Instances), i)
			goal.Required = add(goal.Required, i.Resources, 1)
			moved = true
		}
	}
	if !moved {
		return proposed, fmt.Errorf("%w: its instances are there already", engine.ErrOutdated)
	}
	for i, c := range proposed.Containers {
		// No scheduler makes a container larger, and one that outgrows its memory is killed.
		capacity := cmp.Or(c.Scheduled, present.Containers[i].Required)
		if !l.isLocal &&
			(c.Required.RAM > capacity.RAM || c.Required.Disk > capacity.Disk || c.Required.CPU > capacity.CPU+1e-9) {
			return proposed, fmt.Errorf("%s would need %g cores and %d MiB, and has %g and %d",
				workerID(c.ID), c.Required.CPU, c.Required.RAM>>20, capacity.CPU, capacity.RAM>>20)
		}
	}
	proposed.Containers = slices.DeleteFunc(proposed.Containers, func(c service.ContainerPlan) bool {
		return len(c.Instances) == 0
	})
	return proposed, nil
}

func add(sum, r service.Resources, times int64) service.Resources {
	return service.Resources{
		CPU:  sum.CPU + float64(times)*r.CPU,
		RAM:  sum.RAM + times*r.RAM,
		Disk: sum.Disk + times*r.Disk,
	}
}
