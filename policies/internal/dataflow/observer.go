// Package dataflow is the DS2 model, for the policies that size stages: the demand on each spout, the
// work that it makes for each stage, what bounds that stage, and how to say so.
package dataflow

import (
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// Margins say how busy a stage's busiest executor is meant to be, and above what it is too busy.
type Margins struct {
	Target, High float64
	// GrowthStep is the multiple of its rate that a held-back spout's unknown demand is taken to be.
	GrowthStep float64
}

// Observer follows one deployment's readings. Its zero value is ready.
type Observer struct {
	Average         Average
	minCosts        minCosts
	restartBacklogs []restartBacklog
	memory          sizing.MemoryWatch
	// interrupted is set while there are no readings.
	interrupted bool
}

// Observe takes a cycle's readings into the average. If they are of no use, it returns the proposal that says why.
func (m *Observer) Observe(
	t *instrumentation.Topology,
	c sizing.Cluster,
	now time.Time,
) (*Graph, Sample, plugins.Proposal) {
	if p, pressed := m.memory.Check(t, c, now); pressed {
		m.Average, m.interrupted = Average{}, true
		return nil, Sample{}, p
	}
	g := newGraph(t)
	if reason, text := g.unusable(); reason != "" {
		m.interrupted = true
		if !sizing.InGap(t) {
			m.Average = Average{}
		}
		return nil, Sample{}, plugins.Hold(t.ID, reason, "%s", text)
	}
	latest := measure(g, now)
	m.Average.add(latest)
	if len(m.restartBacklogs) != len(g.Components) {
		m.restartBacklogs = make([]restartBacklog, len(g.Components))
	}
	return g, latest, plugins.Proposal{}
}
