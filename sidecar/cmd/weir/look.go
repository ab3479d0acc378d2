package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/sidecar/config"
)

// addClusterFlags is for commands that take one look at a cluster. It returns what gives a
// configuration with only the engine and Kafka, once the flags are parsed.
func addClusterFlags(cmd *cobra.Command) func() (config.Config, error) {
	flags := cmd.Flags()
	seeds := flags.StringSlice("nimbus", nil, "Nimbus's `HOST:PORT`; several may be given")
	tracker := flags.String("tracker", "", "the `URL` of Heron's Tracker")
	cluster := flags.String("cluster", "", "the `NAME` of Heron's cluster, if the Tracker knows several")
	path := flags.StringP("config", "c", "", "a sidecar's configuration `FILE`, for the way to a secured cluster and to Kafka")
	cmd.MarkFlagsOneRequired("nimbus", "tracker", "config")
	cmd.MarkFlagsMutuallyExclusive("nimbus", "tracker", "config")
	return func() (c config.Config, err error) {
		switch c = config.Default(); {
		case flags.Changed("cluster") && !flags.Changed("tracker"):
			err = errors.New("--cluster goes with --tracker")
		case flags.Changed("tracker"):
			c.Engine.Heron, err = heronAt(*tracker, *cluster)
		case flags.Changed("nimbus"):
			c.Engine.Storm, err = stormAt(*seeds)
		default:
			err = takeCluster(&c, *path)
		}
		if err != nil {
			return c, usageError{err}
		}
		return c, nil
	}
}

func takeCluster(c *config.Config, path string) error {
	given, err := config.Load(path, nil)
	if err != nil {
		return err
	} else if given.Engine.Simulator != nil {
		return fmt.Errorf("%s has no engine.storm or engine.heron", path)
	}
	takeAccess(c, *given)
	return nil
}

// takeAccess copies how the engine and Kafka are reached, what may be asked of them, and what the entries
// opt in to. All else keeps its default.
func takeAccess(c *config.Config, given config.Config) {
	c.Engine, c.Kafka = given.Engine, given.Kafka
	for _, tenant := range given.Tenants {
		c.Tenants = append(c.Tenants, config.Tenant{Name: tenant.Name, Match: tenant.Match})
	}
	for _, entry := range given.Topologies {
		plain := config.DefaultTopology(entry.Match)
		plain.Policy, plain.Sources, plain.AllowTopics = "ds2", entry.Sources, entry.AllowTopics
		plain.Stateless, plain.AllowLossyRestart = entry.Stateless, entry.AllowLossyRestart
		plain.Resizable, plain.AllowSpoutGrowth = entry.Resizable, entry.AllowSpoutGrowth
		c.Topologies = append(c.Topologies, plain)
	}
}

func heronAt(tracker, cluster string) (*config.Heron, error) {
	address, err := config.ServiceURL(tracker)
	if err != nil {
		return nil, fmt.Errorf("--tracker: %w", err)
	}
	h := config.DefaultHeron(address)
	h.Cluster = cluster
	return h, nil
}

func stormAt(seeds []string) (*config.Storm, error) {
	s := config.DefaultStorm()
	for _, seed := range seeds {
		address, err := config.NimbusAddress(seed)
		if err != nil {
			return nil, fmt.Errorf("--nimbus: %w", err)
		}
		s.Nimbus = append(s.Nimbus, address)
	}
	if len(s.Nimbus) == 0 {
		return nil, errors.New("--nimbus: no address is given")
	}
	return s, nil
}
