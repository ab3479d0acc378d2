package dhalion_test

import (
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/dhalion"
)

func TestScalingUpIsTheAuthorsFormula(t *testing.T) {
	for share, want := range map[float64]string{
		0.02: "steady", 0.021: "underprovisioned work=5", 0.5: "underprovisioned work=8",
		0.6: "underprovisioned work=10",
		0.8: "underprovisioned work=20", 0.99: "underprovisioned work=20",
	} {
		newWorld(t, dhalion.Reactive(), heldSpout(share), full("work", 4)).ask().want(want)
	}
}

func TestKnownDemandBoundsTheStep(t *testing.T) {
	w := newWorld(t, dhalion.Reactive(), heldSpout(0.99), full("work", 10))
	// 200/s, and in five minutes its restart's 6,000, the backlog of 3,000 and the queues' 3,000.
	w.edit = offering(200, 3000)
	w.ask().want("underprovisioned work=24")
	w.edit = offering(80, 3000)
	w.after(6).want("catching_up")
	w.edit = func(t *instrumentation.Topology) { t.Goal.Throughput = 150 }
	w.ask().want("underprovisioned work=16")
	w.edit = func(t *instrumentation.Topology) { t.Goal.Throughput = 100 }
	w.ask().want("steady", "meets goal.throughput")
}

func TestStormAndHeronNameTheSameCulprit(t *testing.T) {
	between := stage{name: "between", executors: alike(2, executor{rate: 50, useful: 0.3, blocked: 0.5, queue: 30_000})}
	w := newWorld(t, dhalion.Reactive(), heldSpout(0.5), between, full("work", 2), roomy("after", 2))
	w.ask().want("underprovisioned work=4")
	w.edit = eachReading(func(component string, r *instrumentation.Reading) {
		r.Blocked, r.Blocking = (instrumentation.Maybe[float64]{}), instrumentation.Known(0.0)
		if component == "work" {
			r.Blocking = instrumentation.Known(0.25)
		}
	})
	w.after(40).want("underprovisioned work=4")
}

func TestALimitOnPendingTuplesDoesNotHideTheCulpritOnHeron(t *testing.T) {
	w := newWorld(t, dhalion.Reactive(), heldSpout(0.5), full("work", 2), roomy("after", 2))
	w.edit = eachReading(func(_ string, r *instrumentation.Reading) { r.Blocking = instrumentation.Known(0.0) })
	w.ask().want("underprovisioned work=4")
}

func TestBurstsFindTheFullQueue(t *testing.T) {
	w := newWorld(t, dhalion.Reactive(), heldSpout(0.2), roomy("work", 4))
	w.ask().want("falling_behind")
	w.stages[0] = heldSpout(0.9)
	w.after(40).want("pending_limit")
	w.stages[0], w.edit = heldSpout(0.2),
		eachReading(func(_ string, r *instrumentation.Reading) { r.AtPendingLimit = instrumentation.Known(0.0) })
	w.after(40).want("underprovisioned work=5")
}

func TestTheCausesAreToldApart(t *testing.T) {
	for name, c := range map[string]struct {
		work stage
		want string
		word string
	}{
		"a slow executor": {
			stage{executors: []executor{{25, 0.3, 0, 0, 0}, {25, 1, 0, 900, 0}, {25, 0.3, 0, 1, 0}}},
			"slow_instance w1=1", "3.3 times",
		},
		"a slow worker": {
			stage{executors: []executor{{25, 1, 0, 400, 0}, {25, 0.4, 0, 0, 0}, {25, 1, 0, 500, 0}}},
			"slow_instance w0=1", "on w0",
		},
		"a slow one that is spared": {
			stage{executors: []executor{{80, 0.5, 0, 0, 0}, {20, 1, 0, 900, 0}}}, "slow_instance w1=1", "8.0 times",
		},
		"one that is stuck": {
			stage{executors: []executor{{100, 0.5, 0, 0, 0}, {0, 1, 0, 900, 0}}}, "slow_instance w1=1", "task 2",
		},
		"a slight imbalance": {
			stage{executors: []executor{{53, 1, 0, 900, 0}, {47, 0.88, 0, 3, 0}}}, "underprovisioned work=4",
			"too small",
		},
		"more tasks on one": {
			stage{tasks: 3, executors: []executor{{66, 1, 0, 900, 0}, {33, 0.5, 0, 0, 0}}}, "underprovisioned work=3",
			"too small",
		},
		"one tuple beside none": {
			stage{executors: []executor{{80, 1, 0, 1, 0}, {20, 0.25, 0, 0, 0}}}, "underprovisioned work=5", "too small",
		},
		"hot tasks together": {
			stage{tasks: 4, executors: []executor{{80, 1, 0, 900, 0}, {20, 0.25, 0, 0, 0}}}, "data_skew work=4",
			"task 1 gets 40%",
		},
		"a hot task alone": {
			stage{tasks: 2, executors: []executor{{20, 0.25, 0, 0, 0}, {80, 1, 0, 900, 0}}}, "data_skew",
			"task 2 gets 80% of the input. More executors would not relieve it",
		},
		"one cold executor": {
			stage{executors: append(alike(5, executor{18, 1, 0, 200, 0}), executor{9, 0.5, 0, 0, 0})},
			"underprovisioned work=12", "too small",
		},
		"no task to spare": {
			stage{tasks: 2, executors: full("", 2).executors}, "task_ceiling", "only 2 tasks",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.work.name = "work"
			newWorld(t, dhalion.Reactive(), heldSpout(0.5), c.work).ask().want(c.want, c.word)
		})
	}
}

func TestAHotTaskThatSharesItsExecutorWithIdleOnesIsOnlyReported(t *testing.T) {
	w := newWorld(t, dhalion.Reactive(), heldSpout(0.9),
		stage{name: "work", tasks: 6, executors: []executor{{80, 1, 0, 900, 0}, {20, 0.25, 0, 0, 0}}})
	w.edit = func(t *instrumentation.Topology) { t.Components[1].Executors[0].Reading.TaskIn = []float64{2, 76, 2} }
	w.ask().want("data_skew", "task 2 gets 76%")
}

func TestAFaultThatComesDuringBackpressureIsNotAveragedAway(t *testing.T) {
	w := newWorld(t, dhalion.Reactive(), heldSpout(0.9), full("work", 2))
	w.edit = offering(80, 3000)
	w.after(20).want("catching_up")
	w.stages[0].executors[0].rate, w.stages[1].executors = 30, []executor{{15, 0.3, 0, 0, 0}, {15, 1, 0, 600, 0}}
	w.after(2).want("confirming")
	w.after(1).want("slow_instance w1=1")
}

func TestBackpressureThatComesAndGoesIsAnswered(t *testing.T) {
	w := newWorld(t, dhalion.Reactive(), heldSpout(0), full("work", 4))
	for cycle := range 11 {
		w.stages[0] = heldSpout(float64(cycle%2) * 0.8)
		w.after(1).want("confirming")
	}
	w.stages[0] = heldSpout(0.8)
	w.after(1).want("underprovisioned work=7")
}

func TestWithoutAProbeItTakesKnownDemand(t *testing.T) {
	w := newWorld(t, dhalion.Reactive(), heldSpout(0), full("work", 2))
	coarse := eachReading(func(_ string, r *instrumentation.Reading) {
		r.Blocked, r.Queue = instrumentation.Maybe[float64]{}, instrumentation.Maybe[float64]{}
	})
	w.edit = coarse
	w.ask().want("no_data", "takes the probe")
	w.edit = func(t *instrumentation.Topology) { coarse(t); offering(300, 0)(t) }
	w.ask().want("underprovisioned work=7")
}

func TestScalingDown(t *testing.T) {
	load := func(n int, rate, useful, queue float64) []stage {
		return []stage{
			heldSpout(0), {name: "work", executors: alike(n, executor{rate: rate, useful: useful, queue: queue})},
		}
	}
	w := newWorld(t, dhalion.Reactive(), load(10, 100, 0.6, 8)...)
	w.ask().want("steady")
	w.stages = load(10, 81, 0.49, 8)
	w.after(40).want("steady")
	// ceil(400 / 100), and a tenth more for the restart.
	w.stages = load(10, 40, 0.24, 8)
	w.after(40).want("overprovisioned work=5")
	w.edit = func(t *instrumentation.Topology) { t.Components[0].Source.Fault = "it is down" }
	w.ask().want("no_data", "it is down")

	newWorld(t, dhalion.Reactive(), load(60, 10, 0.5, 5)...).ask().want("overprovisioned work=57")
	newWorld(t, dhalion.Reactive(), load(4, 10, 0.5, 5)...).ask().want("overprovisioned work=3")
	newWorld(t, dhalion.Reactive(), load(4, 10, 0.7, 5)...).ask().want("steady")
}

func TestAHotKeyBoundsTheSize(t *testing.T) {
	for _, held := range []float64{0.495, 0.505} {
		hot := stage{
			name: "work", executors: append([]executor{{40, 1, 0, 900, 0}}, alike(3, executor{20, 0.5, 0, 0, 0})...),
		}
		newWorld(t, dhalion.Reactive(), heldSpout(held), hot).ask().want("data_skew work=27")
	}
}

func TestAStageThatCannotBeTimedIsNotCalledSlow(t *testing.T) {
	w := newWorld(t, dhalion.Reactive(), heldSpout(0.5),
		stage{name: "work", executors: []executor{{50, 0.1, 0, 900, 0}, {50, 0.1, 0, 0, 0}}})
	w.edit = func(t *instrumentation.Topology) {
		t.Components[1].Unmeasurable, t.Components[0].Executors[0].Reading.AtPendingLimit = "it works in a subprocess",
			instrumentation.Known(0.0)
	}
	w.ask().want("unmeasurable")
}

func TestAStageThatPassesItsQueueOnIsNotTheCulprit(t *testing.T) {
	first, second := stage{name: "first", executors: []executor{{130, 1, 0, 9000, -30}}},
		stage{name: "second", executors: []executor{{100, 1, 0, 100, 30}}}
	newWorld(t, dhalion.Reactive(), heldSpout(0.5), first, second).ask().want("underprovisioned second=2")
}
