package collector

import (
	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

const bytesPerMB = 1 << 20

// heapTotals are all unknown for a probe that does not report its heap.
type heapTotals struct{ live, limit, paused instrumentation.Maybe[int64] }

func heapOf(h *probewire.Heap) heapTotals {
	if h == nil {
		return heapTotals{}
	}
	return heapTotals{optional[int64](h.Live), optional[int64](h.Limit), optional[int64](h.Paused)}
}

func measureMemory(from, to heapTotals, span window) instrumentation.Memory {
	memory := instrumentation.Memory{LiveMB: megabytes(to.live), LimitMB: megabytes(to.limit)}
	share, known := span.shareIfKnown(from.paused, to.paused).Get()
	if known {
		// A pause is counted when it ends, so it may have begun before the window.
		memory.GC = instrumentation.Known(min(share, 1))
	}
	return memory
}

// megabytes takes no heap to be empty, as that would let any workers be merged.
func megabytes(bytes instrumentation.Maybe[int64]) instrumentation.Maybe[float64] {
	if bytes.Or(0) <= 0 {
		return instrumentation.Maybe[float64]{}
	}
	return instrumentation.Known(float64(bytes.Or(0)) / bytesPerMB)
}
