package guard

import (
	"fmt"
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// survival is one way in which a change can crash the workers.
type survival struct {
	reason plugins.Reason
	// risk says in a clause why the targets are unsafe, or returns "".
	risk func(*in.Topology, []in.Target) string
	// suspects pick the targets to leave out, one kind after another, until the rest is safe.
	suspects []func(in.Target) bool
}

func mergesWorkers(t in.Target) bool { return targets.OfWorkers(t) && targets.Shrinks(t) }
func addsWorkers(t in.Target) bool   { return targets.OfWorkers(t) && targets.Grows(t) }

var (
	heaps     = survival{plugins.NoMemory, (*in.Topology).HeapShortage, []func(in.Target) bool{mergesWorkers, targets.Shrinks}}
	crossings = survival{plugins.Unserializable, (*in.Topology).UnsafeCrossing, []func(in.Target) bool{addsWorkers}}
)

// protectWorkers leaves out of a policy's change what could crash the workers. An operator's change is refused
// whole, and only on evidence: missing readings never stand in a person's way. Going back is always allowed.
func (r *review) protectWorkers(v Verdict) Verdict {
	measured := !slices.ContainsFunc(r.Topology.Workers, func(w in.Worker) bool {
		_, known := w.Memory.LiveMB.Get()
		return !known
	})
	if r.ofOneWorker() || r.By != Policy && (r.By != Operator || !measured) {
		return v
	}
	// A merge that is left out can be what kept a stream in one worker, so the heaps come first.
	for _, rule := range []survival{heaps, crossings} {
		risk := rule.risk(r.Topology, v.Targets)
		if risk == "" || r.Passes(rule.reason) {
			continue
		}
		kept, dropped := rule.safePart(r.Topology, v.Targets)
		if len(kept) == 0 || r.By == Operator {
			return refuse(rule.reason, "Taking %s could crash its workers: %s.", targets.Describe(v.Targets), risk)
		}
		text := fmt.Sprintf("It does not take %s: %s.", targets.Describe(dropped), risk)
		v = Verdict{Targets: kept, Text: sentences(v.Text, text)}
	}
	return v
}

// safePart divides the targets into those that are safe together, which may be none, and the others.
func (s survival) safePart(t *in.Topology, asked []in.Target) (kept, dropped []in.Target) {
	kept = slices.Clone(asked)
	for _, suspect := range s.suspects {
		dropped = append(dropped, targets.Only(kept, suspect)...)
		kept = slices.DeleteFunc(kept, suspect)
		if s.risk(t, kept) == "" {
			return kept, dropped
		}
	}
	return nil, asked
}
