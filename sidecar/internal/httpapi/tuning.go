package httpapi

import (
	"context"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/loop"
)

// listTuning has the runs of topologies that are gone too.
func listTuning(ctx context.Context, c *call) (api.Tuning, error) {
	return inLoop(ctx, c, func(access loop.Access) (api.Tuning, error) {
		status := c.status()
		if err := notReadYet(status); err != nil {
			return api.Tuning{}, err
		}
		return api.Tuning{Freshness: freshness(c, status), Runs: access.Tuning(c.sees)}, nil
	})
}
