package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// scene is a stretch of simulated time, as a policy is shown it.
type scene struct {
	cycles, topologies int
	// edit changes each topology before the policy sees it.
	edit func(*instrumentation.Topology)
	// forbids names what the policy must not do with a target in this scene, or returns "".
	forbids func(instrumentation.Target) string
}

func (c *candidate) answersNothing(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	proposals, err := c.Propose(ctx, instrumentation.Snapshot{TakenAt: time.Now()})
	if len(proposals) > 0 {
		return errors.New("it proposed something all the same")
	}
	return err
}

func (c *candidate) proposesValidly(ctx context.Context) error {
	return c.play(ctx, scene{cycles: 120})
}

func (c *candidate) copesWithSize(ctx context.Context) error {
	return c.play(ctx, scene{cycles: 1, topologies: 1000})
}

func removeReadings(t *instrumentation.Topology) {
	t.Latency = nil
	for i := range t.Components {
		t.Components[i].Source = instrumentation.Source{}
		for j := range t.Components[i].Executors {
			t.Components[i].Executors[j].Reading = nil
		}
	}
}

func (c *candidate) waitsForReadings(ctx context.Context) error {
	phases := []instrumentation.Phase{
		instrumentation.Inactive, instrumentation.Restarting, instrumentation.WarmingUp, instrumentation.Unreadable,
	}
	cycle := 0
	return c.play(ctx, scene{cycles: 3 * len(phases), edit: func(t *instrumentation.Topology) {
		removeReadings(t)
		t.Phase = phases[cycle/3]
		cycle++
		if t.Phase == instrumentation.Unreadable {
			t.Components, t.Edges, t.Workers, t.Knobs = nil, nil, nil, nil
		}
	}, forbids: func(instrumentation.Target) string { return "only a topology in the phase running can be changed" }})
}

func (c *candidate) holdsWithoutReadings(ctx context.Context) error {
	return c.play(ctx, scene{cycles: 12, edit: removeReadings, forbids: func(t instrumentation.Target) string {
		if targets.Shrinks(t) {
			return "unknown is not zero"
		}
		return ""
	}})
}

func (c *candidate) toleratesUnknownValues(ctx context.Context) error {
	return c.play(ctx, scene{cycles: 12, edit: func(t *instrumentation.Topology) {
		t.Knobs, t.Edges = append(t.Knobs, "of_the_future"), slices.Clone(t.Edges)
		t.Edges[0].Grouping = "of_the_future"
		t.Components = append(t.Components, instrumentation.Component{Name: "of_the_future", Role: "of_the_future"})
	}})
}

func newCluster(topologies int) *sim.Engine {
	stage := func(name string, executors int, cost time.Duration, inputs ...string) sim.Component {
		return sim.Component{
			Name:        name,
			Inputs:      inputs,
			Grouping:    sim.Grouping(instrumentation.Shuffle),
			Executors:   executors,
			Tasks:       48,
			Cost:        cost,
			CPU:         0.1,
			Selectivity: 1,
		}
	}
	list := make([]sim.Topology, topologies)
	for i := range list {
		list[i] = sim.Topology{
			Name:       "job-" + strconv.Itoa(i+1),
			Workers:    2,
			MaxPending: 1000,
			Load: sim.Load{
				Points: []sim.Point{{Rate: 1000}, {At: 3 * time.Minute, Rate: 20000}, {At: 12 * time.Minute, Rate: 0}},
			},
			Components: []sim.Component{
				stage("source", 2, 10*time.Microsecond),
				stage("parse", 16, time.Millisecond, "source"),
				stage("store", 16, time.Millisecond/2, "parse"),
			},
		}
	}
	return sim.New(
		sim.Cluster{Interval: 10 * time.Second, RestartPause: 10 * time.Second, Seed: 1, Noise: 0.02},
		list,
		time.Now(),
	)
}

// play runs a scene, and carries out what the guard passes.
func (c *candidate) play(ctx context.Context, s scene) error {
	cluster, entry := newCluster(max(s.topologies, 1)), config.DefaultTopology("*")
	entry.Limits.ShrinkDelay, entry.Limits.Executors.Max = 0, 48
	for range s.cycles {
		snapshot, err := cluster.Observe(ctx)
		if err != nil {
			return err
		}
		for i := range snapshot.Topologies {
			t := &snapshot.Topologies[i]
			t.Options, t.Limits = c.options, instrumentation.Limits{
				Executors:      instrumentation.Range(entry.Limits.Executors),
				Workers:        instrumentation.Range{Min: 1},
				RestartsPerDay: 12,
				RestartsLeft:   11,
			}
			if s.edit != nil {
				s.edit(t)
			}
		}
		limited, cancel := context.WithTimeout(ctx, c.timeout)
		proposals, err := c.Propose(limited, snapshot)
		cancel()
		answered := map[string]bool{}
		for _, p := range proposals {
			var passed []instrumentation.Target
			passed, err = c.examine(p, snapshot, &entry, s, answered)
			if err != nil {
				break
			} else if len(passed) > 0 && s.edit == nil {
				// One that is restarting refuses, as a cluster would.
				_ = cluster.Apply(ctx, engine.Change{Topology: p.Topology, Targets: passed})
			}
		}
		if err != nil {
			return fmt.Errorf("after %s of simulated time: %w", cluster.Elapsed(), err)
		}
	}
	return nil
}

func (c *candidate) examine(
	p plugins.Proposal,
	snapshot instrumentation.Snapshot,
	entry *config.Topology,
	s scene,
	answered map[string]bool,
) ([]instrumentation.Target, error) {
	i := slices.IndexFunc(snapshot.Topologies, func(t instrumentation.Topology) bool { return t.ID == p.Topology })
	switch {
	case i < 0:
		return nil, fmt.Errorf("%.100q is not the ID of a topology", p.Topology)
	case answered[p.Topology]:
		return nil, fmt.Errorf("it made two proposals for %s", p.Topology)
	case !snakeCase.MatchString(string(p.Reason)) || p.Text == "":
		return nil, fmt.Errorf(
			"each proposal needs a reason in lower_snake_case and a text, not %.100q and %.100q",
			p.Reason,
			p.Text,
		)
	}
	answered[p.Topology] = true
	for _, t := range p.Targets {
		if s.forbids != nil && s.forbids(t) != "" {
			return nil, fmt.Errorf(
				"it proposed %s, and %s",
				targets.Describe([]instrumentation.Target{t}),
				s.forbids(t),
			)
		}
	}
	v, _ := guard.Review(
		guard.Situation{
			Now:       snapshot.TakenAt,
			Topology:  &snapshot.Topologies[i],
			Nodes:     snapshot.Nodes,
			Engine:    engine.Capabilities{}.WithDefaults(),
			Entry:     entry,
			Record:    &state.Record{},
			Trend:     &health.Trend{},
			Allowance: func() *guard.Allowance { return nil },
		},
		guard.Request{
			By:      state.Policy,
			Targets: p.Targets,
			Kind:    cmp.Or(p.Kind, plugins.Corrective),
			Expect:  p.Expect,
			Knobs:   c.Description().Knobs,
		},
		state.ShrinkWindow{},
	)
	if v.Reason == plugins.InvalidProposal || v.Reason == plugins.Outdated {
		return nil, errors.New(v.Text)
	}
	return v.Targets, nil
}
