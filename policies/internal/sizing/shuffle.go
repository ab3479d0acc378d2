package sizing

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// Storm's load-aware shuffle deals tuples to the executors in the sender's own worker. It looks further
// only once the mean load of their tasks is over spillLoad. An executor's first task has the load of
// its queue, and its other tasks always count as full, so they get nothing. These are Storm's defaults.
const (
	spillLoad = 0.8
	queueSize = 32768
	// longestSpillWait is how long tuples may have to queue before the shuffle leaves the worker.
	// A longer wait risks their timeout, so other workers are then not counted on.
	longestSpillWait = 5 * time.Second
)

// shuffleInput is one load-aware input of a stage.
type shuffleInput struct {
	// part is its share of the stage's input.
	part   float64
	sender *instrumentation.Component
	// senders is the number of workers that send on it.
	senders int
	// local is set for a local-or-shuffle grouping, which stays in its worker at any load.
	local bool
}

// shuffle is how a stage's load-aware inputs divide among its executors.
type shuffle struct {
	inputs         []shuffleInput
	tasks, workers int
	// longestQueue and maxPending bound the tuples that may wait for one executor, and for all.
	longestQueue, maxPending float64
}

// layout works out the shuffles of a topology, as they are once some targets are in force.
type layout struct {
	t       *instrumentation.Topology
	targets []instrumentation.Target
	// measured and reached hold the results of measureShuffle and reach. No target changes the first.
	measured map[*instrumentation.Component]shuffle
	reached  map[*instrumentation.Component]int
}

func newLayout(t *instrumentation.Topology, targets []instrumentation.Target) *layout {
	return &layout{t: t, targets: targets}
}

// retarget takes other targets. The shuffles that were returned so far change with it.
func (l *layout) retarget(targets []instrumentation.Target) {
	l.targets = targets
	clear(l.reached)
}

func (l *layout) shuffleInto(c *instrumentation.Component) shuffle {
	s, known := l.measured[c]
	if !known {
		s = measureShuffle(l.t, c)
	}
	s.workers = max(l.t.WorkersAfter(l.targets), 1)
	if !known && len(s.inputs) > 0 {
		if l.measured == nil {
			l.measured = map[*instrumentation.Component]shuffle{}
		}
		l.measured[c] = s
	}
	for i := range s.inputs {
		s.inputs[i].senders = l.reach(s.inputs[i].sender)
	}
	return s
}

// measureShuffle returns all of a shuffle but its numbers of workers.
func measureShuffle(t *instrumentation.Topology, c *instrumentation.Component) shuffle {
	s := shuffle{tasks: c.Tasks}
	if !t.FedByLoadAwareShuffle(c) {
		return s
	}
	var total float64
	for _, e := range t.Edges {
		if e.To != c.Name {
			continue
		}
		// Inputs that are silent now count alike.
		rate := max(inputFrom(c, e), 1e-9)
		total += rate
		if sender := t.Component(e.From); e.LoadAware && sender != nil {
			local := e.Grouping == instrumentation.LocalOrShuffle
			s.inputs = append(s.inputs, shuffleInput{part: rate, sender: sender, local: local})
		}
	}
	for i := range s.inputs {
		s.inputs[i].part /= total
	}
	// A latency goal leaves no time for full queues.
	if work := usefulTime(c); work > 0 && len(t.Goal.Latency) == 0 && t.Class.Delay == 0 {
		s.longestQueue = longestSpillWait.Seconds() * total / work
		s.maxPending = maxPending(t)
	}
	return s
}

// reach returns the number of workers in which a component has executors that get work.
func (l *layout) reach(c *instrumentation.Component) int {
	workers := l.t.WorkersAfter(l.targets)
	if workers <= 1 {
		return 1
	}
	if reached, known := l.reached[c]; known {
		return reached
	}
	if l.reached == nil {
		l.reached = map[*instrumentation.Component]int{}
	}
	executors := c.ExecutorsAfter(l.targets)
	reached := max(min(executors, workers, c.Source.Partitions.Or(workers)), 1)
	// Store this before the recursion, so that a cycle in the graph ends.
	l.reached[c] = reached
	if !c.Narrowable {
		l.reached[c] = min(reached, l.shuffleInto(c).workersFed(executors))
	}
	return l.reached[c]
}

// spills reports whether an inlet's tuples reach all of n executors.
func (s shuffle) spills(i shuffleInput, n int) bool {
	if s.workers == 1 {
		return true
	}
	if i.local {
		return false
	}
	tasksEach := float64(max(s.tasks/n, 1))
	queued := math.Round(queueSize * (1 - (1-spillLoad)*tasksEach))
	return queued <= s.longestQueue && queued*math.Ceil(float64(n)/float64(s.workers)) <= s.maxPending
}

// share returns the part of the stage's input that these inlets give to the busiest of n executors.
// The senders are taken to be in the workers that have the fewest of them.
func (s shuffle) share(n int) (share float64) {
	for _, i := range s.inputs {
		fed := n
		if !s.spills(i, n) {
			fed = min(n, i.senders*max(n/s.workers, 1))
		}
		share += i.part / float64(fed)
	}
	return share
}

// part returns the share of the stage's input that is load-aware.
func (s shuffle) part() (part float64) {
	for _, i := range s.inputs {
		part += i.part
	}
	return part
}

// workersFed returns the number of workers over which the input of n executors is in effect spread.
func (s shuffle) workersFed(n int) int {
	busiest := (1 - s.part()) / float64(s.workers)
	for _, i := range s.inputs {
		if s.spills(i, max(n, 1)) {
			busiest += i.part / float64(s.workers)
		} else {
			busiest += i.part / float64(i.senders)
		}
	}
	return int(math.Round(1 / busiest))
}

func inputFrom(c *instrumentation.Component, edge instrumentation.Edge) (rate float64) {
	for _, e := range c.Executors {
		if e.Reading == nil {
			continue
		}
		for _, f := range e.Reading.In {
			if f.Component == edge.From && f.Stream == edge.Stream {
				rate += f.Rate
			}
		}
	}
	return rate
}

// usefulTime returns a component's work, in executors kept busy.
func usefulTime(c *instrumentation.Component) (work float64) {
	for _, e := range c.Executors {
		if e.Reading != nil {
			work += e.Reading.Useful.Or(0)
		}
	}
	return work
}

// maxPending returns how many tuples the spouts may have in flight, which is infinite if one has no limit.
func maxPending(t *instrumentation.Topology) (pending float64) {
	for _, c := range t.Components {
		if c.Role == instrumentation.Spout {
			pending += cmp.Or(float64(c.Intake.InFlight), float64(c.MaxPending), math.Inf(1))
		}
	}
	return pending
}

func hasLoadAwareShuffle(t *instrumentation.Topology) bool {
	return slices.ContainsFunc(t.Edges, func(e instrumentation.Edge) bool { return e.LoadAware })
}
