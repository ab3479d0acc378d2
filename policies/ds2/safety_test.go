package ds2_test

import (
	"testing"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

func TestWorkersAreMergedOnlyAsFarAsTheirHeapsFit(t *testing.T) {
	w := computing(t, 3000, 6)
	w.workers, w.stage("work").executors, w.liveMB = 6, 12, 200
	w.stage("source").executors, w.stage("source").noGauge = 6, true
	want(t, w.ask(), plugins.Overprovisioned, sizes{"work": 4, "workers": 2}, "It holds at 2 workers, because one worker")
}

func TestUnmeasuredHeapsKeepTheWorkersAndHoldBackNoGrowth(t *testing.T) {
	w := computing(t, 2000, 2)
	w.workers = 2
	w.edit = func(s *in.Snapshot) { s.Topologies[0].Workers[1].Memory = in.Memory{} }
	want(t, w.step(), plugins.Underprovisioned, sizes{"work": 3}, "It holds at 2 workers", "is not measured")
	want(t, w.step(), plugins.Steady, nil, "It holds at 2 workers")
}

func TestAShrinkLeavesAnExecutorForEachWorkerThatMustStay(t *testing.T) {
	w := computing(t, 100, 0)
	w.workers, w.stage("work").executors, w.liveMB = 4, 8, 500
	want(t, w.step(), plugins.Overprovisioned, sizes{"work": 4}, "4 executors of work")
	want(t, w.step(), plugins.Steady, nil, "It holds at")
}

func unserializable(s *in.Snapshot) {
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
