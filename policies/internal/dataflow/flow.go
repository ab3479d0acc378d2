package dataflow

import (
	"math"

	"github.com/weir-sidecar/weir/instrumentation"
)

// maxPasses lets a cycle settle that feeds back up to about 99.8% of its input.
const maxPasses = 10_000

// propagate is the DS2 model. Given a rate for each spout, it returns for each
// stage the factor by which its input, and so its work and each of its streams,
// would differ from what was measured. It reports the stage at fault if a cycle
// keeps amplifying the load, or else -1.
//
// A graph without cycles settles in one pass if it is listed upstream first.
func propagate(g *Graph, avg *Average, sources []Source, rate func(Source) float64) (scale []float64, diverging int) {
	scale = make([]float64, len(g.Components))
	for i := range scale {
		scale[i] = 1
	}
	for _, s := range sources {
		if emitted := avg.Stages[s.Stage].Input; !IsSilent(emitted) {
			scale[s.Stage] = rate(s) / emitted
		}
	}
	for range maxPasses {
		diverging = -1
		for i, stage := range avg.Stages {
			// A stage without input, such as one driven by ticks, goes on as it is.
			if len(g.inputs[i]) == 0 || stage.Input == 0 {
				continue
			}
			next := arriving(g, avg, i, scale) / stage.Input
			if math.IsInf(next, 0) || math.IsNaN(next) {
				return scale, i
			}
			if diverging < 0 && math.Abs(next-scale[i]) > 1e-12*max(next, 1) {
				diverging = i
			}
			scale[i] = next
		}
		if diverging < 0 {
			break
		}
	}
	return scale, diverging
}

// arriving returns the rate of tuples sent to a stage, with its senders scaled
// as given, or as measured if scale is nil.
func arriving(g *Graph, avg *Average, stage int, scale []float64) (rate float64) {
	for _, i := range g.inputs[stage] {
		sent := avg.edges[i].sent * fanOut(g, avg, i)
		if scale != nil {
			sent *= scale[g.edges[i].from]
		}
		rate += sent
	}
	return rate
}

// fanOut is the number of tuples that an edge delivers for each emit. It is
// measured only where it must be: a full queue makes the measurement too low.
func fanOut(g *Graph, avg *Average, i int) float64 {
	e, measured := g.edges[i], avg.edges[i]
	switch e.Grouping {
	case instrumentation.All:
		to := g.Components[e.to]
		return float64(max(to.Tasks, len(to.Executors)))
	case instrumentation.Custom:
		if measured.sent == 0 {
			return 1
		}
		return max(1, measured.received/measured.sent)
	case instrumentation.Direct:
		var byAll float64
		for j, other := range g.edges {
			if other.from == e.from && other.Stream == e.Stream {
				byAll += avg.edges[j].received
			}
		}
		if byAll == 0 {
			return 1
		}
		return measured.received / byAll
	default:
		return 1
	}
}
