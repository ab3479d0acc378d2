package dhalion_test

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/dhalion"
)

// heaps gives each worker one of 1000 MB.
func heaps(liveMB, gc float64) func(*instrumentation.Topology) {
	return func(t *instrumentation.Topology) {
		for i := range t.Workers {
			t.Workers[i].Memory = instrumentation.Memory{
				LiveMB: instrumentation.Known(liveMB), LimitMB: instrumentation.Known(1000.0),
				GC: instrumentation.Known(gc),
			}
		}
	}
}

func TestAShrinkDoesNotGatherMoreTasksThanAHeapHolds(t *testing.T) {
	idle := stage{name: "count", tasks: 4, executors: alike(2, executor{rate: 50, useful: 0.1})}
	w := newWorld(t, dhalion.Reactive(), heldSpout(0), idle)
	w.edit = heaps(400, 0)
	w.ask().want("steady", "It holds at 2 executors of count", "800 MB")
	w.edit = heaps(100, 0)
	w.ask().want("overprovisioned count=1")
}

func TestNoRebalanceMovesTuplesThatDoNotSerialize(t *testing.T) {
	w := newWorld(t, dhalion.Reactive(), heldSpout(0.5), full("count", 2))
	w.edit = func(t *instrumentation.Topology) { t.Edges[0].LocalOnly = "Order is not registered with Kryo" }
	w.ask().want("unsafe_resize", "Order is not registered")
}

func TestMemoryPressureIsNotMistakenForTooFewExecutorsOrTooMany(t *testing.T) {
	for _, stages := range [][]stage{{heldSpout(0.5), full("count", 2)}, {heldSpout(0), roomy("count", 2)}} {
		w := newWorld(t, dhalion.New(), stages...)
		w.edit = heaps(900, 0.3)
		w.ask().want("memory_pressure", "Raise the heap")
	}
}

func TestWithoutAGoalAStageThatKeepsUpGetsHeadroom(t *testing.T) {
	tight := stage{name: "count", executors: alike(10, executor{rate: 10, useful: 0.88, queue: 10})}
	w := newWorld(t, dhalion.Reactive(), heldSpout(0), tight)
	w.ask().want("underprovisioned count=11", "less than 15% headroom")
	w.edit = func(t *instrumentation.Topology) { t.Goal.BacklogAge = time.Minute }
	w.ask().want("steady")
}

func TestIdleExecutorsInAnotherWorkerAreNeitherSkewNorSlowness(t *testing.T) {
	fed := executor{rate: 50, useful: 1, queue: 50}
	local := stage{name: "work", tasks: 12, grouping: instrumentation.Shuffle, executors: []executor{fed, {}, fed, {}}}
	w := newWorld(t, dhalion.Reactive(), heldSpout(0.5), local)
	w.edit = func(t *instrumentation.Topology) { t.Edges[0].LoadAware, t.Components[0].MaxPending = true, 100 }
	w.ask().want("underprovisioned work=8")
	w.stages[1].tasks = 4
	w.ask().want("task_ceiling", "keeps tuples in its senders' workers")
}
