// Package coordinator is the contract between the sidecars of one cluster and the service
// through which they find each other, take turns to lead, and keep what must outlast a leader.
package coordinator

import (
	"context"
	"net/netip"
	"time"
)

// Coordinator keeps the sidecars in a line. The first in it is the leader.
type Coordinator interface {
	// Join puts this sidecar last in the order of succession, or takes up the place that it still has
	// from its last session. card returns what the others are to know of it, given the address
	// from which it reaches the service. There is one session at a time.
	Join(ctx context.Context, card func(from netip.Addr) []byte) (Session, error)
}

// Session lasts while the service is certain to hear this sidecar. Its methods may be called
// from any goroutine, and all fail once it is over.
type Session interface {
	// Over is closed at the first doubt, which is before any other sidecar can have its place.
	Over() <-chan struct{}
	// Began is the service's own time of day when Join returned.
	Began() time.Time
	// Look returns the line as it is now, and a channel that is ready once that may have changed.
	Look(ctx context.Context) (view View, changed <-chan struct{}, err error)
	SharedEditor

	// Confirm asks the service itself, and no cache, whether this sidecar still has its place.
	Confirm(ctx context.Context) error
	// Load and Write are the leader's store, as the sidecar's Store describes it. The service
	// must refuse the writes of a sidecar that has lost its place.
	Load(ctx context.Context) (map[string][]byte, error)
	Write(ctx context.Context, changes map[string][]byte) error

	// Leave ends the session, and gives up the place at once if the service can be told.
	Leave(ctx context.Context)
}

// SharedEditor reaches the value that all sidecars share. A Coordinator may be one too, so that a pause can be set
// on a host whose sidecar is down.
type SharedEditor interface {
	// EditShared changes the small value that any sidecar may, and returns it. edit gets the
	// latest, or nil, and may be called again. If it returns what it got, nothing is written.
	EditShared(ctx context.Context, edit func([]byte) ([]byte, error)) ([]byte, error)
}

// View is what all sidecars see alike.
type View struct {
	// Cards are in the order of succession.
	Cards  [][]byte
	Shared []byte
}
