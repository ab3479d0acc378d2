package storm

import (
	"slices"
	"testing"

	in "github.com/weir-sidecar/weir/instrumentation"
)

func TestGrowthMustFitEachNodeWhereExecutorsReserve(t *testing.T) {
	job := &in.Topology{WorkerHeapMB: 500, Workers: []in.Worker{{ID: "split", Node: "a"}, {ID: "count", Node: "b"}}}
	for _, w := range job.Workers {
		job.Components = append(job.Components, in.Component{
			Name: w.ID, Executors: slices.Repeat([]in.Executor{{Worker: w.ID}}, 4),
			Reserves: in.Resources{Cores: 0.5, MemoryMB: 200}, HeapMB: 100,
		})
	}
	// Each node is given back the four executors and the worker that it holds now.
	for name, test := range map[string]struct {
		free    in.Resources
		slots   int
		largest float64
	}{
		"CPU, which adds up to one more":    {in.Resources{Cores: 0.75, MemoryMB: 9999}, 9, 6},
		"memory, which adds up to one more": {in.Resources{Cores: 99, MemoryMB: 500}, 9, 8},
		"heap, with no slot for a worker":   {in.Resources{Cores: 99, MemoryMB: 9999}, 0, 6},
	} {
		nodes := []in.Node{
			{ID: "a", Unreserved: &test.free, FreeSlots: test.slots},
			{ID: "b", Unreserved: &test.free, FreeSlots: test.slots},
			{ID: "blacklisted"},
		}
		for size, fits := range map[float64]bool{test.largest: true, test.largest + 1: false} {
			got := Capabilities().Fit(job, nodes, []in.Target{{Knob: in.Executors, Subject: "split", From: 4, To: size}})
			if (got.Shortage == "") != fits {
				t.Errorf("%s, to %v: %+v", name, size, got)
			}
		}
	}
}
