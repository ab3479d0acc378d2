package main

import (
	"context"
	"time"

	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/ds2"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func simulate(ctx context.Context, pause time.Duration) (series, error) {
	stage := func(name string, cost time.Duration, tasks int, inputs ...string) sim.Component {
		return sim.Component{
			Name:        name,
			Inputs:      inputs,
			Grouping:    "shuffle",
			Executors:   1,
			Tasks:       tasks,
			Cost:        cost,
			Selectivity: 1,
		}
	}
	s := series{start: time.Now()}
	engine := sim.New(sim.Cluster{Duration: duration, Interval: interval, RestartPause: pause}, []sim.Topology{
		{
			Name:       name,
			Workers:    1,
			MaxPending: maxPending,
			Load:       sim.Load{Points: steps},
			Components: []sim.Component{
				stage("source", 20*time.Microsecond, 1),
				stage("parse", parseCost, tasks, "source"),
				stage("store", storeCost, tasks, "parse"),
			},
		},
	}, s.start)
	c, entry := config.Default(), config.DefaultTopology(name)
	entry.Policy, entry.Mode, entry.Drain, entry.Limits.ShrinkDelay = "ds2", config.Apply, new(drain), shrinkDelay
	c.Topologies = []config.Topology{entry}
	loop, err := sidecar.New(sidecar.Options{Config: c, Engine: engine, Builtins: []plugins.Policy{ds2.New()}})
	if err != nil {
		return s, err
	}
	err = loop.Drive(ctx, func(status api.Status) bool {
		t := status.Topologies[name]
		backlog, known := t.Backlog.Get()
		s.points, s.actions = append(s.points, point{known, t.Acked.Or(0), backlog, t.P99.Or(0)}), t.Actions
		return engine.Elapsed() < duration
	})
	s.peakBacklog = engine.Scores()[name].PeakBacklog
	return s, err
}
