package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/sourcegraph/conc"
	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/integration/credentials"
	"github.com/weir-sidecar/weir/integration/kafka"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/integration/storm"
	"github.com/weir-sidecar/weir/integration/zookeeper"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run -c FILE",
		Short: "Run the sidecar",
		Long: "Run the sidecar until it is interrupted. It changes only the topologies whose entry has \"mode: apply\",\n" +
			"and logs each change of decision to standard error. SIGHUP has it read the configuration again.",
		Example: "  weir run -c weir.yaml",
		Args:    cobra.NoArgs,
	}
	path := cmd.Flags().StringP("config", "c", "", "the configuration `FILE`")
	_ = cmd.MarkFlagRequired("config")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		hangups := make(chan os.Signal, 1)
		signal.Notify(hangups, syscall.SIGHUP)
		c, err := sidecar.LoadConfig(cmd.Context(), *path, builtins())
		if err != nil {
			return err
		}
		log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
		for _, warning := range c.Warnings {
			log.Warn(warning.String())
		}
		options := sidecar.Options{Config: *c, Log: log, Reread: func(context.Context) (*config.Config, error) { return config.Load(*path, nil) }}
		return withSidecar(options, func(s *sidecar.Sidecar) error { return runAndReload(cmd.Context(), s, hangups) })
	}
	return cmd
}

func runAndReload(ctx context.Context, s *sidecar.Sidecar, hangups <-chan os.Signal) error {
	var reloads conc.WaitGroup
	defer reloads.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reloads.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-hangups:
				// The sidecar logs how it ended.
				_, _ = s.Reload(ctx)
			}
		}
	})
	return s.Run(ctx)
}

// withSidecar ties the configured engine, Kafka, ZooKeeper and the built-in policies to the loop.
func withSidecar(options sidecar.Options, use func(*sidecar.Sidecar) error) error {
	c, log := options.Config, options.Log
	options.Builtins = builtins()
	var zooKeeper zookeeper.Options
	if c.Cluster != nil {
		z := c.Cluster.ZooKeeper
		zooKeeper = zookeeper.Options{
			Servers: z.Servers, Root: z.Root, SessionTimeout: z.SessionTimeout,
			TLS: (*credentials.TLS)(z.TLS), SASL: (*credentials.SASL)(z.SASL), Digest: (*zookeeper.Digest)(z.Digest),
		}
		coordinator := zookeeper.New(zooKeeper)
		defer coordinator.Close()
		options.Coordinator = coordinator
	}
	if cluster := c.Engine.Storm; cluster != nil {
		engine := storm.New(storm.Options{
			Nimbus: cluster.Nimbus, Timeout: cluster.Timeout, CallsPerSecond: cluster.CallsPerSecond, TLS: (*credentials.TLS)(cluster.TLS),
			SASL: (*credentials.SASL)(cluster.SASL), ProbeSocket: cluster.ProbeSocket, WorkerUsers: cluster.WorkerUsers, ZooKeeper: zooKeeper, Log: log,
		})
		defer engine.Close()
		gauge := kafka.New(kafkaOptions(c.Kafka))
		defer gauge.Close()
		options.Engine, options.Gauge = engine, gauge
	} else {
		simulated, err := scenario.Load(c.Engine.Simulator.Scenario)
		if err != nil {
			return err
		}
		for _, warning := range simulated.Warnings {
			log.Warn(warning.String())
		}
		// Each cycle, the first one too, moves the clock on by the loop's own interval.
		simulated.Cluster.Interval = c.Interval
		options.Engine = sim.New(simulated.Cluster, simulated.Topologies, time.Now().Add(-c.Interval))
	}
	s, err := sidecar.New(options)
	if err != nil {
		return err
	}
	return use(s)
}

func kafkaOptions(k config.Kafka) kafka.Options {
	options := kafka.Options{OnlyConfigured: !k.Discover, Timeout: k.Timeout}
	for _, c := range k.Clusters {
		options.Clusters = append(options.Clusters, kafka.Cluster{Brokers: c.Brokers, Aliases: c.Aliases, TLS: (*kafka.TLS)(c.TLS), SASL: (*kafka.SASL)(c.SASL)})
	}
	return options
}
