package guard

import (
	"fmt"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// crashHazard is one way in which a change can crash the workers.
type crashHazard struct {
	reason plugins.Reason
	// risk says in a clause why the targets are unsafe, or returns "".
	risk func(*instrumentation.Topology, []instrumentation.Target) string
	// suspects pick the targets to leave out, one kind after another, until the rest is safe.
	suspects []func(instrumentation.Target) bool
}

func mergesWorkers(t instrumentation.Target) bool {
	return t.Knob == instrumentation.Workers && targets.Shrinks(t)
}
func addsWorkers(t instrumentation.Target) bool {
	return targets.IsWorkers(t) && targets.Grows(t)
}

// crashHazards has the heaps first, since a merge that is left out may have been what kept a stream in one worker.
var crashHazards = []crashHazard{
	{
		plugins.NoMemory,
		(*instrumentation.Topology).HeapShortage,
		[]func(instrumentation.Target) bool{mergesWorkers, targets.Shrinks},
	},
	{
		plugins.Unserializable,
		(*instrumentation.Topology).UnsafeCrossing,
		[]func(instrumentation.Target) bool{addsWorkers},
	},
}

// preventCrashes leaves out of a policy's change what could crash the workers. An operator's change is refused
// whole, and only on evidence: missing readings never stand in a person's way. Going back is always allowed.
func preventCrashes(r *review, v Verdict) Verdict {
	measured := !slices.ContainsFunc(r.Topology.Workers, func(w instrumentation.Worker) bool {
		_, known := w.Memory.LiveMB.Get()
		return !known
	})
	// Workers that are emptied and stopped move nothing into the others.
	if r.repairs || targets.EmptyWorkers(v.Targets) || r.By != state.Policy && (r.By != state.Operator || !measured) {
		return v
	}
	for _, hazard := range crashHazards {
		risk := hazard.risk(r.Topology, v.Targets)
		if risk == "" || r.Passes(hazard.reason) {
			continue
		}
		kept, dropped := hazard.safePart(r.Topology, v.Targets)
		if len(kept) == 0 || r.By == state.Operator {
			return Refuse(hazard.reason, "Taking %s could crash its workers: %s.", targets.Describe(v.Targets), risk)
		}
		text := fmt.Sprintf("It does not take %s: %s.", targets.Describe(dropped), risk)
		v = Verdict{Targets: kept, Text: sentences(v.Text, text)}
	}
	return v
}

// safePart divides the targets into those that are safe together, which may be none, and the others.
func (h crashHazard) safePart(
	t *instrumentation.Topology,
	asked []instrumentation.Target,
) (kept, dropped []instrumentation.Target) {
	kept = slices.Clone(asked)
	for _, suspect := range h.suspects {
		dropped = append(dropped, targets.Only(kept, suspect)...)
		kept = slices.DeleteFunc(kept, suspect)
		if h.risk(t, kept) == "" {
			return kept, dropped
		}
	}
	return nil, asked
}
