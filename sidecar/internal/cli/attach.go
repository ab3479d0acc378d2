package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

func newAttachCommand(parts wiring.Parts, detach bool) *cobra.Command {
	verb, short := "attach", "Give the probe to Storm topologies that already run"
	if detach {
		verb, short = "detach", "Take the probe out of running Storm topologies"
	}
	cmd := &cobra.Command{
		Use:   verb + " TOPOLOGY...",
		Short: short,
		Long: short + ". It restarts their workers, through the guard, in mode advise\n" +
			"too. Each topology is back before the next begins, and the first that fails ends the run. " +
			"It exits 3 if the\n" +
			"guard refuses any.",
		Example: "  weir " + verb + " -c weir.yaml wordcount --dry-run\n  weir " + verb + " -c weir.yaml " +
			"wordcount hashtags",
		Args: cobra.MinimumNArgs(1),
	}
	findSidecar, asJSON := addSidecarFlags(parts, cmd), addJSONFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "only show what the guard would say")
	force := cmd.Flags().Bool("force", false, forceUsage)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		client, err := findSidecar()
		if err != nil {
			return err
		}
		progress := cmd.OutOrStdout()
		if *asJSON {
			progress = cmd.ErrOrStderr()
		}
		request := api.Attach{Detach: detach, DryRun: *dryRun, Force: *force}
		done, err := attachInTurn(cmd.Context(), client, request, names, progress)
		if *asJSON && len(done) > 0 {
			return errors.Join(printJSON(cmd.OutOrStdout(), map[string]any{"topologies": done}), err)
		}
		return err
	}
	return cmd
}

func attachInTurn(
	ctx context.Context, client api.Client, request api.Attach, names []string, progress io.Writer,
) (done []outcome, _ error) {
	// Check all names first, so that a typo in the last is found before any topology restarts.
	for _, name := range names {
		if _, err := client.Attach(ctx, api.Attach{Topology: name, Detach: request.Detach, DryRun: true}); err != nil {
			return nil, explainRefusal(err)
		}
	}
	var refused []string
	for _, request.Topology = range names {
		answer, err := client.Attach(ctx, request)
		if err != nil {
			return done, explainRefusal(err)
		}
		done = append(done, outcome{Topology: request.Topology, Scaled: answer})
		switch a := &done[len(done)-1]; {
		case a.Sent:
			line(progress, "%s: Sent. Waiting for its workers to restart, which can take a few minutes.", a.Topology)
			if err := a.awaitDone(ctx, client, progress); err != nil {
				return done, err
			}
		case isFailure(a.Scaled):
			line(progress, "%s: [%s] %s", a.Topology, a.Reason, a.Text)
			return done, fmt.Errorf("stopped at %s, which failed", a.Topology)
		case len(a.Targets) > 0:
			line(progress, "%s: The guard would pass it.", a.Topology)
		default:
			line(progress, "%s: [%s] %s", a.Topology, a.Reason, a.Text)
			if a.Reason != string(plugins.Steady) {
				refused = append(refused, a.Topology)
			}
		}
	}
	if len(refused) > 0 {
		return done, refusedError{fmt.Errorf("not changed: %s", strings.Join(refused, ", "))}
	}
	return done, nil
}
