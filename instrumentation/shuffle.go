package instrumentation

import "slices"

// FedByLoadAwareShuffle reports whether any input of a component is [Edge.LoadAware]. Its tasks'
// rates then say nothing, and its executors in some workers may be idle while others are saturated.
func (t *Topology) FedByLoadAwareShuffle(c *Component) bool {
	return slices.ContainsFunc(t.Edges, func(e Edge) bool { return e.LoadAware && e.To == c.Name })
}
