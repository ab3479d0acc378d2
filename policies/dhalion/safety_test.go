package dhalion_test

import (
	"testing"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/dhalion"
)

// heaps gives each worker one of 1000 MB.
func heaps(liveMB, gc float64) func(*in.Topology) {
	return func(t *in.Topology) {
		for i := range t.Workers {
			t.Workers[i].Memory = in.Memory{LiveMB: in.Known(liveMB), LimitMB: in.Known(1000.0), GC: in.Known(gc)}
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
	w.edit = func(t *in.Topology) { t.Edges[0].LocalOnly = "Order is not registered with Kryo" }
	w.ask().want("unsafe_resize", "Order is not registered")
}
