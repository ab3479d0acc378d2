package engine

import (
	"context"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// Gauge measures the input that waits outside of spouts, which backpressure hides from
// the engine. The loop calls it from one goroutine, after each Observe.
type Gauge interface {
	// Measure fills in each reader's Source, and may add to its topology's Notes. It returns
	// when ctx ends, or after a timeout of its own, with what it could not learn left unknown.
	// A reader that is left out is gone.
	Measure(ctx context.Context, readers []Reader)
}

// Reader is a spout of the latest snapshot, and what it reads.
type Reader struct {
	Topology *instrumentation.Topology
	Spout    *instrumentation.Component
	Subscription
	// WantsHistory asks for the topology's History too, once that is known for all of its spouts.
	WantsHistory bool
}

// Subscriber is an engine that can tell what its spouts read.
type Subscriber interface {
	// Subscription answers as of the latest Observe, by the topology's ID.
	Subscription(topology, spout string) (s Subscription, found bool)
}

// Subscription is what a spout reads from Kafka. It holds no credentials.
type Subscription struct {
	// Brokers are each host:port.
	Brokers []string
	// Protocol is Kafka's security.protocol. Empty means PLAINTEXT.
	Protocol string
	// Pattern is a regular expression for whole names of further topics.
	Topics  []string
	Pattern string
	Group   string
	// ReadCommitted is set if the spout waits for transactions to end.
	ReadCommitted bool
	// Configured is set if the operator chose the brokers, and not the topology's owner.
	Configured bool
	// Refusal says why nothing may be asked about the spout. All other fields are then empty.
	Refusal string
	// Positions are known only of a spout that a probe can ask.
	Positions []Position
}

// Position is how far a spout had read a partition, Age before the snapshot.
type Position struct {
	Topic     string
	Partition int32
	// Next is the first offset that it had not emitted.
	Next int64
	Age  time.Duration
}
