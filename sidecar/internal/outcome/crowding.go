package outcome

import (
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
)

// CrowdedNode returns the node on which a topology that is behind waits for a core, or "".
func CrowdedNode(t *instrumentation.Topology, nodes []instrumentation.Node, s health.Sample) string {
	if !s.Behind || t.HeldBack() != "" {
		return ""
	}
	stage, saturated := s.Bottleneck(t)
	if !saturated {
		return ""
	}
	return nodeWithoutCore(t, nodes, stage.Executors[health.PacesOf(stage).Busiest()])
}

// nodeWithoutCore returns an executor's node if it computes there and no core is idle, or "".
func nodeWithoutCore(t *instrumentation.Topology, nodes []instrumentation.Node, e instrumentation.Executor) string {
	const computes = 0.02
	w := slices.IndexFunc(t.Workers, func(w instrumentation.Worker) bool { return w.ID == e.Worker })
	if w < 0 || e.Reading.CPU.Or(0) <= computes {
		return ""
	}
	node := t.Workers[w].Node
	if slices.ContainsFunc(nodes, func(n instrumentation.Node) bool { return n.ID == node && health.IsFull(n) }) {
		return node
	}
	return ""
}
