package ds2_test

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

func TestWorkersAreMergedOnlyAsFarAsTheirHeapsFit(t *testing.T) {
	w := computing(t, 3000, 6)
	w.workers, w.stage("work").executors, w.liveMB = 6, 12, 200
	w.stage("source").executors, w.stage("source").noGauge = 6, true
	want(t, w.ask(), plugins.Overprovisioned, sizes{"work": 4, "workers": 2}, "It holds at 2 workers")
}

func TestUnmeasuredHeapsKeepTheWorkersAndHoldBackNoGrowth(t *testing.T) {
	w := computing(t, 2000, 2)
	w.workers = 2
	w.edit = func(s *instrumentation.Snapshot) { s.Topologies[0].Workers[1].Memory = instrumentation.Memory{} }
	want(t, w.step(), plugins.Underprovisioned, sizes{"work": 3}, "It holds at 2 workers", "is not measured")
	want(t, w.step(), plugins.Steady, nil, "It holds at 2 workers")
}

func TestAShrinkLeavesAnExecutorForEachWorkerThatMustStay(t *testing.T) {
	w := computing(t, 100, 0)
	w.workers, w.stage("work").executors, w.liveMB = 4, 8, 500
	want(t, w.step(), plugins.Overprovisioned, sizes{"work": 4}, "4 executors of work")
	want(t, w.step(), plugins.Steady, nil, "It holds at")
}

func unserializable(s *instrumentation.Snapshot) {
	s.Topologies[0].Edges[0].LocalOnly = "Order is not registered with Kryo"
}

func TestTuplesThatDoNotSerializeGetThreadsButNoSecondWorker(t *testing.T) {
	w := computing(t, 8000, 5)
	w.edit = unserializable
	want(t, w.step(), "cpu_ceiling", sizes{"work": 4}, "It gets no more workers", "Order is not registered")
	want(t, w.step(), "cpu_ceiling", nil)
}

func TestNoRebalanceMovesTuplesThatDoNotSerialize(t *testing.T) {
	w := computing(t, 2000, 0)
	w.workers, w.edit = 2, unserializable
	want(t, w.step(), "unsafe_resize", nil, "It holds at 1 executor of work", "Order is not registered")
}

func collecting(s *instrumentation.Snapshot) {
	s.Topologies[0].Workers[0].Memory = instrumentation.Memory{
		LiveMB: instrumentation.Known(900.0), LimitMB: instrumentation.Known(1000.0), GC: instrumentation.Known(0.3),
	}
}

func TestMemoryPressureGetsWorkersAndNoThreads(t *testing.T) {
	for _, offered := range []float64{100, 3000, 20_000} {
		w := computing(t, offered, 3)
		w.stage("work").executors, w.edit = 4, collecting
		want(t, w.ask(), plugins.MemoryPressure, nil, "30% of its time", "If it lasts, 2 workers")
		w.ask()
		want(t, w.ask(), plugins.MemoryPressure, sizes{"workers": 2})
	}
}

func TestMemoryPressureThatNoWorkerWouldRelieveNamesTheHeap(t *testing.T) {
	for word, edit := range map[string]func(*instrumentation.Snapshot){
		"free slots":              func(s *instrumentation.Snapshot) { s.Nodes[1].FreeSlots = 0 },
		"Order is not registered": unserializable,
		"cannot be divided": func(s *instrumentation.Snapshot) {
			s.Topologies[0].Components[1].Executors[0].Worker = "b:1"
		},
		"was tried": func(s *instrumentation.Snapshot) {
			s.Topologies[0].Bars = []instrumentation.Bar{
				{Tried: []instrumentation.Target{{Knob: instrumentation.Workers, From: 1, To: 2}}},
			}
		},
	} {
		w := computing(t, 3000, 2)
		w.stage("work").executors = 2
		w.edit = func(s *instrumentation.Snapshot) { collecting(s); edit(s) }
		for range 4 {
			want(t, w.ask(), plugins.MemoryPressure, nil, word, "Raise the heap")
		}
	}
}

func TestAReadingBetweenTwoCollectionsDoesNotEndMemoryPressure(t *testing.T) {
	w := computing(t, 3000, 1)
	w.edit = collecting
	w.ask()
	w.edit = nil
	for range 5 {
		want(t, w.ask(), plugins.MemoryPressure, nil)
	}
	want(t, w.ask(), plugins.Underprovisioned, sizes{"work": 4})
}

func TestWithoutAGoalItGrowsAt85Percent(t *testing.T) {
	w := computing(t, 8700, 0)
	w.stage("work").executors = 10
	want(t, w.ask(), plugins.Underprovisioned, sizes{"work": 11})
	w.edit = func(s *instrumentation.Snapshot) { s.Topologies[0].Goal.BacklogAge = time.Minute }
	want(t, w.ask(), plugins.Steady, nil)
}
