package sidecar

import (
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
	"github.com/weir-sidecar/weir/sidecar/internal/vitals"
)

func (t *subject) sizes() journal.Sizes {
	sizes := journal.Sizes{Executors: make(map[string]int, len(t.Components)), Workers: len(t.Workers)}
	for _, c := range t.Components {
		if c.Role != in.System {
			sizes.Executors[c.Name] = len(c.Executors)
		}
	}
	return sizes
}

// wayTo returns the targets that lead from the present sizes to others.
func (t *subject) wayTo(sizes journal.Sizes) []in.Target {
	var list []in.Target
	for _, c := range t.Components {
		if size := sizes.Executors[c.Name]; size > 0 {
			list = append(list, in.Target{Knob: in.Executors, Subject: c.Name, To: float64(size)})
		}
	}
	if sizes.Workers > 0 {
		list = append(list, in.Target{Knob: in.Workers, To: float64(sizes.Workers)})
	}
	return t.towards(list)
}

// restoration returns the way back to the last good size of an earlier deployment.
func (t *subject) restoration() []in.Target {
	if t.Phase != in.Running && t.Phase != in.WarmingUp {
		return nil
	}
	return t.wayTo(t.record.Deployment.Restorable)
}

func reversed(list []in.Target) []in.Target {
	list = slices.Clone(list)
	for i, t := range list {
		list[i].From, list[i].To = t.To, t.From
	}
	return list
}

// adopt takes sizes that someone else gave the topology as the new starting point.
func (s *Sidecar) adopt(t *subject) {
	now, stored := s.look.now, &t.record.Deployment
	if t.pending() != nil || t.Phase != in.Running && t.Phase != in.Inactive {
		return
	}
	if stored.Sizes.Executors == nil {
		stored.Sizes = t.sizes()
	}
	theirs := reversed(t.wayTo(stored.Sizes))
	if len(theirs) == 0 {
		return
	}
	a := &journal.Action{
		Deployment: t.ID, At: now, By: guard.Outsider, Kind: plugins.Corrective, Targets: theirs,
		Reason: reasonAdopted, Text: "Someone else took " + targets.Describe(theirs) + ".",
		Result: in.Done, Outcome: string(reasonAdopted), OutcomeText: "Weir goes on from these sizes.",
	}
	t.log.Info(a.Text, "reason", a.Reason)
	t.supersede()
	s.journal.Add(t.record, a)
	youngest, _ := vitals.Youngest(t.Topology)
	stored.Resized, stored.Owed, stored.Failures, stored.RetryAt = now.Add(-youngest), nil, 0, now
	t.resized(a)
}

// resized starts afresh from the sizes that an action has brought about.
func (t *subject) resized(a *journal.Action) {
	stored := &t.record.Deployment
	stored.Sizes, stored.Restorable, stored.Wishes, t.dormant = t.sizes(), journal.Sizes{}, guard.Wishes{}, guard.Wishes{}
	if a.By == guard.Operator || a.By == guard.Outsider {
		// People may know what no reading shows.
		stored.Adopted, t.record.Lessons = guard.Adoption{At: stored.Resized, Targets: a.Targets, Load: t.trend.LastLoad()}, nil
	}
	t.trend.Interrupt()
}
