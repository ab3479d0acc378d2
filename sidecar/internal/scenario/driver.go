package scenario

import (
	"time"

	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// Driver offers the simulator as engine.simulator. It runs a scenario in place of a cluster, in real time.
type Driver struct{}

// Name implements [engine.Driver].
func (Driver) Name() string { return "simulator" }

// NewConfig returns a [*Config].
func (Driver) NewConfig() engine.Config { return &Config{} }

const scenarioKey = "engine.simulator.scenario"

// Config is what a configuration has under engine.simulator.
type Config struct {
	Scenario string `yaml:"scenario"`
}

// ResolvePaths implements [engine.PathResolver].
func (c *Config) ResolvePaths(resolve func(key string, path *string)) {
	resolve(scenarioKey, &c.Scenario)
}

// Validate does not read the scenario.
func (c *Config) Validate(v engine.Validator) {
	if c.Scenario == "" {
		v.Faultf(scenarioKey, "a scenario file is required")
	}
}

// Traits implements [engine.Config].
func (*Config) Traits() engine.Traits { return engine.Traits{Simulated: true} }

// Capabilities implements [engine.Config].
func (*Config) Capabilities() engine.Capabilities { return sim.Capabilities() }

// Open reads the scenario, and logs its warnings.
func (c *Config) Open(env engine.Environment) (engine.Engine, error) {
	s, err := Load(c.Scenario)
	if err != nil {
		return nil, err
	}
	for _, warning := range s.Warnings {
		env.Log.Warn(warning.String())
	}
	s.Cluster.Interval = env.Interval
	simulator := sim.New(s.Cluster, s.Topologies, time.Now())
	simulator.FollowClock(time.Now)
	return simulator, nil
}
