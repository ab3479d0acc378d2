package sim

import (
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// cached has four tasks of some megabytes each, on two workers of 256 MB, and more load than it can carry.
func cached(taskMB float64) *Engine {
	work := bolt("work", "source", 2, ms)
	work.Tasks, work.MemoryMB = 4, taskMB
	topology := chain("job", 5000, work)
	topology.Workers, topology.WorkerHeapMB = 2, 256
	return start(nil, topology)
}

func TestAWorkerWhoseTasksOutgrowItsHeapCrashesUntilTheyAreSpread(t *testing.T) {
	e := cached(70)
	before := look(t, e, 20)
	m := before.Workers[0].Memory
	if m != (instrumentation.Memory{
		LiveMB: instrumentation.Known(140.0), LimitMB: instrumentation.Known(256.0), GC: instrumentation.Known(0.0),
	}) {
		t.Errorf("a worker with two tasks reports %+v", m)
	}
	setWorkers := func(from, to float64) {
		change := engine.Change{
			Topology: "job-0",
			Targets:  []instrumentation.Target{{Knob: instrumentation.Workers, From: from, To: to}},
		}
		if err := e.Apply(t.Context(), change); err != nil {
			t.Fatal(err)
		}
	}
	setWorkers(2, 1)
	merged := look(t, e, 180)
	near(t, "the throughput", merged.Components[0].Activity().Acked, 0)
	n := len(merged.Crashes)
	if n != 3 || !strings.Contains(merged.Crashes[0].Cause, "need 280 MB of a heap of 256 MB") {
		t.Errorf("crashes: %+v", merged.Crashes)
	}
	setWorkers(1, 2)
	near(t, "the throughput afterwards", look(t, e, 300).Components[0].Activity().Acked, 2000)
}

func TestANearlyFullHeapCostsTime(t *testing.T) {
	topology := look(t, cached(0.45*256), 20)
	near(t, "the share of garbage collection", topology.Workers[0].Memory.GC.Or(0), 0.25)
	near(t, "the throughput", topology.Components[0].Activity().Acked, 1500)
	if topology.MemoryPressure() == "" {
		t.Error("that is no memory pressure")
	}
}

func TestMemoryIsAmpleUnlessTheScenarioLimitsIt(t *testing.T) {
	job := chain("job", 100, bolt("work", "source", 6, ms))
	job.Workers = 6
	if fewest := look(t, start(nil, job), 20).FewestWorkers(); fewest != 1 {
		t.Errorf("it needs %d workers", fewest)
	}
}
