package sidecar

import (
	"fmt"
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

func (s *Sidecar) explain(by caller, name string) (api.Explanation, error) {
	t, now, err := s.find(by, name)
	if err != nil {
		return api.Explanation{}, err
	}
	shown := t.describe()
	e := api.Explanation{
		Topology: name, Mode: shown.Mode, Policy: shown.Policy, Decision: t.decision, Chain: describeChain(t.proposal.Chain), Outlook: t.proposal.Outlook,
		Sizes: []api.Size{}, Obstacles: []api.Obstacle{}, Limits: []string{},
	}
	e.Also = t.also
	for _, p := range t.delegated {
		e.Chain = append(e.Chain, describeChain(p.Chain)...)
	}
	for _, c := range shown.Components {
		if c.Role != in.System {
			e.Sizes = append(e.Sizes, t.explainSize(in.Target{Knob: in.Executors, Subject: c.Name, To: float64(c.Executors)}, c.Text))
		}
	}
	for _, c := range shown.Components {
		if c.Width > 0 {
			e.Sizes = append(e.Sizes, t.explainSize(in.Target{Knob: in.Width, Subject: c.Name, To: float64(c.Width)}, ""))
		}
	}
	e.Sizes = append(e.Sizes, t.explainSize(in.Target{Knob: in.Workers, To: float64(len(t.Workers))}, ""))

	if last := lastAction(t.record); last != nil && last.Deployment == t.ID {
		e.LastAction = new(describeAction(last))
	}

	obstacles := []guard.Verdict{}
	if !t.managed || t.entry.Mode != config.Apply {
		obstacles = append(obstacles, guard.Verdict{Reason: plugins.AdviseOnly, Text: `Nothing is changed until an entry of the configuration gives it "mode: apply".`})
	}
	if s.journalErr != nil {
		obstacles = append(obstacles, s.journalFailure())
	}
	if t.managed {
		obstacles, e.Limits = append(obstacles, guard.Obstacles(s.situation(t, now))...), t.explainLimits()
	}
	for _, o := range obstacles {
		e.Obstacles = append(e.Obstacles, api.Obstacle{Reason: string(o.Reason), Text: o.Text})
	}
	return e, nil
}

func (t *subject) explainSize(present in.Target, finding string) api.Size {
	size := api.Size{Knob: string(present.Knob), Subject: present.Subject, Value: int(present.To), Finding: finding}
	for _, a := range slices.Backward(slices.Concat(t.record.Actions, t.record.Adjustments)) {
		if set, found := targets.Find(a.Targets, present); found && a.Deployment == t.ID && a.Result == in.Done {
			if set.To == present.To {
				size.SetBy = new(describeAction(a))
			}
			break
		}
	}
	return size
}

func (t *subject) explainLimits() []string {
	span := func(r config.Range) string {
		if r.Max == 0 {
			return fmt.Sprintf("%d or more", r.Min)
		}
		return fmt.Sprintf("%d to %d", r.Min, r.Max)
	}
	l := t.entry.Limits
	return []string{
		fmt.Sprintf("Each component may have %s executors, up to its tasks, on %s workers.", span(l.Executors), span(l.Workers)),
		fmt.Sprintf("Shrinking waits %s, and a resize settles for %s.", l.ShrinkDelay, l.Settle),
		fmt.Sprintf("Of %d restarts in 24 hours, %d are used.", l.RestartsPerDay, len(t.record.Restarts)),
	}
}
