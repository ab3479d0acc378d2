package status

import (
	"math"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
)

// Profile returns the costs that have been measured so far, and some nodes.
func Profile(t *control.Topology, nodes []instrumentation.Node) api.Profile {
	out := api.Profile{Topology: t.Name, Components: []api.ComponentProfile{}, Nodes: []api.ProfiledNode{}}
	shortest := math.Inf(1)
	for _, c := range t.Components {
		if c.Role != instrumentation.Spout && c.Role != instrumentation.Bolt {
			continue
		}
		own := api.ComponentProfile{Name: c.Name, Role: c.Role, Executors: len(c.Executors), Inputs: []string{}}
		for _, edge := range t.Edges {
			if edge.To == c.Name {
				own.Inputs = append(own.Inputs, edge.From)
			}
		}
		for _, e := range c.Executors {
			measured := t.Profile.Executors[instrumentation.ExecutorName(c.Name, e.FirstTask)]
			shortest = min(shortest, measured.Span.Seconds())
			if measured.Span > 0 {
				own.Costs = own.Costs.Merge(measured.Costs)
				own.Rate = max(own.Rate, float64(measured.Costs.Count())/measured.Span.Seconds())
			}
		}
		own.Costs = append(instrumentation.Histogram{}, own.Costs...)
		out.Components = append(out.Components, own)
	}
	if !math.IsInf(shortest, 1) {
		out.Seconds = shortest
	}
	for _, n := range nodes {
		node := api.ProfiledNode{Name: n.ID, Labels: n.Labels}
		if cores, known := n.Cores.Get(); known {
			node.Cores = instrumentation.Known(int(cores))
		}
		out.Nodes = append(out.Nodes, node)
	}
	return out
}
