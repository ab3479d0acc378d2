package conformance

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// faults returns all that is wrong with a topology's description, whatever its phase.
func faults(t *instrumentation.Topology, nodes []instrumentation.Node, declared engine.Capabilities) error {
	var all []error
	unless := func(sound bool, format string, args ...any) {
		if !sound {
			all = append(all, fmt.Errorf(format, args...))
		}
	}
	unless(t.ID != "" && declared.Name != "", "it has no ID, or its engine declares nothing")
	unless(t.Phase != instrumentation.WarmingUp && t.Options == nil && t.Standing == nil && t.Outcomes == nil,
		"the engine filled in what is the sidecar's")
	for _, knob := range t.Knobs {
		unless(declared.Require(knob) == nil, "it offers the undeclared knob %s", knob)
	}
	for _, e := range t.Edges {
		unless(
			t.Component(e.From) != nil && t.Component(e.To) != nil && t.Component(e.To).Role != instrumentation.Spout,
			"the edge %v joins no components, or feeds a spout",
			e,
		)
	}
	for _, w := range t.Workers {
		unless(
			slices.ContainsFunc(nodes, func(n instrumentation.Node) bool { return n.ID == w.Node }),
			"%s is on no known node",
			w.ID,
		)
	}
	for _, c := range t.Components {
		for i, e := range c.Executors {
			name := instrumentation.ExecutorName(c.Name, e.FirstTask)
			unless(
				e.FirstTask <= e.LastTask && (i == 0 || c.Executors[i-1].LastTask < e.FirstTask),
				"%s is out of order",
				name,
			)
			unless(t.WorkerOf(name).ID != "", "%s is in no known worker", name)
			unless(e.Reading == nil || isSound(e.Reading, c.Name), "%s has the impossible reading %+v", name, e.Reading)
		}
	}
	return errors.Join(all...)
}

func isSound(r *instrumentation.Reading, component string) bool {
	isRate := func(rate float64) bool { return rate >= 0 && !math.IsInf(rate, 0) }
	var whole float64
	for _, share := range []instrumentation.Maybe[float64]{r.Useful, r.Idle, r.Blocked, r.Throttled} {
		whole += share.Or(0)
		if !isRate(share.Or(0)) {
			return false
		}
	}
	return whole <= 1+1e-9 && r.Window > 0 && r.Age >= 0 && r.Origin != "" && isRate(r.Acked) && isRate(r.Failed) &&
		isRate(r.Queue.Or(0)) &&
		!slices.ContainsFunc(r.In, func(f instrumentation.Flow) bool { return !isRate(f.Rate) }) &&
		!slices.ContainsFunc(r.Out, func(f instrumentation.Flow) bool {
			return !isRate(f.Rate) || f.Component != component
		})
}
