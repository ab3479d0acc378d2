package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/policies/mpc"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// timing has the policy decide for the whole of a simulated cluster in one call, in this process.
// Every node is short, and the forecasts are being refitted.
func (b *bench) timing(ctx context.Context) error {
	const applications, nodes, warmUp, cycles = 1000, 32, 40, 100
	all := make([]sim.Topology, applications)
	for i := range all {
		all[i] = sim.Topology{
			Name: fmt.Sprint("job-",
				i),
			Workers:    1,
			MaxPending: 1000,
			Load:       sim.Load{Poisson: true, Points: []sim.Point{{Rate: 400}}},
			Components: []sim.Component{
				{Name: "source", Executors: 1, Cost: time.Microsecond, Selectivity: 1},
				{
					Name:        "rotate",
					Inputs:      []string{"source"},
					Grouping:    sim.Grouping(instrumentation.Shuffle),
					Tasks:       2,
					Cost:        300 * time.Microsecond,
					CPU:         1,
					Selectivity: 1,
				},
			},
		}
	}
	cluster := sim.New(
		sim.Cluster{Interval: time.Second, Noise: 0.02, LiveKnobs: true, Nodes: &sim.Nodes{Count: nodes, Cores: 3}},
		all,
		time.Now(),
	)
	policy, options, held := mpc.New(), instrumentation.Options{}, make([]engine.Holding, applications)
	for _, o := range policy.Describe().Options {
		options[o.Name] = o.Default
	}
	var times []time.Duration
	for range warmUp + cycles {
		snapshot, err := cluster.Observe(ctx)
		if err != nil {
			return err
		}
		for i := range snapshot.Topologies {
			t := &snapshot.Topologies[i]
			t.Options, t.Standing = options, held[i].Targets
			t.Class = new(config.Config).ClassOf(config.Class(classes[i%3]))
		}
		// The simulator's garbage is not the policy's.
		runtime.GC()
		began := time.Now()
		proposals, err := policy.Propose(ctx, snapshot)
		times = append(times, time.Since(began))
		if err != nil {
			return err
		}
		for i, p := range proposals {
			for _, t := range p.Targets {
				held[i].Topology, held[i].Targets = p.Topology, append(
					slices.DeleteFunc(held[i].Targets, func(was instrumentation.Target) bool {
						return was.Knob == t.Knob && was.Subject == t.Subject || was.To == 0
					}),
					t,
				)
			}
		}
		cluster.Hold(held)
		cluster.Cap(held)
	}
	times = times[warmUp:]
	slices.Sort(times)
	b.Judge(
		"a decision for 1,000 applications on 32 nodes",
		fmt.Sprintf("median %.1f ms, longest %.1f ms", 1000*times[cycles/2].Seconds(), 1000*times[cycles-1].Seconds()),
		"",
		"under 20 ms",
		times[cycles-1] < 20*time.Millisecond,
	)
	return nil
}
