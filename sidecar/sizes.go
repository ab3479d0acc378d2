package sidecar

import (
	"maps"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/judge"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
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
		Reason: plugins.Adopted, Text: "Someone else took " + targets.Describe(theirs) + ".",
		Result: in.Done, Outcome: string(plugins.Adopted), OutcomeText: "Weir goes on from these sizes.",
	}
	t.log.Info(a.Text, "event", "action", "reason", a.Reason)
	t.supersede()
	s.journal.Add(t.record, a)
	youngest, _ := health.Youngest(t.Topology)
	// A scheduler that has lost a node takes workers away with no rebalance, and nobody chose that.
	chosen := len(theirs) > 1 || !targets.OfWorkers(theirs[0]) || t.rebalancing.After(stored.Resized)
	if t.resized(now.Add(-youngest)); chosen {
		t.deferTo(theirs)
	}
}

// resized starts afresh from the present sizes, whose executors started at some time.
func (t *subject) resized(at time.Time) {
	stored := &t.record.Deployment
	stored.Sizes, stored.Resized, stored.Failures, stored.RetryAt = t.sizes(), at, 0, time.Time{}
	stored.Restorable, stored.Wishes, t.dormant = journal.Sizes{}, guard.Wishes{}, guard.Wishes{}
	clear(t.wishes)
	t.trend.Interrupt()
}

// deferTo gives up what Weir thought of the knobs that a person has turned, who may know what no reading shows.
func (t *subject) deferTo(theirs []in.Target) {
	stored := &t.record.Deployment
	isTheirs := func(target in.Target) bool {
		_, found := targets.Find(theirs, target)
		return found
	}
	t.record.Lessons = slices.DeleteFunc(t.record.Lessons, func(l judge.Lesson) bool { return slices.ContainsFunc(l.Tried, isTheirs) })
	if stored.Owed != nil && slices.ContainsFunc(stored.Owed.Targets, isTheirs) {
		stored.Owed = nil
	}
	stored.Adopted = slices.DeleteFunc(stored.Adopted, func(a guard.Adoption) bool { return isTheirs(a.Target) })
	for _, target := range theirs {
		stored.Adopted = append(stored.Adopted, guard.Adoption{At: stored.Resized, Target: target, Load: t.trend.LastLoad()})
	}
}

// acceptPart notes what a failed action did bring about. Any other change is then someone else's.
func (t *subject) acceptPart(a *journal.Action) {
	stored := &t.record.Deployment
	if stored.Sizes.Executors = maps.Clone(stored.Sizes.Executors); stored.Sizes.Executors == nil {
		return
	}
	for _, target := range a.Targets {
		if present, _ := targets.Present(t.Topology, target); targets.OfWorkers(target) {
			stored.Sizes.Workers = int(present)
		} else if present == target.To && target.Knob == in.Executors {
			stored.Sizes.Executors[target.Subject] = int(present)
		}
	}
}
