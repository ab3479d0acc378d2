package dhalion_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/dhalion"
)

func TestThePoliciesDifferAsInThePaper(t *testing.T) {
	other, last := full("other", 1),
		stage{name: "last", tasks: 4, grouping: instrumentation.Global, executors: roomy("", 1).executors}
	other.input = "spout"
	stages := []stage{heldSpout(0.5), full("work", 2), roomy("after", 3), last, other}
	newWorld(t, dhalion.Reactive(), stages...).ask().want("underprovisioned work=4")
	newWorld(t, dhalion.New(), stages...).ask().want("several_bottlenecks work=4 other=2")
	newWorld(t, dhalion.Rapid(), stages...).ask().want("several_bottlenecks work=4 other=2 after=6")

	filling := []stage{
		heldSpout(0), {name: "work", executors: alike(2, executor{rate: 50, useful: 1, queue: 60, growth: 50})},
	}
	newWorld(t, dhalion.Reactive(), filling...).ask().want("falling_behind", "does not hold its senders back yet")
	newWorld(t, dhalion.Proactive(), filling...).ask().want("underprovisioned work=5")
	filling[1].executors = alike(2, executor{rate: 50, useful: 1, queue: 5000, growth: -20})
	newWorld(t, dhalion.Proactive(), filling...).ask().want("steady")
	filling[1].executors = alike(2, executor{rate: 50, useful: 1, queue: 5000})
	newWorld(t, dhalion.Proactive(), filling...).ask().want("underprovisioned work=3")
}

func TestTheGoalIsTunedForOrGivenUp(t *testing.T) {
	spout := stage{name: "spout", tasks: 12, executors: alike(2, executor{rate: 50, useful: 1})}
	w := newWorld(t, dhalion.SLO(), spout, roomy("work", 2))
	w.ask().want("no_goal")
	for partitions, want := range map[int]string{12: "low_input spout=6", 4: "low_input spout=4", 2: "external_limit"} {
		w.edit = func(t *instrumentation.Topology) {
			t.Goal.Throughput, t.Components[0].Source.Partitions = 250, instrumentation.Known(partitions)
		}
		w.ask().want(want)
	}
	w.stages[0].executors = alike(2, executor{rate: 50, useful: 0.1})
	w.after(40).want("external_limit", "no more input")
	w.edit = func(t *instrumentation.Topology) { t.Goal.Throughput = 250; offering(100, 0)(t) }
	w.ask().want("steady", "all that is offered")
}

func TestAResolverThatDidNotHelpIsBlacklisted(t *testing.T) {
	slow := stage{name: "work", executors: []executor{{50, 0.3, 0, 0, 0}, {50, 1, 0, 900, 0}}}
	w := newWorld(t, dhalion.Reactive(), heldSpout(0.5), slow)
	w.take(w.ask().want("slow_instance w1=1"), "")
	w.after(17).want("pausing", "another 10s")
	w.take(w.after(1).want("slow_instance w1=1"), "slow_instance")
	w.take(w.after(18).want("slow_instance work=4"), "wrong_stage")
	var chain []string
	for _, step := range w.after(18).want("slow_instance", "restart_worker is blacklisted").Chain {
		chain = append(chain, step.Kind+" "+step.Name)
	}
	if got := strings.Join(chain, ", "); got != "symptom backpressure, symptom queue_skew, diagnosis slow_instance, "+
		"blacklisted restart_worker, blacklisted scale_up" {
		t.Error(got)
	}
	// A second worker, less slow, is still worth a try.
	w.stages[1].executors = []executor{{50, 0.9, 0, 600, 0}, {50, 1, 0, 900, 0}, {50, 0.3, 0, 0, 0}, {50, 0.3, 0, 0, 0}}
	w.ask().want("slow_instance w0=1")
}

func TestWhatIsBlacklistedIsInNoOtherStagesWay(t *testing.T) {
	other := full("other", 1)
	other.input = "spout"
	w := newWorld(t, dhalion.Rapid(), heldSpout(0.5), full("work", 2), other)
	w.bars = []instrumentation.Bar{
		{
			Tried:  []instrumentation.Target{{Knob: instrumentation.Executors, Subject: "work", From: 2, To: 3}},
			Reason: "external_limit",
		},
	}
	w.ask().want("underprovisioned other=2")
	w.bars[0].LargerMayHelp = true
	w.ask().want("several_bottlenecks work=4 other=2")
}

func TestPeaksAreHandedOn(t *testing.T) {
	first := dhalion.Reactive().(plugins.StateKeeper)
	w := newWorld(t, dhalion.Reactive(), heldSpout(0),
		stage{name: "work", executors: alike(10, executor{rate: 40, useful: 0.2, queue: 8})})
	next := w.policy.(plugins.StateKeeper)
	version1 := first.ImportState(t.Context(),
		[]byte(`{"version":1,"records":{"job":{"fingerprint":"","seen":"1970-01-01T00:00:00Z","peaks":{"work":100}}}}`))
	state, err := first.ExportState(t.Context())
	if err := errors.Join(version1, err, next.ImportState(t.Context(), state)); err != nil ||
		next.ImportState(t.Context(), []byte(`{"version":2}`)) == nil {
		t.Fatal("the state was not taken, or a later version's was:", err)
	}
	w.ask().want("overprovisioned work=5")
	w.edit = func(t *instrumentation.Topology) { t.Fingerprint = "new code" }
	w.ask().want("steady")
}

func TestTheGoalIsAskedOfTheSpoutsThatHaveMore(t *testing.T) {
	w := newWorld(t, dhalion.SLO(), heldSpout(0.9), full("work", 4),
		stage{name: "large", executors: []executor{{rate: 900}}})
	w.edit = func(t *instrumentation.Topology) {
		t.Goal.Throughput, t.Edges, t.Components[2].Role, t.Components[2].Executors[0].Reading.Acked = 1200,
			t.Edges[:1], instrumentation.Spout, 900
	}
	w.ask().want("underprovisioned work=15")
}

func TestPiecesAreChosenByName(t *testing.T) {
	w := newWorld(t, dhalion.New(), heldSpout(0.5), full("work", 2), roomy("after", 1))
	w.options["detectors"], w.options["diagnosers"], w.options["resolvers"] = "backpressure", []any{"underprovisioned"},
		"scale_downstream, scale_up"
	w.ask().want("underprovisioned work=4 after=2")
	w.options["resolvers"] = []any{}
	w.ask().want("underprovisioned", "No resolver")

	for want, options := range map[string]instrumentation.Options{
		"[]":                          w.options,
		`did you mean "scale_up"`:     {"resolvers": []any{"scale-up"}},
		"given twice":                 {"detectors": "rate_skew rate_skew"},
		"want a list":                 {"diagnosers": map[string]any{}},
		"data_skew needs queue_skew}": {"detectors": "backpressure,rate_skew", "diagnosers": "data_skew"},
	} {
		if got := fmt.Sprint(w.policy.(plugins.OptionChecker).CheckOptions(options)); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnAuthorsOwnPieceWorksWithTheRest(t *testing.T) {
	anyQueue := dhalion.Diagnoser{Name: "any_queue",
		Diagnose: func(_ *dhalion.Evidence, symptoms []dhalion.Symptom) (found []dhalion.Diagnosis) {
			for _, s := range symptoms {
				found = append(found,
					dhalion.Diagnosis{
						Cause: plugins.Underprovisioned, Component: s.Component, Factor: 3, Symptoms: symptoms,
						Text: "It queues.",
					})
			}
			return found
		}}
	recipe := dhalion.Recipe{
		Name: "mine", Detectors: []dhalion.Detector{dhalion.LargeQueue()}, Diagnosers: []dhalion.Diagnoser{anyQueue},
		Resolvers: []dhalion.Resolver{dhalion.ScaleUp()},
	}
	w := newWorld(t, recipe.Policy(), heldSpout(0), full("work", 2))
	w.ask().want("steady")
	w.options["large_queue"] = 200.0
	w.ask().want("underprovisioned work=6", "It queues.")
	// This symptom is of no stage.
	recipe.Detectors = []dhalion.Detector{dhalion.UnderGoal()}
	w.policy, w.edit = recipe.Policy(), func(t *instrumentation.Topology) { t.Goal.Throughput = 200 }
	w.ask().want("steady")
}
