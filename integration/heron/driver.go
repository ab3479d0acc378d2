package heron

import (
	"fmt"
	"time"

	"github.com/weir-sidecar/weir/internal/endpoint"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// Driver offers Heron as engine.heron, and by the flags --tracker and --cluster.
type Driver struct{}

// Name implements [engine.Driver].
func (Driver) Name() string { return "heron" }

// NewConfig returns a [*Config].
func (Driver) NewConfig() engine.Config { return defaultConfig() }

func defaultConfig() *Config {
	return &Config{
		Timeout:        5 * time.Second,
		UpdateTimeout:  3 * time.Minute,
		WorkerUsers:    []string{"heron"},
		SchedulerHosts: []string{"*"},
	}
}

// Flags implements [engine.Locator].
func (Driver) Flags() []engine.Flag {
	return []engine.Flag{
		{Name: "tracker", Usage: "the `URL` of Heron's Tracker"},
		{Name: "cluster", Usage: "the `NAME` of Heron's cluster, if the Tracker knows several"},
	}
}

// Locate implements [engine.Locator].
func (Driver) Locate(values map[string][]string) (engine.Config, error) {
	tracker, err := endpoint.ServiceURL(values["tracker"][0])
	if err != nil {
		return nil, fmt.Errorf("--tracker: %w", err)
	}
	c := defaultConfig()
	c.Tracker, c.Cluster = tracker, values["cluster"][0]
	return c, nil
}
