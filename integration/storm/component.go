package storm

import (
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/internal/agent"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// measurement is one executor, whichever way it was measured.
type measurement struct {
	collector.Executor
	// asynchronous, if not empty, is the evidence that it works on other threads.
	asynchronous string
	// completion is how long a spout's tuples take until their ack, or zero: the mean at Nimbus, or the probe's median.
	completion time.Duration
}

func fromProbe(e collector.Executor) measurement {
	return measurement{Executor: e, asynchronous: agent.WorksElsewhere(e), completion: e.Latency.Quantile(0.5).Or(0)}
}

type componentFacts struct {
	latency instrumentation.Histogram
	// completion is that of its slowest executor. It is endless while tuples fail, as they may be timing out.
	completion time.Duration
	// untracked is set for a spout whose tuples nobody would replay.
	untracked bool
	positions []engine.Position
}

// aggregate fills in a component from its executors.
func aggregate(c *instrumentation.Component, executors []*measurement) componentFacts {
	var facts componentFacts
	var emitted, tracked int64
	c.Executors = slices.Grow(c.Executors, len(executors))
	for _, m := range executors {
		if c.Role == instrumentation.Spout {
			m.Reading = m.SpoutReading()
		}
		if m.Reading != nil {
			for i := range m.Reading.Out {
				m.Reading.Out[i].Component = c.Name
			}
			for _, p := range m.Positions {
				facts.positions = append(facts.positions, engine.Position{
					Topic: p.Topic, Partition: p.Partition, Next: p.Next, Age: m.Reading.Age,
				})
			}
		}
		c.Executors = append(c.Executors, m.Executor.Executor)
		if c.Unmeasurable == "" {
			c.Unmeasurable = m.asynchronous
		}
		c.Intake = instrumentation.Intake{
			Rate:     c.Intake.Rate + m.Intake.Rate,
			InFlight: c.Intake.InFlight + m.Intake.InFlight,
		}
		facts.completion = max(facts.completion, m.completion)
		if c.Role == instrumentation.Spout && m.Reading != nil && m.Reading.Failed > 0 {
			facts.completion = math.MaxInt64
		}
		if len(m.Latency) > 0 {
			facts.latency = facts.latency.Merge(m.Latency)
		}
		for _, count := range m.Emits {
			if count.Stream == ackInitStream {
				tracked += count.Tuples
			} else if !isControl(count.Stream) {
				emitted += count.Tuples
			}
		}
	}
	if c.Role == instrumentation.Spout {
		facts.untracked = emitted > 0 && tracked == 0
		c.Source = source(c, executors)
	}
	return facts
}

// source works out demand from the backlog gauges: whatever arrived was either
// read or added to the backlog. It takes a gauge in every executor.
func source(spout *instrumentation.Component, executors []*measurement) instrumentation.Source {
	var backlog, growth float64
	for _, m := range executors {
		size, sizeKnown := m.Backlog.Get()
		change, changeKnown := m.BacklogGrowth.Get()
		if !sizeKnown || !changeKnown {
			return instrumentation.Source{}
		}
		backlog, growth = backlog+size, growth+change
	}
	if len(executors) == 0 {
		return instrumentation.Source{}
	}
	// A failed tuple is emitted again, and is not new input.
	a := spout.Activity()
	return instrumentation.Source{
		Backlog: instrumentation.Known(backlog),
		Offered: instrumentation.Known(max(0, a.Out-a.Failed+growth)),
	}
}
