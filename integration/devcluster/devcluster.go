// Package devcluster runs a real Storm cluster on this machine for development: ZooKeeper, Nimbus
// and two supervisors, and a Kafka broker if asked, as ordinary processes that listen on loopback
// only. It needs Linux, a JDK and Maven, but neither root nor containers.
package devcluster

import (
	"context"
	"io"

	local "github.com/weir-sidecar/weir/integration/internal/devcluster"
)

var (
	// ErrInvalid marks a fault in what the caller asked for.
	ErrInvalid = local.ErrInvalid
	// ErrUp is returned by Start when the folder already holds a running cluster.
	ErrUp = local.ErrUp
	// ErrNotUp is returned by Attach and Down when the folder holds no running cluster.
	ErrNotUp = local.ErrNotUp
)

// Options say what to start.
type Options struct {
	// Dir holds the cluster's settings, data and logs. It must be empty or have held a cluster
	// before. The default is a temporary folder that Stop removes.
	Dir string
	// JarDir holds Weir's jars. The default is ../lib/weir, seen from the executable's folder.
	JarDir string
	// Settings are added to every daemon's storm.yaml. Addresses, ports, folders and transports
	// are the cluster's own, and are refused.
	Settings map[string]any
	// NoProbe leaves Weir's probe out.
	NoProbe bool
	// Scheduler installs Weir's scheduler in Nimbus.
	Scheduler bool
	// Stock keeps Storm's own timers. By default they are shortened to a second or two.
	Stock bool
	// Kafka adds a broker.
	Kafka bool
	// Progress receives a line for each slow step. The default discards them.
	Progress io.Writer
}

// Cluster is one that runs.
type Cluster struct {
	// Nimbus and Kafka are each a HOST:PORT, and ProbeSocket is where probes look for a sidecar.
	// What the cluster lacks is empty.
	Nimbus, Kafka, ProbeSocket string
	// Dir is the cluster's folder.
	Dir string

	running *local.Cluster
}

// Submission is a topology's main class, with what it needs.
type Submission struct {
	// Jar holds the topology's classes. It need not bundle Flux.
	Jar string
	// Dependencies are the paths of jars that go into the blob store, as with "storm jar --jars".
	Dependencies []string
	// Class is the main class, which gets Args.
	Class string
	Args  []string
	// Settings override the topology's own. Values are anything that encodes as JSON.
	Settings map[string]any
	// Output receives what the class prints. Without it, a failure's error quotes the output.
	Output io.Writer
}

// DefaultDir is the folder of the current user's cluster.
func DefaultDir() (string, error) { return local.DefaultDir() }

// Start boots a cluster and returns once it accepts topologies. ctx bounds the start alone: the
// cluster then runs until Stop, or until this process ends unless Detach is called. A failed Start
// leaves no process behind.
func Start(ctx context.Context, o Options) (*Cluster, error) {
	return wrap(local.Start(ctx, local.Options{
		Dir: o.Dir, JarDir: o.JarDir, Settings: o.Settings,
		NoProbe: o.NoProbe, Scheduler: o.Scheduler, Stock: o.Stock, Kafka: o.Kafka, Progress: o.Progress,
	}))
}

// Attach returns the cluster that is running in dir, or ErrNotUp.
func Attach(dir string) (*Cluster, error) { return wrap(local.Attach(dir)) }

// Down stops whatever is left of the cluster in dir. It returns ErrNotUp if nothing was running.
func Down(dir string) error { return local.Down(dir) }

// wrap hides what only Weir's own tests need, such as killing a daemon, so that it is no promise.
func wrap(c *local.Cluster, err error) (*Cluster, error) {
	if err != nil {
		return nil, err
	}
	return &Cluster{Nimbus: c.Nimbus, Kafka: c.Kafka, ProbeSocket: c.ProbeSocket, Dir: c.Dir, running: c}, nil
}

// Submit runs a topology's main class against the cluster. It returns when that class does, which
// is some seconds before the workers are up.
func (c *Cluster) Submit(ctx context.Context, s Submission) error {
	return c.running.Submit(ctx, local.Submission(s))
}

// Kill removes a topology without draining it, and returns once its workers are gone.
func (c *Cluster) Kill(ctx context.Context, name string) error { return c.running.Kill(ctx, name) }

// Detach lets the cluster outlive this process. Attach and Down find it again by its folder.
func (c *Cluster) Detach() error { return c.running.Detach() }

// Stop ends every process of the cluster, workers included, and returns once they are gone. Logs
// stay in the folder given as Options.Dir. It may be called more than once.
func (c *Cluster) Stop() error { return c.running.Stop() }
