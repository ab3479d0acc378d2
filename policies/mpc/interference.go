package mpc

import "math"

const (
	// A line is fitted through about so many cycles, and believed from the other number on.
	interferenceMemory, minCycles = 60, 10
	// The neighbours' load must have varied by this share of a machine, and explain so much of the cost.
	minVariation, minCorrelation = 0.05, 0.7
	// minCostRise is the least rise in cost, from an empty machine to a full one, that counts.
	minCostRise = 0.15
)

// interference fits a topology's CPU time per tuple to its neighbours' load, with which it shares caches and memory.
type interference struct {
	// slope is the rise in cost on a full machine. It is zero unless that is clear.
	slope float64

	samples                       float64
	load, cost                    float64
	loadSquares, costSquares, mix float64
	// lastLoad is that of the reading before, and plannedCost what the plan takes a tuple to cost.
	lastLoad, plannedCost float64
}

func (f *interference) observe(m *model) {
	var working, load float64
	for _, w := range m.workers {
		working, load = working+w.working, load+w.working*w.neighbours
	}
	latest, planned := m.costs()
	f.plannedCost = planned
	if working == 0 || latest == 0 {
		return
	}
	// Workers' readings do not cover the same time, so while the load jumps it is paired with the wrong cost.
	jump := math.Abs(load/working - f.lastLoad)
	f.lastLoad = load / working
	if jump > 2*minVariation {
		return
	}
	f.samples++
	weight := 1 / min(f.samples, interferenceMemory)
	x := f.lastLoad - f.load
	y := latest - f.cost
	f.load, f.cost = f.load+weight*x, f.cost+weight*y
	f.loadSquares = (1 - weight) * (f.loadSquares + weight*x*x)
	f.costSquares = (1 - weight) * (f.costSquares + weight*y*y)
	f.mix = (1 - weight) * (f.mix + weight*x*y)
	// Protection keeps the neighbours' load steady, and the fit must survive that.
	if f.samples < minCycles || f.loadSquares < minVariation*minVariation {
		return
	}
	f.slope = f.mix / f.loadSquares
	if f.mix < minCorrelation*math.Sqrt(f.loadSquares*f.costSquares) || f.slope < minCostRise*f.cost {
		f.slope = 0
	}
}

// costs returns the CPU time that a source's tuple takes through all stages, by the last reading and
// on average. Each stage is timed by its own tuples, as queues let their rates part.
func (m *model) costs() (latest, planned float64) {
	var input float64
	for i := range m.stages {
		s := &m.stages[i]
		if s.source != nil {
			input += s.expected
		}
		planned += s.expected * s.cpu
		if s.now.rate > 0 {
			latest += s.expected * s.now.cpu / s.now.rate
		} else {
			latest += s.expected * s.cpu
		}
	}
	if input == 0 {
		return 0, 0
	}
	return latest / input, planned / input
}

// bearable returns the share of a machine that the neighbours may use, beside a topology whose
// threads could carry a multiple of its input.
func (f *interference) bearable(reach float64) float64 {
	return f.load + (reach*f.plannedCost-f.cost)/f.slope
}
