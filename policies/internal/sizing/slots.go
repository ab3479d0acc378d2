package sizing

import (
	"fmt"
	"slices"
	"sort"

	in "github.com/weir-sidecar/weir/instrumentation"
)

// UsableBy returns the cluster with only the free slots that a topology could put to use.
// If that is not all of them, a sentence says why.
func (c Cluster) UsableBy(t *in.Topology) (usable Cluster, why string) {
	if c.FreeSlots == 0 || !slices.ContainsFunc(t.Edges, func(e in.Edge) bool { return e.LocalOnly != "" }) {
		return c, ""
	}
	// Whatever more executors would mend is no bound.
	var widest []in.Target
	for i := range t.Components {
		stage := &t.Components[i]
		_, most := Bounds(t, stage)
		widest = append(widest, in.Target{Knob: in.Executors, Subject: stage.Name, To: float64(most)})
	}
	obstacle := func(added int) string {
		return t.UnsafeCrossing(append(slices.Clip(widest), Workers(t, len(t.Workers)+added)))
	}
	slots := sort.Search(c.FreeSlots, func(added int) bool { return obstacle(added+1) != "" })
	if slots == c.FreeSlots {
		return c, ""
	}
	c.FreeSlots = slots
	return c, fmt.Sprintf("It gets no more workers, because %s.", obstacle(slots+1))
}
