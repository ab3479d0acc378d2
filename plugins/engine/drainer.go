package engine

import (
	"context"
	"time"
)

// Drainer is an engine that can close a topology's spouts, and see when nothing is in flight.
// A restart then waits only for that, and not for all of [Change.Drain].
// For a removal of extra workers it closes and empties those, and the spouts go on.
type Drainer interface {
	// Drain checks and confirms a change as Apply would, closes the topology's spouts, and returns at once.
	// It returns no Drain if it cannot watch this one, and the change is then applied as it is.
	Drain(ctx context.Context, change Change) (Drain, error)
}

// Drain keeps a topology's spouts closed until End is called. If the sidecar dies or hangs, they
// open by themselves. Its methods may be called from any goroutine.
type Drain interface {
	// Done is closed once nothing is in flight, the change's Drain has passed, or the drain is out of sight.
	Done() <-chan struct{}
	// Result is asked just before the change is applied.
	Result() DrainResult
	// End opens the spouts, unless the change was sent: they then stay closed until it takes effect.
	// It may be called again.
	End(sent bool)
}

// DrainResult is how far a drain has got.
type DrainResult struct {
	// Empty is set if nothing is in flight.
	Empty bool
	// Left takes the place of the change's Drain. It is all of that if the spouts may have opened again.
	Left time.Duration
}
