package ds2

import (
	"math"
	"slices"

	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// fastest is the least time per tuple that each stage has shown, at any size.
type fastest []float64

// slowed tells whether a stage that computes now takes much longer over a tuple
// than it can. On a full machine that is time spent waiting for a core, which
// passes for useful, and would otherwise call for ever more threads.
func (f *fastest) slowed(avg *average) (slowed bool) {
	const computingShare = 0.2
	if len(*f) != len(avg.stages) {
		*f = slices.Repeat([]float64{math.Inf(1)}, len(avg.stages))
	}
	for i, stage := range avg.stages {
		// A stage that is mostly idle sets no pace, and its cost is mostly noise.
		if stage.input == 0 || stage.work < 0.5*float64(stage.executors) {
			continue
		}
		least := min((*f)[i], stage.work/stage.input)
		(*f)[i] = least
		slowed = slowed || stage.work > worthwhile*least*stage.input && stage.cpu > computingShare*least*stage.input
	}
	return slowed
}

// mostUseful returns the executors of a stage that would fill all the machines within reach.
// More would only take turns with the neighbours', who would then grow in turn.
func (f fastest) mostUseful(i int, stage stageSample, h *sizing.Hosting, target float64) int {
	if h == nil || stage.cpu == 0 {
		return sizing.Unbounded
	}
	unhindered := min(stage.work, f[i]*stage.input)
	if stage.input == 0 {
		unhindered = stage.work
	}
	return int(min(math.Ceil(h.Whole*unhindered/stage.cpu/target), sizing.Unbounded))
}
