package dataflow

import (
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// Needs is what some resource must provide: enough for the target, and the
// amounts above and below which the present size is changed.
type Needs struct{ Target, OrGrow, OrShrink float64 }

// SizeWorkers gives so many executors the workers that their CPU takes.
func (p *Plan) SizeWorkers(cpu Needs, executors int) {
	if !slices.Contains(p.Knobs, instrumentation.Workers) {
		return
	}
	if p.Hosting != nil {
		p.fitMachines(cpu, p.MayShrink())
	}
	p.LimitWorkers(executors)
}

func (p *Plan) fitMachines(n Needs, mayShrink bool) {
	h := p.Hosting
	switch machines := h.Fit(n.Target); {
	case machines > h.Present:
		p.ToWorkers = h.WorkersOn(machines)
		if h.Fit(n.OrGrow) > h.Present {
			p.Direction = Grow
		}
	case mayShrink && machines < h.Nodes:
		merge := []instrumentation.Target{sizing.Workers(p.Topology, h.WorkersOn(machines))}
		merge, p.held = sizing.Safe(p.Widths.Whole(), merge)
		p.ToWorkers = p.WorkersAfter(merge)
		if h.Fit(n.OrShrink) < h.Nodes && p.Limits.Workers.Clamp(p.ToWorkers) < len(p.Workers) {
			p.Direction = max(p.Direction, Shrink)
		}
	}
}

// LimitWorkers keeps the workers within the operator's limits, as far as slots and executors allow.
func (p *Plan) LimitWorkers(executors int) {
	present := len(p.Workers)
	p.ToWorkers = min(p.Limits.Workers.Clamp(p.ToWorkers), executors, present+p.FreeSlots)
	switch allowed := p.Limits.Workers.Clamp(present); {
	case allowed > present && p.ToWorkers > present:
		p.Direction = Grow
	case allowed < present:
		p.Direction = max(p.Direction, Shrink)
	}
}
