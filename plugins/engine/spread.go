package engine

import (
	"context"
	"net"
	"time"
)

// Spread is an engine that measures on each host, and so is needed on each. Its methods may be
// called from any goroutine. Sidecars that form a cluster call them in place of Observe and Apply.
type Spread interface {
	// Forward sends what this host measures to the leader, so often, and carries out what that
	// asks of its workers. It closes the link, and returns once the link or ctx has ended.
	Forward(ctx context.Context, link net.Conn, every time.Duration) error
	// Receive is the leader's end of such a link. It calls heard whenever it is up to date.
	Receive(ctx context.Context, link net.Conn, heard func()) error
	// Whole returns an engine of all hosts that remembers nothing, for one spell as the leader.
	Whole() Engine
	// Local returns an engine whose topologies have only the workers on this host.
	Local() Engine
}
