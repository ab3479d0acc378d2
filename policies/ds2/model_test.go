package ds2_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

const ms = time.Millisecond

func spout(name string, offered float64) stage {
	return stage{name: name, executors: 1, tasks: 1, cost: time.Microsecond, offered: offered}
}

// wordCount at 1000/s is 4 executors' worth of split, and 2.5 of count.
func wordCount(t testing.TB, offered float64) *world {
	return newWorld(t, spout("source", offered),
		stage{
			name: "split", executors: 1, cost: 4 * ms, inputs: from("source"), emits: map[string]float64{"default": 10},
		},
		stage{name: "count", executors: 1, cost: ms / 4, inputs: from("split")})
}

func TestThePapersFormulaSizesAllStagesInOneStep(t *testing.T) {
	w := wordCount(t, 1000).asInThePaper()
	want(t, w.step(), plugins.Underprovisioned, sizes{"split": 4, "count": 3}, "offered 1000/s", "emits 250/s")
	want(t, w.step(), plugins.Steady, nil)
	w.stage("source").offered = 750
	want(t, w.step(), plugins.Overprovisioned, sizes{"split": 3, "count": 2})
}

func TestTheDefaultTargetLeavesAFifthSpare(t *testing.T) {
	p := wordCount(t, 1000).step()
	want(t, p, plugins.Underprovisioned, sizes{"split": 5, "count": 4})
	if got, _ := p.Expect.Throughput.Get(); got != 1000 {
		t.Errorf("expects %v/s", got)
	}
}

func TestOneStageGrowsWhileAnotherShrinks(t *testing.T) {
	w := wordCount(t, 1000)
	w.stage("count").executors = 20
	want(t, w.step(), plugins.Underprovisioned, sizes{"split": 5, "count": 4})
}

func TestAShrinkGrowsNothing(t *testing.T) {
	w := wordCount(t, 1050)
	w.stage("split").executors, w.stage("count").executors = 5, 8
	want(t, w.step(), plugins.Overprovisioned, sizes{"count": 4})
}

func TestStreamsSpoutsDiamondsAndAckers(t *testing.T) {
	acks := func(names ...string) (inputs []input) {
		for _, name := range names {
			inputs = append(inputs, input{name, "__ack", instrumentation.Fields})
		}
		return inputs
	}
	w := newWorld(t, spout("a", 1000), spout("b", 3000),
		stage{
			name: "route", executors: 1, cost: ms, inputs: from("a", "b"),
			emits: map[string]float64{"rare": 0.1, "common": 2, "__ack": 1},
		},
		stage{name: "left", executors: 1, cost: 10 * ms, inputs: []input{{"route", "rare", instrumentation.Shuffle}}},
		stage{
			name: "right", executors: 1, cost: ms, inputs: []input{{"route", "common", instrumentation.Shuffle}},
			emits: map[string]float64{"default": 0.5, "__ack": 1},
		},
		stage{name: "join", executors: 1, cost: 2 * ms, inputs: from("left", "right")},
		stage{
			name: "__acker", role: instrumentation.Acker, executors: 1, tasks: 6, cost: ms / 4,
			inputs: acks("route", "right"),
		},
	).asInThePaper()
	// left gets 400/s, right 8000/s, join 400 + 4000/s, and the acker 4000 + 8000/s.
	want(t, w.step(), plugins.Underprovisioned, sizes{"route": 4, "left": 4, "right": 8, "join": 9, "__acker": 3})
}

func TestAnAllGroupingReachesEveryTask(t *testing.T) {
	w := newWorld(t, spout("source", 500),
		stage{
			name: "copy", executors: 1, tasks: 8, cost: ms, inputs: []input{{"source", "default", instrumentation.All}},
		}).asInThePaper()
	want(t, w.step(), plugins.Underprovisioned, sizes{"copy": 4})
}

func TestAGlobalGroupingNeedsOneExecutor(t *testing.T) {
	w := newWorld(t, spout("source", 500),
		stage{
			name: "total", executors: 4, tasks: 4, hot: 1, cost: ms,
			inputs: []input{{"source", "default", instrumentation.Global}},
		})
	want(t, w.step(), plugins.Overprovisioned, sizes{"total": 1})
	w.stage("source").offered = 3000
	want(t, w.step(), plugins.DataSkew, nil, "more tasks would not help")
}

func TestAStageDrivenByTicksKeepsItsOwnPace(t *testing.T) {
	w := wordCount(t, 1000)
	w.stages = append(w.stages, stage{name: "timer", role: instrumentation.Bolt, executors: 2})
	w.edit = eachReading("timer", func(r *instrumentation.Reading) { r.Useful = instrumentation.Known(0.7) })
	want(t, w.step(), plugins.Underprovisioned, sizes{"split": 5, "count": 4})
}

func retryLoop(t testing.TB, back float64) *world {
	return newWorld(t, spout("source", 1000),
		stage{
			name: "try", executors: 1, cost: ms, inputs: from("source", "retry"),
			emits: map[string]float64{"again": back},
		},
		stage{
			name: "retry", executors: 1, cost: 2 * ms, inputs: []input{{"try", "again", instrumentation.Shuffle}},
		}).asInThePaper()
}

func TestACycleIsSolved(t *testing.T) {
	// Three in four come back, so try sees 4000/s and retry 3000/s.
	want(t, retryLoop(t, 0.75).step(), plugins.Underprovisioned, sizes{"try": 4, "retry": 6})
}

func TestACycleThatAmplifiesIsNamed(t *testing.T) {
	w := retryLoop(t, 0.5)
	w.edit = eachReading("try", func(r *instrumentation.Reading) { r.Out[0].Rate *= 3 })
	want(t, w.step(), "unbounded_cycle", nil, "try")
}

func TestCapacityMovesInWholeTasks(t *testing.T) {
	for offered, executors := range map[float64]int{3000: 3, 3100: 4, 4100: 6, 6000: 6, 6100: 12} {
		w := newWorld(t, spout("source", offered),
			stage{name: "work", executors: 1, tasks: 12, cost: ms, inputs: from("source")}).asInThePaper()
		want(t, w.step(), plugins.Underprovisioned, sizes{"work": executors})
	}
	w := newWorld(t, spout("source", 3800),
		stage{name: "work", executors: 11, tasks: 12, cost: ms, inputs: from("source")})
	want(t, w.step(), plugins.Overprovisioned, sizes{"work": 6})
}

func TestTheTaskCeilingSaysWhatToResubmitWith(t *testing.T) {
	w := wordCount(t, 1000)
	w.stage("split").tasks = 2
	// Only 500/s can pass, and count is sized for that.
	want(t, w.step(), plugins.TaskCeiling, sizes{"split": 2, "count": 2}, "split", "only 2 tasks", "setNumTasks(5)")
	want(t, w.step(), plugins.TaskCeiling, nil)
	w.edit = func(s *instrumentation.Snapshot) { s.Topologies[0].StateByTask = true }
	want(t, w.step(), plugins.TaskCeiling, nil, "orphans")
}

func TestTheOperatorsLimitsAreKept(t *testing.T) {
	w := wordCount(t, 1000)
	w.edit = func(s *instrumentation.Snapshot) {
		s.Topologies[0].Limits.Executors = instrumentation.Range{Min: 3, Max: 3}
	}
	want(t, w.step(), "executor_limit", sizes{"split": 3, "count": 3}, "limits.executors.max is 3")
	w.stage("source").offered = 10
	want(t, w.step(), plugins.Steady, nil)
}

func TestAHotTaskIsGivenRoomAndThenNamed(t *testing.T) {
	w := newWorld(t, spout("source", 1500),
		stage{
			name: "count", executors: 1, tasks: 12, hot: 0.45, cost: ms,
			inputs: []input{{"source", "default", instrumentation.Fields}},
		})
	// An even split would want 2. The hot task can share an executor with one other.
	want(t, w.step(), plugins.Underprovisioned, sizes{"count": 6})
	w.stage("source").offered = 4000
	want(t, w.step(), plugins.DataSkew, sizes{"count": 12}, "45%")
	want(t, w.step(), plugins.DataSkew, nil)
}

func TestSubLinearStagesSettleInThreeSteps(t *testing.T) {
	for _, start := range []int{1, 4, 12, 40} {
		w := wordCount(t, 1500)
		for _, name := range []string{"split", "count"} {
			w.stage(name).executors, w.stage(name).contention = start, 0.04
		}
		if steps := w.settle(); steps > 3 {
			t.Errorf("%d steps from %d", steps, start)
		}
		if _, passes := w.flow(); passes < 1 {
			t.Errorf("from %d, only %.2f of the load passes", start, passes)
		}
	}
}

func TestOneResizeTeachesHowCostRisesWithSize(t *testing.T) {
	for _, start := range []int{8, 20, 60} {
		// 27.5 executors would just do.
		w := newWorld(t, spout("source", 27_500/1.53),
			stage{name: "work", executors: start, cost: ms, contention: 0.02, inputs: from("source")}).asInThePaper()
		if steps := w.settle(); steps != 2 || w.stage("work").executors != 28 {
			t.Errorf("from %d: %d steps to %d", start, steps, w.stage("work").executors)
		}
	}
}

// Whatever the graph and the starting sizes, linear stages need one step, after
// which all the load passes and no stage could spare an executor.
func TestRandomGraphsSettleInOneStep(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		stages := []stage{spout("s0", 10+2000*random.Float64()), spout("s1", 10+2000*random.Float64())}
		for range 1 + random.IntN(6) {
			first := random.IntN(len(stages))
			inputs := from(stages[first].name)
			if second := random.IntN(len(stages)); second != first {
				inputs = append(inputs, from(stages[second].name)...)
			}
			stages = append(stages, stage{
				name: fmt.Sprint("s", len(stages)), inputs: inputs, executors: 1 + random.IntN(30),
				tasks: 240 * random.IntN(2),
				cost:  time.Duration(1 + random.IntN(int(ms))),
				emits: map[string]float64{"default": 0.05 + 1.2*random.Float64()},
			})
		}
		w := newWorld(t, stages...).asInThePaper()
		if steps := w.settle(); steps > 1 {
			t.Fatalf("seed %d: %d steps", seed, steps)
		}
		if _, passes := w.flow(); passes < 1-1e-6 {
			t.Fatalf("seed %d: only %v of the load passes", seed, passes)
		}
		for i := range w.stages {
			if s := &w.stages[i]; s.executors > 1 {
				s.executors--
				if _, passes := w.flow(); passes == 1 {
					t.Fatalf("seed %d: %s has an executor to spare", seed, s.name)
				}
				s.executors++
			}
		}
	}
}

func TestSpareAckersGoOnlyWithAnotherChange(t *testing.T) {
	w := wordCount(t, 100)
	w.stages = append(w.stages,
		stage{
			name: "__acker", role: instrumentation.Acker, executors: 4, tasks: 4, cost: time.Microsecond,
			inputs: from("source"),
		})
	want(t, w.step(), plugins.Steady, nil)
	w.stage("source").offered = 1000
	want(t, w.step(), plugins.Underprovisioned, sizes{"split": 5, "count": 4, "__acker": 1})
}

func TestTheLastRestartsOfTheDayAreRationed(t *testing.T) {
	w, left := wordCount(t, 1000), 11
	w.edit = func(s *instrumentation.Snapshot) {
		s.Topologies[0].Limits.RestartsPerDay, s.Topologies[0].Limits.RestartsLeft = 12, left
	}
	want(t, w.step(), plugins.Underprovisioned, sizes{"split": 5, "count": 4})
	w.stage("source").offered, left = 680, 8
	want(t, w.step(), plugins.Steady, nil)
	left = 10
	want(t, w.step(), plugins.Overprovisioned, sizes{"split": 4, "count": 3})
	w.stage("source").offered, left = 1000, 1
	want(t, w.step(), plugins.Underprovisioned, sizes{"split": 10, "count": 7},
		"2.0 times the load, with 1 restart left")
}

func TestAnExcludedStageKeepsItsSizeAndSetsThePace(t *testing.T) {
	w := wordCount(t, 1000)
	w.edit = func(s *instrumentation.Snapshot) { s.Topologies[0].Limits.Excluded = []string{"split"} }
	want(t, w.step(), "executor_limit", nil, "limits.exclude")
}
