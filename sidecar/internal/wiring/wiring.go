// Package wiring builds a sidecar's parts from its configuration: the engine, Kafka, ZooKeeper and the API's client.
package wiring

import (
	"cmp"
	"context"
	"io"
	"log/slog"

	"github.com/weir-sidecar/weir/integration/credentials"
	"github.com/weir-sidecar/weir/integration/kafka"
	"github.com/weir-sidecar/weir/integration/prometheus"
	"github.com/weir-sidecar/weir/integration/zookeeper"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// Parts are the engines and the policies that a program is built with.
type Parts struct {
	Drivers  []engine.Driver
	Policies []plugins.Policy
}

// Driver returns the one with that name, or nil.
func (p Parts) Driver(name string) engine.Driver {
	for _, driver := range p.Drivers {
		if driver.Name() == name {
			return driver
		}
	}
	return nil
}

// PolicyNames lists the built-in policies.
func (p Parts) PolicyNames() (names []string) {
	for _, policy := range p.Policies {
		names = append(names, policy.Describe().Name)
	}
	return names
}

// Load reads a configuration, and starts no policy.
func (p Parts) Load(path string) (*config.Config, error) { return config.Load(path, p.Drivers, nil) }

// LoadAndCheckPolicies also has each policy that the file names check its options.
func (p Parts) LoadAndCheckPolicies(ctx context.Context, path string) (*config.Config, error) {
	return sidecar.LoadConfig(ctx, path, p.Policies, p.Drivers)
}

// WithSidecar calls use with a sidecar that has the configured engine, Kafka, Prometheus, ZooKeeper and the
// built-in policies. It closes them afterwards.
func (p Parts) WithSidecar(options sidecar.Options, use func(*sidecar.Sidecar) error) error {
	c := options.Config
	options.Builtins, options.Prometheus = p.Policies, prometheus.Read
	if c.Cluster != nil {
		coordinator := zookeeper.New(ZooKeeperOptions(c))
		defer coordinator.Close()
		options.Coordinator = coordinator
	}
	if !c.Engine.Traits().Simulated {
		gauge := kafka.New(KafkaOptions(c.Kafka))
		defer gauge.Close()
		options.Gauge = gauge
	}
	env := engine.Environment{Log: options.Log, Coordinator: options.Coordinator}
	return withEngine(c, env, func(e engine.Engine) error {
		options.Engine = e
		s, err := sidecar.New(options)
		if err != nil {
			return err
		}
		return use(s)
	})
}

// WithEngine calls use with the configured engine, and closes that afterwards.
func WithEngine(c config.Config, use func(engine.Engine) error) error {
	return withEngine(c, engine.Environment{}, use)
}

func withEngine(c config.Config, env engine.Environment, use func(engine.Engine) error) error {
	env.Log = cmp.Or(env.Log, slog.New(slog.DiscardHandler))
	env.Interval, env.StateDir = c.Interval, c.StateDir
	env.ZooKeeper = ZooKeeperOptions(c)
	e, err := c.Engine.Config.Open(env)
	if err != nil {
		return err
	}
	if closer, ok := e.(io.Closer); ok {
		defer closer.Close()
	}
	return use(e)
}

// KafkaOptions converts the key kafka.
func KafkaOptions(k config.Kafka) kafka.Options {
	options := kafka.Options{OnlyConfigured: !k.Discover, Timeout: k.Timeout}
	for _, c := range k.Clusters {
		cluster := kafka.Cluster{Brokers: c.Brokers, Aliases: c.Aliases}
		if t := c.TLS; t != nil {
			cluster.TLS = &credentials.TLS{CA: t.CA, Cert: t.Cert, Key: t.Key}
		}
		if s := c.SASL; s != nil {
			cluster.SASL = &credentials.SASL{
				Mechanism: s.Mechanism, Username: s.Username, PasswordFile: s.PasswordFile, PasswordEnv: s.PasswordEnv,
				Principal: s.Principal, Keytab: s.Keytab, Service: s.Service,
			}
		}
		options.Clusters = append(options.Clusters, cluster)
	}
	return options
}

// AccessOnly returns the defaults, with only this from the given configuration: how the engine and Kafka are
// reached, what may be asked of them, and what the entries opt in to.
func AccessOnly(given config.Config) config.Config {
	c := config.Default()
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
	return c
}
