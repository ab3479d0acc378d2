package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/integration/devcluster"
	"github.com/weir-sidecar/weir/integration/kafka"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/internal/text"
	"github.com/weir-sidecar/weir/internal/trace"
)

// These are far beyond what one machine carries.
const mostRecordsPerSecond, mostDevPartitions = 1e6, 1000

type loadFlags struct {
	kafka.Load
	rate, scale, speed, hotKey float64
	trace                      string
	step, skip                 time.Duration
}

func newDevLoadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "load {--rate NUMBER | --trace FILE}",
		Short: "Produce tweets into the cluster's Kafka",
		Long: "Produce made-up tweets with two hashtags each into the broker of \"weir dev up --kafka\", until it is\n" +
			"interrupted, or --for or the trace has run out. The topic is made, or given more partitions, as needed.",
		Example: `  weir dev load --rate 500
  weir dev load --trace load.csv --scale 0.05 --speed 60 --hot-key 0.4`,
		Args: cobra.NoArgs,
	}
	var f loadFlags
	flags := cmd.Flags()
	flags.StringVar(&f.Topic, "topic", "tweets", "the topic's `NAME`")
	flags.IntVar(&f.Partitions, "partitions", 4, "the least `NUMBER` of partitions that the topic is to have")
	flags.DurationVar(&f.For, "for", 0, "the `DURATION` for which to produce")
	flags.Float64Var(&f.rate, "rate", 0, "the `NUMBER` of tweets a second")
	flags.StringVar(&f.trace, "trace", "", "a `FILE` of tweets a second over time")
	flags.Float64Var(&f.scale, "scale", 1, "the `FACTOR` for the trace's values")
	flags.Float64Var(&f.speed, "speed", 1, "the `FACTOR` by which to play the trace faster than life")
	flags.DurationVar(&f.step, "step", 0, "the `DURATION` between the rows of a trace without timestamps")
	flags.DurationVar(&f.skip, "skip", 0, "the `DURATION` of the trace to leave out at first")
	flags.Float64Var(&f.hotKey, "hot-key", 0, "the `SHARE` of the hashtags that are #hot")
	asJSON := addJSONFlag(cmd)
	cmd.MarkFlagsOneRequired("rate", "trace")
	for _, ofTrace := range []string{"trace", "scale", "speed", "step", "skip"} {
		cmd.MarkFlagsMutuallyExclusive("rate", ofTrace)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		load, err := f.plan(flags.Changed("trace"))
		if err != nil {
			return usageError{err}
		}
		if load.Broker, err = devBroker(cmd); err != nil {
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
			return printJSON(cmd.OutOrStdout(), map[string]any{"topic": load.Topic, "records": done.Records, "seconds": seconds, "rate": rate})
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
		return "", fmt.Errorf("the cluster has no broker; stop it, and start it again with: %s", devCommandLine(cmd, "up --kafka"))
	}
	return cluster.Kafka, nil
}

func (f loadFlags) plan(traced bool) (kafka.Load, error) {
	load := f.Load
	within := func(flag string, value, least, most float64) error {
		if value >= least && value <= most {
			return nil
		}
		return fmt.Errorf("--%s must be from %.10g to %.10g, not %.10g", flag, least, most, value)
	}
	err := errors.Join(
		within("rate", f.rate, 0, mostRecordsPerSecond), within("partitions", float64(f.Partitions), 1, mostDevPartitions),
		within("scale", f.scale, 0, mostRecordsPerSecond), within("speed", f.speed, 0.1, 100_000), within("hot-key", f.hotKey, 0, 1))
	switch {
	case err != nil:
		return load, err
	case min(f.For, f.step, f.skip) < 0:
		return load, errors.New("--for, --step and --skip must not be negative")
	case !text.IsTopic(f.Topic):
		return load, fmt.Errorf("--topic: %q is not a topic's name, of letters, digits, _, . and -", f.Topic)
	}
	load.Record, load.Rate = tweets(f.hotKey), func(time.Duration) float64 { return f.rate }
	if traced {
		err = f.follow(&load)
	}
	return load, err
}

// follow makes the load follow the trace, whose rows are joined by lines.
func (f loadFlags) follow(load *kafka.Load) error {
	rows, err := trace.Read(f.trace, f.step)
	if err != nil {
		return err
	}
	last := rows[len(rows)-1].At
	if f.skip >= last {
		return fmt.Errorf("%s covers %s, which leaves nothing to play after %s", f.trace, last, f.skip)
	}
	curve := sim.Load{Interpolate: true}
	for _, row := range rows {
		if row.Value*f.scale > mostRecordsPerSecond {
			return fmt.Errorf("%s reaches %g a second, over the limit of %g; lower --scale", f.trace, row.Value*f.scale, float64(mostRecordsPerSecond))
		}
		curve.Points = append(curve.Points, sim.Point{At: time.Duration(float64(row.At-f.skip) / f.speed), Rate: row.Value * f.scale})
	}
	end := max(curve.Points[len(curve.Points)-1].At, time.Millisecond)
	load.Rate, load.For = curve.Rate, min(cmp.Or(load.For, end), end)
	return nil
}

// tweets draws from enough hashtags that tasks get much the same, but for the hot one.
func tweets(hotKey float64) func() []byte {
	const hashtags = 5000
	random := rand.New(rand.NewPCG(1, 1))
	hashtag := func() string {
		if random.Float64() < hotKey {
			return "#hot"
		}
		return fmt.Sprint("#topic", random.IntN(hashtags))
	}
	return func() []byte {
		return fmt.Appendf(nil, "Everyone is talking about %s and %s today", hashtag(), hashtag())
	}
}
