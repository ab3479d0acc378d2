package mpc

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

func TestCapsAreLoosenedOnlyWhileWeightsAreInForce(t *testing.T) {
	// Three classes claim 2.5 cores each, of 4. The middle one falls short with the lowest at its floor.
	middleCap := func(lowest instrumentation.Allotment) float64 {
		snapshot := instrumentation.Snapshot{
			Local: true, Nodes: []instrumentation.Node{{ID: "a", Cores: instrumentation.Known(4.0)}},
		}
		for i, name := range []string{"high", "middle", "low"} {
			job := chain(time.Second, 0.025)
			job.ID, job.Class = name, instrumentation.Class{Name: name, Weight: float64(3 - i), Floor: 0.05}
			job.Knobs = []instrumentation.Knob{instrumentation.Cap, instrumentation.Weight}
			job.Components[0].Executors = nil
			job.Workers[0].Allotment.Weight = 1
			snapshot.Topologies = append(snapshot.Topologies, *job)
		}
		snapshot.Topologies[2].Workers[0].Allotment = lowest
		proposals, _ := New().Propose(t.Context(), snapshot)
		middle := instrumentation.Topology{Standing: proposals[1].Targets}
		return middle.Stands(instrumentation.Cap, "a:1")
	}
	const fair = capSlack * (usable*4 - 2.5 - 0.05*4)
	near(t, "with weights", middleCap(instrumentation.Allotment{Weight: 1}), fair+capSlack*looseness*4, 0.15)
	near(t, "with a weight that does nothing",
		middleCap(instrumentation.Allotment{Cause: "it has a cgroup of its own"}), fair, 0.15)
	near(t, "before any weight is seen", middleCap(instrumentation.Allotment{}), fair, 0.15)
}
