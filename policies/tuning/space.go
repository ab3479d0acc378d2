package tuning

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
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
	min, max float64
	whole    bool
	// bound names what sets max.
	bound string
	// usual is the range when none is given. If it is nil, it is tuned only when it is named.
	usual []float64
	// untyped is a setting of which nothing is known, and that the engine's client checks.
	untyped bool
}

func (a *axis) limitTo(most int, bound string) {
	if most > 0 && float64(most) < a.max {
		a.max, a.bound = float64(most), bound
	}
}

// spaceBuilder works out what may be tuned in a topology, and over which values.
type spaceBuilder struct {
	topology *instrumentation.Topology
	knobs    knobs
	nodes    []instrumentation.Node
	// spans are the user's ranges, by name.
	spans map[string]span
}

// build joins the user's ranges with the topology's limits. sizes are DS2's, if known.
func (b spaceBuilder) build(sizes map[string]int) (space []Dimension, notes []string, _ error) {
	if b.knobs.resubmitted && b.topology.StateByTask {
		return nil, nil, errors.New("its stored state is keyed by task, so it may only be tuned while it runs")
	}
	axes, spans := b.axes(sizes), b.spans
	names := []string{everyBolt}
	for _, a := range axes {
		names = append(names, a.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(spans)) {
		if err := strictyaml.OneOf(name, names); err != nil && b.isFreeSetting(name) {
			axes = append(axes,
				axis{
					Dimension: Dimension{Name: name, Role: Other, Subject: name}, min: math.Inf(-1), max: math.Inf(1),
					untyped: true,
				})
		} else if err != nil {
			return nil, nil, b.explainUnknown(name, names)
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
		if own, _ := b.knobs.own(knobOf(a.Dimension)); !b.canReturn(a, own) {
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
			notes = append(notes,
				fmt.Sprintf("%s is tried only from %v to %v, because of %s.", a.Name, d.Values[0], d.Values[d.last()],
					a.bound))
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
func (b spaceBuilder) canReturn(a axis, own float64) bool {
	byRebalance := !b.knobs.resubmitted &&
		(a.Role == Workers || a.Role.ofExecutors() && !b.knobs.byWidth(b.topology.Component(a.Subject)))
	return a.min <= a.max && (!byRebalance || own >= a.min && own <= a.max)
}

// isFreeSetting reports whether a name could be a setting that only a submit can give.
func (b spaceBuilder) isFreeSetting(name string) bool {
	return b.knobs.resubmitted && strings.Contains(name, ".") && !strings.HasPrefix(name, executorsPrefix) &&
		!strings.HasPrefix(name, "weir.") &&
		!slices.Contains([]string{
			pendingKey, "topology.workers", "topology.acker.executors", "topology.tasks", "topology.name",
		}, name)
}

func (b spaceBuilder) explainUnknown(name string, known []string) error {
	component, ofExecutors := strings.CutPrefix(name, executorsPrefix)
	own := map[string]string{
		pendingKey: "max_pending", "topology.workers": "workers", "topology.acker.executors": "ackers",
	}[name]
	switch nearest, near := strictyaml.Nearest(name, known); {
	case own != "":
		return fmt.Errorf("%s: call it %s", name, own)
	case ofExecutors && slices.Contains(b.topology.Limits.Excluded, component):
		return fmt.Errorf("%s: %s", name, sizing.WhyExcluded(b.topology.Component(component)))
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
		return d, false,
			fmt.Errorf("it takes %s, not %.100q", map[bool]string{true: "true or false", false: "numbers"}[a.Flag],
				spell(s.Show(s.Values[0])))
	}
	if i := slices.IndexFunc(s.Values, func(v float64) bool { return v != math.Trunc(v) }); a.whole && i >= 0 {
		return d, false, fmt.Errorf("it takes whole numbers, not %v", s.Values[i])
	}
	outside := func(v float64) bool { return v < a.min || v > a.max }
	switch {
	case s.Values == nil && a.usual == nil && a.Values == nil:
		return d, false, errors.New("no range can be derived for it; give one")
	case s.Values == nil:
		d.Values = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.usual, a.Values))))
	case s.between && s.Values[0] <= a.max && s.Values[1] >= a.min:
		d.Values = geometricRange(max(s.Values[0], a.min), min(s.Values[1], a.max), a.whole)
	default:
		d.Values = slices.Clone(s.Values)
	}
	d.Values = slices.DeleteFunc(d.Values, outside)
	if len(d.Values) == 0 {
		return d, false,
			fmt.Errorf("the range is empty, as it can only be from %v to %v, because of %s", a.min, a.max, a.bound)
	}
	return d, slices.ContainsFunc(s.Values, outside), nil
}

func (b spaceBuilder) axes(sizes map[string]int) (axes []axis) {
	if b.knobs.offers(instrumentation.Workers) {
		axes = append(axes, b.workersAxis())
	}
	for i := range b.topology.Components {
		if component := &b.topology.Components[i]; component.Role != instrumentation.System &&
			!slices.Contains(b.topology.Limits.Excluded, component.Name) {
			axes = append(axes, b.executorsAxis(component, sizes[component.Name]))
		}
	}
	if b.knobs.offers(instrumentation.InFlight) || b.topology.Setting(pendingKey) != nil {
		a := axis{
			Dimension: Dimension{Name: "max_pending", Role: Pending, Subject: pendingKey}, min: 1, max: 1e6,
			whole: true, bound: "the guard's limit on tuples in flight",
		}
		own, _ := b.knobs.own(knobOf(a.Dimension))
		a.usual = []float64{10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000, own}
		axes = append(axes, a)
	}
	for _, s := range b.topology.Settings {
		a := axis{
			Dimension: Dimension{Name: s.Key, Role: Other, Subject: s.Key, Flag: s.Flag}, min: s.Min, max: s.Max,
			whole: s.Whole, bound: "what the engine takes",
		}
		a.Fractional = !s.Whole
		if own, _ := b.knobs.own(knobOf(a.Dimension)); s.Flag {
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

func (b spaceBuilder) workersAxis() axis {
	// The paper's best had several workers on each node.
	const perNode = 4
	a := axis{
		Dimension: Dimension{Name: "workers", Role: Workers}, min: float64(max(b.topology.Limits.Workers.Min, 1)),
		max: maxThreads, whole: true,
	}
	slots := len(b.topology.Workers)
	for _, n := range b.nodes {
		slots += n.FreeSlots
	}
	if !b.topology.OnDemand {
		a.limitTo(slots, "the free slots")
	}
	a.limitTo(b.topology.Limits.Workers.Max, "limits.workers")
	if !b.knobs.resubmitted &&
		b.topology.UnsafeCrossing([]instrumentation.Target{{Knob: instrumentation.Workers, To: a.max}}) != "" {
		a.limitTo(len(b.topology.Workers), "tuples that may not serialize")
	}
	own, _ := b.knobs.own(knobOf(a.Dimension))
	a.usual = append(geometricRange(a.min,
		max(a.min, min(a.max, max(2*own, float64(min(perNode*len(b.nodes), 4*int(own)))))), true), own)
	return a
}

func (b spaceBuilder) executorsAxis(component *instrumentation.Component, needed int) axis {
	a := axis{
		Dimension: Dimension{Name: executorsPrefix + component.Name, Role: Bolt, Subject: component.Name},
		min:       float64(max(b.topology.Limits.Executors.Min, 1)), max: maxThreads, whole: true,
		bound: "Weir's own limit",
	}
	own, _ := b.knobs.own(knobOf(a.Dimension))
	enough := max(2*own, 3*float64(needed), 4)
	switch component.Role {
	case instrumentation.Acker:
		a.Name, a.Role = "ackers", Ackers
	case instrumentation.Spout:
		a.Role = Spout
	default:
		enough = max(enough, 8)
	}
	a.limitTo(b.topology.Limits.Executors.Max, "limits.executors")
	a.limitTo(component.Source.Partitions.Or(0), "its source's partitions")
	_, named := b.spans[a.Name]
	switch {
	case b.knobs.byWidth(component):
		a.limitTo(len(component.Executors), "its spare executors")
	case !b.knobs.resubmitted:
		a.limitTo(component.Tasks, "its tasks")
	case !named && !b.maySplit(component):
		a.limitTo(component.Tasks, "its tasks: more could change its results, so it gets them only if it is named")
	}
	a.usual = append(geometricRange(a.min, max(a.min, min(a.max, enough)), true), own, float64(needed))
	return a
}

// maySplit reports whether more instances of a component are sure to give the same results.
func (b spaceBuilder) maySplit(component *instrumentation.Component) bool {
	_, partitioned := component.Source.Partitions.Get()
	if component.Role != instrumentation.Bolt {
		return component.Role == instrumentation.Acker || partitioned
	}
	isSink := !slices.ContainsFunc(b.topology.Edges, func(e instrumentation.Edge) bool {
		return e.From == component.Name && b.topology.Component(e.To) != nil &&
			b.topology.Component(e.To).Role == instrumentation.Bolt
	})
	return component.Unmeasurable == "" && len(b.topology.Restart.Loses) == 0 &&
		(!isSink || len(component.Executors) > 1) &&
		!slices.ContainsFunc(b.topology.Edges, func(e instrumentation.Edge) bool {
			return e.To == component.Name &&
				!slices.Contains([]instrumentation.Grouping{
					instrumentation.Shuffle, instrumentation.LocalOrShuffle, instrumentation.Fields,
				}, e.Grouping)
		})
}
