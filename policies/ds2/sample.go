package ds2

import (
	"math"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

const (
	// horizon is about how far back the average reaches while the load is steady.
	horizon = time.Minute
	// A change in load is taken as real from four times the usual noise, within these bounds.
	leastJump, mostJump = 0.15, 0.3
	// noiseWeight is a sample's part in the usual noise.
	noiseWeight = 1.0 / 32
)

// sample is one cycle's readings, added up by stage and by edge.
type sample struct {
	window time.Duration
	// end is when the spouts' readings ended.
	end    time.Time
	stages []stageSample
	edges  []edgeSample
}

type stageSample struct {
	executors int
	// work is useful time, in executors kept busy, and cpu the cores that it takes.
	work, cpu float64
	// input is what a bolt executes, or a spout emits.
	input float64
	// offered is a spout's demand if it is known, and else what it emits afresh.
	offered float64
	taskIn  []float64
}

type edgeSample struct{ sent, received float64 }

func measure(g *graph, now time.Time) sample {
	s := sample{end: now, stages: make([]stageSample, len(g.Components)), edges: make([]edgeSample, len(g.edges))}
	for i := range g.Components {
		c, a := &g.Components[i], g.activity[i]
		if c.Role != in.System && (s.window == 0 || a.Window < s.window) {
			s.window = a.Window
		}
		stage := stageSample{executors: len(c.Executors), input: a.In, taskIn: sizing.TaskInputs(c)}
		if c.Role == in.Spout {
			stage.input, stage.offered = a.Out, c.Source.Offered.Or(max(a.Out-a.Failed, min(a.Acked, a.Out)))
			if end := now.Add(-a.Age); end.Before(s.end) {
				s.end = end
			}
		}
		for _, e := range c.Executors {
			if r := e.Reading; r != nil {
				stage.work += r.Useful.Or(0)
				stage.cpu += min(max(r.CPU.Or(0)-r.PollingCPU.Or(0), 0), r.Useful.Or(0))
			}
		}
		s.stages[i] = stage
	}
	for i, e := range g.edges {
		s.edges[i] = edgeSample{
			sent:     flow(&g.Components[e.from], e.Edge, func(r *in.Reading) []in.Flow { return r.Out }),
			received: flow(&g.Components[e.to], e.Edge, func(r *in.Reading) []in.Flow { return r.In }),
		}
	}
	return s
}

func flow(c *in.Component, e in.Edge, side func(*in.Reading) []in.Flow) (rate float64) {
	for _, executor := range c.Executors {
		if executor.Reading == nil {
			continue
		}
		for _, f := range side(executor.Reading) {
			if f.Stream == e.Stream && f.Component == e.From {
				rate += f.Rate
			}
		}
	}
	return rate
}

// average smooths samples while the load is steady, and forgets them when it
// moves. Its window is how much time it stands for.
type average struct {
	sample
	// straddles is set while it holds only the sample in which the load moved.
	straddles bool
	// noise is the usual square of the load's relative change from the mean.
	noise float64
}

func (a *average) add(s sample) {
	alike := a.sameShape(s)
	if alike && s.end.Sub(a.end) < s.window/10 {
		return // an engine repeats its readings until it has new ones
	}
	moved := alike && a.loadMoved(s)
	if !alike || moved || a.straddles {
		*a = average{sample: s, straddles: moved, noise: a.noise}
		return
	}
	a.end = s.end
	a.window = max(min(a.window+s.window, horizon), s.window)
	weight := float64(s.window) / float64(max(a.window, 1))
	blend := func(mean *float64, value float64) { *mean += weight * (value - *mean) }
	for i, next := range s.stages {
		stage := &a.stages[i]
		blend(&stage.work, next.work)
		blend(&stage.cpu, next.cpu)
		blend(&stage.input, next.input)
		blend(&stage.offered, next.offered)
		for task, rate := range next.taskIn {
			blend(&stage.taskIn[task], rate)
		}
	}
	for i, next := range s.edges {
		blend(&a.edges[i].sent, next.sent)
		blend(&a.edges[i].received, next.received)
	}
}

func (a *average) sameShape(s sample) bool {
	if len(a.stages) != len(s.stages) || len(a.edges) != len(s.edges) {
		return false
	}
	for i, stage := range s.stages {
		if a.stages[i].executors != stage.executors || len(a.stages[i].taskIn) != len(stage.taskIn) {
			return false
		}
	}
	return true
}

// loadMoved reports whether a sample's load is a new one, and otherwise counts it as noise.
func (a *average) loadMoved(s sample) bool {
	jump := min(max(4*math.Sqrt(a.noise), leastJump), mostJump)
	var largest float64
	for i, stage := range s.stages {
		mean := a.stages[i].offered
		change := math.Abs(stage.offered - mean)
		// A slow source's count is rough by nature: allow it three standard deviations.
		if counting := 3 * math.Sqrt(mean/max(s.window.Seconds(), 1)); change > max(jump*mean, counting) {
			return true
		} else if change > counting {
			largest = max(largest, change/mean)
		}
	}
	a.noise += noiseWeight * (largest*largest - a.noise)
	return false
}
