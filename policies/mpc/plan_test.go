package mpc

import (
	"math"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/forecast"
	"github.com/weir-sidecar/weir/policies/internal/sharing"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// chain is a spout and bolts of so many seconds a tuple, with 40 executors each, that get 100 tuples a second.
func chain(goal time.Duration, services ...float64) *instrumentation.Topology {
	reading := func(useful, rate float64) *instrumentation.Reading {
		flow := []instrumentation.Flow{{Rate: rate}}
		return &instrumentation.Reading{
			Origin: instrumentation.Exact, Window: time.Second, Useful: instrumentation.Known(useful),
			CPU: instrumentation.Known(useful), In: flow, Out: flow,
		}
	}
	t := &instrumentation.Topology{
		ID: "job", Phase: instrumentation.Running, Knobs: knobs,
		Workers: []instrumentation.Worker{{ID: "a:1", Node: "a"}},
		Options: instrumentation.Options{"horizon": 5.0, "max_utilization": 0.99},
		Goal:    instrumentation.Goal{Latency: []instrumentation.LatencyBound{{Quantile: 0.99, Bound: goal}}},
		Components: []instrumentation.Component{
			{
				Name: "a", Role: instrumentation.Spout,
				Executors: []instrumentation.Executor{{Worker: "a:1", Reading: reading(0, 100)}},
			},
		},
	}
	for i, service := range services {
		c := instrumentation.Component{Name: string(rune('b' + i)), Role: instrumentation.Bolt, Narrowable: true}
		for range 40 {
			c.Executors = append(c.Executors,
				instrumentation.Executor{Worker: "a:1", Reading: reading(2.5*service, 2.5)})
		}
		t.Edges, t.Components = append(t.Edges, instrumentation.Edge{From: t.Components[i].Name, To: c.Name}),
			append(t.Components, c)
	}
	return t
}

func planned(t *instrumentation.Topology, cycles int) *model {
	m := newModel(t)
	for range cycles {
		m.observe(t)
		m.learn()
		m.plan(1)
	}
	return m
}

func TestTheGoalIsSplitEquallyAndThenByServiceTime(t *testing.T) {
	job := chain(time.Second, 0.01, 0.03)
	near(t, "the first share", planned(job, 1).stages[1].allowed, 0.5, 1e-9)
	m := planned(job, 20)
	near(t, "the quick stage's", m.stages[1].allowed, 0.25, 1e-9)
	near(t, "the slow stage's", m.stages[2].allowed, 0.75, 1e-9)
}

func TestAStageGetsTheLeastThreadsThatMeetItsShare(t *testing.T) {
	// In M/M/1, a hundredth wait over ln(100ρ) / (1 − ρ) services: 7.8 at ρ = 1/2, 5.3 at 1/3, 4.3 at 1/4.
	for goal, want := range map[time.Duration]int{90: 2, 87: 3, 62: 4} {
		if got := planned(chain(goal*time.Millisecond, 0.01), 20).stages[1].threads; got != want {
			t.Errorf("within %d ms: %d threads, want %d", goal, got, want)
		}
	}
}

func TestFeedbackAddsWhatTheModelMisses(t *testing.T) {
	job := chain(time.Second, 0.05)
	job.Latency = instrumentation.Histogram{{Latency: 2 * time.Second, Count: 1}}
	near(t, "the planned rate", planned(job, 20).stages[1].planned, maxBoost*100, 1e-6)
}

func TestTheHorizonLooksAtRisesAndBacklogs(t *testing.T) {
	var n need
	n.lookAhead([]forecast.Point{{Mean: 100, Deviation: 10}, {Mean: 200}, {Mean: 300}}, 0,
		goal{share: 0.975, atSource: 1}, 1)
	near(t, "the rate for a rise", n.planned, 200, 1e-9)
	near(t, "the margin", n.margin, 19.6, 0.01)
	n = need{}
	n.lookAhead([]forecast.Point{{Mean: 100}, {Mean: 100}, {Mean: 100}}, 900, goal{share: 0.9, atSource: 1}, 1)
	near(t, "the rate for a backlog", n.planned, 500, 1e-9)
}

func TestClassesOfOneWeightShareAlike(t *testing.T) {
	classes := []sharing.Class{
		{Class: instrumentation.Class{Weight: 2}}, {Class: instrumentation.Class{Weight: 1}},
		{Class: instrumentation.Class{Weight: 1}},
	}
	granted := apportion(8, classes, []demand{{whole: 2, floor: 1}, {whole: 10, floor: 0.5}, {whole: 10, floor: 0.5}})
	for i, want := range []float64{2, 3, 3} {
		near(t, "a class's cores", granted[i], want, 0.1)
	}
}

// A host without a leader has no gauge, and here not even the spout.
func TestAHostDecidesFromItsOwnWorkers(t *testing.T) {
	snapshot := instrumentation.Snapshot{
		Local: true, Nodes: []instrumentation.Node{{ID: "a", Cores: instrumentation.Known(4.0)}},
	}
	for i, name := range []string{"high", "low"} {
		job := chain(time.Second, 0.025)
		job.ID, job.Class, job.Knobs, job.Components[0].Executors = name,
			instrumentation.Class{Name: name, Weight: float64(2 - i)},
			[]instrumentation.Knob{instrumentation.Cap, instrumentation.Weight}, nil
		snapshot.Topologies = append(snapshot.Topologies, *job)
	}
	proposals, _ := New().Propose(t.Context(), snapshot)
	high, low := instrumentation.Topology{Standing: proposals[0].Targets},
		instrumentation.Topology{Standing: proposals[1].Targets}
	if len(high.Standing) != 1 || len(low.Standing) != 2 ||
		high.Stands(instrumentation.Weight, "a:1") != 8*low.Stands(instrumentation.Weight, "a:1") {
		t.Fatalf("%+v", proposals)
	}
	near(t, "the lower class's cap", low.Stands(instrumentation.Cap, "a:1"), 1.25, 0.1)
}
