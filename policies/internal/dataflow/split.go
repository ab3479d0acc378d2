package dataflow

import (
	"math"
	"time"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// Rounding keeps an exact fit from costing an extra executor.
const Rounding = 1e-9

// Split is how busy a stage's busiest executor is at each size.
type Split struct {
	sizing.Split
	// Tolerance is how much busier than at the largest size the busiest executor may be.
	Tolerance float64
	// Min and Max bound the number of executors.
	Min, Max int
	// Bound, unless it is empty, says why Max is lower than the limits and the tasks make it.
	Bound plugins.Finding
	// Slowdown is the cost of a tuple at some size over its cost now.
	Slowdown func(executors int) float64
}

func newSplit(g *Graph, i int, taskIn []float64, evidence time.Duration, work float64) Split {
	c := &g.Components[i]
	s := Split{
		Split: sizing.NewSplit(g.Topology, c, taskIn, evidence), Slowdown: func(int) float64 { return 1 }, Tolerance: 1,
	}
	s.Min, s.Max = sizing.Bounds(g.Topology, c)
	if best := s.BestSize(s.Min, s.Max); best < s.Max {
		s.Max, s.Bound = best, keptLocal(c.Name)
	}
	switch {
	case work*s.Hot > 1:
		// No size will do, and each further executor relieves the hot one less.
		s.Tolerance = Worthwhile
	case s.Hot > 0 || s.Uneven():
		// Next to a hot task, the last few percent would cost an executor per task.
		s.Tolerance = 1.05
	}
	return s
}

// keptLocal is the bound of a stage whose executors in other workers get no work.
func keptLocal(stage string) plugins.Finding {
	return plugins.Finding{Reason: plugins.TaskCeiling, Text: sizing.KeptLocal(stage) + ". " + sizing.LocalityAdvice}
}

// Busiest returns the part of the stage's present work that the busiest of n executors would have.
func (s Split) Busiest(n int) float64 { return s.Share(n) * s.Slowdown(n) }

// Fit returns the fewest executors of which none has more than one executor's
// worth of the work. If there is no such size, it returns the fewest that come
// as close as any.
func (s Split) Fit(work float64) int {
	allowed := max(1/work, s.Best()*s.Tolerance) * (1 + Rounding)
	n := int(min(max(math.Ceil(s.Slowdown(1)/allowed), float64(s.Min)), float64(s.Max)))
	for n < s.Max && s.Busiest(n) > allowed {
		n++
	}
	return n
}

// StopAt lowers Max, and says why.
func (s *Split) StopAt(size int, why plugins.Finding) {
	if size < s.Max {
		s.Max, s.Bound = max(size, s.Min), why
	}
}

// StopAtUsefulSize ends a stage's growth where its Slowdown says that twice the executors would add next to nothing.
func (s *Split) StopAtUsefulSize(present int) {
	const worthDoubling = 1.06
	for size := present; size < s.Max; size += 1 + size/32 {
		if 2*s.Slowdown(size) < worthDoubling*s.Slowdown(2*size) {
			const text = "its executors get in each other's way, and more would add next to nothing."
			s.StopAt(size, plugins.Finding{Reason: plugins.ExternalLimit, Text: text})
			return
		}
		if s.Slowdown(2*size) == s.Slowdown(size) && s.Slowdown(s.Max) == s.Slowdown(size) {
			return
		}
	}
}

// StopAfterOneStep bounds a growth that may not help. The guard keeps it only if it does.
func (s *Split) StopAfterOneStep(present int) {
	const text = "more executors may only wait for the same thing outside, so it grows by one step at a time."
	s.StopAt(max(2*present, present+3), plugins.Finding{Reason: plugins.ExternalLimit, Text: text})
}

// Best is the busiest executor's part at the largest size.
func (s Split) Best() float64 { return s.Busiest(s.Max) }
