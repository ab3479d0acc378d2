package dataflow

import (
	"math"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

const (
	// Horizon is about how far back the average reaches while the load is steady.
	Horizon = time.Minute
	// A change in load is taken as real from four times the usual noise, within these bounds.
	minJump, maxJump = 0.15, 0.3
	// noiseWeight is a sample's part in the usual noise.
	noiseWeight = 1.0 / 32
)

// Sample is one cycle's readings, added up by stage and by edge.
type Sample struct {
	Window time.Duration
	// End is when the spouts' readings ended.
	End    time.Time
	Stages []StageSample
	edges  []edgeSample
}

// StageSample is one component's part of a sample.
type StageSample struct {
	Executors int
	// Work is useful time, in executors kept busy, and CPU the cores that it takes.
	Work, CPU float64
	// Input is what a bolt executes, or a spout emits.
	Input float64
	// Offered is a spout's demand if it is known, and else what it emits afresh.
	Offered float64
	TaskIn  []float64
}

type edgeSample struct{ sent, received float64 }

func measure(g *Graph, now time.Time) Sample {
	s := Sample{End: now, Stages: make([]StageSample, len(g.Components)), edges: make([]edgeSample, len(g.edges))}
	for i := range g.Components {
		c, a := &g.Components[i], g.Activity[i]
		if c.Role != instrumentation.System && (s.Window == 0 || a.Window < s.Window) {
			s.Window = a.Window
		}
		stage := StageSample{Executors: len(c.Executors), Input: a.In, TaskIn: sizing.TaskInputs(c)}
		if c.Role == instrumentation.Spout {
			stage.Input = a.Out
			stage.Offered = c.Source.Offered.Or(max(a.Out-a.Failed, min(a.Acked, a.Out)))
			if end := now.Add(-a.Age); end.Before(s.End) {
				s.End = end
			}
		}
		for _, e := range c.Executors {
			if r := e.Reading; r != nil {
				stage.Work += r.Useful.Or(0)
				stage.CPU += min(max(r.CPU.Or(0)-r.PollingCPU.Or(0), 0), r.Useful.Or(0))
			}
		}
		s.Stages[i] = stage
	}
	for i, e := range g.edges {
		s.edges[i] = edgeSample{
			sent: flow(&g.Components[e.from], e.Edge,
				func(r *instrumentation.Reading) []instrumentation.Flow { return r.Out }),
			received: flow(&g.Components[e.to], e.Edge,
				func(r *instrumentation.Reading) []instrumentation.Flow { return r.In }),
		}
	}
	return s
}

func flow(
	c *instrumentation.Component,
	e instrumentation.Edge,
	side func(*instrumentation.Reading) []instrumentation.Flow,
) (rate float64) {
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

// Average smooths samples while the load is steady, and forgets them when it
// moves. Its window is how much time it stands for. Unlike a [health.Window] it keeps no
// samples, as each has a figure for every task.
type Average struct {
	Sample
	// Straddles is set while it holds only the sample in which the load moved.
	Straddles bool
	// noise is the usual square of the load's relative change from the mean.
	noise float64
}

// IsSilent reports whether an averaged rate stands for no tuple at all.
// It only fades towards zero, and must not be divided by.
func IsSilent(rate float64) bool { return rate*Horizon.Seconds() < 0.5 }

func (a *Average) add(s Sample) {
	alike := a.sameShape(s)
	if alike && health.IsRepeat(s.End.Sub(a.End), s.Window) {
		return
	}
	moved := alike && a.loadMoved(s)
	if !alike || moved || a.Straddles {
		*a = Average{Sample: s, Straddles: moved, noise: a.noise}
		return
	}
	a.End = s.End
	a.Window = max(min(a.Window+s.Window, Horizon), s.Window)
	weight := float64(s.Window) / float64(max(a.Window, 1))
	blend := func(mean *float64, value float64) { *mean += weight * (value - *mean) }
	for i, next := range s.Stages {
		stage := &a.Stages[i]
		blend(&stage.Work, next.Work)
		blend(&stage.CPU, next.CPU)
		blend(&stage.Input, next.Input)
		blend(&stage.Offered, next.Offered)
		for task, rate := range next.TaskIn {
			blend(&stage.TaskIn[task], rate)
		}
	}
	for i, next := range s.edges {
		blend(&a.edges[i].sent, next.sent)
		blend(&a.edges[i].received, next.received)
	}
}

func (a *Average) sameShape(s Sample) bool {
	if len(a.Stages) != len(s.Stages) || len(a.edges) != len(s.edges) {
		return false
	}
	for i, stage := range s.Stages {
		if a.Stages[i].Executors != stage.Executors || len(a.Stages[i].TaskIn) != len(stage.TaskIn) {
			return false
		}
	}
	return true
}

// loadMoved reports whether a sample's load is a new one, and otherwise counts it as noise.
func (a *Average) loadMoved(s Sample) bool {
	jump := min(max(4*math.Sqrt(a.noise), minJump), maxJump)
	var largest float64
	for i, stage := range s.Stages {
		mean := a.Stages[i].Offered
		change := math.Abs(stage.Offered - mean)
		// A slow source's count is rough by nature: allow it three standard deviations.
		if counting := 3 * math.Sqrt(mean/max(s.Window.Seconds(), 1)); change > max(jump*mean, counting) {
			return true
		} else if change > counting {
			largest = max(largest, change/mean)
		}
	}
	a.noise += noiseWeight * (largest*largest - a.noise)
	return false
}
