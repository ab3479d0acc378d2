package kafka

import (
	"context"
	"time"
)

// Load is a stream of records for a broker without TLS or SASL, such as the local cluster's.
type Load struct {
	Broker, Topic string
	// Partitions is the least that the topic is to have. It is made or widened as needed.
	Partitions int
	// Rate gives the records per second at a time since the start, and Record each one's value.
	Rate   func(elapsed time.Duration) float64
	Record func() []byte
	// For is zero to go on until the context ends.
	For time.Duration
	// Started, if not nil, is called once the topic is ready.
	Started func()
}

// Produced is what the broker has taken of a load, and in what time.
type Produced struct {
	Records int64
	Elapsed time.Duration
}

// Produce sends a load evenly to all partitions. Once it has started, the end of ctx is no error.
func Produce(ctx context.Context, load Load) (Produced, error) { return produce(ctx, load) }
