package storm

import (
	"time"

	"github.com/weir-sidecar/weir/integration/credentials"
	"github.com/weir-sidecar/weir/integration/zookeeper"
	"github.com/weir-sidecar/weir/internal/endpoint"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const configKey, defaultNimbusPort = "engine.storm", "6627"

// Config is what a configuration has under engine.storm.
type Config struct {
	// Nimbus lists the seeds, each as host:port once validated.
	Nimbus []string `yaml:"nimbus"`
	// StormYAML is the path of a storm.yaml. It supplies what is left out here and under cluster.zookeeper.
	StormYAML string `yaml:"config"`
	// Timeout bounds each request to Nimbus.
	Timeout time.Duration `yaml:"timeout"`
	// CallsPerSecond bounds those requests. Zero means 50.
	CallsPerSecond float64 `yaml:"calls_per_second"`
	// Nimbus has TLS on a port of its own, and no SASL there.
	TLS  *endpoint.TLS  `yaml:"tls"`
	SASL *endpoint.SASL `yaml:"sasl"`
	// ProbeSocket is where probes report. Empty means the path in Nimbus's settings.
	ProbeSocket string `yaml:"probe_socket"`
	// WorkerUsers may run any topology's workers, besides root and the sidecar's own user.
	WorkerUsers []string `yaml:"worker_users"`
}

// ResolvePaths implements [engine.PathResolver].
func (c *Config) ResolvePaths(resolve func(key string, path *string)) {
	resolve(configKey+".probe_socket", &c.ProbeSocket)
	resolve(c.ImportKey(), &c.StormYAML)
	endpoint.ResolvePaths(resolve, configKey, c.TLS, c.SASL)
}

// Validate also adds the default port to seeds that have none.
func (c *Config) Validate(v engine.Validator) {
	if len(c.Nimbus) == 0 && !v.Faulty(c.ImportKey()) {
		v.Faultf(configKey+".nimbus", "at least one Nimbus is required, such as nimbus: [localhost:6627]")
	}
	endpoint.CheckAddresses(v, configKey+".nimbus", c.Nimbus, defaultNimbusPort)
	endpoint.CheckConnection(v, configKey, c.Timeout, c.CallsPerSecond, c.ProbeSocket)
	endpoint.CheckCredentials(v, configKey, c.TLS, c.SASL)
	if c.TLS != nil && c.SASL != nil {
		v.Faultf(configKey+".sasl", "Nimbus has no SASL on its port for TLS; keep one of tls and sasl")
	}
}

// RestrictDefaults implements [engine.Restrictor].
func (c *Config) RestrictDefaults(isSet func(key string) bool) {
	if !isSet(configKey + ".worker_users") {
		c.WorkerUsers = nil
	}
}

// Traits implements [engine.Config].
func (c *Config) Traits() engine.Traits {
	return engine.Traits{
		Authenticates:     c.SASL != nil || c.TLS.HasCert(),
		SpoutsNameBrokers: true,
		ForbiddenInNames:  `./:\`,
		NameRule:          `Storm allows no . / : or \ in a name`,
		AdviceNote: "These figures are coarse: Nimbus samples tuples, averages over up to ten minutes, " +
			"and may be a minute behind.",
	}
}

// Capabilities implements [engine.Config].
func (*Config) Capabilities() engine.Capabilities { return Capabilities() }

// Open returns an [*Engine].
func (c *Config) Open(env engine.Environment) (engine.Engine, error) {
	options := Options{
		Nimbus:         c.Nimbus,
		Timeout:        c.Timeout,
		CallsPerSecond: c.CallsPerSecond,
		TLS:            (*credentials.TLS)(c.TLS),
		SASL:           (*credentials.SASL)(c.SASL),
		ProbeSocket:    c.ProbeSocket,
		WorkerUsers:    c.WorkerUsers,
		StateDir:       env.StateDir,
		Log:            env.Log,
	}
	options.ZooKeeper, _ = env.ZooKeeper.(zookeeper.Options)
	options.Coordinator, _ = env.Coordinator.(*zookeeper.Coordinator)
	return New(options), nil
}
