package standin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// job is a topology as Heron has it. It embeds what the simulator last showed.
type job struct {
	instrumentation.Topology
	id         string
	maxPending int
	// perContainer is the ratio that it was submitted with, which repacking keeps.
	perContainer float64
	// submitted holds each component's instances at submit, and containers theirs. The settings keep showing these.
	submitted  map[string]int
	containers int
	// instances are those of the packing plan. While update is not nil there is no physical plan.
	instances []*instance
	// managers holds each container's process id.
	managers map[int]int
	history  history
	update   *update
}

type instance struct {
	component              string
	task, index, container int
	started                time.Time
	// unsent holds what it and its stream manager have counted since the last export.
	unsent map[source]float64
}

func (i *instance) id() string {
	return fmt.Sprintf("container_%d_%s_%d", i.container, i.component, i.task)
}

// update is under way. places, unless nil, holds each task's container.
type update struct {
	wasActive bool
	places    map[int]int
	done      chan error
}

func newJob(h *Heron, t instrumentation.Topology, maxPending int) *job {
	j := &job{Topology: t, id: t.ID, maxPending: maxPending}
	j.pack(nil)
	j.perContainer = float64(len(j.instances)) / float64(len(t.Workers))
	j.submitted, j.containers = map[string]int{}, len(t.Workers)
	for _, c := range t.Components {
		j.submitted[c.Name] = len(c.Executors)
	}
	j.startAll(h)
	return j
}

func (j *job) pack(places map[int]int) {
	j.instances = nil
	for _, c := range j.Components {
		for index, e := range c.Executors {
			container := 1 + slices.IndexFunc(j.Workers, func(w instrumentation.Worker) bool {
				return w.ID == e.Worker
			})
			j.instances = append(j.instances, &instance{
				component: c.Name,
				task:      e.FirstTask,
				index:     index,
				container: cmp.Or(places[e.FirstTask], container),
			})
		}
	}
}

// startAll starts the manager too, which has no history then.
func (j *job) startAll(h *Heron) {
	j.managers = map[int]int{}
	j.history = history{began: h.now, series: map[source]*series{}}
	for _, i := range j.instances {
		j.start(h, i.container)
	}
}

func (j *job) start(h *Heron, container int) {
	h.processes++
	j.managers[container] = h.processes
	for _, i := range j.instances {
		if i.container == container {
			// Instances come up a little after the manager.
			i.started, i.unsent = h.now.Add(Step), map[source]float64{}
		}
	}
}

func (j *job) apply(h *Heron, targets ...instrumentation.Target) error {
	return h.sim.Apply(context.Background(), engine.Change{Topology: j.ID, Targets: targets})
}

func (j *job) setActive(h *Heron, active bool) error {
	target, phase := instrumentation.Target{Knob: instrumentation.Active}, instrumentation.Inactive
	if active {
		target.To, phase = 1, instrumentation.Running
	}
	j.Phase = phase
	return j.apply(h, target)
}

// begin starts an update, whose end the channel tells of.
func (j *job) begin(h *Heron, verb string, targets []instrumentation.Target, places map[int]int) (<-chan error, error) {
	if j.update != nil {
		return nil, errors.New("another update holds the lock")
	}
	u := &update{j.Phase != instrumentation.Inactive, places, make(chan error, 1)}
	if err := errors.Join(j.setActive(h, false), j.apply(h, targets...)); err != nil {
		return nil, err
	}
	j.update = u
	h.changes = append(h.changes, verb+" "+j.Name)
	return u.done, nil
}

func (j *job) step(h *Heron) {
	u := j.update
	if u == nil {
		j.count(h)
		return
	}
	j.pack(u.places)
	if j.Phase == instrumentation.Restarting {
		return
	}
	j.update = nil
	j.startAll(h)
	if h.failsToActivate {
		h.failsToActivate = false
		// Heron swallows that failure.
		u.done <- nil
	} else {
		u.done <- j.setActive(h, u.wasActive)
	}
}
