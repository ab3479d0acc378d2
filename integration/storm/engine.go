// Package storm is the engine for Apache Storm. It reads Nimbus and the probes,
// and resizes topologies by rebalancing them.
package storm

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/credentials"
	"github.com/weir-sidecar/weir/integration/internal/agent"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/zookeeper"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// settingsLifetime is how long Nimbus's settings are believed. They change only
// when it restarts.
const settingsLifetime = time.Minute

// Options say how to reach a cluster.
type Options struct {
	// Nimbus lists the seeds, each as host:port.
	Nimbus []string
	// Timeout bounds each request to Nimbus. The default is 5s.
	Timeout time.Duration
	// CallsPerSecond bounds the requests to Nimbus. The default is 50.
	CallsPerSecond float64
	// TLS is for seeds on Nimbus's port for TLS, and SASL for those on its main port.
	TLS  *credentials.TLS
	SASL *credentials.SASL
	// ProbeSocket overrides the path that Nimbus's settings give.
	ProbeSocket string
	// ProbeJar is the jar whose classes an attach adds. The default is ../lib/weir/weir-storm.jar, seen
	// from the executable's folder.
	ProbeJar string
	// StateDir is where a resubmit keeps its copy of a topology. Without it, none is made.
	StateDir string
	// WorkerUsers may run any topology's workers. Root, this process's user and a topology's
	// submitter always may. What anyone else's process reports is ignored.
	WorkerUsers []string
	// ZooKeeper is for placements. Without servers, it is that of Nimbus's settings. Its root is not read.
	// Nothing is placed unless it has an identity.
	ZooKeeper zookeeper.Options
	// Coordinator is the sidecar's, if it is one of a cluster. Placements then go through that,
	// and ZooKeeper refuses those of a former leader.
	Coordinator *zookeeper.Coordinator
	// Log defaults to no logging.
	Log *slog.Logger
}

// Engine implements the sidecar's engine contract, [engine.Spread], [engine.Holder] and [engine.Capper].
// Unless Run is called it hears no probe, all its readings are coarse, and each Observe asks about every topology.
type Engine struct {
	agent.Base

	nimbus       *nimbus.Client
	agent        *agent.Agent
	localWorkers *localWorkers
	probeSocket  string
	probeJar     string
	workerUsers  []string
	zooKeeper    zookeeper.Options
	coordinator  *zookeeper.Coordinator
	now          func() time.Time
	own          *view
	resubmitter  *resubmitter
	// authenticates is set if Weir has an identity in Nimbus.
	authenticates bool

	mu           sync.Mutex
	settings     clusterSettings
	settingsRead time.Time
}

// The sidecar looks for these at run time, so a missing method would otherwise go unnoticed.
var (
	_ interface {
		engine.Spread
		engine.Holder
		engine.Capper
		engine.Warner
		engine.Drainer
		engine.Waker
		engine.Resubmitter
	} = (*Engine)(nil)
	_ interface {
		engine.Drainer
		engine.Resubmitter
	} = (*view)(nil)
	_ interface {
		engine.Holder
		engine.Capper
	} = (*localView)(nil)
)

// New returns an engine. It connects on first use, and must be closed.
func New(o Options) *Engine {
	e := &Engine{
		nimbus: nimbus.New(nimbus.Options{
			Seeds: o.Nimbus, Timeout: o.Timeout, Rate: o.CallsPerSecond, TLS: o.TLS, SASL: o.SASL,
		}),
		probeSocket: o.ProbeSocket,
		workerUsers: o.WorkerUsers,
		zooKeeper:   o.ZooKeeper,
		coordinator: o.Coordinator,
		now:         time.Now,
		probeJar:    cmp.Or(o.ProbeJar, defaultProbeJar()),
	}
	e.authenticates = o.SASL != nil || o.TLS != nil && o.TLS.Cert != ""
	var copies string
	if o.StateDir != "" {
		copies = filepath.Join(o.StateDir, copiesFolder)
	}
	e.resubmitter = newResubmitter(
		nimbus.Deployer{Client: e.nimbus},
		copies,
		func() time.Time { return e.now() },
		o.Log,
	)
	e.localWorkers = &localWorkers{engine: e}
	e.agent = agent.New(agent.Engine{
		IsControl: isControl,
		Identify:  identify,
		Socket:    e.socket,
		MayRun:    e.localWorkers.mayRun,
		NodeOf:    e.localWorkers.hostOf,
		IsOf:      isWorker,
	}, o.Log)
	e.Base = agent.NewBase(e.agent, e.newClusterView, e.newLocalView)
	e.own = e.newView(e.agent.Collector.All())
	return e
}

// Capabilities declares the knobs, of which most take the probe.
func (e *Engine) Capabilities() engine.Capabilities { return Capabilities() }

// Capabilities are those of any Engine.
func Capabilities() engine.Capabilities {
	return engine.Capabilities{
		Name: "Storm",
		Knobs: []instrumentation.Knob{
			instrumentation.Executors,
			instrumentation.Workers,
			instrumentation.ExtraWorkers,
			instrumentation.Keys,
			instrumentation.Restart,
			instrumentation.Setting,
			instrumentation.Priority,
			instrumentation.Placement,
			instrumentation.Width,
			instrumentation.Rate,
			instrumentation.InFlight,
			instrumentation.Cap,
			instrumentation.Weight,
		},
		Reasons: map[instrumentation.Knob]string{instrumentation.Active: `use "storm activate" and "storm deactivate"`},
		// A supervisor exits if it loses a worker that it is still fetching. It cannot kill one
		// that has yet to write its pid, which then keeps the port.
		Timeouts: engine.Timeouts{WorkerStart: 30 * time.Second},
		Fit:      fit,
	}
}

// Close drops the connections to Nimbus.
func (e *Engine) Close() error { return e.nimbus.Close() }

// Warnings says why no probe is heard, and which resubmits have not brought their topology back.
func (e *Engine) Warnings() []string { return append(e.Base.Warnings(), e.resubmitter.warnings()...) }

// Run listens for probes, finishes resubmits, and reads from Nimbus what Observe has no time for, until ctx ends.
func (e *Engine) Run(ctx context.Context) error {
	var tasks conc.WaitGroup
	defer tasks.Wait()
	tasks.Go(func() { e.agent.Run(ctx) })
	tasks.Go(func() { e.resubmitter.run(ctx) })
	return e.own.Run(ctx)
}

// Hold keeps the priorities, widths and intakes of this host's executors, and has the scheduler keep placements.
func (e *Engine) Hold(all []engine.Holding) {
	e.agent.Hold(all)
	e.localWorkers.forget()
	e.own.Hold(all)
}

// Observe describes every topology.
func (e *Engine) Observe(ctx context.Context) (instrumentation.Snapshot, error) {
	return e.own.Observe(ctx)
}

// Apply rebalances or resubmits a topology, changes its extra workers, moves keys, or has one worker exit. Only a
// resubmit changes task counts. Under blob ACLs it sends no settings, which Nimbus would store in the caller's name.
func (e *Engine) Apply(ctx context.Context, change engine.Change) error {
	return e.own.Apply(ctx, change)
}

// Drain has the probes close a topology's spouts, if it hears all of them.
func (e *Engine) Drain(ctx context.Context, change engine.Change) (engine.Drain, error) {
	return e.own.Drain(ctx, change)
}

// Subscription says what a KafkaSpout reads, by its own settings.
func (e *Engine) Subscription(topology, spout string) (engine.Subscription, bool) {
	return e.own.Subscription(topology, spout)
}

func (e *Engine) readSettings(ctx context.Context) (clusterSettings, error) {
	e.mu.Lock()
	known := e.settings
	fresh := !e.settingsRead.IsZero() && time.Since(e.settingsRead) < settingsLifetime
	e.mu.Unlock()
	if fresh {
		return known, nil
	}
	settings, err := e.nimbus.Settings(ctx)
	if err != nil {
		return known, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.settings, e.settingsRead = readClusterSettings(settings), time.Now()
	e.settings.authenticated = e.authenticates
	return e.settings, nil
}

// invalidateSettings is for a Nimbus that may be restarting.
func (e *Engine) invalidateSettings() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.settingsRead = time.Time{}
}
