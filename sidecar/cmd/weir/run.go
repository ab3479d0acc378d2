package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/integration/storm"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/config"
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
	cluster := c.Engine.Storm
	engine := storm.New(storm.Options{Nimbus: cluster.Nimbus, Timeout: cluster.Timeout, ProbeSocket: cluster.ProbeSocket, Log: log})
	defer engine.Close()
	s, err := sidecar.New(sidecar.Options{Config: c, Engine: engine, Builtins: builtins(), Log: log})
	if err != nil {
		return err
	}
	return use(s)
}
