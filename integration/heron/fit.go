package heron

import (
	"fmt"
	"math"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// fit follows Heron's repacking, which keeps the instances to a container that the topology was submitted with.
func fit(t *instrumentation.Topology, _ []instrumentation.Node, targets []instrumentation.Target) engine.Fit {
	if t.PerWorker == 0 {
		return engine.Fit{}
	}
	executors := 0
	for i := range t.Components {
		executors += t.Components[i].ExecutorsAfter(targets)
	}
	// The tolerance keeps rounding from adding a container to an exact fit.
	const tolerance = 1e-6
	return engine.Fit{
		Workers:     int(math.Ceil(float64(executors)/t.PerWorker - tolerance)),
		WorkersRule: fmt.Sprintf("The engine starts a worker for every %.3g executors", t.PerWorker),
	}
}
