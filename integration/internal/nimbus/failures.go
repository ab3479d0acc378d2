package nimbus

import (
	"context"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/nimbus/wire"
)

// Failure is an error that an executor reported, or died of.
type Failure struct {
	At   time.Time // in whole seconds, on the worker's clock
	Host string
	Port int
	// Trace is a Java stack trace.
	Trace string
}

// Failures returns the last few errors of each component, oldest first.
// They cost Nimbus several reads of ZooKeeper each.
func (c *Client) Failures(ctx context.Context, id string) ([]Failure, error) {
	const allErrors int32 = 0
	w, err := read(ctx, c, "read the errors of "+id, func(ctx context.Context, api wire.Master) (*wire.Running, error) {
		return api.GetTopologyInfoWithOpts(ctx, id, &wire.Detail{Errors: new(allErrors)})
	})
	if err != nil {
		return nil, err
	}
	var failures []Failure
	for _, ofComponent := range w.Failures {
		for _, f := range ofComponent {
			at := time.Unix(int64(f.Time), 0)
			failures = append(failures, Failure{At: at, Host: f.GetHost(), Port: int(f.GetPort()), Trace: f.Trace})
		}
	}
	slices.SortFunc(failures, func(a, b Failure) int { return a.At.Compare(b.At) })
	return failures, nil
}
