package main

import (
	"log/slog"
	"time"

	"github.com/weir-sidecar/weir/integration/credentials"
	"github.com/weir-sidecar/weir/integration/heron"
	"github.com/weir-sidecar/weir/integration/kafka"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/integration/storm"
	"github.com/weir-sidecar/weir/integration/zookeeper"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
)

// withSidecar ties the configured engine, Kafka, ZooKeeper and the built-in policies to the loop.
func withSidecar(options sidecar.Options, use func(*sidecar.Sidecar) error) error {
	c := options.Config
	options.Builtins = builtins()
	var coordinator *zookeeper.Coordinator
	if c.Cluster != nil {
		coordinator = zookeeper.New(zooKeeperOptions(c))
		defer coordinator.Close()
		options.Coordinator = coordinator
	}
	if c.Engine.Simulator == nil {
		gauge := kafka.New(kafkaOptions(c.Kafka))
		defer gauge.Close()
		options.Gauge = gauge
	}
	return withClusterEngine(c, options.Log, coordinator, func(e engine.Engine) error {
		options.Engine = e
		s, err := sidecar.New(options)
		if err != nil {
			return err
		}
		return use(s)
	})
}

func withEngine(c config.Config, log *slog.Logger, use func(engine.Engine) error) error {
	return withClusterEngine(c, log, nil, use)
}

// withClusterEngine takes the sidecar's coordinator, or nil if it has none.
func withClusterEngine(
	c config.Config, log *slog.Logger, coordinator *zookeeper.Coordinator, use func(engine.Engine) error,
) error {
	if s := c.Engine.Storm; s != nil {
		e := storm.New(storm.Options{
			Nimbus: s.Nimbus, Timeout: s.Timeout, CallsPerSecond: s.CallsPerSecond, TLS: (*credentials.TLS)(s.TLS),
			SASL: (*credentials.SASL)(s.SASL), ProbeSocket: s.ProbeSocket, WorkerUsers: s.WorkerUsers, Log: log,
			ZooKeeper: zooKeeperOptions(c), Coordinator: coordinator,
		})
		defer e.Close()
		return use(e)
	} else if h := c.Engine.Heron; h != nil {
		e := heron.New(heronOptions(h, log))
		defer e.Close()
		return use(e)
	}
	simulated, err := scenario.Load(c.Engine.Simulator.Scenario)
	if err != nil {
		return err
	}
	for _, warning := range simulated.Warnings {
		log.Warn(warning.String())
	}
	// Each cycle, the first one too, moves the clock on by the loop's own interval.
	simulated.Cluster.Interval = c.Interval
	return use(sim.New(simulated.Cluster, simulated.Topologies, time.Now().Add(-c.Interval)))
}

func capabilities(e config.Engine) engine.Capabilities {
	switch {
	case e.Storm != nil:
		return storm.Capabilities()
	case e.Heron != nil:
		return heron.Capabilities(heronOptions(e.Heron, nil))
	case e.Simulator != nil:
		return sim.Capabilities()
	}
	return engine.Capabilities{}
}

func heronOptions(h *config.Heron, log *slog.Logger) heron.Options {
	return heron.Options{
		Tracker: h.Tracker, API: h.API, TLS: (*credentials.TLS)(h.TLS), Cluster: h.Cluster, Kubernetes: h.Kubernetes, Timeout: h.Timeout,
		UpdateTimeout: h.UpdateTimeout, CallsPerSecond: h.CallsPerSecond, ProbeSocket: h.ProbeSocket, WorkerUsers: h.WorkerUsers, Log: log,
		SchedulerHosts: h.SchedulerHosts,
	}
}

func kafkaOptions(k config.Kafka) kafka.Options {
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
