// Package ds2 sizes all stages of a topology at once from their useful time,
// after Kalavri et al., "Three steps is all you need" (OSDI 2018).
package ds2

import (
	"context"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// The reasons that only this policy gives.
const (
	reasonLowerBound     plugins.Reason = "demand_lower_bound"
	reasonCPUCeiling     plugins.Reason = "cpu_ceiling"
	reasonUnevenLoad     plugins.Reason = "uneven_load"
	reasonUnboundedCycle plugins.Reason = "unbounded_cycle"
	reasonTuplesFailing  plugins.Reason = "tuples_failing"
)

// New returns the policy.
func New() plugins.Policy { return &policy{} }

type policy struct {
	memories map[string]*memory
}

// memory is what is kept of a topology between cycles. It is soon learned again,
// so it is not worth handing to another process.
type memory struct {
	average     average
	fastest     fastest
	peak        peak
	recalls     []recall
	contentions []contention
	futility    sizing.Futility
	// interrupted is set while there are no readings.
	interrupted bool
	// The readings have called for a change in this direction ever since the window
	// from firstStart to firstEnd.
	direction            direction
	firstStart, firstEnd time.Time
	// tooWide is since when some stage has been, or zero.
	tooWide time.Time
}

func (*policy) Describe() plugins.Description {
	return plugins.Description{
		Name: "ds2", Version: "1",
		Summary: "Sizes all stages at once from their useful time.",
		Knobs:   []in.Knob{in.Executors, in.Workers, in.Width},
		Options: []plugins.Option{
			{
				Name: "target_utilization", Kind: plugins.Number, Default: 0.8, Min: in.Known(0.05), Max: in.Known(1.0),
				Summary: "How busy the busiest executor of a stage should be.",
			},
			{
				Name: "catch_up", Kind: plugins.Duration, Default: "5m", Min: in.Known(0.0),
				Summary: "The time in which to drain a backlog. 0s ignores the backlog.",
			},
			{
				Name: "confirm", Kind: plugins.Duration, Default: "15s", Min: in.Known(0.0),
				Summary: "How long the readings must call for a change before it is proposed.",
			},
			{
				Name: "growth_step", Kind: plugins.Number, Default: 2.0, Min: in.Known(1.1), Max: in.Known(10.0),
				Summary: "The multiple of its present rate for which a held-back spout is sized when its demand is unknown.",
			},
		},
	}
}

type options struct {
	// A stage is sized for target, and then left alone from low to high, so that
	// noise restarts nothing. At a target of 1 all three are 1, as in the paper.
	low, target, high float64
	catchUp, confirm  time.Duration
	growthStep        float64
}

func readOptions(o in.Options) options {
	target := o.Number("target_utilization")
	margin := min((1-target)/2, target/8)
	return options{
		low: target - margin, target: target, high: target + margin,
		catchUp: o.Duration("catch_up"), confirm: o.Duration("confirm"), growthStep: o.Number("growth_step"),
	}
}

func (p *policy) Propose(_ context.Context, snapshot in.Snapshot) ([]plugins.Proposal, error) {
	memories := make(map[string]*memory, len(snapshot.Topologies))
	proposals := make([]plugins.Proposal, 0, len(snapshot.Topologies))
	cluster := sizing.Survey(snapshot.Nodes)
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		m := p.memories[t.ID]
		if m == nil {
			m = &memory{}
		}
		memories[t.ID] = m
		proposals = append(proposals, m.propose(t, cluster, snapshot.TakenAt))
		m.futility.Restrain(t, snapshot.TakenAt, &proposals[i])
	}
	p.memories = memories
	return proposals, nil
}

func (m *memory) propose(t *in.Topology, cluster sizing.Cluster, now time.Time) plugins.Proposal {
	g := newGraph(t)
	if reason, text := g.unusable(); reason != "" {
		*m = memory{fastest: m.fastest, peak: m.peak, recalls: m.recalls, contentions: m.contentions, futility: m.futility, interrupted: true}
		return plugins.Hold(t.ID, reason, "%s", text)
	}
	o := readOptions(t.Options)
	latest := measure(g, now)
	m.average.add(latest)
	if len(m.contentions) != len(g.Components) {
		m.recalls, m.contentions = make([]recall, len(g.Components)), make([]contention, len(g.Components))
	}
	for i, stage := range m.average.stages {
		m.contentions[i].observe(stage, m.average.window < horizon)
	}
	p, hold := m.makePlan(g, cluster, o)
	m.interrupted = false
	if p == nil {
		m.direction, m.tooWide = stay, time.Time{}
		return hold
	}

	if p.direction != m.direction {
		m.direction, m.firstStart, m.firstEnd = p.direction, now.Add(-latest.window), latest.end
	}
	proposal := p.explain()
	// While it keeps up there is no hurry, and a young average is still mostly noise.
	unhurried := p.direction == grow && !p.behind() && !p.queuesInside() && m.average.window < min(3*o.confirm, horizon)
	restartWaits := p.direction != stay && (unhurried || !m.confirmed(latest, now, o.confirm))
	if !slices.ContainsFunc(p.stages, func(s stagePlan) bool { return s.width == shrink }) {
		m.tooWide = time.Time{}
	} else if m.tooWide.IsZero() {
		m.tooWide = now.Add(-latest.window)
	}
	narrowingWaits := !m.tooWide.IsZero() && now.Sub(m.tooWide) < o.confirm
	// Widening costs nothing, and so waits for nothing.
	proposal.Targets = slices.DeleteFunc(proposal.Targets, func(t in.Target) bool {
		if sizing.Restarts(t) {
			return restartWaits
		}
		return narrowingWaits && int(t.To) < len(g.Component(t.Subject).Executors)
	})
	switch {
	case !restartWaits && !narrowingWaits:
	case len(proposal.Targets) == 0:
		proposal.Targets, proposal.Expect, proposal.Reason = nil, plugins.Effect{}, sizing.Confirming
		proposal.Text = "Waiting to see if this lasts. " + proposal.Text
	default:
		proposal.Text += " A part of that waits to see if this lasts."
	}
	return proposal
}

// confirmed is false, however long the windows, for one in which the load moved:
// it shows neither the old load nor the new. If the load goes on moving, the
// next window must do.
func (m *memory) confirmed(latest sample, now time.Time, confirm time.Duration) bool {
	mostlyNew := latest.end.Sub(m.firstEnd) >= latest.window*3/4
	return confirm == 0 || now.Sub(m.firstStart) >= confirm && (!m.average.straddles || mostlyNew)
}
