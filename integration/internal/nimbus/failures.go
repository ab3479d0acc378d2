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

// Failures returns the latest error of each component, oldest first.
//
// Nimbus also has a list of all errors, which is of no use for crashes: its entries are ephemeral nodes
// in ZooKeeper, and vanish with the worker that wrote them.
func (c *Client) Failures(ctx context.Context, id string) ([]Failure, error) {
	const latestError int32 = 2
	w, err := read(ctx, c, "read the errors of "+id, func(ctx context.Context, api wire.Master) (*wire.Running, error) {
		return api.GetTopologyInfoWithOpts(ctx, id, &wire.Detail{Errors: new(latestError)})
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
