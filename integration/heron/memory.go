package heron

import (
	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
)

// worstHeap returns the heap of the instance that is worst off, as each has a heap of its own.
// It is unknown while some are not heard, unless one that is heard is under pressure.
func worstHeap(processes []*collector.Worker, allHeard bool) instrumentation.Memory {
	var fullest instrumentation.Memory
	var maxShare float64
	for _, p := range processes {
		if p.Memory.UnderPressure() {
			return p.Memory
		}
		live, measured := p.Memory.LiveMB.Get()
		limit, limited := p.Memory.LimitMB.Get()
		if !measured || !limited {
			allHeard = false
		} else if live/limit > maxShare {
			fullest, maxShare = p.Memory, live/limit
		}
	}
	if !allHeard {
		return instrumentation.Memory{}
	}
	return fullest
}
