package status

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// Explain says why a topology has its size, and what would change it. shown is its part of the status.
func Explain(t *control.Topology, shown api.Topology, now time.Time) api.Explanation {
	e := api.Explanation{
		Topology: t.Name, Mode: shown.Mode, Policy: shown.Policy, Decision: shown.Decision, Also: shown.Also,
		Chain: steps(state.StepsOf(t.Proposal.Chain)), Outlook: t.Proposal.Outlook,
		Status: shown, Now: now,
		Sizes: []api.Size{}, Obstacles: []api.Obstacle{}, Limits: []string{},
	}
	for _, p := range t.Delegated {
		e.Chain = append(e.Chain, steps(state.StepsOf(p.Chain))...)
	}
	for _, c := range shown.Components {
		if c.Role != instrumentation.System {
			e.Sizes = append(e.Sizes, explainSize(t, instrumentation.Executors, c.Name, c.Executors, c.Text))
		}
	}
	for _, c := range shown.Components {
		if c.Width > 0 {
			e.Sizes = append(e.Sizes, explainSize(t, instrumentation.Width, c.Name, c.Width, ""))
		}
	}
	e.Sizes = append(e.Sizes, explainSize(t, instrumentation.Workers, "", t.BaseWorkers(), ""))
	for _, knob := range t.Knobs {
		size, ofTopology := t.Current(instrumentation.Target{Knob: knob})
		if ofTopology && knob.Spec().IsSize && knob != instrumentation.Workers {
			e.Sizes = append(e.Sizes, explainSize(t, knob, "", int(size), ""))
		}
	}

	if last := t.Record.LastAction(); last != nil && last.Deployment == t.ID {
		e.LastAction = new(action(last))
	}

	if t.Managed {
		e.Limits = explainLimits(t)
	}
	for _, o := range t.Obstacles(now) {
		e.Obstacles = append(e.Obstacles, api.Obstacle{Reason: string(o.Reason), Text: o.Text})
	}
	return e
}

func explainSize(t *control.Topology, knob instrumentation.Knob, subject string, value int, finding string) api.Size {
	size := api.Size{Knob: string(knob), Subject: subject, Value: value, Finding: finding}
	present := instrumentation.Target{Knob: knob, Subject: subject, To: float64(value)}
	for _, a := range slices.Backward(slices.Concat(t.Record.Actions, t.Record.Adjustments)) {
		set, found := targets.Find(a.Targets, present)
		if found && a.Deployment == t.ID && a.Result == instrumentation.Done {
			if set.To == present.To {
				size.SetBy = new(action(a))
			}
			break
		}
	}
	return size
}

func explainLimits(t *control.Topology) []string {
	span := func(r config.Range) string {
		if r.Max == 0 {
			return fmt.Sprintf("%d or more", r.Min)
		}
		return fmt.Sprintf("%d to %d", r.Min, r.Max)
	}
	l, used := t.Entry.Limits, len(t.Record.Restarts)
	const sizes = "Each component may have %s executors, up to its tasks, on %s workers."
	return []string{
		fmt.Sprintf(sizes, span(l.Executors), span(l.Workers)),
		fmt.Sprintf("Shrinking waits %s, and a resize settles for %s.", l.ShrinkDelay, l.Settle),
		fmt.Sprintf("Of %d restarts in 24 hours, %d are used. A policy may use %d more, and any other is for an undo.",
			l.RestartsPerDay, used, guard.RestartsLeft(l.RestartsPerDay, used)),
	}
}
