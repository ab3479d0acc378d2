package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func newAdviseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "advise --nimbus HOST:PORT [TOPOLOGY]",
		Short: "Take one read-only look at a cluster, and say what size each component should have",
		Long: "Take one read-only look at a cluster, and say what size each component should have. It needs nothing\n" +
			"installed in Storm, so it works from Nimbus's sampled statistics of the last ten minutes, which are coarse.",
		Example: `  weir advise --nimbus localhost:6627
  weir advise --nimbus localhost:6627 --throughput 16700 wordcount`,
		Args: cobra.MaximumNArgs(1),
	}
	seeds := cmd.Flags().StringSlice("nimbus", nil, "Nimbus's `HOST:PORT`; several may be given")
	throughput := cmd.Flags().Float64("throughput", 0, "tuples per second for which to size a topology that cannot keep up")
	noKafka := cmd.Flags().Bool("no-kafka", false, "do not ask the brokers that Kafka spouts name")
	asJSON := addJSONFlag(cmd)
	path := cmd.Flags().StringP("config", "c", "", "a sidecar's configuration `FILE`, for the way to a secured Nimbus and to Kafka")
	cmd.MarkFlagsOneRequired("nimbus", "config")
	cmd.MarkFlagsMutuallyExclusive("nimbus", "config")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := adviceConfig(*path, *seeds, *throughput)
		if err != nil {
			return usageError{err}
		}
		if *noKafka {
			c.Kafka.Discover, c.Kafka.Clusters = false, nil
		}
		return withSidecar(sidecar.Options{Config: c}, func(s *sidecar.Sidecar) error {
			if err := s.Drive(cmd.Context(), lookAgainForKafka(cmd.Context())); err != nil {
				return err
			}
			status, err := narrow(s.Status(), args)
			if err != nil {
				return err
			}
			if *asJSON {
				return printJSON(cmd.OutOrStdout(), status)
			}
			printAdvice(cmd.OutOrStdout(), status)
			return nil
		})
	}
	return cmd
}

// lookAgainForKafka asks for a second look if a spout reads from Kafka, since a rate takes two.
func lookAgainForKafka(ctx context.Context) func(api.Status) bool {
	const gap = 5 * time.Second
	looks := 0
	return func(status api.Status) bool {
		looks++
		for _, t := range status.Topologies {
			if looks == 1 && slices.ContainsFunc(t.Components, func(c api.Component) bool { return c.Partitions.Or(0) > 0 }) {
				select {
				case <-ctx.Done():
				case <-time.After(gap):
				}
				return true
			}
		}
		return false
	}
}

// adviceConfig lifts every rule that needs a second look, or that only matters when acting.
func adviceConfig(path string, seeds []string, throughput float64) (config.Config, error) {
	c := config.Default()
	c.Engine.Storm, c.WarmUp = config.DefaultStorm(), 0
	if path != "" {
		given, err := config.Load(path, nil)
		if err == nil && given.Engine.Storm == nil {
			err = fmt.Errorf("%s has no engine.storm", path)
		}
		if err != nil {
			return c, err
		}
		c.Engine, c.Kafka = given.Engine, given.Kafka
	}
	for _, seed := range seeds {
		address, err := config.NimbusAddress(seed)
		if err != nil {
			return c, fmt.Errorf("--nimbus: %w", err)
		}
		c.Engine.Storm.Nimbus = append(c.Engine.Storm.Nimbus, address)
	}
	if len(c.Engine.Storm.Nimbus) == 0 {
		return c, errors.New("--nimbus: no address is given")
	}
	if !(throughput >= 0 && throughput < 1e12) {
		return c, fmt.Errorf("--throughput: %v is not a rate", throughput)
	}
	all := config.DefaultTopology("*")
	all.Policy, all.Options = "ds2", map[string]any{"confirm": "0s"}
	all.Goal.Throughput, all.Limits.ShrinkDelay, all.AllowLossyRestart = throughput, 0, true
	c.Topologies = []config.Topology{all}
	return c, nil
}
