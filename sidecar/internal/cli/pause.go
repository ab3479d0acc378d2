package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/integration/zookeeper"
	"github.com/weir-sidecar/weir/plugins/coordinator"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

const offlinePauseTimeout = 10 * time.Second

func newPauseCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause [TOPOLOGY]",
		Short: "Stop changing a topology, or all of them",
		Long: `Stop changing a topology, or all of them, until "weir resume". Weir goes on measuring, and the
pause outlasts a restart of the sidecar. A rebalance that the cluster has already accepted runs to its end.
With -c it also works while the sidecar is down.`,
		Example: "  weir pause -c weir.yaml",
		Args:    cobra.MaximumNArgs(1),
	}
	findSidecar, asJSON := addSidecarFlags(parts, cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, topology := cmd.Context(), strings.Join(args, "")
		ask := func() (api.PauseState, error) {
			client, err := findSidecar()
			if err != nil {
				return api.PauseState{}, err
			}
			return client.Pause(ctx, topology)
		}
		state, err := ask()
		if path := cmd.Flag("config").Value.String(); path != "" && isUnanswered(err) && ctx.Err() == nil {
			state, err = pauseOffline(ctx, parts, path, topology, ask)
		}
		if err != nil {
			return explainRefusal(err)
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), state)
		}
		return printPauseState(cmd.OutOrStdout(), state)
	}
	return cmd
}

// isUnanswered reports whether the sidecar was not reached, as opposed to a refusal or bad input.
func isUnanswered(err error) bool {
	_, refused := errors.AsType[*api.Error](err)
	_, badInput := errors.AsType[usageError](err)
	return err != nil && !refused && !badInput
}

// pauseOffline leaves the pause for the sidecar of a configuration, and tells the rest of its cluster.
func pauseOffline(
	ctx context.Context, parts wiring.Parts, path, topology string, ask func() (api.PauseState, error),
) (api.PauseState, error) {
	local, err := config.Peek(path, parts.Drivers)
	if err != nil {
		return api.PauseState{}, err
	}
	var shared coordinator.SharedEditor
	whole, loadErr := parts.Load(path)
	if loadErr == nil && whole.Cluster != nil {
		ensemble := zookeeper.New(wiring.ZooKeeperOptions(*whole))
		defer ensemble.Close()
		shared = ensemble
	}
	ctx, cancel := context.WithTimeout(ctx, offlinePauseTimeout)
	defer cancel()
	err = sidecar.PauseOffline(ctx, local.StateDir, shared, topology)
	if err != nil && !errors.Is(err, sidecar.ErrClusterNotPaused) {
		return api.PauseState{}, fmt.Errorf("no sidecar answers, and the pause cannot be saved for it: %w", err)
	}
	if loadErr != nil && local.Cluster != nil {
		err = fmt.Errorf("%w, as the configuration has faults", sidecar.ErrClusterNotPaused)
	}

	// A sidecar that has started meanwhile may have looked for the file too early.
	state, askErr := ask()
	if askErr == nil {
		_ = os.Remove(journal.PauseFilePath(local.StateDir, topology))
		return state, nil
	}
	if err != nil {
		return state, fmt.Errorf("no sidecar answers here. "+
			"The pause is saved for this host, but %w. Pause on another host too", err)
	}
	state = api.PauseState{
		Pauses: api.Pauses{All: topology == "", Topologies: []string{}},
		Warning: fmt.Sprintf("The sidecar was not reached (%v). The pause is saved in %s for it.",
			askErr, local.StateDir),
	}
	if shared != nil {
		state.Warning += " The other sidecars have it from ZooKeeper."
	}
	if topology != "" {
		state.Topologies = []string{topology}
		state.Warning += " The name was not checked."
	}
	return state, nil
}

func newResumeCommand(parts wiring.Parts) *cobra.Command {
	return remote(parts, &cobra.Command{
		Use:     "resume [TOPOLOGY]",
		Short:   "Lift the pause that was made with the same argument",
		Example: "  weir resume -c weir.yaml",
		Args:    cobra.MaximumNArgs(1),
	}, func(ctx context.Context, client api.Client, args []string) (api.PauseState, error) {
		return client.Resume(ctx, strings.Join(args, ""))
	}, printPauseState)
}

func printPauseState(w io.Writer, state api.PauseState) error {
	printPauses(w, state.Pauses)
	if !state.All && len(state.Topologies) == 0 {
		line(w, "Nothing is paused.")
	}
	if state.Warning != "" {
		line(w, "Warning: %s", state.Warning)
	}
	return nil
}

func printPauses(w io.Writer, pauses api.Pauses) {
	if pauses.All {
		line(w, `All topologies are paused, until "weir resume".`)
	}
	for _, name := range pauses.Topologies {
		line(w, `%s is paused, until "weir resume %[1]s".`, name)
	}
}
