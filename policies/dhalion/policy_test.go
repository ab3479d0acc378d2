package dhalion_test

import (
	"fmt"
	"strings"
	"testing"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/dhalion"
)

func TestThePoliciesDifferAsInThePaper(t *testing.T) {
	other, last := full("other", 1), stage{name: "last", tasks: 4, grouping: in.Global, executors: roomy("", 1).executors}
	other.input = "spout"
	stages := []stage{heldSpout(0.5), full("work", 2), roomy("after", 3), last, other}
	newWorld(t, dhalion.Reactive(), stages...).ask().want("underprovisioned work=4")
	newWorld(t, dhalion.New(), stages...).ask().want("several_bottlenecks work=4 other=2")
	newWorld(t, dhalion.Rapid(), stages...).ask().want("several_bottlenecks work=4 other=2 after=6")

	filling := []stage{heldSpout(0), {name: "work", executors: alike(2, executor{rate: 50, useful: 1, queue: 60, growth: 50})}}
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
		w.edit = func(t *in.Topology) { t.Goal.Throughput, t.Components[0].Source.Partitions = 250, in.Known(partitions) }
		w.ask().want(want)
	}
	w.stages[0].executors = alike(2, executor{rate: 50, useful: 0.1})
	w.after(40).want("external_limit", "no more input")
	w.edit = func(t *in.Topology) { t.Goal.Throughput = 250; offering(100, 0)(t) }
	w.ask().want("steady")
}

func TestAResolverThatDidNotHelpIsBlacklisted(t *testing.T) {
	slow := stage{name: "work", executors: []executor{{50, 0.3, 0, 0, 0}, {50, 1, 0, 900, 0}}}
	w := newWorld(t, dhalion.Reactive(), heldSpout(0.5), slow)
	w.take(w.ask().want("slow_instance w1=1"), "helped")
	w.after(17).want("pausing", "another 10s")
	w.take(w.after(1).want("slow_instance w1=1"), "slow_instance")
	w.take(w.after(18).want("slow_instance work=4"), "wrong_stage")

	// What was learned goes to the next process.
	state, err := w.policy.(plugins.StateKeeper).ExportState(t.Context())
	w.policy = dhalion.Reactive()
	keeper := w.policy.(plugins.StateKeeper)
	if err != nil || keeper.ImportState(t.Context(), state) != nil || keeper.ImportState(t.Context(), []byte(`{"version":2}`)) == nil {
		t.Fatal("the state was not taken, or a later version's was")
	}
	var chain []string
	for _, step := range w.after(18).want("slow_instance", "restart_worker was tried").Chain {
		chain = append(chain, step.Kind+" "+step.Name)
	}
	if got := strings.Join(chain, ", "); got != "symptom backpressure, symptom queue_skew, diagnosis slow_instance, blacklisted restart_worker, blacklisted scale_up" {
		t.Error(got)
	}
	w.edit = offering(200, 0)
	w.ask().want("slow_instance w1=1")
}

func TestOnlyItsOwnActionsAreHeldAgainstAPolicy(t *testing.T) {
	w := newWorld(t, dhalion.Reactive(), heldSpout(0.5), full("work", 2))
	p := w.ask()
	p.Targets = []in.Target{{Knob: in.Executors, Subject: "spout", From: 1, To: 2}}
	w.take(p, "external_limit")
	w.after(18).want("underprovisioned work=4")
}

func TestStateOfTheFirstVersionIsRead(t *testing.T) {
	w := newWorld(t, dhalion.Reactive(), heldSpout(0.5), full("work", 2))
	if err := w.policy.(plugins.StateKeeper).ImportState(t.Context(), []byte(`{"version":1,"records":{"gone":null,"job":{"fingerprint":"","blacklist":[
		{"resolver":"scale_up","cause":"underprovisioned","component":"work","at":"1970-01-01T00:00:00Z","load":100,"verdict":"throttled"}]}}}`)); err != nil {
		t.Fatal(err)
	}
	w.ask().want("throttled", "scale_up was tried")
	w.options["blacklist"] = "1m"
	w.after(4).want("underprovisioned work=4")
}

func TestPiecesAreChosenByName(t *testing.T) {
	w := newWorld(t, dhalion.New(), heldSpout(0.5), full("work", 2), roomy("after", 1))
	w.options["detectors"], w.options["diagnosers"], w.options["resolvers"] = "backpressure", []any{"underprovisioned"}, "scale_downstream, scale_up"
	w.ask().want("underprovisioned work=4 after=2")
	w.options["resolvers"] = []any{}
	w.ask().want("underprovisioned", "No resolver")

	for want, options := range map[string]in.Options{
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
	anyQueue := dhalion.Diagnoser{Name: "any_queue", Diagnose: func(_ *dhalion.Evidence, symptoms []dhalion.Symptom) (found []dhalion.Diagnosis) {
		for _, s := range symptoms {
			found = append(found, dhalion.Diagnosis{Cause: plugins.Underprovisioned, Component: s.Component, Factor: 3, Symptoms: symptoms, Text: "It queues."})
		}
		return found
	}}
	recipe := dhalion.Recipe{Name: "mine", Detectors: []dhalion.Detector{dhalion.LargeQueue()}, Diagnosers: []dhalion.Diagnoser{anyQueue}, Resolvers: []dhalion.Resolver{dhalion.ScaleUp()}}
	w := newWorld(t, recipe.Policy(), heldSpout(0), full("work", 2))
	w.ask().want("steady")
	w.options["large_queue"] = 200.0
	w.ask().want("underprovisioned work=6", "It queues.")
}
