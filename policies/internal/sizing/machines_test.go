package sizing

import (
	"fmt"
	"math"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
)

func TestHostingRespectsEachNodesLimitAndTheMachinesCores(t *testing.T) {
	for name, test := range map[string]struct {
		limit, machine    float64
		slowed            bool
		all, open         float64
		nodesForSevenMore int
	}{
		"pods on a large machine":     {limit: 4, machine: 32, all: 12, open: 11, nodesForSevenMore: 3},
		"pods on a small machine":     {limit: 4, machine: 6, all: 6, open: 5, nodesForSevenMore: 2},
		"nodes without limits":        {limit: 6, machine: 6, all: 6, open: 5, nodesForSevenMore: 1},
		"slowed in a pod that's full": {limit: 4, machine: 32, slowed: true, all: 12, open: 10.8, nodesForSevenMore: 3},
	} {
		// The topology uses 3.8 cores of the first node, and another uses one of the second.
		var nodes []instrumentation.Node
		for i, used := range []float64{3.8, 1, 0} {
			nodes = append(nodes, instrumentation.Node{
				ID: fmt.Sprint(i), Machine: "m", Cores: instrumentation.Known(test.limit),
				MachineCores: instrumentation.Known(test.machine),
				FreeSlots:    1, WorkerCPU: instrumentation.Known(used),
				IdleCPU: instrumentation.Known(min(test.limit-used, test.machine-4.8)),
			})
		}
		top := &instrumentation.Topology{
			Workers: []instrumentation.Worker{{Node: "0", CPU: instrumentation.Known(3.8)}},
			Knobs:   []instrumentation.Knob{instrumentation.Workers},
		}
		cluster := NewCluster(nodes)
		h := FindHosting(top, cluster, test.slowed)
		if cluster.Cores() != test.all || h.Whole > test.all || math.Abs(h.Cores()-test.open) > 1e-9 {
			t.Errorf("%s: %v cores in all, and %v of %v open to it", name, cluster.Cores(), h.Cores(), h.Whole)
		}
		if got := h.Fit(10.8); got != test.nodesForSevenMore {
			t.Errorf("%s: it would use %d nodes", name, got)
		}
	}
}
