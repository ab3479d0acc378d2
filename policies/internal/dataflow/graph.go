package dataflow

import (
	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// Graph is a topology with its components numbered as in the snapshot.
type Graph struct {
	*instrumentation.Topology
	Widths   sizing.Widths
	Activity []instrumentation.Activity
	edges    []edge
	// inputs lists each component's incoming edges, as indices into edges.
	inputs [][]int
	// cyclic is set unless all edges lead down the list of components.
	cyclic bool
}

type edge struct {
	from, to int
	instrumentation.Edge
}

func newGraph(whole *instrumentation.Topology) *Graph {
	t, widths := sizing.Narrowed(whole)
	g := &Graph{
		Topology: t, Widths: widths, Activity: make([]instrumentation.Activity, len(t.Components)),
		inputs: make([][]int, len(t.Components)),
	}
	index := make(map[string]int, len(t.Components))
	for i := range t.Components {
		index[t.Components[i].Name] = i
		g.Activity[i] = t.Components[i].Activity()
	}
	for _, e := range t.Edges {
		from, fromKnown := index[e.From]
		to, toKnown := index[e.To]
		if fromKnown && toKnown && t.Components[to].Role != instrumentation.Spout {
			g.inputs[to] = append(g.inputs[to], len(g.edges))
			g.edges = append(g.edges, edge{from, to, e})
			g.cyclic = g.cyclic || to <= from
		}
	}
	return g
}

// unusable says why nothing can be concluded, or returns no reason.
func (g *Graph) unusable() (plugins.Reason, string) {
	if why := sizing.MissingReadings(g.Topology); why != "" {
		return plugins.NoData, why
	}
	if why := g.HeldBack(); why != "" {
		return plugins.Throttled, why
	}
	measurable, excuse := false, "it has no bolts"
	for i, c := range g.Components {
		if c.Role == instrumentation.System {
			continue
		}
		if why := g.unmeasurable(i); why == "" {
			measurable = true
		} else if c.Role == instrumentation.Bolt {
			excuse = c.Name + ": " + why
		}
	}
	if !measurable {
		return plugins.Unmeasurable, "No stage can be measured, so all are left alone (" + excuse + ")."
	}
	return "", ""
}

// unmeasurable says why a component has no useful time, or returns "".
func (g *Graph) unmeasurable(i int) string {
	if why := g.Components[i].Unmeasurable; why != "" {
		return why
	}
	if _, known := g.Activity[i].Useful.Get(); !known {
		return "its useful time is not reported"
	}
	return ""
}

// downstream marks the components that get any of a component's tuples, itself included.
func (g *Graph) downstream(source int) []bool {
	reached := make([]bool, len(g.Components))
	reached[source] = true
	for grew := true; grew; {
		grew = false
		for _, e := range g.edges {
			if reached[e.from] && !reached[e.to] {
				reached[e.to], grew = true, true
			}
		}
	}
	return reached
}

func (g *Graph) fedOnlyBy(i int, groupings ...instrumentation.Grouping) bool {
	return sizing.FedOnlyBy(g.Topology, &g.Components[i], groupings...)
}
