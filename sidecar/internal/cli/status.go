package cli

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
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

func newStatusCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [TOPOLOGY]",
		Short: "Show what a running sidecar measures and decides",
		Example: `  weir status
  weir status -c weir.yaml wordcount --json
  weir status -c weir.yaml --watch`,
		Args: cobra.MaximumNArgs(1),
	}
	findSidecar, asJSON := addSidecarFlags(parts, cmd), addJSONFlag(cmd)
	watching := cmd.Flags().BoolP("watch", "w", false,
		"keep it up to date until interrupted; with --json, print a line for each reading")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		read := func(ctx context.Context) (api.Status, error) {
			// Each time anew, as a sidecar that restarts may take another port.
			client, err := findSidecar()
			if err != nil {
				return api.Status{}, err
			}
			status, err := client.Status(ctx)
			if err != nil {
				return status, explainRefusal(err)
			}
			return narrow(status, args)
		}
		status, err := read(cmd.Context())
		switch {
		case err != nil:
			return err
		case *watching:
			return watch(cmd.Context(), status, read, newWatcher(cmd.OutOrStdout(), cmd.ErrOrStderr(), *asJSON))
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), status)
		}
		printCurrentStatus(cmd.OutOrStdout(), status)
		return nil
	}
	return cmd
}

func printCurrentStatus(w io.Writer, status api.Status) {
	printStatus(w, status, cmp.Or(status.Now, time.Now()))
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
