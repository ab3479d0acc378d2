package dataflow

import (
	"math"
	"slices"

	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// minCosts is the least time per tuple that each stage has shown, at any size.
type minCosts []float64

// slowed tells whether a stage that computes now takes much longer over a tuple
// than it can. On a full machine that is time spent waiting for a core, which
// passes for useful, and would otherwise call for ever more threads.
func (f *minCosts) slowed(avg *Average) (slowed bool) {
	const computingShare = 0.2
	if len(*f) != len(avg.Stages) {
		*f = slices.Repeat([]float64{math.Inf(1)}, len(avg.Stages))
	}
	for i, stage := range avg.Stages {
		// A stage that is mostly idle sets no pace, and its cost is mostly noise.
		if stage.Input == 0 || stage.Work < 0.5*float64(stage.Executors) {
			continue
		}
		least := min((*f)[i], stage.Work/stage.Input)
		(*f)[i] = least
		slowed = slowed || stage.Work > Worthwhile*least*stage.Input && stage.CPU > computingShare*least*stage.Input
	}
	return slowed
}

// maxUseful returns the executors of a stage that would fill all the machines within reach.
// More would only take cores from the neighbours, which would then grow too.
func (f minCosts) maxUseful(i int, stage StageSample, h *sizing.Hosting, target float64) int {
	if h == nil || stage.CPU == 0 {
		return sizing.Unbounded
	}
	unhindered := min(stage.Work, f[i]*stage.Input)
	if stage.Input == 0 {
		unhindered = stage.Work
	}
	return int(min(math.Ceil(h.Whole*unhindered/stage.CPU/target), sizing.Unbounded))
}
