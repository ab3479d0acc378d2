package dataflow

import (
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// MakeSafe takes back whatever part of the planned sizes could crash the workers. It is a plan's last step.
func (p *Plan) MakeSafe() {
	if p.Direction == Stay {
		return
	}
	safe, held := sizing.Safe(p.Widths.Whole(), p.targets())
	if held != "" {
		p.held = held
	}
	p.ToWorkers = p.WorkersAfter(safe)
	for i := range p.Stages {
		stage := &p.Stages[i]
		if c := &p.Components[i]; c.Narrowable {
			stage.Size = min(stage.Size, p.Widths.StartedAfter(c, safe))
		} else {
			stage.Size = p.Widths.Whole().Component(c.Name).ExecutorsAfter(safe)
		}
	}
	// Without the growth, the other changes are not worth a restart.
	p.growthHeld = held != "" && p.Direction == Grow && !slices.ContainsFunc(safe, sizing.Grows)
	if p.growthHeld || held != "" && !slices.ContainsFunc(safe, sizing.Restarts) {
		p.cancelRestart()
	}
}

func (p *Plan) cancelRestart() {
	p.Direction, p.ToWorkers = Stay, len(p.Workers)
	for i := range p.Stages {
		if !p.Components[i].Narrowable {
			p.Stages[i].Size = p.Stages[i].Present
		}
	}
}

// targets returns the plan's changes.
func (p *Plan) targets() (list []instrumentation.Target) {
	for i, stage := range p.Stages {
		if stage.Size != stage.Present {
			from, to := float64(stage.Present), float64(stage.Size)
			list = append(list,
				instrumentation.Target{
					Knob: instrumentation.Executors, Subject: p.Components[i].Name, From: from, To: to,
				})
		}
	}
	if p.ToWorkers != len(p.Workers) {
		list = append(list, sizing.Workers(p.Topology, p.ToWorkers))
	}
	return p.Widths.Translate(p.Topology, list)
}
