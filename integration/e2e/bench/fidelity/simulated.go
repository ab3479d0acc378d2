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

func (e experiment) simulate(ctx context.Context, cluster sim.Cluster) (series, error) {
	components := []sim.Component{
		{Name: "source", Grouping: "shuffle", Executors: 1, Tasks: 1, Cost: 20 * time.Microsecond, Selectivity: 1},
	}
	for i, stage := range e.stages {
		components = append(components, sim.Component{
			Name: stage.name, Inputs: []string{components[i].Name}, Grouping: "shuffle",
			Executors: stage.executors, Tasks: stage.tasks, Cost: stage.cost, Selectivity: 1,
		})
	}
	s := series{start: time.Now()}
	cluster.Duration, cluster.Interval = e.duration, e.interval
	engine := sim.New(cluster, []sim.Topology{
		{Name: e.name, Workers: 1, MaxPending: maxPending, Load: sim.Load{Points: e.steps}, Components: components},
	}, s.start)
	c, entry := config.Default(), config.DefaultTopology(e.name)
	entry.Policy, entry.Mode, entry.Drain, entry.Limits.ShrinkDelay = "ds2", config.Apply, new(drain), e.shrinkDelay
	c.Interval = e.interval
	c.Topologies = []config.Topology{entry}
	loop, err := sidecar.New(sidecar.Options{Config: c, Engine: engine, Builtins: []plugins.Policy{ds2.New()}})
	if err != nil {
		return s, err
	}
	err = loop.Drive(ctx, func(status api.Status) bool {
		t := status.Topologies[e.name]
		backlog, known := t.Backlog.Get()
		s.points = append(s.points, point{known, t.Acked.Or(0), backlog, t.P99.Or(0)})
		s.actions = resizes(t.Actions)
		return engine.Elapsed() < e.duration
	})
	s.peakBacklog = engine.Scores()[e.name].PeakBacklog
	return s, err
}
