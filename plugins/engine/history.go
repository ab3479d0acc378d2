package engine

import (
	"context"
	"time"

	"github.com/weir-sidecar/weir/internal/endpoint"
)

// RangeQuery asks Prometheus for the value of an expression at several times.
type RangeQuery struct {
	// Server is the configuration's key prometheus, as of the latest reload.
	Server endpoint.Prometheus
	Query  string
	// There are Count times, Step apart from Start on.
	Start time.Time
	Step  time.Duration
	Count int
}

// RangeReader returns a value for each of a query's times, with NaN where there is none. It is an error unless
// the query gives exactly one series. It is called from several goroutines, and must return once ctx ends.
type RangeReader func(ctx context.Context, query RangeQuery) ([]float64, error)
