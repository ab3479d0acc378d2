package ds2

import (
	"math"
	"time"

	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// rounding keeps an exact fit from costing an extra executor.
const rounding = 1e-9

// split is how busy a stage's busiest executor is at each size.
type split struct {
	sizing.Split
	// tolerance is how much busier than at the largest size the busiest executor may be.
	tolerance float64
	// least and most bound the number of executors.
	least, most int
	contention  contention
}

func newSplit(g *graph, i int, taskIn []float64, evidence time.Duration, learned contention, work float64) split {
	c := &g.Components[i]
	s := split{Split: sizing.NewSplit(g.Topology, c, taskIn, evidence), contention: learned, tolerance: 1}
	s.least, s.most = sizing.Bounds(g.Topology, c)
	switch {
	case work*s.Hot > 1:
		// No size will do, and each further executor relieves the hot one less.
		s.tolerance = worthwhile
	case s.Hot > 0 || s.Uneven():
		// Next to a hot task, the last few percent would cost an executor per task.
		s.tolerance = 1.05
	}
	return s
}

// busiest returns the part of the stage's present work that the busiest of n executors would have.
func (s split) busiest(n int) float64 { return s.Share(n) * s.contention.slowdown(n) }

// fit returns the fewest executors of which none has more than one executor's
// worth of the work. If there is no such size, it returns the fewest that come
// as close as any.
func (s split) fit(work float64) int {
	allowed := max(1/work, s.best()*s.tolerance) * (1 + rounding)
	n := int(min(max(math.Ceil(s.contention.slowdown(1)/allowed), float64(s.least)), float64(s.most)))
	for n < s.most && s.busiest(n) > allowed {
		n++
	}
	return n
}

// best is the busiest executor's part at the largest size.
func (s split) best() float64 { return s.busiest(s.most) }
