// Package engine is the contract between the sidecar's loop and a stream
// processor. The loop calls an engine from one goroutine.
package engine

import (
	"context"
	"errors"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// Engine reads and changes the topologies of one cluster.
type Engine interface {
	// Observe describes every topology, with readings that cover the time since
	// the previous call where possible. A topology that is left out is gone for
	// good; one that cannot be read just now is [instrumentation.Unreadable].
	Observe(ctx context.Context) (instrumentation.Snapshot, error)
	// Apply starts a change, after checking that the topology still has the ID
	// and the values that the change was computed from. It returns once the
	// change is accepted, and never sends one twice.
	Apply(ctx context.Context, change Change) error
}

// Runner is an engine with background work, such as listening for probes.
type Runner interface {
	// Run returns when ctx ends. An earlier return stops the sidecar.
	Run(ctx context.Context) error
}

// Waker is an engine that can tell when a cycle should not wait for the interval.
type Waker interface {
	// Wake always returns the same channel. It is signalled when input queues up
	// in a topology that can grow with no restart.
	Wake() <-chan struct{}
}

// Warner is an engine that can work on with less than it should have.
type Warner interface {
	// Warnings says what is wrong at present, a sentence each.
	Warnings() []string
}

// Change is a set of targets that the guard has passed.
type Change struct {
	// Topology is the topology's ID.
	Topology string
	Targets  []instrumentation.Target
	// Drain is how long the spouts pause before a restart. A [Drainer] may need less.
	Drain time.Duration
	// Confirm, unless nil, is for the last moment before the change leaves this process. If it
	// fails, Apply must send nothing, and return an error that wraps it.
	Confirm func(ctx context.Context) error `json:"-"`
}

// The errors of Apply that the loop acts on. Any other means that nothing changed.
var (
	// ErrGone means that the topology was killed or redeployed.
	ErrGone = errors.New("the topology is gone")
	// ErrOutdated means that someone else changed the topology first.
	ErrOutdated = errors.New("the topology has changed since it was measured")
	// ErrOutcomeUnknown means that the change may have been accepted.
	ErrOutcomeUnknown = errors.New("the change may or may not have been accepted")
)
