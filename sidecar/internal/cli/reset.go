package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

func newResetCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset {TOPOLOGY... | --all}",
		Short: "Return topologies to their submitted sizes and settings, and pause them",
		Long: `Return topologies to the sizes and settings with which they were submitted, and lift their live
knobs, in mode advise too. They stay paused until "weir resume", so that no policy resizes them again. Each is
back before the next begins, and the first that fails ends the run. It exits 3 if the guard refuses any.`,
		Example: "  weir reset -c weir.yaml --all --dry-run\n  weir reset -c weir.yaml wordcount",
		Args:    cobra.ArbitraryArgs,
	}
	findSidecar, asJSON := addSidecarFlags(parts, cmd), addJSONFlag(cmd)
	var request api.Reset
	all := cmd.Flags().Bool("all", false,
		"pause all topologies, and reset those in mode apply or that Weir has changed")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "only show what the guard would pass")
	cmd.Flags().BoolVar(&request.Force, "force", false, forceUsage)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if *all == (len(names) > 0) {
			return usageError{errors.New("name the topologies, or give --all")}
		}
		client, err := findSidecar()
		if err != nil {
			return err
		}
		progress := cmd.OutOrStdout()
		if *asJSON {
			progress = cmd.ErrOrStderr()
		}
		if *all {
			names, err = prepareResetOfAll(cmd.Context(), client, request.DryRun, progress)
		}
		if err != nil {
			return explainRefusal(err)
		}
		done, err := resetInTurn(cmd.Context(), client, request, names, progress)
		if *asJSON {
			return errors.Join(printJSON(cmd.OutOrStdout(), map[string]any{"topologies": done}), err)
		}
		return err
	}
	return cmd
}

// prepareResetOfAll pauses all topologies, and returns those that Weir may have resized.
func prepareResetOfAll(
	ctx context.Context, client api.Client, dryRun bool, progress io.Writer,
) (names []string, _ error) {
	if !dryRun {
		state, err := client.Pause(ctx, "")
		if err != nil {
			return nil, err
		}
		_ = printPauseState(progress, state)
	}
	status, err := client.Status(ctx)
	if err != nil {
		return nil, err
	}
	if _, read := status.TakenAt.Get(); !read || status.EngineError != "" {
		return nil, errors.New(strings.TrimSuffix("the sidecar has not read the cluster: "+status.EngineError, ": "))
	}
	for _, name := range slices.Sorted(maps.Keys(status.Topologies)) {
		t := status.Topologies[name]
		byWeir := func(a api.Action) bool { return a.TopologyID == t.ID && a.By != string(state.Outsider) }
		if t.Mode == string(config.Apply) || slices.ContainsFunc(t.Actions, byWeir) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		line(progress, "No topology is in mode apply, or has been changed by Weir.")
	}
	return names, nil
}

func resetInTurn(
	ctx context.Context, client api.Client, request api.Reset, names []string, progress io.Writer,
) ([]outcome, error) {
	done := []outcome{}
	// Check all names first, so that a typo in the last is found before any topology restarts.
	for _, name := range names {
		if _, err := askReset(ctx, client, api.Reset{Topology: name, DryRun: true}); err != nil {
			return done, explainRefusal(err)
		}
	}
	var refused []string
	for _, request.Topology = range names {
		o, complete, err := resetOne(ctx, client, request, progress)
		done = append(done, o)
		if err != nil {
			return done, err
		}
		if !complete {
			refused = append(refused, request.Topology)
		}
	}
	if len(refused) > 0 {
		return done, refusedError{fmt.Errorf("not at their submitted sizes: %s", strings.Join(refused, ", "))}
	}
	return done, nil
}

// resetOne returns once the topology has its submitted sizes, or will not get them.
func resetOne(
	ctx context.Context, client api.Client, request api.Reset, progress io.Writer,
) (o outcome, complete bool, err error) {
	o.Topology = request.Topology
	o.Scaled, err = resetInItsTurn(ctx, client, request, progress)
	switch {
	case err != nil:
		return o, false, explainRefusal(err)
	case o.Sent:
		line(progress, "%s: Sent: %s. Waiting for that to take effect.", o.Topology, listTargets(o.Targets))
		if err := o.awaitDone(ctx, client, progress); err != nil {
			return o, false, err
		}
	case len(o.Targets) > 0:
		line(progress, "%s: The guard would pass: %s.", o.Topology, listTargets(o.Targets))
		return o, true, nil
	case isFailure(o.Scaled):
		return o, false, fmt.Errorf("stopped at %s: %s", o.Topology, o.Text)
	}
	last := o.Scaled
	if o.Sent {
		// The free slots may have allowed only a part.
		request.DryRun = true
		last, err = askReset(ctx, client, request)
		if err != nil {
			return o, false, err
		}
	}
	complete = last.Reason == string(plugins.Steady)
	if complete && (o.Sent || !request.DryRun) {
		last.Text += " It is paused."
	}
	line(progress, "%s: [%s] %s", o.Topology, last.Reason, last.Text)
	return o, complete, nil
}

// resetInItsTurn retries for as long as the refusal is a temporary one.
func resetInItsTurn(ctx context.Context, client api.Client, request api.Reset, progress io.Writer) (api.Scaled, error) {
	reset := func() (api.Scaled, error) { return askReset(ctx, client, request) }
	if request.DryRun {
		return reset()
	}
	return askInTurn(ctx, request.Topology, reset, progress,
		plugins.Settling, plugins.RestartsAtOnce, plugins.Outdated, plugins.Reason(instrumentation.Restarting))
}

// askReset waits out the rate limit, which a run over hundreds of topologies reaches.
func askReset(ctx context.Context, client api.Client, request api.Reset) (api.Scaled, error) {
	for {
		answer, err := client.Reset(ctx, request)
		if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Status != http.StatusTooManyRequests {
			return answer, err
		}
		select {
		case <-ctx.Done():
			return answer, ctx.Err()
		case <-time.After(time.Second):
		}
	}
}
