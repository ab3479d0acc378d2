package health

import (
	"math"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

func TestEachConditionBeginsAtItsThreshold(t *testing.T) {
	heldBack := func(blocked, idle float64) bool {
		return IsHeldBack(instrumentation.Activity{
			Blocked: instrumentation.Known(blocked), Idle: instrumentation.Known(idle),
		})
	}
	stale := func(age time.Duration) bool { return IsStale(&instrumentation.Reading{Window: time.Minute, Age: age}) }
	full := func(idle instrumentation.Maybe[float64]) bool {
		return IsFull(instrumentation.Node{Cores: instrumentation.Known(10.0), IdleCPU: idle})
	}
	for name, c := range map[string]struct{ no, yes bool }{
		"a second's worth waits":  {IsBacklogged(500, 500), IsBacklogged(501, 500)},
		"one tuple of a trickle":  {IsBacklogged(1, 0.1), IsBacklogged(2, 0.1)},
		"noticeably blocked":      {heldBack(0.05, 0), heldBack(0.06, 0)},
		"more blocked than idle":  {heldBack(0.3, 0.3), heldBack(0.3, 0.29)},
		"an overdue reading":      {stale(65 * time.Second), stale(66 * time.Second)},
		"a repeated reading":      {IsRepeat(time.Second, 10*time.Second), IsRepeat(time.Second/2, 10*time.Second)},
		"a full node":             {full(instrumentation.Known(1.0)), full(instrumentation.Known(0.9))},
		"unknown is not zero":     {full(instrumentation.Maybe[float64]{}), full(instrumentation.Known(0.0))},
		"a quarter of the growth": {1.24 >= MinGain(2), 1.25 >= MinGain(2)},
	} {
		if c.no || !c.yes {
			t.Errorf("%s: got %v below the threshold, and %v above it", name, c.no, c.yes)
		}
	}
}

func TestSlownessIsTheTimePerTupleOverThatOfThePeers(t *testing.T) {
	for name, c := range map[string]struct {
		paces Paces
		want  float64
	}{
		"alone":               {Paces{{"a", 1, 100}}, 0},
		"beside idle peers":   {Paces{{"a", 1, 100}, {"b", 0, 0}}, 0},
		"only hot":            {Paces{{"a", 1, 400}, {"b", 0.25, 100}}, 1},
		"slow":                {Paces{{"a", 0.9, 100}, {"a", 0.3, 100}}, 3},
		"beside one odd peer": {Paces{{"a", 1, 100}, {"b", 0.5, 100}, {"b", 0.5, 100}, {"c", 0.01, 100}}, 2},
		"in a slow worker":    {Paces{{"a", 1, 100}, {"a", 1, 100}, {"a", 1, 100}, {"b", 0.25, 100}}, 4},
		"stuck on one tuple":  {Paces{{"a", 1, 0}, {"b", 0.5, 1}}, 200},
	} {
		if got := c.paces.Slowness(0); !(math.Abs(got-c.want) < 1e-9) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestPacesAddUpInputsAndAllowForMissingReadings(t *testing.T) {
	paces := PacesOf(&instrumentation.Component{Executors: []instrumentation.Executor{
		{Worker: "a"},
		{
			Worker: "b", Reading: &instrumentation.Reading{
				Useful: instrumentation.Known(0.5), In: []instrumentation.Flow{{Rate: 1}, {Rate: 2}},
			},
		},
	}})
	if paces[0] != (Pace{Worker: "a"}) || paces[1] != (Pace{"b", 0.5, 3}) || paces.Busiest() != 1 {
		t.Errorf("got %v, with %d the busiest", paces, paces.Busiest())
	}
}
