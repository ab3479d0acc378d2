package main

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func (e experiment) sample() rig.Sample {
	s := rig.Sample{Name: e.name, Class: samples.Pipeline, Rate: e.steps[0].Rate}
	s.Flags = []string{"--max-pending", fmt.Sprint(maxPending)}
	for _, stage := range e.stages {
		text := fmt.Sprintf("%s:wait:%s:%d", stage.name, stage.cost, stage.executors)
		if e.extraWorkers == 0 {
			text += fmt.Sprint(":", stage.tasks)
		} else {
			// With a task count of its own, a stage would get no spare executors.
			s.Settings = map[string]any{"weir.elastic.workers": e.extraWorkers, "weir.spare.executors": stage.tasks}
		}
		s.Flags = append(s.Flags, "--stage", text)
	}
	return s
}

// deployed runs the topology at the first step's load under a sidecar, for as long as use takes.
func (e experiment) deployed(
	ctx context.Context,
	r *rig.Rig,
	configuration string,
	use func(*rig.Sidecar, *samples.Driver) error,
) error {
	sidecar, err := r.StartSidecar(ctx, configuration)
	if err != nil {
		return err
	}
	driver, err := r.Submit(ctx, e.sample())
	if err == nil {
		err = errors.Join(use(sidecar, driver), r.Cluster.Kill(ctx, e.name))
	}
	return errors.Join(err, sidecar.Stop(syscall.SIGTERM))
}

// measurePause returns the mean pause of a restart up and one down, as Weir reports them.
func (e experiment) measurePause(ctx context.Context, r *rig.Rig) (pause time.Duration, err error) {
	configuration := fmt.Sprintf(
		"interval: 1s\nwarm_up: 0s\ntopologies: [{match: '*', policy: ds2, mode: apply, drain: %s, "+
			"options: {confirm: 1h}, limits: {settle: 0s}}]\n",
		drain,
	)
	err = e.deployed(ctx, r, configuration, func(sidecar *rig.Sidecar, _ *samples.Driver) error {
		for i, size := range []int{4, 1} {
			sizes := map[string]int{e.stages[0].name: size}
			resize := func() (api.Scaled, error) {
				return sidecar.Client.Scale(ctx, api.Scale{Topology: e.name, Executors: sizes})
			}
			sent := func(answer api.Scaled) bool { return answer.Sent }
			if _, err := rig.Await(ctx, "the guard to pass a resize", resize, sent); err != nil {
				return err
			}
			t, err := sidecar.Await(ctx, e.name, "the resize", func(t api.Topology) bool {
				return len(t.Actions) > i && t.Actions[i].Result == instrumentation.Done
			})
			if err != nil {
				return err
			}
			pause = series{actions: t.Actions}.meanPause()
		}
		return nil
	})
	return pause, err
}

// measure takes its figures from the topology itself, and only the decisions from Weir.
func (e experiment) measure(ctx context.Context, r *rig.Rig) (s series, err error) {
	configuration := fmt.Sprintf(
		"interval: %s\ntopologies: [{match: '*', policy: ds2, mode: apply, drain: %s, limits: {shrink_delay: %s}}]\n",
		e.interval, drain, e.shrinkDelay,
	)
	fmt.Printf("Running the load steps of %s for %s.\n", e.name, e.duration)
	err = e.deployed(ctx, r, configuration, func(sidecar *rig.Sidecar, driver *samples.Driver) error {
		// The clock starts with a cycle, as the simulator's does.
		t, err := sidecar.Await(ctx, e.name, "a steady start", func(t api.Topology) bool {
			return rig.Reason(t) == string(plugins.Steady)
		})
		if err != nil {
			return err
		}
		s.start = t.Decision.At.Add(e.interval)
		if err := s.follow(ctx, e, driver); err != nil {
			return err
		}
		status, err := sidecar.Status(ctx)
		s.actions = resizes(status.Topologies[e.name].Actions)
		return err
	})
	return s, err
}

func (s *series) follow(ctx context.Context, e experiment, driver *samples.Driver) error {
	var last samples.Reading
	for at := time.Duration(0); at <= e.duration; at += time.Second / 2 {
		err := rig.Pause(ctx, time.Until(s.start.Add(at)))
		for _, step := range e.steps {
			if step.At == at {
				err = errors.Join(err, driver.SetRate(step.Rate))
			}
		}
		now, readErr := driver.Read()
		if err = errors.Join(err, readErr); err != nil {
			return err
		}
		unread := float64(max(0, now.Offered-now.Emitted+now.Failed))
		s.peakBacklog = max(s.peakBacklog, unread)
		if now.Workers > 1 && s.grewAt.IsZero() {
			s.grewAt = now.At
		}
		if at%e.interval != 0 {
			continue
		}
		if span := now.Since(last); at > 0 {
			p99, _ := span.Latency.Quantile(0.99)
			s.points = append(s.points, point{true, span.AckRate, unread, p99.Seconds() * 1000})
		}
		last = now
	}
	return nil
}
