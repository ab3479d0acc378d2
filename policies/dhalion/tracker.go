package dhalion

import (
	"math"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

const (
	// maxSamples bounds the memory when the interval is short.
	maxSamples = 64
	// Readings that have not been steady for so many times confirm come in bursts, and are taken as they are.
	bursty = 4
	// shift is the change in the throughput of a topology under strain that shows a new cause.
	shift = 0.25
	// longQueue tells an executor that is overloaded from one that is only very busy.
	longQueue = 50
	// noticeable is the least share of time or tuples that is taken seriously.
	noticeable = 0.05
)

// condition is how hard a topology is pressed.
type condition int

const (
	calm condition = iota
	busy
	heldBack
)

// The figures of one executor. NaN is unknown, and so is any mean that it goes into.
const (
	ofRate = iota
	ofFailed
	ofUseful
	ofIdle
	ofBlocked
	ofPendingLimit
	ofBlocking
	ofQueue
	figureCount
)

type sample struct {
	start, end time.Time
	condition  condition
	throughput float64
	stages     []stageSample
}

type stageSample struct {
	instances [][figureCount]float64
	tasks     []float64
	offered   float64
}

// tracker keeps one deployment's recent readings, all from the same sizes.
type tracker struct {
	samples []sample
	// steadySince is when the topology's condition last changed, and settled when it had last been steady for long enough.
	steadySince, settled time.Time
	widthLimiter         sizing.WidthLimiter
	memory               sizing.MemoryWatch
}

func measured(t *in.Topology) (list []*in.Component) {
	for i := range t.Components {
		if t.Components[i].Role != in.System {
			list = append(list, &t.Components[i])
		}
	}
	return list
}

func takeSample(t *in.Topology, now time.Time) sample {
	s, nan := sample{start: now, end: now}, math.NaN()
	for i, c := range measured(t) {
		a := c.Activity()
		stage := stageSample{tasks: sizing.TaskInputs(c), offered: c.Source.Offered.Or(nan)}
		if end := now.Add(-a.Age); i == 0 || end.Before(s.end) {
			s.start, s.end = end.Add(-a.Window), end
		}
		for _, e := range c.Executors {
			r := e.Reading
			stage.instances = append(stage.instances, [...]float64{
				rateOf(c, a, r), r.Failed, r.Useful.Or(nan), r.Idle.Or(nan), r.Blocked.Or(nan), r.AtPendingLimit.Or(nan), r.Blocking.Or(nan), r.Queue.Or(nan),
			})
			if c.Role == in.Spout {
				s.throughput += rateOf(c, a, r)
			}
			if r.Blocked.Or(0) > noticeable || r.Blocking.Or(0) > noticeable {
				s.condition = heldBack
			} else if c.Role != in.Spout && r.Useful.Or(0) >= saturated && r.Queue.Or(longQueue) >= longQueue {
				s.condition = max(s.condition, busy)
			}
		}
		s.stages = append(s.stages, stage)
	}
	return s
}

func rateOf(c *in.Component, all in.Activity, r *in.Reading) (rate float64) {
	switch {
	case c.Role != in.Spout:
		return sizing.Input(r)
	case all.Acked+all.Failed > 0:
		return r.Acked
	}
	for _, f := range r.Out {
		if !f.Control {
			rate += f.Rate
		}
	}
	return rate
}

func (n *tracker) add(next sample, window time.Duration) {
	if len(n.samples) > 0 && !slices.EqualFunc(n.samples[0].stages, next.stages, func(a, b stageSample) bool {
		return len(a.instances) == len(b.instances) && len(a.tasks) == len(b.tasks)
	}) {
		n.samples = nil
	}
	if len(n.samples) == 0 {
		n.steadySince, n.settled = next.start, next.start
	} else if last := n.samples[len(n.samples)-1]; next.end.Sub(last.end) < next.end.Sub(next.start)/10 {
		return // an engine repeats its readings until it has new ones
	} else if usual, _ := fit(n.since(n.steadySince), func(s sample) float64 { return s.throughput }); last.condition != next.condition ||
		next.condition != calm && math.Abs(next.throughput-usual) > shift*usual {
		n.steadySince = next.start
	}
	n.samples = append(n.samples, next)
	for len(n.samples) > maxSamples || len(n.samples) > 1 && next.end.Sub(n.samples[1].start) >= window {
		n.samples = n.samples[1:]
	}
}

// since returns the samples that lie mostly after a time, and at least the last.
func (n *tracker) since(at time.Time) []sample {
	first := len(n.samples) - 1
	for first > 0 && n.samples[first-1].end.Sub(at) > at.Sub(n.samples[first-1].start) {
		first--
	}
	return n.samples[first:]
}

// relevant returns the samples since the topology's condition last changed, as older ones would
// dilute them. There are none until that has lasted long enough.
func (n *tracker) relevant(confirm time.Duration) (_ []sample, lasted time.Duration) {
	now := n.samples[len(n.samples)-1].end
	// Windows are a little short or long by chance, which must not cost a whole cycle.
	lasted = now.Sub(n.steadySince)
	switch {
	case lasted >= confirm-confirm/20:
		n.settled = now
		return n.since(n.steadySince), lasted
	case now.Sub(n.settled) >= bursty*confirm:
		return n.since(n.settled), lasted
	default:
		return nil, lasted
	}
}

func gather(t *in.Topology, samples []sample) *Evidence {
	e := &Evidence{Topology: t, Window: samples[len(samples)-1].end.Sub(samples[0].start)}
	for i, c := range measured(t) {
		series := func(figure func(stageSample) float64) (mean, slope float64) {
			return fit(samples, func(s sample) float64 { return figure(s.stages[i]) })
		}
		stage := &Stage{Component: c, loadAware: t.FedByLoadAwareShuffle(c)}
		for x := range c.Executors {
			var means, slopes [figureCount]float64
			for f := range means {
				means[f], slopes[f] = series(func(s stageSample) float64 { return s.instances[x][f] })
			}
			stage.Instances = append(stage.Instances, Instance{
				Rate: means[ofRate], Failed: means[ofFailed], Useful: maybe(means[ofUseful]), Idle: maybe(means[ofIdle]), Blocked: maybe(means[ofBlocked]),
				AtPendingLimit: maybe(means[ofPendingLimit]), Blocking: maybe(means[ofBlocking]), Queue: maybe(means[ofQueue]), QueueGrowth: maybe(slopes[ofQueue]),
			})
		}
		for task := range samples[0].stages[i].tasks {
			mean, _ := series(func(s stageSample) float64 { return s.tasks[task] })
			stage.TaskRates = append(stage.TaskRates, mean)
		}
		stage.Offered = recentOffer(samples, i)
		e.Stages = append(e.Stages, stage)
	}
	return e
}

// recentOffer goes by the last few readings, since the load may move while the condition stays.
func recentOffer(samples []sample, stage int) in.Maybe[float64] {
	const readings = 6
	first := len(samples)
	for first > 0 && len(samples)-first < readings && !math.IsNaN(samples[first-1].stages[stage].offered) {
		first--
	}
	mean, _ := fit(samples[first:], func(s sample) float64 { return s.stages[stage].offered })
	return maybe(mean)
}

// fit returns the mean of a figure, and its least-squares slope if there are three samples.
func fit(samples []sample, figure func(sample) float64) (mean, slope float64) {
	var sumX, sumY, sumXX, sumXY float64
	for _, s := range samples {
		x, y := s.end.Sub(samples[0].end).Seconds(), figure(s)
		sumX, sumY, sumXX, sumXY = sumX+x, sumY+y, sumXX+x*x, sumXY+x*y
	}
	n := float64(len(samples))
	if n < 3 {
		return sumY / n, math.NaN()
	}
	return sumY / n, (n*sumXY - sumX*sumY) / (n*sumXX - sumX*sumX)
}

func maybe(value float64) in.Maybe[float64] {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return in.Maybe[float64]{}
	}
	return in.Known(value)
}
