package instrumentation

import (
	"cmp"
	"fmt"
	"slices"
)

// Keys moves the keys of a [KeyBalance.Movable] stage so as to even out its measured load. The spouts
// pause meanwhile. Its value is [KeyBalance.Moves], and a target raises that by one. A change of
// [ExtraWorkers] moves keys by itself.
const Keys Knob = "keys"

// KeyBalance is how the load of a keyed stage falls on its executors.
type KeyBalance struct {
	// Routed is set if the probe picks the executor for each key. Movable is set if the
	// operator has also listed the stage as stateless, which makes it a spread stage.
	Routed, Movable bool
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

func currentKeys(t *Topology, target Target) (float64, bool) {
	if c := t.Component(target.Subject); c != nil {
		return float64(c.Keys.Moves), c.Keys.Movable
	}
	return 0, false
}

func boundedByNextMove(t *Topology, target Target) Bounds {
	if slices.Contains(t.Limits.Excluded, target.Subject) {
		return Bounds{target.From, target.From, "limits.exclude"}
	}
	return Bounds{target.From, target.From + 1, "the rule of one move at a time"}
}

func missingKeys(t *Topology, target Target) string {
	if c := t.Component(target.Subject); c != nil && float64(c.Keys.Moves) < target.To {
		return cmp.Or(c.Keys.Fault, fmt.Sprintf("the probes do not show the new table of %s", c.Name))
	}
	return ""
}

func describeKeys(t Target) string { return "the keys of " + t.Subject + " to an even load" }
