package main

import (
	"errors"
	"fmt"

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
	asJSON := addJSONFlag(cmd)
	_ = cmd.MarkFlagRequired("nimbus")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := adviceConfig(*seeds, *throughput)
		if err != nil {
			return usageError{err}
		}
		return withSidecar(sidecar.Options{Config: c}, func(s *sidecar.Sidecar) error {
			if err := s.Drive(cmd.Context(), func(api.Status) bool { return false }); err != nil {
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

// adviceConfig lifts every rule that needs a second look, or that only matters when acting.
func adviceConfig(seeds []string, throughput float64) (config.Config, error) {
	c := config.Default()
	c.Engine.Storm, c.WarmUp = config.DefaultStorm(), 0
	for _, seed := range seeds {
		address, err := config.NimbusAddress(seed)
		if err != nil {
			return c, fmt.Errorf("--nimbus: %w", err)
		}
		c.Engine.Storm.Nimbus = append(c.Engine.Storm.Nimbus, address)
	}
	if len(seeds) == 0 {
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
