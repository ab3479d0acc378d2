package sidecar

import (
	"context"
	"log/slog"

	"github.com/rcrowley/go-metrics"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/coordinator"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// Options are the parts of a sidecar. Only Config and Engine are required.
type Options struct {
	Config config.Config
	// Engine is the cluster to manage. Config.Engine is not read.
	Engine engine.Engine
	// Gauge measures the spouts' input, such as in Kafka. Config.Kafka is not read.
	Gauge engine.Gauge
	// Prometheus runs the queries of the entries' histories, in the background. It is
	// prometheus.Read of integration/prometheus, or your own.
	Prometheus engine.RangeReader
	// Builtins are the policies that the program's main gives [plugins.ServeBuiltin].
	// Here they are only asked to describe themselves: they decide in subprocesses like any other.
	Builtins []plugins.Policy
	// InProcess calls the Builtins directly, which is for simulations. A policy that crashes or hangs then takes
	// the sidecar with it, and each value of a policy serves one sidecar.
	InProcess bool
	// Log defaults to no logging.
	Log *slog.Logger
	// Store takes the place of the journal's file. Config.StateDir still holds the
	// tokens, the recording and the copies of policies.
	Store Store
	// Coordinator makes this sidecar one of a cluster, and keeps the journal in place of Store.
	// Config.Cluster must be set with it, and its ZooKeeper is not read.
	Coordinator coordinator.Coordinator
	// Metrics gets counters and gauges named "weir.…", for as long as Run runs. Two
	// sidecars that share a registry each need a prefixed child of it.
	Metrics metrics.Registry
	// Approve is asked before each action that the guard has passed, undos included, and
	// again in each cycle for as long as it refuses. An error refuses, and is shown as the
	// reason. The loop waits for it, and its context ends after 5 seconds.
	Approve func(ctx context.Context, action api.Intent) error
	// Reread returns the configuration as it is now, for [Sidecar.Reload].
	Reread func(ctx context.Context) (*config.Config, error)
}

// Store keeps a sidecar's journal: what was done, budgets, pauses, choices of policy, and
// what policies have learned. Keys and values are opaque, and a value may have up to
// [plugins.MaxState] bytes. One sidecar at a time may use it, and calls it from one goroutine at a time.
type Store interface {
	// Load returns all that is stored. It is called once, at the start.
	Load(ctx context.Context) (map[string][]byte, error)
	// Write applies all of the changes or none, and returns once they are durable. A nil
	// value deletes its key. While it fails, the sidecar changes nothing.
	Write(ctx context.Context, changes map[string][]byte) error
}
