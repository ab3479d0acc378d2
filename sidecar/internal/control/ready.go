package control

import (
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// Ready lists what the caller must do. At most one of Approve, Persist and Apply is set,
// and the core waits for its result. With none of them set, it is ready for any input.
type Ready struct {
	// Approve is a change for the embedding program to allow.
	Approve *Intent
	// Persist must be durable before Persisted is called. It may have changes that the core has not made
	// yet: they take effect if the write succeeds. It is valid until then, and must not be changed.
	Persist *state.Records
	// Apply is a change to send to the engine. Its intent is in the journal.
	Apply *Send

	// Desired, unless nil, replaces all that the engine is to maintain. All of it is in the journal.
	Desired []engine.Holding
	// Events are to be announced, in this order.
	Events []Event
	// Reply answers a command.
	Reply *Reply
}

// Intent is a change that the guard has passed.
type Intent struct {
	Topology *Topology
	By       state.Author
	Decision Decision
}

// Send is a change for the engine.
type Send struct {
	engine.Change
	// Name is the topology's. Unless IgnoresPause is set, the caller must check the pauses once more.
	Name         string
	IgnoresPause bool
	// MayEndEarly is set if the change's Drain is only for the tuples in flight. If the engine can watch
	// those, the caller has it close the spouts, and reports [ErrDraining].
	MayEndEarly bool

	action uint64
}

// Withheld is the result of a change that the caller did not send after all.
type Withheld struct {
	Reason plugins.Reason
	Text   string
}

func (w Withheld) Error() string { return w.Text }

// Decision is what was decided for a topology, and why. With no targets, nothing is changed.
type Decision struct {
	At      time.Time
	Reason  plugins.Reason
	Text    string
	Targets []instrumentation.Target
}

// Reply is the answer to a command.
type Reply struct {
	Decision Decision
	// Sent is set if the change was begun.
	Sent bool
	// Invalid, if not empty, says why the command makes no sense. There is then no decision.
	Invalid string
}

// EventKind is what an event is about.
type EventKind string

// The core gives the first seven. The others come from the parts around it.
const (
	CycleEvent    EventKind = "cycle"
	TopologyEvent EventKind = "topology"
	DecisionEvent EventKind = "decision"
	ActionEvent   EventKind = "action"
	VerdictEvent  EventKind = "verdict"
	NodeEvent     EventKind = "node"
	PolicyEvent   EventKind = "policy"
	SwapEvent     EventKind = "swap"
	PauseEvent    EventKind = "pause"
	ReloadEvent   EventKind = "reload"
	LeaderEvent   EventKind = "leader"
	HealthEvent   EventKind = "health"
)

// Severity is how much an event matters.
type Severity int

// A Routine event is only counted, as it may come in every cycle.
const (
	Routine Severity = iota - 1
	Info
	Warning
	Error
)

// Event is something that happened. The log, the event stream and the counters are all made from these.
type Event struct {
	Kind     EventKind
	Severity Severity
	// Reason is a stable code, and Text a sentence.
	Reason string
	Text   string

	// Each of these is set where it applies.
	Topology   string
	TopologyID string
	Policy     string
	Mode       config.Mode
	Action     uint64
	// BegunBy is set in the first event of an action that Weir carries out.
	BegunBy state.Author
	// Delegated is set for the decision of a policy under "also".
	Delegated bool
}
