// Package ds2 sizes all stages of a topology at once from their useful time,
// after Kalavri et al., "Three steps is all you need" (OSDI 2018).
package ds2

import (
	"context"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// New returns the policy.
func New() plugins.Policy { return &policy{} }

type policy struct {
	states map[string]*topologyState
}

// topologyState is what is kept of a topology between cycles. It is soon learned again,
// so it is not worth handing to another process.
type topologyState struct {
	observer    dataflow.Observer
	peak        peak
	contentions []contention
	live        sizing.LiveSizer
	// The readings have called for a change in this direction ever since the window
	// from firstStart to firstEnd.
	direction            dataflow.Direction
	firstStart, firstEnd time.Time
	// advised is set once that change has been proposed.
	advised bool
	// tooWide is since when some stage has been, or zero.
	tooWide time.Time
}

func (*policy) Describe() plugins.Description {
	return plugins.Description{
		Name: "ds2", Version: "1",
		Summary: "Sizes all stages at once from their useful time.",
		Knobs: []instrumentation.Knob{
			instrumentation.Executors, instrumentation.Workers, instrumentation.Width, instrumentation.ExtraWorkers,
			instrumentation.Keys,
		},
		Options: []plugins.Option{
			{
				Name: "target_utilization", Kind: plugins.Number, Default: 0.8, Min: instrumentation.Known(0.05),
				Max:     instrumentation.Known(1.0),
				Summary: "How busy the busiest executor of a stage should be.",
			},
			{
				Name: "catch_up", Kind: plugins.Duration, Default: "5m", Min: instrumentation.Known(0.0),
				Summary: "The time in which to drain a backlog. 0s ignores the backlog.",
			},
			{
				Name: "confirm", Kind: plugins.Duration, Default: "15s", Min: instrumentation.Known(0.0),
				Summary: "How long the readings must call for a change before it is proposed.",
			},
			{
				Name: "growth_step", Kind: plugins.Number, Default: 2.0, Min: instrumentation.Known(1.1),
				Max: instrumentation.Known(10.0),
				Summary: "The multiple of its present rate for which a held-back spout is sized when its demand " +
					"is unknown.",
			},
		},
	}
}

type options struct {
	// A stage is sized for target, and then left alone from low to high, so that
	// noise restarts nothing. At a target of 1 all three are 1, as in the paper.
	low float64
	dataflow.Margins
	// catchingUp is how busy it may be while it works off a restart.
	catchingUp       float64
	catchUp, confirm time.Duration
}

func readOptions(t *instrumentation.Topology) options {
	o := t.Options
	target := o.Number("target_utilization")
	margin := min((1-target)/2, target/8)
	high := target + margin
	// A higher target is the operator's own choice of headroom.
	if !t.HasGoal() && target < instrumentation.MaxBusy {
		high = min(high, instrumentation.MaxBusy)
	}
	return options{
		Margins: dataflow.Margins{Target: target, High: high, GrowthStep: o.Number("growth_step")},
		low:     target - margin, catchingUp: target + margin, catchUp: o.Duration("catch_up"),
		confirm: o.Duration("confirm"),
	}
}

func (p *policy) Propose(_ context.Context, snapshot instrumentation.Snapshot) ([]plugins.Proposal, error) {
	states := make(map[string]*topologyState, len(snapshot.Topologies))
	proposals := make([]plugins.Proposal, 0, len(snapshot.Topologies))
	cluster := sizing.NewCluster(snapshot.Nodes)
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		m := p.states[t.ID]
		if m == nil {
			m = &topologyState{}
		}
		states[t.ID] = m
		proposals = append(proposals, m.propose(t, cluster, snapshot.TakenAt))
		m.live.Complete(t, cluster, snapshot.TakenAt, &proposals[i])
	}
	p.states = states
	return proposals, nil
}

func (m *topologyState) propose(t *instrumentation.Topology, cluster sizing.Cluster, now time.Time) plugins.Proposal {
	o := readOptions(t)
	g, latest, hold := m.observer.Observe(t, cluster, now)
	p := &sizer{options: o}
	if g != nil {
		p.Plan, hold = m.observer.MakePlan(g, cluster, o.Margins, m.learnContention)
	}
	if p.Plan == nil {
		m.tooWide = time.Time{}
		if m.direction != dataflow.Grow || !sizing.InGap(t) {
			m.direction, m.advised = dataflow.Stay, false
		}
		return hold
	}
	p.ahead = m.peak.growthFactor(p.Sources, p.Mean.End, g.Limits)
	p.size()

	if p.Direction != m.direction {
		m.direction, m.advised = p.Direction, false
		m.firstStart = now.Add(-latest.Window)
		m.firstEnd = latest.End
	}
	proposal := p.Explain(p.growthRemarks()...)
	proposal.Outlook = p.outlook()
	// While the topology keeps up, growth waits until the average has enough readings.
	unhurried := p.Direction == dataflow.Grow && !p.Behind() && !p.QueuesInside() &&
		p.Mean.Window < min(3*o.confirm, dataflow.Horizon)
	restartWaits := p.Direction != dataflow.Stay && (unhurried && !m.advised || !m.confirmed(latest, now, o.confirm))
	m.advised = !restartWaits
	if !slices.ContainsFunc(p.Stages, func(s dataflow.StagePlan) bool { return s.Width == dataflow.Shrink }) {
		m.tooWide = time.Time{}
	} else if m.tooWide.IsZero() {
		m.tooWide = now.Add(-latest.Window)
	}
	narrowingWaits := !m.tooWide.IsZero() && now.Sub(m.tooWide) < o.confirm
	// Widening costs nothing, and so waits for nothing.
	proposal.Targets = slices.DeleteFunc(proposal.Targets, func(t instrumentation.Target) bool {
		if sizing.Restarts(t) {
			return restartWaits
		}
		return narrowingWaits && int(t.To) < len(g.Component(t.Subject).Executors)
	})
	switch {
	case !restartWaits && !narrowingWaits:
	case len(proposal.Targets) == 0:
		proposal.Targets = nil
		proposal.Expect = plugins.Effect{}
		proposal.Reason = plugins.Confirming
		proposal.Text = "Waiting to see if this lasts. " + proposal.Text
	default:
		proposal.Text += " A part of that waits to see if this lasts."
	}
	return proposal
}

// confirmed is false, however long the windows, for one in which the load moved:
// it shows neither the old load nor the new. If the load goes on moving, the
// next window must do.
func (m *topologyState) confirmed(latest dataflow.Sample, now time.Time, confirm time.Duration) bool {
	mostlyNew := latest.End.Sub(m.firstEnd) >= latest.Window*3/4
	return confirm == 0 || now.Sub(m.firstStart) >= confirm && (!m.observer.Average.Straddles || mostlyNew)
}
