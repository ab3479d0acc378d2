// Package targets holds what the guard, the judge and the loop all ask of a target.
package targets

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// Grows reports whether a target raises a size.
func Grows(t in.Target) bool { return t.To > t.From && ofSize(t) }

// Shrinks reports whether a target lowers a size.
func Shrinks(t in.Target) bool { return t.To < t.From && ofSize(t) }

func ofSize(t in.Target) bool { return t.Knob != in.Setting && !OfActivity(t) && !OfProbe(t) }

// OfWorkers reports whether a target changes the number of workers.
func OfWorkers(t in.Target) bool { return t.Knob == in.Workers }

// OfActivity reports whether a target starts or stops the spouts.
func OfActivity(t in.Target) bool { return t.Knob == in.Active }

// OfProbe reports whether a target puts the probe in or takes it out.
func OfProbe(t in.Target) bool { return t.Knob == engine.Probe }

// OneWorker returns the worker that the targets restart, if that is what they do.
func OneWorker(list []in.Target) (id string, restarts bool) {
	if len(list) != 1 || list[0].Knob != in.Restart {
		return "", false
	}
	return list[0].Subject, true
}

// Only returns a copy with the targets that keep accepts.
func Only(list []in.Target, keep func(in.Target) bool) []in.Target {
	return slices.DeleteFunc(slices.Clone(list), func(t in.Target) bool { return !keep(t) })
}

// SameKnob reports whether two targets turn the same knob of the same subject.
func SameKnob(a, b in.Target) bool { return a.Knob == b.Knob && a.Subject == b.Subject }

// Find returns the target in the list that turns the same knob as another.
func Find(list []in.Target, other in.Target) (t in.Target, found bool) {
	for _, t := range list {
		if SameKnob(t, other) {
			return t, true
		}
	}
	return in.Target{}, false
}

// Present returns the value that a target's knob has now.
func Present(t *in.Topology, target in.Target) (value float64, exists bool) {
	switch component := t.Component(target.Subject); {
	case target.Knob == in.Workers && target.Subject == "":
		return float64(len(t.Workers)), true
	case target.Knob == in.Executors && component != nil:
		return float64(len(component.Executors)), true
	case target.Knob == in.Setting && t.Setting(target.Subject) != nil:
		return t.Setting(target.Subject).Value, true
	case target.Knob == in.Restart:
		return 0, slices.ContainsFunc(t.Workers, func(w in.Worker) bool { return w.ID == target.Subject && w.Restartable })
	case OfActivity(target) && t.Phase != in.Inactive:
		return 1, false
	case target.Knob == in.Placement && t.WorkerOf(target.Subject).Node == target.Node:
		return 1, true
	default:
		return 0, false
	}
}

// SizeAfter returns the executors that a component has once the targets are in force.
func SizeAfter(list []in.Target, c *in.Component) int {
	if t, found := Find(list, in.Target{Knob: in.Executors, Subject: c.Name}); found {
		return int(t.To)
	}
	return len(c.Executors)
}

// MostTasks returns how many tasks the busiest of so many executors has.
func MostTasks(tasks, executors int) int { return (tasks + executors - 1) / executors }

// Label names a target's knob in a sentence.
func Label(t in.Target) string {
	if t.Subject == "" {
		return string(t.Knob)
	}
	return fmt.Sprintf("%s of %s", t.Knob, t.Subject)
}

// Describe lists targets in a sentence.
func Describe(list []in.Target) string {
	parts := make([]string, len(list))
	for i, t := range list {
		parts[i] = fmt.Sprintf("%s from %v to %v", cmp.Or(t.Subject, string(t.Knob)), t.From, t.To)
		switch t.Knob {
		case in.Restart:
			parts[i] = "worker " + t.Subject + " through a restart"
		case in.Active:
			parts[i] = "its spouts " + map[bool]string{true: "back into service", false: "out of service"}[t.To == 1]
		case engine.Probe:
			parts[i] = "the probe " + map[bool]string{true: "into", false: "out of"}[t.To == 1] + " its workers"
		case in.Priority:
			parts[i] = "the priority of " + parts[i]
		case in.Placement:
			parts[i] = t.Subject + " to " + cmp.Or(t.Node, "any host")
		case in.Width, in.Rate, in.InFlight, in.Cap, in.Weight:
			parts[i] = fmt.Sprintf("the %s from %s to %s", Label(t), Setting(t.From), Setting(t.To))
		}
	}
	return strings.Join(parts, ", ")
}

// Same reports whether two lists ask for the same values, in any order.
func Same(a, b []in.Target) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(t in.Target) bool {
		other, found := Find(b, t)
		return !found || other.To != t.To || other.Node != t.Node || other.Grant != t.Grant
	})
}
