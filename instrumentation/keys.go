package instrumentation

import (
	"cmp"
	"fmt"
	"slices"
)

// Keys moves the keys of a spread, keyed stage so as to even out its measured load. The spouts pause
// meanwhile. Its value is [KeyBalance.Moves], and a target raises that by one. A change of
// [ExtraWorkers] moves keys by itself.
const Keys Knob = "keys"

// KeyBalance is how the load of a keyed stage falls on its executors.
type KeyBalance struct {
	// PerExtraWorker is what the stage has in each extra worker, if its entry lists it as stateless.
	PerExtraWorker int
	// Moves counts the times that its keys were moved.
	Moves int
	// Tuples is how many were counted for the three shares below, which are zero without any.
	Tuples int
	// Busiest is the busiest executor's share of them, and Evened what that would be after a move.
	Busiest, Evened float64
	// Hottest is the share of the largest group of keys, which no move divides.
	Hottest float64
	// Fault, if not empty, says in a clause why the last move failed.
	Fault string `json:",omitzero"`
}

// IsKeyed reports whether the probe picks the executor for each of the component's keys.
// The keys move only if it is also spread.
func (c *Component) IsKeyed() bool { return c.Keys.PerExtraWorker > 0 }

// HasSpreadStage reports whether an extra worker would have anything to do.
func (t *Topology) HasSpreadStage() bool {
	return slices.ContainsFunc(t.Components, func(c Component) bool { return c.IsSpread() })
}

// SpreadStateless makes spread stages of the keyed ones that are named, and of no other keyed ones.
// It replaces the list of components, which others may be reading.
func (t *Topology) SpreadStateless(names []string) {
	if t.Elastic.Max == 0 {
		return
	}
	t.Components = slices.Clone(t.Components)
	for i := range t.Components {
		switch c := &t.Components[i]; {
		case !c.IsKeyed():
		case slices.Contains(names, c.Name):
			c.PerExtraWorker = c.Keys.PerExtraWorker
		default:
			c.PerExtraWorker = 0
		}
	}
}

// MovableStages returns the names of the stages whose keys may move.
func (t *Topology) MovableStages() (names []string) {
	for i := range t.Components {
		if c := &t.Components[i]; c.IsKeyed() && c.IsSpread() {
			names = append(names, c.Name)
		}
	}
	return names
}

func currentKeys(t *Topology, target Target) (float64, bool) {
	if c := t.Component(target.Subject); c != nil {
		return float64(c.Keys.Moves), c.IsKeyed() && c.IsSpread()
	}
	return 0, false
}

func boundedByNextMove(_ *Topology, target Target) Bounds {
	return Bounds{target.From, target.From + 1, "one move at a time"}
}

func missingKeys(t *Topology, target Target) string {
	if c := t.Component(target.Subject); c != nil && float64(c.Keys.Moves) < target.To {
		return cmp.Or(c.Keys.Fault, fmt.Sprintf("the keys of %s have not moved", c.Name))
	}
	return ""
}

func describeKeys(t Target) string { return "the keys of " + t.Subject + " to an even load" }
