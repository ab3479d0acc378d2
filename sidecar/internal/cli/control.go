package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

const forceUsage = "pass pauses, freezes, budgets and waits; it needs the operator's token"

func newScaleCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scale TOPOLOGY [COMPONENT=EXECUTORS]...",
		Short: "Resize a topology by hand, through the guard",
		Long: "Resize a topology by hand, through the guard. " +
			"It returns once the cluster has accepted the change, and\n" +
			"exits 3 if the guard refuses it. No policy turns it back for limits.hands_off. It needs no readings,\n" +
			"and takes the place of a change that is stuck or not yet sent, or of an undo that is waiting.",
		Example: `  weir scale -c weir.yaml wordcount split=6 count=4 --workers 2
  weir scale -c weir.yaml wordcount --restore
  weir scale -c weir.yaml wordcount --workers 2 --force`,
		Args: cobra.MinimumNArgs(1),
	}
	var request api.Scale
	cmd.Flags().IntVar(&request.Workers, "workers", 0, "the `NUMBER` of workers")
	cmd.Flags().BoolVar(&request.Restore, "restore", false,
		"go back to the size at which it kept up before it was redeployed")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "only show what the guard would pass")
	cmd.Flags().BoolVar(&request.Force, "force", false, forceUsage)
	return remote(parts, cmd, func(ctx context.Context, client api.Client, args []string) (_ api.Scaled, err error) {
		if cmd.Flags().Changed("workers") && request.Workers < 1 {
			return api.Scaled{}, usageError{fmt.Errorf("--workers: %d is not a number of workers", request.Workers)}
		}
		request.Executors, err = parseSizes(args[1:])
		if err != nil {
			return api.Scaled{}, usageError{err}
		}
		request.Topology = args[0]
		scale := func() (api.Scaled, error) { return client.Scale(ctx, request) }
		if !request.Force || request.DryRun {
			return scale()
		}
		return askInTurn(ctx, request.Topology, scale, cmd.ErrOrStderr(), plugins.Reason(instrumentation.Restarting))
	}, printScaled)
}

func parseSizes(args []string) (map[string]int, error) {
	sizes := map[string]int{}
	for _, arg := range args {
		// A component's name may hold the sign too.
		at := strings.LastIndex(arg, "=")
		size, err := strconv.Atoi(arg[at+1:])
		if at < 1 || err != nil {
			return nil, fmt.Errorf("%q is not a size; write one such as split=6", arg)
		}
		if _, again := sizes[arg[:at]]; again {
			return nil, fmt.Errorf("%q is given twice", arg[:at])
		}
		sizes[arg[:at]] = size
	}
	return sizes, nil
}

func printScaled(w io.Writer, answer api.Scaled) error {
	line(w, "[%s] %s", answer.Reason, answer.Text)
	switch {
	case answer.Sent:
		line(w, `Sent: %s. "weir history" shows how it ends.`, listTargets(answer.Targets))
	case len(answer.Targets) > 0:
		line(w, "The guard would pass: %s.", listTargets(answer.Targets))
	case isFailure(answer):
		return errors.New("the change failed")
	case answer.Reason != string(plugins.Steady):
		return refusedError{errors.New("nothing was changed")}
	}
	return nil
}

// isFailure reports whether a change failed, as opposed to being refused by the guard.
func isFailure(answer api.Scaled) bool {
	failures := []plugins.Reason{plugins.ApplyFailed, plugins.JournalFailed, plugins.NotLeader}
	return slices.Contains(failures, plugins.Reason(answer.Reason))
}

func newActivateCommand(parts wiring.Parts, deactivate bool) *cobra.Command {
	verb, short := "activate", "Have the spouts of a Heron topology emit again"
	if deactivate {
		verb, short = "deactivate", `Stop the spouts of a Heron topology, until "weir activate"`
	}
	return remote(parts, &cobra.Command{
		Use:     verb + " TOPOLOGY",
		Short:   short,
		Example: "  weir " + verb + " -c weir.yaml wordcount",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, client api.Client, args []string) (api.Scaled, error) {
		return client.Activate(ctx, api.Activate{Topology: args[0], Deactivate: deactivate})
	}, printScaled)
}
