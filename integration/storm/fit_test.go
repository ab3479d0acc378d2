package storm

import (
	"slices"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
)

func TestGrowthMustFitEachNodeWhereExecutorsReserve(t *testing.T) {
	job := &instrumentation.Topology{
		WorkerHeapMB: 500,
		Workers:      []instrumentation.Worker{{ID: "split", Node: "a"}, {ID: "count", Node: "b"}},
	}
	for _, w := range job.Workers {
		job.Components = append(job.Components, instrumentation.Component{
			Name: w.ID, Executors: slices.Repeat([]instrumentation.Executor{{Worker: w.ID}}, 4),
			Reserves: instrumentation.Resources{Cores: 0.5, MemoryMB: 200}, HeapMB: 100,
		})
	}
	// Each node is given back the four executors and the worker that it holds now.
	for name, test := range map[string]struct {
		free    instrumentation.Resources
		slots   int
		largest float64
	}{
		"CPU, which adds up to one more":    {instrumentation.Resources{Cores: 0.75, MemoryMB: 9999}, 9, 6},
		"memory, which adds up to one more": {instrumentation.Resources{Cores: 99, MemoryMB: 500}, 9, 8},
		"heap, with no slot for a worker":   {instrumentation.Resources{Cores: 99, MemoryMB: 9999}, 0, 6},
	} {
		nodes := []instrumentation.Node{
			{ID: "a", Unreserved: &test.free, FreeSlots: test.slots},
			{ID: "b", Unreserved: &test.free, FreeSlots: test.slots},
			{ID: "blacklisted"},
		}
		for size, fits := range map[float64]bool{test.largest: true, test.largest + 1: false} {
			resize := []instrumentation.Target{{Knob: instrumentation.Executors, Subject: "split", From: 4, To: size}}
			got := Capabilities().Fit(job, nodes, resize)
			if (got.Shortage == "") != fits {
				t.Errorf("%s, to %v: %+v", name, size, got)
			}
		}
	}
}
