package auto_test

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/integration/sim"
)

// cached has two workers of 256 MB, and four tasks that keep 70 MB each.
func cached(rate float64) *world {
	w := newWorld(40*time.Minute, steps(0, rate), 2)
	w.Nodes = &sim.Nodes{Count: 4, Cores: 8}
	w.jobs[0].Workers, w.jobs[0].WorkerHeapMB = 2, 256
	w.work().Tasks, w.work().MemoryMB = 4, 70
	return w
}

func TestGrowthMergesNoWorkersWhoseHeapsWouldNotFit(t *testing.T) {
	s := cached(2600).run(t)
	within(s, "executors", s.Executors["work"], 4, 4)
	within(s, "workers", len(s.last.Workers), 2, 2)
	within(s, "targets of its restart", len(s.restarts[0].Targets), 1, 1)
}

func TestAShrinkGathersNoMoreTasksThanAHeapHolds(t *testing.T) {
	s := cached(100).run(t)
	within(s, "restarts proposed", len(s.restarts), 0, 0)
	s.endsWith("steady", "It does not go down to 1 worker, because")
}

func TestMemoryPressureIsSpreadOverWorkersAndTeachesNoCost(t *testing.T) {
	w := cached(3000)
	w.work().Executors, w.work().Tasks, w.work().MemoryMB = 4, 8, 60
	s := w.run(t)
	within(s, "the first restart's reason", s.restarts[0].Reason, "memory_pressure", "memory_pressure")
	within(s, "workers", len(s.last.Workers), 4, 4)
	within(s, "the most executors", s.widest, 4, 4)
	s.endsWith("steady", "")
}

func TestMemoryPressureIsNamedWhileTheJobStillKeepsUp(t *testing.T) {
	w := cached(100)
	w.work().MemoryMB = 120
	s := w.run(t)
	within(s, "restarts proposed", len(s.restarts), 0, 0)
	s.endsWith("memory_pressure", "Raise the heap")
}
