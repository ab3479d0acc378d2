package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// attachment is how one topology fared. Result and Outcome are empty unless it was sent.
type attachment struct {
	Topology string `json:"topology"`
	api.Scaled
	Result  in.Result `json:"result,omitempty"`
	Outcome string    `json:"outcome,omitempty"`
}

func newAttachCommand(detach bool) *cobra.Command {
	verb, short := "attach", "Give the probe to Storm topologies that already run"
	if detach {
		verb, short = "detach", "Take the probe out of running Storm topologies"
	}
	cmd := &cobra.Command{
		Use:   verb + " TOPOLOGY...",
		Short: short,
		Long: short + ". It restarts their workers, through the guard, in mode advise\n" +
			"too. Each topology is back before the next begins, and the first that fails ends the run. It exits 3 if the\n" +
			"guard refuses any.",
		Example: "  weir " + verb + " -c weir.yaml wordcount --dry-run\n  weir " + verb + " -c weir.yaml wordcount hashtags",
		Args:    cobra.MinimumNArgs(1),
	}
	findSidecar, asJSON := addSidecarFlags(cmd), addJSONFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "only show what the guard would say")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		client, err := findSidecar()
		if err != nil {
			return err
		}
		progress := cmd.OutOrStdout()
		if *asJSON {
			progress = cmd.ErrOrStderr()
		}
		done, err := attachInTurn(cmd.Context(), client, api.Attach{Detach: detach, DryRun: *dryRun}, names, progress)
		if *asJSON && len(done) > 0 {
			return errors.Join(printJSON(cmd.OutOrStdout(), map[string]any{"topologies": done}), err)
		}
		return err
	}
	return cmd
}

func attachInTurn(ctx context.Context, client api.Client, request api.Attach, names []string, progress io.Writer) (done []attachment, _ error) {
	// A slip in the last name must not come to light after the others have restarted.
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
		done = append(done, attachment{Topology: request.Topology, Scaled: answer})
		switch a := &done[len(done)-1]; {
		case a.Sent:
			line(progress, "%s: Sent. Waiting for its workers to restart, which can take a few minutes.", a.Topology)
			if err := a.await(ctx, client); err != nil {
				return done, fmt.Errorf(`the change of %s goes on, and "weir history" shows how it ends: %w`, a.Topology, err)
			}
			if line(progress, "%s: [%s] %s", a.Topology, a.Result, a.Outcome); a.Result != in.Done {
				return done, fmt.Errorf("stopped at %s, which failed", a.Topology)
			}
		case isFailure(a.Scaled):
			line(progress, "%s: [%s] %s", a.Topology, a.Reason, a.Text)
			return done, fmt.Errorf("stopped at %s, which failed", a.Topology)
		case len(a.Targets) > 0:
			line(progress, "%s: The guard would pass it.", a.Topology)
		default:
			if line(progress, "%s: [%s] %s", a.Topology, a.Reason, a.Text); a.Reason != string(plugins.Steady) {
				refused = append(refused, a.Topology)
			}
		}
	}
	if len(refused) > 0 {
		return done, refusedError{fmt.Errorf("not changed: %s", strings.Join(refused, ", "))}
	}
	return done, nil
}

// await outlasts a restart of the sidecar or a change of leader, after which the next settles the action.
func (a *attachment) await(ctx context.Context, client api.Client) error {
	const silenceBorne = time.Minute
	a.Result = in.Pending
	for answered, tick := time.Now(), time.Tick(time.Second); a.Result == in.Pending; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick:
		}
		history, err := client.History(ctx, a.Topology)
		if err != nil && time.Since(answered) > silenceBorne {
			return err
		} else if err != nil {
			continue
		}
		i := slices.IndexFunc(history.Actions, func(action api.Action) bool {
			return action.At.Equal(a.At) && len(action.Targets) == 1 && action.Targets[0].Knob == engine.Probe && action.Targets[0].To == a.Targets[0].To
		})
		if i < 0 {
			return errors.New("the sidecar has no record of it")
		}
		answered, a.Result, a.Outcome = time.Now(), history.Actions[i].Result, history.Actions[i].Outcome
	}
	return nil
}
