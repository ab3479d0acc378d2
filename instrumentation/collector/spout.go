package collector

import (
	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
)

// SpoutReading returns the reading of an executor that is a spout's, or nil. No engine shows when a spout
// waits inside its own code, as in a poll, so that goes by the time for which its thread slept.
func (e *Executor) SpoutReading() *instrumentation.Reading {
	if e.Reading == nil || e.Asleep == 0 {
		return e.Reading
	}
	r := *e.Reading
	r.Useful = instrumentation.Known(r.Useful.Or(0) - e.Asleep)
	r.Idle = instrumentation.Known(r.Idle.Or(0) + e.Asleep)
	r.SourceWait = instrumentation.Known(e.Asleep)
	return &r
}

// timeAsleep returns the part of a reading's useful time that the executor may have spent waiting for input.
func timeAsleep(r *instrumentation.Reading, from, to *executorTotals, gc float64) float64 {
	useful := r.Useful.Or(0)
	cpu, known := r.CPU.Get()
	// One that leaves its waiting to the engine sleeps only over its tuples.
	prompt := to.waits.Or(waits{}).prompt && r.Idle.Or(0) >= health.Noticeable
	if !known || prompt {
		return 0
	}
	working := cpu - r.PollingCPU.Or(0)
	runDelay := window(r.Window).shareIfKnown(from.runDelay, to.runDelay).Or(0)
	stalled := max(0, runDelay-r.Throttled.Or(0)) + gc*useful
	sleeping := useful - working - stalled
	if sleeping <= 0 {
		return 0
	}
	// Waiting for a core or a collection stretches sleep and work alike.
	return useful * sleeping / (sleeping + working)
}
