package dhalion

import (
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

const (
	// maxSamples bounds the memory when the interval is short.
	maxSamples = 64
	// If the readings have not been steady for bursty times the option confirm, they are used as they are.
	bursty = 4
	// shift is the change in the throughput of a topology under strain that shows a new cause.
	shift = 0.25
	// longQueue tells an executor that is overloaded from one that is only very busy.
	longQueue = 50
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

func (s sample) Period() (start, end time.Time) { return s.start, s.end }

type stageSample struct {
	instances [][figureCount]float64
	tasks     []float64
	offered   float64
}

// tracker keeps one deployment's recent readings, all from the same sizes.
type tracker struct {
	samples health.Window[sample]
	// steadySince is when the topology's condition last changed, and settled when it had last been steady
	// for long enough.
	steadySince, settled time.Time
	live                 sizing.LiveSizer
	memory               sizing.MemoryWatch
}

func measured(t *instrumentation.Topology) (list []*instrumentation.Component) {
	for i := range t.Components {
		if t.Components[i].Role != instrumentation.System {
			list = append(list, &t.Components[i])
		}
	}
	return list
}

func takeSample(t *instrumentation.Topology, now time.Time) sample {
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
				rateOf(c, a, r), r.Failed, r.Useful.Or(nan), r.Idle.Or(nan), r.Blocked.Or(nan),
				r.AtPendingLimit.Or(nan), r.Blocking.Or(nan), r.Queue.Or(nan),
			})
			if c.Role == instrumentation.Spout {
				s.throughput += rateOf(c, a, r)
			}
			if r.Blocked.Or(0) > health.Noticeable || r.Blocking.Or(0) > health.Noticeable {
				s.condition = heldBack
			} else if c.Role != instrumentation.Spout && r.Useful.Or(0) >= health.Saturated &&
				r.Queue.Or(longQueue) >= longQueue {
				s.condition = max(s.condition, busy)
			}
		}
		s.stages = append(s.stages, stage)
	}
	return s
}

func rateOf(c *instrumentation.Component, all instrumentation.Activity, r *instrumentation.Reading) (rate float64) {
	switch {
	case c.Role != instrumentation.Spout:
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

func (t *tracker) add(next sample, window time.Duration) {
	if len(t.samples) > 0 && !slices.EqualFunc(t.samples[0].stages, next.stages, func(a, b stageSample) bool {
		return len(a.instances) == len(b.instances) && len(a.tasks) == len(b.tasks)
	}) {
		t.samples = nil
	}
	if len(t.samples) == 0 {
		t.steadySince, t.settled = next.start, next.start
	} else {
		last := t.samples[len(t.samples)-1]
		if health.IsRepeat(next.end.Sub(last.end), next.end.Sub(next.start)) {
			return
		}
		usual := t.since(t.steadySince).Fit(func(s sample) float64 { return s.throughput }).Mean
		shifted := next.condition != calm && math.Abs(next.throughput-usual) > shift*usual
		if shifted || last.condition != next.condition {
			t.steadySince = next.start
		}
	}
	// After a gap in the readings, those from before it may be too old to average.
	t.samples = slices.DeleteFunc(t.samples, func(s sample) bool { return next.start.Sub(s.end) > window })
	// A span of zero would keep all samples, where a window of zero means the latest alone.
	t.samples = t.samples.Add(next, health.Retention{Span: max(window, time.Nanosecond), MaxSamples: maxSamples})
}

// since returns the samples that lie mostly after a time, and at least the last.
func (t *tracker) since(at time.Time) health.Window[sample] {
	first := len(t.samples) - 1
	for first > 0 && t.samples[first-1].end.Sub(at) > at.Sub(t.samples[first-1].start) {
		first--
	}
	return t.samples[first:]
}

// relevant returns the samples since the topology's condition last changed, as older ones would
// dilute them. There are none until that has lasted long enough.
func (t *tracker) relevant(confirm time.Duration) (_ health.Window[sample], lasted time.Duration) {
	now := t.samples[len(t.samples)-1].end
	// Windows are a little short or long by chance, which must not cost a whole cycle.
	lasted = now.Sub(t.steadySince)
	switch {
	case lasted >= confirm-confirm/20:
		t.settled = now
		return t.since(t.steadySince), lasted
	case now.Sub(t.settled) >= bursty*confirm:
		return t.since(t.settled), lasted
	default:
		return nil, lasted
	}
}

func gather(t *instrumentation.Topology, samples health.Window[sample]) *Evidence {
	e := &Evidence{Topology: t, Window: samples.Span()}
	for i, c := range measured(t) {
		series := func(figure func(stageSample) float64) (mean, slope float64) {
			line := samples.Fit(func(s sample) float64 { return figure(s.stages[i]) })
			return line.Mean, line.Slope
		}
		stage := &Stage{Component: c, loadAware: t.FedByLoadAwareShuffle(c)}
		for x := range c.Executors {
			var means, slopes [figureCount]float64
			for f := range means {
				means[f], slopes[f] = series(func(s stageSample) float64 { return s.instances[x][f] })
			}
			stage.Instances = append(stage.Instances, Instance{
				Rate: means[ofRate], Failed: means[ofFailed], Useful: maybe(means[ofUseful]),
				Idle: maybe(means[ofIdle]), Blocked: maybe(means[ofBlocked]),
				AtPendingLimit: maybe(means[ofPendingLimit]), Blocking: maybe(means[ofBlocking]),
				Queue: maybe(means[ofQueue]), QueueGrowth: maybe(slopes[ofQueue]),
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
func recentOffer(samples health.Window[sample], stage int) instrumentation.Maybe[float64] {
	const readings = 6
	first := len(samples)
	for first > 0 && len(samples)-first < readings && !math.IsNaN(samples[first-1].stages[stage].offered) {
		first--
	}
	return maybe(samples[first:].Fit(func(s sample) float64 { return s.stages[stage].offered }).Mean)
}

func maybe(value float64) instrumentation.Maybe[float64] {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return instrumentation.Maybe[float64]{}
	}
	return instrumentation.Known(value)
}
