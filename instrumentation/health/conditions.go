package health

import (
	"fmt"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

const (
	// Saturated is the useful share above which an executor sets the pace.
	Saturated = 0.9
	// Noticeable is the least share of time or tuples that is taken seriously.
	Noticeable = 0.05
	// staleAfter is how overdue the next reading must be for the last one to be stale.
	staleAfter = 5 * time.Second
	// minIdleCores is the share of a machine's cores below which none counts as idle.
	minIdleCores = 0.1
)

// IsBacklogged reports whether more tuples wait than arrive in a second. Fewer may be a batch in transit.
// It is what "behind" means for a source's backlog, and for a bolt's queue.
func IsBacklogged(waiting, rate float64) bool { return waiting > max(rate, 1) }

// IsHeldBack is what "behind" means for a spout whose backlog is unknown: it is blocked for a noticeable
// share of the time, and for longer than it is idle.
func IsHeldBack(a instrumentation.Activity) bool {
	return a.Blocked.Or(0) > max(Noticeable, a.Idle.Or(0))
}

// IsStale reports whether the reading after this one is overdue.
func IsStale(r *instrumentation.Reading) bool { return r != nil && r.Age > r.Window+staleAfter }

// MissingReadings says, in a clause, why a component's readings do not show it as it is now, or returns "".
func MissingReadings(c *instrumentation.Component) string {
	read, overdue := 0, time.Duration(0)
	for _, e := range c.Executors {
		if e.Reading != nil {
			read++
		}
		if IsStale(e.Reading) {
			overdue = max(overdue, e.Reading.Age)
		}
	}
	switch {
	case read == 0:
		return c.Name + " has no readings"
	case read < len(c.Executors):
		return fmt.Sprintf("%s has readings for only %d of %d executors", c.Name, read, len(c.Executors))
	case overdue > 0:
		return fmt.Sprintf("the readings of %s are %s old", c.Name, overdue.Round(time.Second))
	}
	return ""
}

// IsRepeat reports whether a reading is the previous one again, given how much later it ends.
// An engine repeats its readings until it has new ones.
func IsRepeat(later, window time.Duration) bool { return later < window/10 }

// IsFull reports whether a node is known to have no idle core. Waiting for one then looks like useful time.
func IsFull(n instrumentation.Node) bool {
	idle, known := n.IdleCPU.Get()
	return known && idle < minIdleCores*n.Cores.Or(0)
}

// MinGain returns the factor by which a saturated stage's rate must rise when it grows by some factor.
// With less than a quarter of the proportional gain, the growth bought nothing.
func MinGain(growth float64) float64 { return 1 + (growth-1)/4 }
