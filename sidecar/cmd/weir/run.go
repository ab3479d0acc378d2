package main

import (
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/integration/storm"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run -c FILE",
		Short: "Run the sidecar",
		Long: "Run the sidecar until it is interrupted. It changes only the topologies whose entry has \"mode: apply\",\n" +
			"and logs each change of decision to standard error.",
		Example: "  weir run -c weir.yaml",
		Args:    cobra.NoArgs,
	}
	path := cmd.Flags().StringP("config", "c", "", "the configuration `FILE`")
	_ = cmd.MarkFlagRequired("config")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := sidecar.LoadConfig(cmd.Context(), *path, builtins())
		if err != nil {
			return err
		}
		log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
		for _, warning := range c.Warnings {
			log.Warn(warning.String())
		}
		return withSidecar(*c, log, func(s *sidecar.Sidecar) error { return s.Run(cmd.Context()) })
	}
	return cmd
}

// withSidecar ties the configured engine and the built-in policies to the loop.
func withSidecar(c config.Config, log *slog.Logger, use func(*sidecar.Sidecar) error) error {
	options := sidecar.Options{Config: c, Builtins: builtins(), Log: log}
	if cluster := c.Engine.Storm; cluster != nil {
		engine := storm.New(storm.Options{Nimbus: cluster.Nimbus, Timeout: cluster.Timeout, ProbeSocket: cluster.ProbeSocket, Log: log})
		defer engine.Close()
		options.Engine = engine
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
