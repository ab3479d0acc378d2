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

// Best is the busiest executor's part at the largest size.
func (s Split) Best() float64 { return s.Busiest(s.Max) }
