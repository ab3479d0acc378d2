package sizing

import (
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// standsOut is how much more than its even share an executor gets before a key is blamed.
const standsOut = 1.25

// Split is how a stage's load divides among executors. Each gets a run of whole tasks, the longer runs
// first, so capacity moves in steps. Under a load-aware shuffle it may also fall as executors are added.
type Split struct {
	// Tasks is zero if the load divides evenly at any size.
	Tasks int
	// Hot is the share that one key has, of a load that otherwise divides evenly.
	Hot float64
	// even is set where a width deals tuples to executors, and not to tasks.
	even bool
	// before[i] is the share of the load on the tasks before task i. It is nil if
	// all tasks get the same.
	before []float64
	// shuffle is the part of the load that a load-aware shuffle deals to executors.
	shuffle shuffle
	// presentShare, unless zero, is the share that was measured at the present size. It is
	// less than the shuffle's if the senders happen to be in the workers with the most executors.
	present      int
	presentShare float64
}

// NewSplit takes the stage's [TaskInputs], averaged over so long.
func NewSplit(
	t *instrumentation.Topology,
	c *instrumentation.Component,
	taskIn []float64,
	evidence time.Duration,
) Split {
	s := Split{Tasks: c.Tasks, even: c.Narrowable}
	switch partitions := c.Source.Partitions.Or(0); {
	case c.Role == instrumentation.Spout && c.Tasks > 0 && partitions%c.Tasks > 0:
		// They are dealt to the tasks in turn, so the last tasks have fewer, or none.
		dealt := slices.Repeat([]float64{float64(partitions / c.Tasks)}, c.Tasks)
		for i := range partitions % c.Tasks {
			dealt[i]++
		}
		s.before = cumulative(dealt)
	case c.Role != instrumentation.Bolt:
	case t.FedByLoadAwareShuffle(c):
		s.shuffle = newLayout(t, nil).shuffleInto(c)
		if measured := busiestShare(c, taskIn); measured*standsOut < s.Share(len(c.Executors)) {
			s.present, s.presentShare = len(c.Executors), measured
		}
	case c.Tasks == 0:
		if FedOnlyBy(t, c, instrumentation.Fields) && len(taskIn) > 1 && uneven(taskIn, evidence) {
			s.Hot = hotShare(taskIn)
		}
	case FedOnlyBy(t, c, instrumentation.Global):
		s.before = cumulative(append([]float64{1}, make([]float64, c.Tasks-1)...))
	case FedOnlyBy(t, c, instrumentation.Shuffle, instrumentation.LocalOrShuffle, instrumentation.All):
		// The tasks' shares at this size say nothing of those at another.
	case len(taskIn) == c.Tasks && uneven(taskIn, evidence):
		s.before = cumulative(taskIn)
	}
	return s
}

// Uneven reports whether some tasks get more than others.
func (s Split) Uneven() bool { return s.before != nil }

// Confined reports whether a load-aware shuffle leaves some of n executors with little or no work.
func (s Split) Confined(n int) bool {
	return !s.even && s.shuffle.share(n) > standsOut*s.shuffle.part()/float64(n)
}

// Feeding returns the fewest executors of which the load reaches so many.
func (s Split) Feeding(busy int) int {
	n := busy
	for n < s.Tasks && s.Confined(n) && s.Share(n)*float64(busy) > 1+1e-9 {
		n++
	}
	return n
}

// BestSize returns most, unless a load-aware shuffle feeds more executors at some smaller size.
func (s Split) BestSize(least, most int) int {
	best := most
	for n := most - 1; n >= least && s.Tasks > 0 && s.Confined(most); n-- {
		if s.Share(n) < s.Share(best) {
			best = n
		}
	}
	return best
}

// busiestShare returns the part of the tasks' input that the busiest executor has, or 0 if there is none.
func busiestShare(c *instrumentation.Component, taskIn []float64) float64 {
	var most, total float64
	for _, e := range c.Executors {
		tasks := min(e.LastTask-e.FirstTask+1, len(taskIn))
		var own float64
		for _, rate := range taskIn[:max(tasks, 0)] {
			own += rate
		}
		most = max(most, own)
		total += own
		taskIn = taskIn[max(tasks, 0):]
	}
	if total == 0 {
		return 0
	}
	return most / total
}

// hotShare takes what the busiest executor gets beyond the others to be one key.
// A little more may be the noise of the readings.
func hotShare(rates []float64) float64 {
	var total float64
	for _, rate := range rates {
		total += rate
	}
	even, most := 1/float64(len(rates)), slices.Max(rates)/total
	if most < standsOut*even {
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

// Share returns the part of the load that the busiest of n executors has.
func (s Split) Share(n int) float64 {
	if s.Tasks == 0 {
		return s.Hot + (1-s.Hot)/float64(n)
	}
	n = min(n, s.Tasks)
	if s.even {
		return 1 / float64(n)
	}
	if n == s.present && s.presentShare > 0 {
		return s.presentShare
	}
	if s.before == nil {
		byTask := float64((s.Tasks+n-1)/n) / float64(s.Tasks)
		return s.shuffle.share(n) + (1-s.shuffle.part())*byTask
	}
	var most float64
	for executor, first := 0, 0; executor < n; executor++ {
		next := first + s.Tasks/n
		if executor < s.Tasks%n {
			next++
		}
		most, first = max(most, s.before[next]-s.before[first]), next
	}
	return most
}
