package instrumentation

import (
	"math"
	"time"
)

// Goal is what the operator wants of a topology. A zero field asks for nothing;
// with none set, the goal is to keep up with headroom, as [MaxBusy] says.
type Goal struct {
	// Throughput is over all spouts, or all that is offered if that is less.
	Throughput float64
	Latency    []LatencyBound
	// BacklogAge is the longest that input may wait at the source.
	BacklogAge time.Duration
}

// LatencyBound asks that a share Quantile of the tuples take at most Bound.
type LatencyBound struct {
	Quantile float64
	Bound    time.Duration
}

// Class ranks a topology against the others on its nodes. The zero value is no class.
type Class struct {
	Name string
	// Share of the tuples must finish within Delay, the wait at the source included.
	Delay  time.Duration
	Share  float64
	Weight float64
	// Floor is the share of a node's cores that the class keeps, however much the others want.
	Floor float64 `json:",omitzero"`
}

// Limits are the operator's bounds. The guard enforces them whatever a policy proposes.
type Limits struct {
	// Executors applies to each component.
	Executors      Range
	Workers        Range
	RestartsPerDay int
	// RestartsLeft is what a policy may still use of that, counting the last 24
	// hours and the one that is kept for an undo.
	RestartsLeft int
	// RestartsUsed are the times of those of the last 24 hours, oldest first.
	RestartsUsed []time.Time `json:",omitempty"`
	// TrialsLeft is the same for trials, which have a budget of their own.
	TrialsLeft  int
	ShrinkDelay time.Duration
	// Excluded components keep their size.
	Excluded []string
	// Priority is the highest real-time priority that may be given. Zero allows none.
	Priority int `json:",omitzero"`
	// AdviseOnly is set if nothing is carried out, so that nothing need be set aside for the topology.
	AdviseOnly bool `json:",omitzero"`
	// FreezeNear is set during a freeze on restarts, and for 20 minutes before. Nothing shrinks in the last 10.
	FreezeNear bool `json:",omitzero"`
}

// Range is an inclusive range of sizes. A zero Max means no upper bound.
type Range struct{ Min, Max int }

// Clamp returns the size in the range that is nearest to n, and at least 1.
func (r Range) Clamp(n int) int {
	if r.Max > 0 {
		n = min(n, r.Max)
	}
	return max(n, r.Min, 1)
}

// Target is an absolute value for one knob.
type Target struct {
	Knob Knob
	// Subject is what the knob belongs to, such as a component. It is empty for
	// a knob of the whole topology.
	Subject string
	// From is the value that the target was computed from. If that has changed
	// by the time of acting, the whole proposal is dropped.
	From float64
	To   float64
	// Node is where a [Placement] puts its subject, or where a [Priority] was worked out for.
	Node string `json:",omitzero"`
	// Fixed has a [Placement] wait for a lost node, in place of running elsewhere meanwhile.
	Fixed bool  `json:",omitzero"`
	Grant Grant `json:",omitzero"`
}

// Result is how an action ended.
type Result string

// An action is Done when its effect is seen, not when the engine accepts it.
const (
	Pending Result = "pending"
	Done    Result = "done"
	Failed  Result = "failed"
)

// Outcome is an action and what came of it.
type Outcome struct {
	At      time.Time
	Targets []Target
	Result  Result
	// Reason is a stable code, and Text a sentence for people.
	Reason string
	Text   string
	Pause  Maybe[time.Duration]
	// Verdict is what the sidecar made of its effect, such as "helped", or the cause
	// for which it is undone. It is empty until then.
	Verdict string
}

// Refusal is a stable code, such as "paused" or "at_limit", and a sentence for people.
type Refusal struct{ Reason, Text string }

// Bar keeps an action that did not help from being tried again, until conditions change.
type Bar struct {
	// Tried are that action's targets.
	Tried []Target
	// LargerMayHelp leaves sizes beyond those tried open: after a shrink, those up to halfway to its size.
	LargerMayHelp bool
	// Reason is the verdict, and Text tells it and says what would lift the bar.
	Reason string
	Text   string
}

// Least returns the smallest size that stays open from the present one, after a shrink that was tried.
func (b Bar) Least(tried Target, present float64) float64 {
	if b.LargerMayHelp {
		return math.Ceil((min(present, tried.From) + tried.To) / 2)
	}
	return tried.From
}

// Bound returns how far a target may go, which is its From if it is barred whole.
func (b Bar) Bound(t Target) float64 {
	for _, tried := range b.Tried {
		switch {
		case tried.Knob != t.Knob || tried.Subject != t.Subject:
		case tried.To > tried.From && t.To > t.From && (!b.LargerMayHelp || t.To <= tried.To):
			return max(min(t.To, tried.From), t.From)
		case tried.To < tried.From && t.To < min(t.From, b.Least(tried, t.From)):
			return min(max(t.To, tried.From), t.From)
		}
	}
	return t.To
}

// Options are a policy's settings for one topology, as JSON values. The sidecar
// has checked them against the policy's description and filled in the defaults,
// so the getters return zero only for an option without one.
type Options map[string]any

// Number returns a numeric option.
func (o Options) Number(name string) float64 {
	value, _ := o[name].(float64)
	return value
}

// Text returns a text option.
func (o Options) Text(name string) string {
	value, _ := o[name].(string)
	return value
}

// Flag returns a true-or-false option.
func (o Options) Flag(name string) bool {
	value, _ := o[name].(bool)
	return value
}

// Duration returns a duration option, which travels as text such as "90s".
func (o Options) Duration(name string) time.Duration {
	value, _ := time.ParseDuration(o.Text(name))
	return value
}
