// Package plugins is what a policy is written against: the [Policy] interface,
// the [Proposal] that it returns, and [Serve], which runs it as a subprocess of
// the sidecar. The wire protocol, for other languages, is in policy.proto.
package plugins

import (
	"context"

	"github.com/weir-sidecar/weir/instrumentation"
)

// Policy decides what should change. It needs no I/O and no clock: all that it
// may know is in the snapshot. One process serves every topology that uses the
// policy, and its methods are called one at a time.
type Policy interface {
	Describe() Description
	// Propose returns at most one proposal for each topology in the snapshot.
	// A proposal without targets explains why nothing should change.
	Propose(ctx context.Context, snapshot instrumentation.Snapshot) ([]Proposal, error)
}

// OptionChecker is a policy with rules about its options that a [Description]
// cannot express.
type OptionChecker interface {
	CheckOptions(options instrumentation.Options) []OptionFault
}

// StateKeeper is a policy that has learned something worth keeping. The state
// is opaque to the sidecar, and at most [MaxState] bytes. It may come from
// another version of the policy, so give it a format version of its own.
type StateKeeper interface {
	ExportState(ctx context.Context) ([]byte, error)
	ImportState(ctx context.Context, state []byte) error
}

// MaxState is the most state that a [StateKeeper] may export.
const MaxState = 16 << 20

// Scope says where a policy runs.
type Scope string

const (
	// TopologyScope runs in one sidecar and sees whole topologies.
	TopologyScope Scope = "topology"
	// NodeScope runs in every sidecar and sees its node's workers.
	NodeScope Scope = "node"
)

// Description is what a policy says of itself.
type Description struct {
	Name    string
	Version string
	Summary string
	// Scopes defaults to TopologyScope.
	Scopes []Scope
	// Knobs are the ones that the policy may turn; the guard refuses others.
	Knobs []instrumentation.Knob
	// Needs are those of them that it cannot do without. On an engine that lacks one of
	// these, or all of Knobs, the policy is refused.
	Needs   []instrumentation.Knob
	Options []Option
	// Exclusive has the policies under "also" stand aside, but for priorities and placements.
	Exclusive bool
}

// OptionKind is the type of an option's value.
type OptionKind string

// Any is for lists and maps, which an [OptionChecker] should examine.
const (
	Number   OptionKind = "number"
	Integer  OptionKind = "integer"
	Duration OptionKind = "duration"
	Text     OptionKind = "text"
	Flag     OptionKind = "flag"
	Any      OptionKind = "any"
)

// Option is one setting that a policy accepts.
type Option struct {
	Name string
	Kind OptionKind
	// Default is a JSON value, or nil for none. A duration is text such as "5m".
	Default any
	// Min and Max bound a number, or a duration in seconds.
	Min, Max instrumentation.Maybe[float64]
	Summary  string
}

// OptionFault is something wrong with one option.
type OptionFault struct {
	Option  string
	Message string
}
