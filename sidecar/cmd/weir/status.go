package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func newStatusCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:   "status [TOPOLOGY]",
		Short: "Show what a running sidecar measures and decides",
		Example: `  weir status
  weir status -c weir.yaml wordcount --json`,
		Args: cobra.MaximumNArgs(1),
	}, func(ctx context.Context, client api.Client, args []string) (api.Status, error) {
		status, err := client.Status(ctx)
		if err != nil {
			return status, err
		}
		return narrow(status, args)
	}, func(w io.Writer, status api.Status) error {
		printStatus(w, status, cmp.Or(status.Now, time.Now()))
		return nil
	})
}

// narrow keeps only the topology that was named, if one was.
func narrow(status api.Status, names []string) (api.Status, error) {
	for _, name := range names {
		t, ok := status.Topologies[name]
		if !ok {
			err := fmt.Errorf("no topology is named %q", name)
			if nearest, ok := strictyaml.Nearest(name, slices.Sorted(maps.Keys(status.Topologies))); ok {
				err = fmt.Errorf("%w; did you mean %q?", err, nearest)
			}
			return status, usageError{err}
		}
		status.Topologies = map[string]api.Topology{name: t}
	}
	return status, nil
}
