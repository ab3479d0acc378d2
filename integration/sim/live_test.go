package sim

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

func hold(e *Engine, byTopology map[string][]instrumentation.Target) {
	var all []engine.Holding
	for name, targets := range byTopology {
		all = append(all, engine.Holding{Topology: name + "-0", Targets: targets})
	}
	e.Hold(all)
	e.Cap(all)
}

func liveOn(cores float64) func(*Cluster) {
	return func(c *Cluster) { c.LiveKnobs, c.Nodes = true, &Nodes{Count: 1, Cores: cores} }
}

func TestEachLiveKnobSetsThePace(t *testing.T) {
	for _, c := range []struct {
		target          instrumentation.Target
		rate, throttled float64
	}{
		{instrumentation.Target{Knob: instrumentation.Width, Subject: "work", To: 3}, 3000, 0},
		{instrumentation.Target{Knob: instrumentation.Rate, Subject: "source", To: 700}, 700, 0},
		{instrumentation.Target{Knob: instrumentation.InFlight, Subject: "source", To: 4}, 4 / (2*hop + 0.001), 0},
		{instrumentation.Target{Knob: instrumentation.Cap, Subject: "node-1:1", To: 2}, 2000, 1 - 2.0/usualSpares},
	} {
		e := start(liveOn(100), chain("job", 10_000, bolt("work", "source", 1, ms)))
		hold(e, map[string][]instrumentation.Target{"job": {c.target}})
		job := look(t, e, 20)
		near(t, string(c.target.Knob), job.Component("source").Activity().Acked, c.rate)
		near(t, "throttled time", job.Component("work").Activity().Throttled.Or(-1), c.throttled)
		hold(e, nil)
		near(t, "once it is lifted", look(t, e, 60).Component("source").Activity().Acked, 10_000)
	}
}

func TestWeightsDivideOnlyWhatIsShort(t *testing.T) {
	for offered, want := range map[float64]float64{10_000: 3000, 400: 3600} {
		e := start(liveOn(4), chain("heavy", 10_000, bolt("work", "source", 1, ms)),
			chain("light", offered, bolt("work", "source", 1, ms)))
		hold(e, map[string][]instrumentation.Target{
			"heavy": {{Knob: instrumentation.Weight, Subject: "node-1:1", To: 0.3}},
			"light": {{Knob: instrumentation.Weight, Subject: "node-1:1", To: 0.1}},
		})
		near(t, "the heavy one's rate", look(t, e, 20).Component("source").Activity().Acked, want)
	}
}

func TestAClassIsScoredWithTheWaitAtTheSource(t *testing.T) {
	job := chain("job", 2000, bolt("work", "source", 1, ms))
	job.Class = instrumentation.Class{Name: "gold", Delay: 3 * time.Second, Share: 0.99}
	e := start(nil, job)
	look(t, e, 100)
	// What finishes at t came at t/2, and t times the surplus waits meanwhile.
	score := e.Scores()["job"]
	near(t, "the mean latency", score.Class.TupleSeconds/score.Class.Tuples, 50)
	if score.Class.Violation != 95*time.Second || score.Violation != score.Class.Violation {
		t.Errorf("%+v", score)
	}
}
