package tuning

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

const (
	executorsPrefix = "executors."
	// everyBolt gives one range to each bolt that has none of its own.
	everyBolt = executorsPrefix + "*"
	// maxThreads bounds what nothing else does.
	maxThreads = 4096
)

// axis is something that could be tuned, and its hard limits.
type axis struct {
	Dimension
	least, most float64
	whole       bool
	// bound names what sets most.
	bound string
	// usual is the range when none is given. If it is nil, it is tuned only when it is named.
	usual []float64
	// untyped is a setting of which nothing is known, and that the engine's client checks.
	untyped bool
}

func (a *axis) holdTo(most int, bound string) {
	if most > 0 && float64(most) < a.most {
		a.most, a.bound = float64(most), bound
	}
}

// deriveSpace joins the user's ranges with the topology's limits. sizes are DS2's, if known.
func (c *cycle) deriveSpace(sizes map[string]int) (space []Dimension, notes []string, _ error) {
	if c.resubmitted() && c.StateByTask {
		return nil, nil, errors.New("its stored state is keyed by task, so it may only be tuned while it runs")
	}
	axes, spans := c.axes(sizes), c.options.spans
	names := []string{everyBolt}
	for _, a := range axes {
		names = append(names, a.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(spans)) {
		if err := strictyaml.OneOf(name, names); err != nil && c.isFreeSetting(name) {
			axes = append(axes, axis{Dimension: Dimension{Name: name, Role: Other, Subject: name}, least: math.Inf(-1), most: math.Inf(1), untyped: true})
		} else if err != nil {
			return nil, nil, c.explainUnknown(name, names)
		}
	}
	for _, a := range axes {
		s, named := spans[a.Name]
		if !named && a.Role == Bolt {
			s, named = spans[everyBolt]
		}
		if !named && (len(spans) > 0 || a.usual == nil) {
			continue
		}
		if own, _ := c.own(knobOf(a.Dimension)); !c.canReturn(a, own) {
			why := fmt.Sprintf("it has %v, which is outside its limits, so it could not be put back", own)
			if _, itself := spans[a.Name]; itself {
				return nil, nil, fmt.Errorf("%s: %s", a.Name, why)
			}
			notes = append(notes, fmt.Sprintf("%s is not tuned: %s.", a.Name, why))
			continue
		}
		d, trimmed, err := a.fill(s)
		switch {
		case err != nil:
			return nil, nil, fmt.Errorf("%s: %w", a.Name, err)
		case trimmed:
			notes = append(notes, fmt.Sprintf("%s is tried only from %v to %v, because of %s.", a.Name, d.Values[0], d.Values[d.last()], a.bound))
		case len(d.Values) == 1 && s.Values == nil:
			if a.Role == Bolt || named {
				notes = append(notes, fmt.Sprintf("%s is not tuned, because of %s.", a.Name, a.bound))
			}
			continue
		}
		space = append(space, d)
	}
	if len(space) == 0 {
		return nil, nil, errors.New("nothing can be varied: " + strings.TrimSuffix(strings.Join(notes, " "), "."))
	}
	return space, notes, nil
}

// canReturn reports whether the guard would let a size have its own value again.
func (c *cycle) canReturn(a axis, own float64) bool {
	byRebalance := !c.resubmitted() && (a.Role == Workers || a.Role.ofExecutors() && !c.byWidth(c.Component(a.Subject)))
	return a.least <= a.most && (!byRebalance || own >= a.least && own <= a.most)
}

// isFreeSetting reports whether a name could be a setting that only a submit can give.
func (c *cycle) isFreeSetting(name string) bool {
	return c.resubmitted() && strings.Contains(name, ".") && !strings.HasPrefix(name, executorsPrefix) && !strings.HasPrefix(name, "weir.") &&
		!slices.Contains([]string{pendingKey, "topology.workers", "topology.acker.executors", "topology.tasks", "topology.name"}, name)
}

func (c *cycle) explainUnknown(name string, known []string) error {
	component, ofExecutors := strings.CutPrefix(name, executorsPrefix)
	own := map[string]string{pendingKey: "max_pending", "topology.workers": "workers", "topology.acker.executors": "ackers"}[name]
	switch nearest, near := strictyaml.Nearest(name, known); {
	case own != "":
		return fmt.Errorf("%s: call it %s", name, own)
	case ofExecutors && slices.Contains(c.Limits.Excluded, component):
		return fmt.Errorf("%s: %s", name, sizing.WhyExcluded(c.Component(component)))
	case near:
		return fmt.Errorf("%.200s: the topology has no such thing to tune; did you mean %q?", name, nearest)
	case ofExecutors:
		return fmt.Errorf("%.200s: the topology has no such spout or bolt", name)
	}
	return fmt.Errorf("%.200s: that cannot be tuned on this topology while it runs", name)
}

func (a axis) fill(s span) (d Dimension, trimmed bool, _ error) {
	d = a.Dimension
	switch {
	case a.untyped:
		d.Words, d.Flag = s.Words, s.Flag
		a.whole = s.between && s.Values[0] == math.Trunc(s.Values[0]) && s.Values[1] == math.Trunc(s.Values[1])
	case s.Words != nil || s.Values != nil && s.Flag != a.Flag:
		return d, false, fmt.Errorf("it takes %s, not %.100q", map[bool]string{true: "true or false", false: "numbers"}[a.Flag], spell(s.Show(s.Values[0])))
	}
	if i := slices.IndexFunc(s.Values, func(v float64) bool { return v != math.Trunc(v) }); a.whole && i >= 0 {
		return d, false, fmt.Errorf("it takes whole numbers, not %v", s.Values[i])
	}
	outside := func(v float64) bool { return v < a.least || v > a.most }
	switch {
	case s.Values == nil && a.usual == nil && a.Values == nil:
		return d, false, errors.New("no range can be derived for it; give one")
	case s.Values == nil:
		d.Values = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.usual, a.Values))))
	case s.between && s.Values[0] <= a.most && s.Values[1] >= a.least:
		d.Values = geometricRange(max(s.Values[0], a.least), min(s.Values[1], a.most), a.whole)
	default:
		d.Values = slices.Clone(s.Values)
	}
	d.Values = slices.DeleteFunc(d.Values, outside)
	if len(d.Values) == 0 {
		return d, false, fmt.Errorf("the range is empty, as it can only be from %v to %v, because of %s", a.least, a.most, a.bound)
	}
	return d, slices.ContainsFunc(s.Values, outside), nil
}

func (c *cycle) axes(sizes map[string]int) (axes []axis) {
	if c.offers(in.Workers) {
		axes = append(axes, c.workersAxis())
	}
	for i := range c.Components {
		if component := &c.Components[i]; component.Role != in.System && !slices.Contains(c.Limits.Excluded, component.Name) {
			axes = append(axes, c.executorsAxis(component, sizes[component.Name]))
		}
	}
	if c.offers(in.InFlight) || c.Setting(pendingKey) != nil {
		a := axis{Dimension: Dimension{Name: "max_pending", Role: Pending, Subject: pendingKey}, least: 1, most: 1e6, whole: true, bound: "the guard's limit on tuples in flight"}
		own, _ := c.own(knobOf(a.Dimension))
		a.usual = []float64{10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000, own}
		axes = append(axes, a)
	}
	for _, s := range c.Settings {
		a := axis{Dimension: Dimension{Name: s.Key, Role: Other, Subject: s.Key, Flag: s.Flag}, least: s.Min, most: s.Max, whole: s.Whole, bound: "what the engine takes"}
		a.Fractional = !s.Whole
		if own, _ := c.own(knobOf(a.Dimension)); s.Flag {
			a.Values = []float64{0, 1}
		} else if own > 0 {
			for factor := 0.125; factor <= 8; factor *= 2 {
				if value := own * factor; !s.Whole || value == math.Trunc(value) {
					a.Values = append(a.Values, value)
				}
			}
		}
		if s.Key != pendingKey {
			axes = append(axes, a)
		}
	}
	return axes
}

func (c *cycle) workersAxis() axis {
	// The paper's best had several workers on each node.
	const perNode = 4
	a := axis{Dimension: Dimension{Name: "workers", Role: Workers}, least: float64(max(c.Limits.Workers.Min, 1)), most: maxThreads, whole: true}
	slots := len(c.Workers)
	for _, n := range c.nodes {
		slots += n.FreeSlots
	}
	if !c.OnDemand {
		a.holdTo(slots, "the free slots")
	}
	a.holdTo(c.Limits.Workers.Max, "limits.workers")
	if !c.resubmitted() && c.UnsafeCrossing([]in.Target{{Knob: in.Workers, To: a.most}}) != "" {
		a.holdTo(len(c.Workers), "tuples that may not serialize")
	}
	own, _ := c.own(knobOf(a.Dimension))
	a.usual = append(geometricRange(a.least, max(a.least, min(a.most, max(2*own, float64(min(perNode*len(c.nodes), 4*int(own)))))), true), own)
	return a
}

func (c *cycle) executorsAxis(component *in.Component, needed int) axis {
	a := axis{
		Dimension: Dimension{Name: executorsPrefix + component.Name, Role: Bolt, Subject: component.Name},
		least:     float64(max(c.Limits.Executors.Min, 1)), most: maxThreads, whole: true, bound: "Weir's own limit",
	}
	own, _ := c.own(knobOf(a.Dimension))
	enough := max(2*own, 3*float64(needed), 4)
	switch component.Role {
	case in.Acker:
		a.Name, a.Role = "ackers", Ackers
	case in.Spout:
		a.Role = Spout
	default:
		enough = max(enough, 8)
	}
	a.holdTo(c.Limits.Executors.Max, "limits.executors")
	a.holdTo(component.Source.Partitions.Or(0), "its source's partitions")
	_, named := c.options.spans[a.Name]
	switch {
	case c.byWidth(component):
		a.holdTo(len(component.Executors), "its spare executors")
	case !c.resubmitted():
		a.holdTo(component.Tasks, "its tasks")
	case !named && !c.maySplit(component):
		a.holdTo(component.Tasks, "its tasks: more could change its results, so it gets them only if it is named")
	}
	a.usual = append(geometricRange(a.least, max(a.least, min(a.most, enough)), true), own, float64(needed))
	return a
}

// maySplit reports whether more instances of a component are sure to give the same results.
func (c *cycle) maySplit(component *in.Component) bool {
	_, partitioned := component.Source.Partitions.Get()
	if component.Role != in.Bolt {
		return component.Role == in.Acker || partitioned
	}
	isSink := !slices.ContainsFunc(c.Edges, func(e in.Edge) bool {
		return e.From == component.Name && c.Component(e.To) != nil && c.Component(e.To).Role == in.Bolt
	})
	return component.Unmeasurable == "" && len(c.Restart.Loses) == 0 && (!isSink || len(component.Executors) > 1) && !slices.ContainsFunc(c.Edges, func(e in.Edge) bool {
		return e.To == component.Name && !slices.Contains([]in.Grouping{in.Shuffle, in.LocalOrShuffle, in.Fields}, e.Grouping)
	})
}
