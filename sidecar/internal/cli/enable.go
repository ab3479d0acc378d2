package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// enableOutcome is what "weir enable --json" prints.
type enableOutcome struct {
	outcome
	Preview []string `json:"preview"`
}

func newEnableCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "enable TOPOLOGY",
		Short: "Submit a running Storm topology again, so that Weir can grow it without stopping it",
		Long: `Submit a running Storm topology again from Nimbus's own copy, with the probe, spare executors and extra
workers. It shows a preview and asks. The topology stops once, through the guard, in mode advise too. If it does not
come up, the original is restored. It exits 3 if you decline, or a resubmit could skip or replay input or lose state.`,
		Example: `  weir enable -c weir.yaml wordcount --dry-run
  weir enable -c weir.yaml wordcount --extra-workers 4 --include count`,
		Args: cobra.ExactArgs(1),
	}
	findSidecar, asJSON := addSidecarFlags(parts, cmd), addJSONFlag(cmd)
	var request api.Enable
	flags := cmd.Flags()
	flags.IntVar(&request.Executors, "executors", 0,
		"give each bolt `N` executors over all workers (default: 4 or more for each worker)")
	extraWorkers := flags.Int("extra-workers", 0, "allow up to `N` extra workers (default 2)")
	flags.StringSliceVar(&request.Include, "include", nil, "give this `BOLT` spare executors despite the rules")
	flags.StringSliceVar(&request.Exclude, "exclude", nil, "give this `BOLT` no spare executors")
	flags.StringSliceVar(&request.Resumes, "resumes", nil, "state that this `SPOUT` goes on where it stopped")
	flags.BoolVar(&request.DryRun, "dry-run", false, "only show the preview, and what the guard would say")
	flags.BoolVar(&request.Force, "force", false, forceUsage)
	yes := flags.BoolP("yes", "y", false, "do not ask")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request.Topology = args[0]
		if flags.Changed("extra-workers") {
			request.ExtraWorkers = instrumentation.Known(*extraWorkers)
		}
		if flags.Changed("executors") && request.Executors == 0 {
			return usageError{errors.New("--executors must be at least 1")}
		}
		client, err := findSidecar()
		if err != nil {
			return err
		}
		progress := cmd.OutOrStdout()
		if *asJSON {
			progress = cmd.ErrOrStderr()
		}
		agrees := func() bool { return *yes || confirm(cmd.Context(), cmd.InOrStdin(), cmd.ErrOrStderr()) }
		result, err := enable(cmd.Context(), client, request, progress, agrees)
		if *asJSON && result != nil {
			return errors.Join(printJSON(cmd.OutOrStdout(), result), err)
		}
		return err
	}
	return cmd
}

// enable carries out only what it has shown. Its result is nil if the sidecar gave no answer.
func enable(
	ctx context.Context, client api.Client, request api.Enable, progress io.Writer, agrees func() bool,
) (*enableOutcome, error) {
	trial := request
	trial.DryRun = true
	preview, err := client.Enable(ctx, trial)
	if err != nil {
		return nil, explainRefusal(err)
	}
	result := &enableOutcome{outcome{Topology: request.Topology, Scaled: preview.Scaled}, preview.Preview}
	for _, sentence := range preview.Preview {
		line(progress, "%s", sentence)
	}
	if len(preview.Targets) == 0 {
		return result, printScaled(progress, preview.Scaled)
	}
	line(progress, "The topology is killed and submitted again, and processes nothing meanwhile.")
	if request.DryRun {
		line(progress, "The guard would pass it.")
		return result, nil
	}
	if !agrees() {
		return result, refusedError{errors.New("nothing was changed; in a script, give --yes")}
	}

	request.Targets = preview.Targets
	answer, err := client.Enable(ctx, request)
	if err != nil {
		return nil, explainRefusal(err)
	}
	result.Scaled = answer.Scaled
	if !answer.Sent {
		return result, printScaled(progress, answer.Scaled)
	}
	line(progress, "%s: Sent. Waiting for it to run again, which can take a few minutes.", request.Topology)
	return result, result.awaitDone(ctx, client, progress)
}
