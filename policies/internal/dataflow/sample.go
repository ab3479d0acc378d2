package dataflow

import (
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// Sample is one cycle's readings, added up by stage and by edge.
type Sample struct {
	Window time.Duration
	// End is when the spouts' readings ended.
	End    time.Time
	Stages []StageSample
	edges  []edgeSample
}

// Period implements [health.Timed]. It is never empty, so that any sample has a weight.
func (s Sample) Period() (start, end time.Time) { return s.End.Add(-max(s.Window, 1)), s.End }

// StageSample is one component's part of a sample.
type StageSample struct {
	Executors int
	// Work is useful time, in executors kept busy, and CPU the cores that it takes.
	Work, CPU float64
	// SourceWait is the time that a spout waited inside its own code, in executors.
	SourceWait float64
	// Input is what a bolt executes, or a spout emits.
	Input float64
	// Offered is a spout's demand if it is known, and else what it emits afresh.
	Offered float64
	Gauged  bool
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
			_, stage.Gauged = c.Source.Offered.Get()
			stage.Offered = c.Source.Offered.Or(max(a.Out-a.Failed, min(a.Acked, a.Out)))
			if end := now.Add(-a.Age); end.Before(s.End) {
				s.End = end
			}
		}
		for _, e := range c.Executors {
			if r := e.Reading; r != nil {
				stage.Work += r.Useful.Or(0)
				stage.SourceWait += r.SourceWait.Or(0)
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
