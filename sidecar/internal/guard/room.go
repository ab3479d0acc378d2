package guard

import (
	"cmp"
	"fmt"
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// slack keeps rounding from refusing an exact fit.
const slack = 1e-6

// bin is what one node has for a topology that is placed afresh.
type bin struct {
	in.Resources
	slots int
	// heaps is the heap left in each worker that has been opened.
	heaps []float64
}

// lackOfRoom says what would not fit, where the scheduler places executors by what they
// reserve. Such a scheduler would evict other topologies, or leave this one without a place.
func (r *review) lackOfRoom(resized []in.Target) string {
	t := r.Topology
	if t.WorkerHeapMB == 0 {
		return ""
	}
	bins := r.emptiedBins()
	largestFirst := slices.Clone(t.Components)
	slices.SortStableFunc(largestFirst, func(a, b in.Component) int {
		return cmp.Or(cmp.Compare(b.Reserves.MemoryMB, a.Reserves.MemoryMB), cmp.Compare(b.Reserves.Cores, a.Reserves.Cores))
	})
	var held, wanted int
	for i := range largestFirst {
		c := &largestFirst[i]
		left := targets.SizeAfter(resized, c)
		wanted += left
		for _, b := range bins {
			for ; left > 0 && b.take(c, t.WorkerHeapMB); left-- {
				held++
			}
		}
	}
	if held == wanted {
		return ""
	}
	return fmt.Sprintf("The CPU, memory and slots that the nodes have free would hold only %d of its %d executors.", held, wanted)
}

// emptiedBins gives back to each node what the topology holds there now.
func (r *review) emptiedBins() (bins []*bin) {
	byNode, byWorker := map[string]*bin{}, map[string]*bin{}
	for _, node := range r.Nodes {
		if node.Unreserved != nil {
			byNode[node.ID] = &bin{Resources: *node.Unreserved, slots: node.FreeSlots}
			bins = append(bins, byNode[node.ID])
		}
	}
	for _, w := range r.Topology.Workers {
		if b := byNode[w.Node]; b != nil {
			b.slots, byWorker[w.ID] = b.slots+1, b
		}
	}
	for _, c := range r.Topology.Components {
		for _, e := range c.Executors {
			if b := byWorker[e.Worker]; b != nil {
				b.Cores, b.MemoryMB = b.Cores+c.Reserves.Cores, b.MemoryMB+c.Reserves.MemoryMB
			}
		}
	}
	return bins
}

func (b *bin) take(c *in.Component, workerHeap float64) bool {
	if c.Reserves.Cores > b.Cores+slack || c.Reserves.MemoryMB > b.MemoryMB+slack || c.HeapMB > workerHeap {
		return false
	}
	worker := slices.IndexFunc(b.heaps, func(left float64) bool { return c.HeapMB <= left+slack })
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
