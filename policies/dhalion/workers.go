package dhalion

import (
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// Machines are added to stay under the one share of their cores, and given up below the other.
const fullMachines, idleMachines = 0.85, 0.7

// repack does what Heron's packing does for the authors: executors are no use without cores to run
// on. It returns the change of workers, if any, for so many times the CPU that is used now.
func (e *Evidence) repack(factor float64, growing bool) []instrumentation.Target {
	h := sizing.FindHosting(e.Topology, e.cluster, false)
	if h == nil || !slices.Contains(e.Knobs, instrumentation.Workers) {
		return nil
	}
	cores := h.CoresAt(e.Topology, factor)
	present, workers := len(e.Workers), len(e.Workers)
	if machines := h.Fit(cores / fullMachines); growing && machines > h.Present {
		workers = max(present, h.WorkersOn(machines))
	} else if machines := h.Fit(cores / idleMachines); !growing && machines < h.Nodes {
		workers = min(present, e.Limits.Workers.Clamp(h.WorkersOn(machines)))
	}
	if workers == present {
		return nil
	}
	return []instrumentation.Target{{Knob: instrumentation.Workers, From: float64(present), To: float64(workers)}}
}
