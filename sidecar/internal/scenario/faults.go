package scenario

import (
	"maps"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/internal/strictyaml"
)

// maxFailing leaves some tuples to succeed.
const maxFailing = 0.99

// faultKeys are the kinds that take each key. A kind that lasts must be given those that it takes.
var faultKeys = map[string][]sim.FaultKind{
	"factor":        {sim.SlowExecutor, sim.CostChange, sim.SelectivityChange},
	"rate":          {sim.RateLimit},
	"share":         {sim.HotKey, sim.Failures},
	"until_restart": {sim.SlowExecutor},
}

func (c *checker) fault(path string, f sim.Fault, file *file, names map[string]bool) {
	c.require(path + ".at")
	c.require(path + ".kind")
	within(c, path+".at", f.At, 0, maxDuration)
	within(c, path+".for", f.For, 0, maxDuration)
	if !c.Faulty(path + ".kind") {
		c.faultFigures(path, f)
	}
	if c.Faulty("topologies") {
		return
	}
	var topologies, components []string
	for _, t := range file.Topologies {
		topologies = append(topologies, t.Name)
		if !f.Covers(t.Name) && !(sim.Fault{Topology: t.Name}).Covers(f.Topology) {
			continue
		}
		for _, component := range t.Components {
			components = append(components, component.Name)
			if need := unmetNeed(f.Kind, component); need != "" && component.Name == f.Component {
				c.Faultf(path+".component", "a fault of kind %s needs %s", f.Kind, need)
			}
		}
	}
	if err := strictyaml.OneOf(f.Topology, topologies); f.Topology != "" && !names[f.Topology] && err != nil {
		c.Faultf(path+".topology", "%v", err)
	} else if err := strictyaml.OneOf(f.Component, components); f.Component != "" && err != nil {
		c.Faultf(path+".component", "%v", err)
	}
}

func (c *checker) faultFigures(path string, f sim.Fault) {
	for _, key := range slices.Sorted(maps.Keys(faultKeys)) {
		switch takes := slices.Contains(faultKeys[key], f.Kind); {
		case !takes && c.Has(path+"."+key):
			c.Faultf(path+"."+key, "a fault of kind %s has none", f.Kind)
		case takes && f.Kind.Lasts():
			c.require(path + "." + key)
		}
	}
	if f.Kind.Lasts() {
		c.require(path + ".component")
	}
	if c.Faulty(path) {
		return
	}
	switch f.Kind {
	case sim.SlowExecutor:
		within(c, path+".factor", f.Factor, 1, 1e6)
	case sim.CostChange, sim.SelectivityChange:
		within(c, path+".factor", f.Factor, 1e-3, 1e3)
	case sim.RateLimit:
		within(c, path+".rate", f.Rate, 1e-6, maxRate)
	case sim.HotKey:
		within(c, path+".share", f.Share, 0, 1)
	case sim.Failures:
		within(c, path+".share", f.Share, 0, maxFailing)
	default:
	}
}

// unmetNeed returns what a component would have to be for a kind of fault, unless it is.
func unmetNeed(kind sim.FaultKind, c sim.Component) string {
	isSpout := len(c.Inputs) == 0
	switch {
	case kind == sim.HotKey && (isSpout || instrumentation.Grouping(c.Grouping) != instrumentation.Fields):
		return "a bolt with grouping: fields"
	case kind == sim.PartitionStuck && c.Partitions == 0:
		return "a spout with partitions"
	case kind == sim.SelectivityChange && isSpout:
		return "a bolt"
	}
	return ""
}
