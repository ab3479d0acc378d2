package cli

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

func newAdviseCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "advise {" + clusterUsage(parts) + "} [TOPOLOGY]",
		Short: "Take one read-only look at a cluster, and say what size each component should have",
		Long: "Take one read-only look at a cluster, and say what size each component should have. It needs nothing\n" +
			"installed. On Storm it works from Nimbus's sampled statistics of the last ten minutes, " +
			"which are coarse,\n" +
			"and on Heron from the Tracker's last whole minute. The sizes are those that keep up with 15% headroom.",
		Example: `  weir advise --nimbus localhost:6627
  weir advise --nimbus localhost:6627 --throughput 16700 wordcount
  weir advise --tracker http://localhost:8888`,
		Args: cobra.MaximumNArgs(1),
	}
	findCluster := addClusterFlags(parts, cmd)
	throughput := cmd.Flags().Float64("throughput", 0,
		"the `TUPLES` a second for which to size a topology that cannot keep up, if Kafka does not show its demand")
	noKafka := cmd.Flags().Bool("no-kafka", false, "do not ask the brokers that Kafka spouts name")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := findCluster()
		if err != nil {
			return err
		}
		asWritten := config.Config{Topologies: slices.Clone(c.Topologies)}
		if err := onlyAdvise(&c, *throughput); err != nil {
			return usageError{err}
		}
		if *noKafka {
			c.Kafka.Discover, c.Kafka.Clusters = false, nil
			for i := range c.Topologies {
				c.Topologies[i].Sources = nil
			}
		}
		return parts.WithSidecar(sidecar.Options{Config: c}, func(s *sidecar.Sidecar) error {
			done := showWait(cmd.ErrOrStderr(), "Reading the cluster")
			err := s.Drive(cmd.Context(), observeTwiceForKafka(cmd.Context()))
			done()
			if err != nil {
				return err
			}
			status, err := narrow(s.Status(), args)
			if err != nil {
				return err
			}
			markRefusedRestarts(status, &asWritten)
			if *throughput > 0 {
				noteKnownDemand(status)
			}
			if *asJSON {
				return printJSON(cmd.OutOrStdout(), status)
			}
			printAdvice(cmd.OutOrStdout(), status, c.Engine.Traits().AdviceNote)
			return nil
		})
	}
	return cmd
}

// markRefusedRestarts marks the topologies that their entry, or a default one, would not let Weir restart.
// The status does not say so, since advice is worked out as if lossy restarts were allowed.
func markRefusedRestarts(status api.Status, c *config.Config) {
	for name, t := range status.Topologies {
		entry, _ := c.For(name)
		t.RestartRefused = len(t.RestartLoses) > 0 && !entry.AllowLossyRestart
		status.Topologies[name] = t
	}
}

// noteKnownDemand says where --throughput had no effect.
func noteKnownDemand(status api.Status) {
	for name, t := range status.Topologies {
		if _, known := t.Offered.Get(); known {
			t.Notes = append(t.Notes, "It is sized for what is offered. To size it for --throughput, add --no-kafka.")
			status.Topologies[name] = t
		}
	}
}

// observeTwiceForKafka asks for a second cycle if a spout reads from Kafka, since a rate takes two.
func observeTwiceForKafka(ctx context.Context) func(api.Status) bool {
	const gap = 5 * time.Second
	observations := 0
	return func(status api.Status) bool {
		observations++
		for _, t := range status.Topologies {
			if observations == 1 &&
				slices.ContainsFunc(t.Components, func(c api.Component) bool { return c.Partitions.Or(0) > 0 }) {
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

// onlyAdvise lifts every rule that needs a second cycle, or that only matters when acting.
func onlyAdvise(c *config.Config, throughput float64) error {
	if err := checkThroughput(throughput); err != nil {
		return err
	}
	if !slices.ContainsFunc(c.Topologies, func(t config.Topology) bool { return strings.Trim(t.Match, "*") == "" }) {
		c.Topologies = append(c.Topologies, config.DefaultTopology("*"))
	}
	for i := range c.Topologies {
		entry := &c.Topologies[i]
		entry.Policy, entry.Options = "ds2", map[string]any{"confirm": "0s"}
		entry.Goal.Throughput = throughput
		entry.Limits.ShrinkDelay = 0
		entry.AllowLossyRestart = true
		if c.Engine.Traits().GrowthNeedsOptIn {
			entry.SizeEverything = true
			entry.Limits.Workers.Max = cmp.Or(entry.Limits.Workers.Max, math.MaxInt32)
		}
	}
	c.WarmUp = 0
	return nil
}
