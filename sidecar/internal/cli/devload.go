package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/integration/devcluster"
	"github.com/weir-sidecar/weir/integration/devcluster/loadgen"
	"github.com/weir-sidecar/weir/integration/kafka"
)

func newDevLoadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "load {--rate NUMBER | --trace FILE}",
		Short: "Produce tweets into the cluster's Kafka",
		Long: "Produce made-up tweets with two hashtags each into the broker of \"weir dev up --kafka\", " +
			"until it is\n" +
			"interrupted, or --for or the trace has run out. The topic is made, or given more partitions, as needed.",
		Example: `  weir dev load --rate 500
  weir dev load --trace load.csv --scale 0.05 --speed 60 --hot-key 0.4`,
		Args: cobra.NoArgs,
	}
	var f loadgen.Options
	flags := cmd.Flags()
	flags.StringVar(&f.Topic, "topic", "tweets", "the topic's `NAME`")
	flags.IntVar(&f.Partitions, "partitions", 4, "the least `NUMBER` of partitions that the topic is to have")
	flags.DurationVar(&f.For, "for", 0, "the `DURATION` for which to produce")
	flags.Float64Var(&f.Rate, "rate", 0, "the `NUMBER` of tweets a second")
	flags.StringVar(&f.Trace, "trace", "", "a `FILE` of tweets a second over time")
	flags.Float64Var(&f.Scale, "scale", 1, "the `FACTOR` for the trace's values")
	flags.Float64Var(&f.Speed, "speed", 1, "the `FACTOR` by which to play the trace faster than life")
	flags.DurationVar(&f.Step, "step", 0, "the `DURATION` between the rows of a trace without timestamps")
	flags.DurationVar(&f.Skip, "skip", 0, "the `DURATION` of the trace to leave out at first")
	flags.Float64Var(&f.HotKey, "hot-key", 0, "the `SHARE` of the hashtags that are #hot")
	asJSON := addJSONFlag(cmd)
	cmd.MarkFlagsOneRequired("rate", "trace")
	for _, ofTrace := range []string{"trace", "scale", "speed", "step", "skip"} {
		cmd.MarkFlagsMutuallyExclusive("rate", ofTrace)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		f.Traced = flags.Changed("trace")
		load, err := f.Plan()
		if err != nil {
			return usageError{err}
		}
		load.Broker, err = devBroker(cmd)
		if err != nil {
			return err
		}
		load.Started = func() { fmt.Fprintf(cmd.ErrOrStderr(), "Producing into %s at %s.\n", load.Topic, load.Broker) }
		done, err := kafka.Produce(cmd.Context(), load)
		if err != nil {
			return err
		}
		seconds := done.Elapsed.Seconds()
		rate := float64(done.Records) / max(seconds, 1e-3)
		if *asJSON {
			return printJSON(
				cmd.OutOrStdout(),
				map[string]any{"topic": load.Topic, "records": done.Records, "seconds": seconds, "rate": rate},
			)
		}
		line(cmd.OutOrStdout(), "Produced %d tweets in %.1fs, %.1f a second.", done.Records, seconds, rate)
		return nil
	}
	return cmd
}

func devBroker(cmd *cobra.Command) (string, error) {
	dir, err := devDir(cmd)
	if err != nil {
		return "", err
	}
	cluster, err := devcluster.Attach(dir)
	switch {
	case errors.Is(err, devcluster.ErrNotUp):
		return "", fmt.Errorf("%w; start one with: %s", err, devCommandLine(cmd, "up --kafka"))
	case err != nil:
		return "", err
	case cluster.Kafka == "":
		return "", fmt.Errorf(
			"the cluster has no broker; stop it, and start it again with: %s",
			devCommandLine(cmd, "up --kafka"),
		)
	}
	return cluster.Kafka, nil
}
