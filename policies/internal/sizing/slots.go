package sizing

import (
	"fmt"
	"slices"
	"sort"

	"github.com/weir-sidecar/weir/instrumentation"
)

// UsableBy returns the cluster with only the free slots whose cores a topology could put to use.
// If that is not all of them, a sentence says why.
func (c Cluster) UsableBy(t *instrumentation.Topology) (usable Cluster, why string) {
	mayStayLocal := slices.ContainsFunc(t.Edges,
		func(e instrumentation.Edge) bool { return e.LocalOnly != "" || e.LoadAware })
	if c.FreeSlots == 0 || !mayStayLocal {
		return c, ""
	}
	// Assume the most executors, so that only obstacles which they cannot remove count.
	var widest []instrumentation.Target
	for i := range t.Components {
		widest = withExecutors(widest, &t.Components[i], maxExecutors(t, &t.Components[i], true))
	}
	obstacle := func(added int) string {
		workers := len(t.Workers) + added
		if why := t.UnsafeCrossing(append(slices.Clip(widest), Workers(t, workers))); why != "" {
			return fmt.Sprintf("It gets no more workers, because %s.", why)
		}
		if why := idleWorker(t, workers); why != "" {
			return fmt.Sprintf("More workers would stay idle, because %s. %s", why, LocalityAdvice)
		}
		return ""
	}
	why = obstacle(c.FreeSlots)
	if why == "" {
		return c, ""
	}
	c.FreeSlots = sort.Search(c.FreeSlots-1, func(added int) bool { return obstacle(added+1) != "" })
	return c, why
}
