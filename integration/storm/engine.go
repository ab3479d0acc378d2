// Package storm is the engine for Apache Storm. It reads Nimbus and the probes
// on this host, and resizes topologies by rebalancing them.
package storm

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/storm/internal/nimbus"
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
	// ProbeSocket overrides the path that Nimbus's settings give.
	ProbeSocket string
	// Log defaults to no logging.
	Log *slog.Logger
}

// Engine implements the sidecar's engine contract. Unless Run is called it hears
// no probe, and all its readings are coarse.
type Engine struct {
	nimbus *nimbus.Client
	probes *probes
	now    func() time.Time

	cluster     clusterSettings
	clusterRead time.Time
	topologies  map[string]*topology
	local       localMachine
}

// New returns an engine. It connects on first use, and must be closed.
func New(options Options) *Engine {
	log := options.Log
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	return &Engine{
		nimbus:     nimbus.New(options.Nimbus, options.Timeout),
		probes:     newProbes(options.ProbeSocket, log),
		now:        time.Now,
		topologies: map[string]*topology{},
		local:      localMachine{hosts: map[string]bool{}, proc: "/proc"},
	}
}

// Close drops the connections to Nimbus.
func (e *Engine) Close() error { return e.nimbus.Close() }

// Run listens for probes until ctx ends.
func (e *Engine) Run(ctx context.Context) error {
	e.probes.run(ctx)
	return nil
}

// Warnings says why probes cannot be heard, if they cannot.
func (e *Engine) Warnings() []string { return e.probes.warnings() }

// Observe describes every topology.
func (e *Engine) Observe(ctx context.Context) (instrumentation.Snapshot, error) {
	cluster, err := e.readCluster(ctx)
	if err != nil {
		e.clusterRead = time.Time{}
		return instrumentation.Snapshot{}, err
	}
	slices.SortFunc(cluster.Topologies, func(a, b nimbus.Topology) int { return strings.Compare(a.Name, b.Name) })
	answers := make([]answer, len(cluster.Topologies))
	for i, listed := range cluster.Topologies {
		answers[i] = e.ask(ctx, listed)
	}
	if err := ctx.Err(); err != nil {
		return instrumentation.Snapshot{}, err
	}

	// The probes come last, so that a slow Nimbus does not age their readings.
	snapshot := instrumentation.Snapshot{TakenAt: e.now()}
	reports := map[string][]collector.Worker{}
	for _, worker := range e.probes.collector.Take(snapshot.TakenAt) {
		reports[worker.Topology] = append(reports[worker.Topology], worker)
	}
	alive := map[string]bool{}
	clear(e.local.hosts)
	for i, listed := range cluster.Topologies {
		switch a := answers[i]; {
		case a.gone():
			continue
		case a.err != nil:
			snapshot.Topologies = append(snapshot.Topologies, instrumentation.Topology{
				ID: listed.ID, Name: listed.Name, Phase: instrumentation.Unreadable, Notes: []string{a.err.Error()},
			})
		default:
			heard := matchReports(a.info, reports[listed.ID])
			e.local.learn(heard)
			snapshot.Topologies = append(snapshot.Topologies, e.topologies[listed.ID].describe(a.info, heard, e.cluster, snapshot.TakenAt))
		}
		alive[listed.ID] = true
	}
	maps.DeleteFunc(e.topologies, func(id string, _ *topology) bool { return !alive[id] })
	snapshot.Nodes = e.local.describeNodes(cluster.Supervisors, snapshot.Topologies, e.cluster.resourceAware)
	return snapshot, nil
}

func (e *Engine) readSettings(ctx context.Context) error {
	if e.now().Sub(e.clusterRead) > settingsLifetime {
		settings, err := e.nimbus.Settings(ctx)
		if err != nil {
			return err
		}
		e.cluster, e.clusterRead = readClusterSettings(settings), e.now()
	}
	return nil
}

func (e *Engine) readCluster(ctx context.Context) (nimbus.Cluster, error) {
	if err := e.readSettings(ctx); err != nil {
		return nimbus.Cluster{}, err
	}
	e.probes.offer(e.cluster.probeSocket)
	return e.nimbus.Cluster(ctx)
}

type answer struct {
	info nimbus.Info
	err  error
}

func (a answer) gone() bool {
	return errors.Is(a.err, nimbus.ErrNotAlive) || a.info.Status == nimbus.Killed
}

func (e *Engine) ask(ctx context.Context, listed nimbus.Topology) answer {
	if listed.Status == nimbus.Killed {
		return answer{err: nimbus.ErrNotAlive}
	}
	info, err := e.nimbus.Info(ctx, listed.ID)
	if err != nil {
		return answer{err: err}
	}
	// A rebalance can also override settings, and it always changes the status for a while.
	known := e.topologies[listed.ID]
	if known == nil || known.status != info.Status {
		definition, err := e.nimbus.Definition(ctx, listed.ID)
		if err != nil {
			return answer{err: err}
		}
		settings, err := e.nimbus.TopologySettings(ctx, listed.ID)
		if err != nil {
			return answer{err: err}
		}
		e.topologies[listed.ID] = &topology{
			blueprint: readBlueprint(definition, settings, e.cluster.resourceAware), status: info.Status, beats: map[place]*heartbeats{},
		}
	}
	return answer{info: info}
}
