package ds2

import (
	"math"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
)

const (
	// rounding keeps an exact fit from costing an extra executor.
	rounding = 1e-9
	// unbounded stands in for the ceiling of a stage that has none.
	unbounded = 1 << 16
)

// split is how a stage's load divides among executors. Each gets a run of whole
// tasks, the longer runs first, so capacity moves in steps.
type split struct {
	// tasks is zero if the load divides evenly at any size.
	tasks int
	// before[i] is the share of the load on the tasks before task i. It is nil if
	// all tasks get the same.
	before []float64
	// hot is the share that one key has, of a load that otherwise divides evenly.
	hot float64
	// tolerance is how much busier than at the largest size the busiest executor may be.
	tolerance float64
	// least and most bound the number of executors.
	least, most int
	contention  contention
}

func newSplit(g *graph, i int, taskIn []float64, evidence time.Duration, learned contention, work float64) split {
	c := g.Components[i]
	s := split{tasks: c.Tasks, contention: learned, tolerance: 1, most: g.Limits.Executors.Clamp(unbounded)}
	if c.Tasks > 0 {
		s.most = min(s.most, c.Tasks)
	}
	s.most = min(s.most, max(c.Source.Partitions.Or(unbounded), 1))
	s.least = min(g.Limits.Executors.Clamp(1), s.most)
	if slices.Contains(g.Limits.Excluded, c.Name) {
		s.least, s.most = len(c.Executors), len(c.Executors)
	}

	switch {
	case c.Role != in.Bolt:
	case c.Tasks == 0:
		if g.fedOnlyBy(i, in.Fields) && len(taskIn) > 1 && uneven(taskIn, evidence) {
			s.hot = hotShare(taskIn)
		}
	case g.fedOnlyBy(i, in.Global):
		s.before = cumulative(append([]float64{1}, make([]float64, c.Tasks-1)...))
	case g.fedOnlyBy(i, in.Shuffle, in.LocalOrShuffle, in.All):
		// How these fell at this size says nothing of another.
	case len(taskIn) == c.Tasks && uneven(taskIn, evidence):
		s.before = cumulative(taskIn)
	}
	switch {
	case work*s.hot > 1:
		// No size will do, and each further executor relieves the hot one less.
		s.tolerance = worthwhile
	case s.hot > 0 || s.before != nil:
		// Next to a hot task, the last few percent would cost an executor per task.
		s.tolerance = 1.05
	}
	return s
}

// hotShare takes what the busiest executor gets beyond the others to be one key.
// A little more may be the noise of the readings.
func hotShare(rates []float64) float64 {
	var total float64
	for _, rate := range rates {
		total += rate
	}
	even, most := 1/float64(len(rates)), slices.Max(rates)/total
	if most < worthwhile*even {
		return 0
	}
	return (most - even) / (1 - even)
}

// uneven tells whether the busiest task stands out by more than chance explains.
func uneven(rates []float64, evidence time.Duration) bool {
	var total float64
	for _, rate := range rates {
		total += rate
	}
	mean := total / float64(len(rates)) * evidence.Seconds()
	return slices.Max(rates)*evidence.Seconds()-mean > max(4*math.Sqrt(mean)+4, mean/10)
}

func cumulative(weights []float64) []float64 {
	before := make([]float64, len(weights)+1)
	for i, weight := range weights {
		before[i+1] = before[i] + weight
	}
	total := before[len(weights)]
	for i := range before {
		before[i] /= total
	}
	return before
}

// busiest returns the part of the stage's present work that the busiest of n executors would have.
func (s split) busiest(n int) float64 { return s.share(n) * s.contention.slowdown(n) }

func (s split) share(n int) float64 {
	if s.tasks == 0 {
		return s.hot + (1-s.hot)/float64(n)
	}
	n = min(n, s.tasks)
	if s.before == nil {
		return float64((s.tasks+n-1)/n) / float64(s.tasks)
	}
	var most float64
	for executor, first := 0, 0; executor < n; executor++ {
		next := first + s.tasks/n
		if executor < s.tasks%n {
			next++
		}
		most, first = max(most, s.before[next]-s.before[first]), next
	}
	return most
}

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
