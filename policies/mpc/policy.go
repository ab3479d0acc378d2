// Package mpc meets delays by model predictive control of threads, CPU and intake, with no
// restarts. In each cycle it forecasts the input, works out the least that each stage needs over a
// horizon, divides the machines that are short among the classes, and applies the first step.
package mpc

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/sharing"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// maxRefits bounds the time of one call. The forecasts that are due are refitted in turn.
const maxRefits = 2

const ruleQueueing, ruleProportional = "queueing", "proportional"

var knobs = []instrumentation.Knob{
	instrumentation.Width, instrumentation.Cap, instrumentation.Weight, instrumentation.Rate, instrumentation.InFlight,
}

// New returns the policy.
func New() plugins.Policy { return &policy{} }

// policy exports no state, as all that it learns is soon learned again.
type policy struct {
	// models are by the topology's ID, and hosts by the machine's name.
	models map[string]*model
	hosts  map[string]*host
	last   time.Time
	turn   int
}

func (*policy) Describe() plugins.Description {
	return plugins.Description{
		Name: "mpc", Version: "1",
		Summary: "Meets classes' delays by forecasts, with widths, CPU caps and intake, and no restarts.",
		Scopes:  []plugins.Scope{plugins.TopologyScope, plugins.NodeScope}, Knobs: knobs,
		Options: []plugins.Option{
			{
				Name: "horizon", Kind: plugins.Integer, Default: 5.0, Min: instrumentation.Known(1.0),
				Max: instrumentation.Known(60.0), Summary: "How many intervals it plans ahead.",
			},
			{
				Name: "rule", Kind: plugins.Text, Default: ruleQueueing,
				Summary: "How threads are counted: queueing, or proportional as in the paper.",
			},
			{
				Name: "max_utilization", Kind: plugins.Number, Default: 0.9, Min: instrumentation.Known(0.1),
				Max:     instrumentation.Known(0.99),
				Summary: "How busy an executor may be, however long the delay allowed.",
			},
			{
				Name: "always_cap", Kind: plugins.Flag, Default: false,
				Summary: "Caps each worker at what it needs even while its machine has room.",
			},
		},
	}
}

func (*policy) CheckOptions(o instrumentation.Options) []plugins.OptionFault {
	rule := cmp.Or(o.Text("rule"), ruleQueueing)
	if err := strictyaml.OneOf(rule, []string{ruleQueueing, ruleProportional}); err != nil {
		return []plugins.OptionFault{{Option: "rule", Message: err.Error()}}
	}
	return nil
}

func (p *policy) Propose(_ context.Context, snapshot instrumentation.Snapshot) ([]plugins.Proposal, error) {
	all, before := snapshot.Topologies, p.models
	// The first step may be of any length, as no forecast reaches beyond the last reading yet.
	step := min(max(snapshot.TakenAt.Sub(p.last), time.Second), time.Hour).Seconds()
	if p.last.IsZero() {
		step = 1
	}
	p.models = make(map[string]*model, len(all))
	p.last = snapshot.TakenAt
	proposals := make([]plugins.Proposal, len(all))
	plans := make([]*model, len(all))
	for i := range all {
		t := &all[i]
		m := before[t.ID]
		if m == nil || len(m.stages) != len(t.Components) {
			m = newModel(t)
		}
		p.models[t.ID] = m
		// It restarts nothing, so free slots are of no use to it.
		pressure, _ := m.memory.Check(t, sizing.Cluster{}, snapshot.TakenAt)
		m.pressure = pressure.Text
		if why := sharing.Unmeasured(t); why != "" {
			proposals[i] = m.interrupt(t, why)
		} else {
			m.observe(t)
			plans[i] = m
		}
	}
	p.refit(plans)
	machines := sharing.Machines(snapshot, func(i int) bool { return plans[i] != nil })
	hosts := make(map[string]*host, len(machines))
	for _, machine := range machines {
		hosts[machine.Name] = cmp.Or(p.hosts[machine.Name], &host{})
		hosts[machine.Name].observe(machine, plans)
	}
	p.hosts = hosts
	for _, m := range plans {
		if m != nil {
			m.learn()
			m.plan(step)
		}
	}
	for _, machine := range machines {
		hosts[machine.Name].divide(machine, plans)
	}
	for i, m := range plans {
		if m != nil {
			proposals[i] = m.propose(snapshot.Local)
			// Drop the reference, so that this snapshot can be freed before the next arrives.
			m.Topology = nil
		}
	}
	return proposals, nil
}

func (p *policy) refit(plans []*model) {
	for looked, refits := 0, 0; looked < len(plans) && refits < maxRefits; looked++ {
		p.turn = (p.turn + 1) % len(plans)
		if m := plans[p.turn]; m != nil {
			isDue := func(s stage) bool { return s.source != nil && s.source.Due() }
			if i := slices.IndexFunc(m.stages, isDue); i >= 0 {
				m.stages[i].source.Refit()
				refits++
			}
		}
	}
}
