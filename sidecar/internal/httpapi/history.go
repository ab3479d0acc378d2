package httpapi

import (
	"context"
	"maps"
	"slices"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/loop"
	"github.com/weir-sidecar/weir/sidecar/internal/status"
)

func explain(ctx context.Context, c *call, name string) (api.Explanation, error) {
	return withTopology(ctx, c, name, func(access loop.Access, t *control.Topology) (api.Explanation, error) {
		return status.Explain(t, c.status().Topologies[name], access.Now()), nil
	})
}

// history answers for a topology that is gone too.
func history(ctx context.Context, c *call, name string) (api.History, error) {
	return inLoop(ctx, c, func(access loop.Access) (api.History, error) {
		records := access.Records().Topologies
		if err := c.checkKnown(name, slices.Collect(maps.Keys(records))); err != nil {
			return api.History{}, err
		}
		actions := status.History(records[name])
		if ofHosts := c.server.role.HostActions(name); len(ofHosts) > 0 {
			actions = append(actions, ofHosts...)
			slices.SortStableFunc(actions, func(a, b api.Action) int { return a.At.Compare(b.At) })
		}
		return api.History{Topology: name, Actions: actions}, nil
	})
}
