package sizing

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/internal/prose"
)

// Hazard says, in a clause, why some targets could crash the workers. It returns "" if they
// resize nothing, or are safe. The guard refuses the same sizes.
func Hazard(t *instrumentation.Topology, targets []instrumentation.Target) string {
	if !slices.ContainsFunc(targets, resizes) {
		return ""
	}
	executors := 0
	for i := range t.Components {
		executors += t.Components[i].ExecutorsAfter(targets)
	}
	if executors < t.WorkersAfter(targets) {
		// The engine starts no worker without an executor.
		targets = append([]instrumentation.Target{Workers(t, executors)}, targets...)
	}
	return cmp.Or(t.HeapShortage(targets), t.UnsafeCrossing(targets))
}

// whyUnsafe is [Hazard], and also objects to sizes under which a load-aware shuffle would overload a stage.
func whyUnsafe(t *instrumentation.Topology, targets []instrumentation.Target, mayGrow bool) string {
	targets, starved := keepFed(t, targets, mayGrow)
	return cmp.Or(Hazard(t, targets), starved)
}

// Safe returns as much of some targets as is safe, with any executors that load-aware shuffles need under
// them, and a sentence on what it held back. More executors go ahead even if the workers must stay as they are.
func Safe(t *instrumentation.Topology, targets []instrumentation.Target) (safe []instrumentation.Target, held string) {
	mayGrow := slices.ContainsFunc(targets, Grows)
	why := whyUnsafe(t, targets, mayGrow)
	if why == "" {
		safe, _ = keepFed(t, targets, mayGrow)
		const local = "the load-aware shuffle feeds only the executors in its senders' workers"
		return safe, describeHold(t, targets, safe, local)
	}
	var risky []instrumentation.Target
	for _, target := range targets {
		switch {
		case target.Knob == instrumentation.Workers:
			// Workers cost more than threads, so they have the first claim on the heap.
			risky = slices.Insert(risky, 0, target)
		case target.Knob == instrumentation.Executors && target.To < target.From:
			risky = append(risky, target)
		default:
			safe = append(safe, target)
		}
	}
	for _, target := range risky {
		step := math.Copysign(1, target.From-target.To)
		for target.To != target.From && whyUnsafe(t, append(slices.Clip(safe), target), mayGrow) != "" {
			target.To += step
		}
		if target.To != target.From {
			safe = append(safe, target)
		}
	}
	safe, _ = keepFed(t, safe, mayGrow)
	if Hazard(t, safe) != "" {
		safe = slices.DeleteFunc(safe, resizes)
	}
	return safe, describeHold(t, targets, safe, why)
}

// describeHold names the sizes at which the wanted targets were stopped, if any were.
func describeHold(t *instrumentation.Topology, wanted, safe []instrumentation.Target, why string) string {
	var sizes []string
	for _, target := range wanted {
		switch c := t.Component(target.Subject); {
		case !resizes(target) || slices.Contains(safe, target):
		case target.Knob == instrumentation.Workers:
			sizes = append(sizes, prose.Plural(t.WorkersAfter(safe), "worker"))
		case c != nil && (!Grows(target) || c.ExecutorsAfter(safe) < int(target.To)):
			sizes = append(sizes, prose.Plural(c.ExecutorsAfter(safe), "executor")+" of "+c.Name)
		}
	}
	if len(sizes) == 0 {
		return ""
	}
	return fmt.Sprintf("It holds at %s, because %s.", strings.Join(sizes, " and "), why)
}

// Workers returns the target for a number of workers in all. The extra ones among them stay as they are.
func Workers(t *instrumentation.Topology, workers int) instrumentation.Target {
	from, to := t.BaseWorkers(), workers-t.ExtraWorkersUp()
	return instrumentation.Target{Knob: instrumentation.Workers, From: float64(from), To: float64(to)}
}

func resizes(t instrumentation.Target) bool {
	return t.Knob == instrumentation.Executors || t.Knob == instrumentation.Workers
}

// Grows reports whether a target adds executors or workers.
func Grows(t instrumentation.Target) bool { return resizes(t) && t.To > t.From }
