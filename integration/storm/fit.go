package storm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// fitTolerance keeps rounding from refusing an exact fit.
const fitTolerance = 1e-6

// bin is what one node has for a topology that is placed afresh.
type bin struct {
	instrumentation.Resources
	slots int
	// heaps is the heap left in each worker that has been opened.
	heaps []float64
}

// fit imitates the resource-aware scheduler, which places executors by what they reserve.
// Where they do not fit, it evicts other topologies, or leaves this one without a place.
func fit(t *instrumentation.Topology, nodes []instrumentation.Node, targets []instrumentation.Target) engine.Fit {
	if t.WorkerHeapMB == 0 {
		return engine.Fit{}
	}
	bins := emptiedBins(t, nodes)
	largestFirst := slices.Clone(t.Components)
	slices.SortStableFunc(largestFirst, func(a, b instrumentation.Component) int {
		return cmp.Or(
			cmp.Compare(b.Reserves.MemoryMB, a.Reserves.MemoryMB),
			cmp.Compare(b.Reserves.Cores, a.Reserves.Cores),
		)
	})
	var held, wanted int
	for i := range largestFirst {
		c := &largestFirst[i]
		left := c.ExecutorsAfter(targets)
		wanted += left
		for _, b := range bins {
			for ; left > 0 && b.take(c, t.WorkerHeapMB); left-- {
				held++
			}
		}
	}
	if held == wanted {
		return engine.Fit{}
	}
	const text = "The CPU, memory and slots that the nodes have free would hold only %d of its %d executors."
	return engine.Fit{Shortage: fmt.Sprintf(text, held, wanted)}
}

// emptiedBins gives back to each node what the topology holds there now.
func emptiedBins(t *instrumentation.Topology, nodes []instrumentation.Node) (bins []*bin) {
	byNode, byWorker := map[string]*bin{}, map[string]*bin{}
	for _, node := range nodes {
		if node.Unreserved != nil {
			byNode[node.ID] = &bin{Resources: *node.Unreserved, slots: node.FreeSlots}
			bins = append(bins, byNode[node.ID])
		}
	}
	for _, w := range t.Workers {
		if b := byNode[w.Node]; b != nil {
			b.slots, byWorker[w.ID] = b.slots+1, b
		}
	}
	for _, c := range t.Components {
		for _, e := range c.Executors {
			if b := byWorker[e.Worker]; b != nil {
				b.Cores, b.MemoryMB = b.Cores+c.Reserves.Cores, b.MemoryMB+c.Reserves.MemoryMB
			}
		}
	}
	return bins
}

func (b *bin) take(c *instrumentation.Component, workerHeap float64) bool {
	if c.Reserves.Cores > b.Cores+fitTolerance || c.Reserves.MemoryMB > b.MemoryMB+fitTolerance ||
		c.HeapMB > workerHeap {
		return false
	}
	worker := slices.IndexFunc(b.heaps, func(left float64) bool { return c.HeapMB <= left+fitTolerance })
	if worker < 0 {
		if len(b.heaps) == b.slots {
			return false
		}
		worker, b.heaps = len(b.heaps), append(b.heaps, workerHeap)
	}
	b.heaps[worker] -= c.HeapMB
	b.Cores, b.MemoryMB = b.Cores-c.Reserves.Cores, b.MemoryMB-c.Reserves.MemoryMB
	return true
}
