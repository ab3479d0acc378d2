package cli

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

func newGoalCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "goal TOPOLOGY",
		Short: "Show a topology's goal, or change it while the sidecar runs",
		Long: "Show a topology's goal, or change it while the sidecar runs. The flags replace the whole goal, " +
			"which then\n" +
			"holds until the configuration's own changes.",
		Example: `  weir goal -c weir.yaml wordcount --latency p99=250ms --backlog-age 60s
  weir goal -c weir.yaml wordcount --reset`,
		Args: cobra.ExactArgs(1),
	}
	var goal api.Goal
	flags := cmd.Flags()
	flags.Float64Var(&goal.Throughput, "throughput", 0, "the `RATE` in tuples a second, over all spouts")
	flags.StringToStringVar(&goal.Latency, "latency", nil, "a bound from emit to ack, as `PERCENTILE=DURATION`")
	flags.StringVar(&goal.BacklogAge, "backlog-age", "", "the longest `DURATION` that input may wait at the source")
	reset := flags.Bool("reset", false, "go back to the configuration's goal")
	clauses := []string{"throughput", "latency", "backlog-age"}
	for _, part := range clauses {
		cmd.MarkFlagsMutuallyExclusive("reset", part)
	}
	return remote(parts, cmd, func(ctx context.Context, client api.Client, args []string) (api.Goal, error) {
		if err := checkThroughput(goal.Throughput); err != nil {
			return api.Goal{}, usageError{err}
		} else if *reset {
			return client.SetGoal(ctx, api.SetGoal{Topology: args[0]})
		} else if slices.ContainsFunc(clauses, flags.Changed) {
			return client.SetGoal(ctx, api.SetGoal{Topology: args[0], Goal: &goal})
		}
		detail, err := client.Detail(ctx, args[0])
		return detail.Goal, err
	}, printGoal)
}

func checkThroughput(rate float64) error {
	if !(rate >= 0 && rate < 1e12) {
		return fmt.Errorf("--throughput: %v is not a rate", rate)
	}
	return nil
}

func printGoal(w io.Writer, goal api.Goal) error {
	line(w, "The goal is %s.", goal.Describe())
	return nil
}
