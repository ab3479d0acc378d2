package mpc

import "math"

const (
	// A line is fitted through about so many cycles, and believed from the other number on.
	interferenceMemory, leastCycles = 60, 10
	// The neighbours' load must have varied by this share of a machine, and explain so much of the cost.
	leastVariation, leastCorrelation = 0.05, 0.7
	// leastToll is the least rise in cost, from an empty machine to a full one, that counts.
	leastToll = 0.15
)

// interference fits a topology's CPU time per tuple to its neighbours' load, with which it shares caches and memory.
type interference struct {
	// slope is the rise in cost on a full machine. It is zero unless that is clear.
	slope float64

	samples                       float64
	load, cost                    float64
	loadSquares, costSquares, mix float64
	latestCost                    float64
}

func (f *interference) observe(m *model) {
	var working, load float64
	for _, w := range m.workers {
		working, load = working+w.working, load+w.working*w.neighbours
	}
	if working == 0 || m.pace == 0 {
		return
	}
	f.latestCost, f.samples = working/m.pace, f.samples+1
	weight, x, y := 1/min(f.samples, interferenceMemory), load/working-f.load, f.latestCost-f.cost
	f.load, f.cost = f.load+weight*x, f.cost+weight*y
	f.loadSquares = (1 - weight) * (f.loadSquares + weight*x*x)
	f.costSquares = (1 - weight) * (f.costSquares + weight*y*y)
	f.mix = (1 - weight) * (f.mix + weight*x*y)
	// Protection keeps the load steady, which must not make it forget.
	if f.samples < leastCycles || f.loadSquares < leastVariation*leastVariation {
		return
	}
	if f.slope = f.mix / f.loadSquares; f.mix < leastCorrelation*math.Sqrt(f.loadSquares*f.costSquares) || f.slope < leastToll*f.cost {
		f.slope = 0
	}
}

// bearable returns by what share of a machine the neighbours' load may rise, or must fall, for a
// topology whose threads could carry a multiple of its input.
func (f *interference) bearable(reach float64) float64 { return (reach - 1) * f.latestCost / f.slope }
