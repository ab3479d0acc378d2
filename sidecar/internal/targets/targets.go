// Package targets has operations on lists of targets. What each knob is like is in the table of knobs.
package targets

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
)

// Grows reports whether a target raises a size.
func Grows(t instrumentation.Target) bool { return t.To > t.From && changesSize(t) }

// Shrinks reports whether a target lowers a size.
func Shrinks(t instrumentation.Target) bool { return t.To < t.From && changesSize(t) }

// changesSize is false where a restriction is set or lifted, since 0 then stands for none.
func changesSize(t instrumentation.Target) bool {
	spec := t.Knob.Spec()
	return spec.IsSize && (!spec.Restricts || t.From > 0 && t.To > 0)
}

// Of returns a test for the targets of one knob.
func Of(knob instrumentation.Knob) func(instrumentation.Target) bool {
	return func(t instrumentation.Target) bool { return t.Knob == knob }
}

// Has reports whether any target turns a knob.
func Has(list []instrumentation.Target, knob instrumentation.Knob) bool {
	return slices.ContainsFunc(list, Of(knob))
}

// IsLeased reports whether a target expires when its policy stops answering.
func IsLeased(t instrumentation.Target) bool { return t.Knob.Spec().Lifetime == instrumentation.Leased }

// IsHeld reports whether a target stands until it is withdrawn, with no lease.
func IsHeld(t instrumentation.Target) bool { return t.Knob.Spec().Lifetime == instrumentation.Held }

// Stands reports whether the sidecar maintains a target's value, with or without a lease.
func Stands(t instrumentation.Target) bool { return t.Knob.Spec().Lifetime != instrumentation.Once }

// Withdraws reports whether a target lifts a value that the sidecar maintains.
func Withdraws(t instrumentation.Target) bool { return t.To == 0 && Stands(t) }

// IsReversible reports whether a rollback can take a target back.
func IsReversible(t instrumentation.Target) bool { return t.Knob.Spec().Reversible }

// IsRoutine reports whether a target's knob may move in every cycle.
func IsRoutine(t instrumentation.Target) bool { return t.Knob.Spec().Routine }

// IsApprovable reports whether an operator can carry out advice for a knob, which then needs no upkeep.
func IsApprovable(knob instrumentation.Knob) bool {
	spec := knob.Spec()
	return spec.Lifetime == instrumentation.Once && (spec.IsSize || spec.Disruption == instrumentation.RestartsWorker)
}

// IsExclusive reports whether a target needs an action of its own.
func IsExclusive(t instrumentation.Target) bool { return t.Knob.Spec().Exclusive }

// IsWorkers reports whether a target changes how many workers there are.
func IsWorkers(t instrumentation.Target) bool { return t.Knob.Spec().OtherWorkers != nil }

// OnlyChangeWorkers reports whether a change starts or stops workers while the topology runs on.
func OnlyChangeWorkers(list []instrumentation.Target) bool {
	return Disruption(list) == instrumentation.ChangesWorkers
}

// EmptyWorkers reports whether such a change stops some, which must first be emptied.
func EmptyWorkers(list []instrumentation.Target) bool {
	return OnlyChangeWorkers(list) && slices.ContainsFunc(list, Shrinks)
}

// StartWorkers reports whether any worker starts, or starts again, in a change.
func StartWorkers(list []instrumentation.Target) bool {
	return Disruption(list).Restarts() || OnlyChangeWorkers(list) && slices.ContainsFunc(list, Grows)
}

// Redeploy reports whether the topology comes back from a change under a new ID.
func Redeploy(list []instrumentation.Target) bool {
	return slices.ContainsFunc(list, func(t instrumentation.Target) bool { return t.Knob.Spec().Redeploys })
}

// Disruption returns the greatest disruption of any of the targets.
func Disruption(list []instrumentation.Target) (worst instrumentation.Disruption) {
	for _, t := range list {
		worst = max(worst, t.Knob.Spec().Disruption)
	}
	return worst
}

// Only returns a copy with the targets that keep accepts.
func Only(list []instrumentation.Target, keep func(instrumentation.Target) bool) []instrumentation.Target {
	return slices.DeleteFunc(slices.Clone(list), func(t instrumentation.Target) bool { return !keep(t) })
}

// Without returns a copy with the targets that drop does not accept.
func Without(list []instrumentation.Target, drop func(instrumentation.Target) bool) []instrumentation.Target {
	return slices.DeleteFunc(slices.Clone(list), drop)
}

// SameKnob reports whether two targets turn the same knob of the same subject.
func SameKnob(a, b instrumentation.Target) bool { return a.Knob == b.Knob && a.Subject == b.Subject }

// Find returns the target in the list that turns the same knob as another.
func Find(list []instrumentation.Target, other instrumentation.Target) (t instrumentation.Target, found bool) {
	for _, t := range list {
		if SameKnob(t, other) {
			return t, true
		}
	}
	return instrumentation.Target{}, false
}

// In returns a test for the targets whose knob and subject a list turns too.
func In(list []instrumentation.Target) func(instrumentation.Target) bool {
	return func(t instrumentation.Target) bool {
		_, found := Find(list, t)
		return found
	}
}

// Reversed returns the targets that lead back.
func Reversed(list []instrumentation.Target) []instrumentation.Target {
	list = slices.Clone(list)
	for i, t := range list {
		list[i].From, list[i].To = t.To, t.From
	}
	return list
}

// Same reports whether two lists ask for the same values, in any order.
func Same(a, b []instrumentation.Target) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(t instrumentation.Target) bool {
		other, found := Find(b, t)
		return !found || other.To != t.To || other.Node != t.Node || other.Grant != t.Grant
	})
}

// Merge returns the targets that stand after some changes, in a fixed order.
func Merge(standing, changes []instrumentation.Target) []instrumentation.Target {
	type key struct {
		knob    instrumentation.Knob
		subject string
	}
	var merged []instrumentation.Target
	seen := map[key]bool{}
	for _, t := range slices.Concat(changes, standing) {
		t.From = 0
		if !seen[key{t.Knob, t.Subject}] && t.To > 0 {
			merged = append(merged, t)
		}
		seen[key{t.Knob, t.Subject}] = true
	}
	slices.SortFunc(merged, func(a, b instrumentation.Target) int {
		return cmp.Or(cmp.Compare(a.Knob, b.Knob), cmp.Compare(a.Subject, b.Subject))
	})
	return merged
}

// Replace returns the targets that stand once some have taken the place of all others of their knobs.
func Replace(standing, whole []instrumentation.Target) []instrumentation.Target {
	return Merge(Without(standing, func(t instrumentation.Target) bool { return Has(whole, t.Knob) }), whole)
}

// Describe lists targets in a sentence.
func Describe(list []instrumentation.Target) string {
	parts := make([]string, len(list))
	for i, t := range list {
		parts[i] = t.Knob.Spec().Describe(t)
	}
	return strings.Join(parts, ", ")
}

// TasksOfBusiest returns how many tasks the busiest of so many executors has.
func TasksOfBusiest(tasks, executors int) int { return (tasks + executors - 1) / executors }

// Overlay returns two lists of changes as one, in which the later prevail. Unlike Merge, it keeps withdrawals.
func Overlay(earlier, later []instrumentation.Target) []instrumentation.Target {
	return slices.Concat(later, Without(earlier, In(later)))
}
