package main

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [TOPOLOGY]",
		Short: "Show what a running sidecar measures and decides",
		Example: `  weir status
  weir status -c weir.yaml wordcount --json`,
		Args: cobra.MaximumNArgs(1),
	}
	path := cmd.Flags().StringP("config", "c", "", "the sidecar's configuration `FILE`; without it, "+config.Default().Listen+" is asked")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := findSidecar(*path)
		if err != nil {
			return err
		}
		status, err := client.Status(cmd.Context())
		if err != nil {
			return err
		}
		if status, err = narrow(status, args); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), status)
		}
		printStatus(cmd.OutOrStdout(), status, time.Now())
		return nil
	}
	return cmd
}

func findSidecar(path string) (api.Client, error) {
	if path == "" {
		return api.Client{Address: config.Default().Listen}, nil
	}
	c, err := config.Load(path, nil)
	if err != nil {
		return api.Client{}, err
	}
	return api.Locate(c.Listen, c.StateDir)
}

// narrow keeps only the topology that was named, if one was.
func narrow(status api.Status, names []string) (api.Status, error) {
	for _, name := range names {
		t, ok := status.Topologies[name]
		if !ok {
			err := fmt.Errorf("no topology is named %q", name)
			if nearest, ok := strictyaml.Nearest(name, slices.Sorted(maps.Keys(status.Topologies))); ok {
				err = fmt.Errorf("%w; did you mean %q?", err, nearest)
			}
			return status, usageError{err}
		}
		status.Topologies = map[string]api.Topology{name: t}
	}
	return status, nil
}
