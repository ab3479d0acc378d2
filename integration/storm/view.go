package storm

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

// view is the cluster as one loop sees it.
type view struct {
	engine     *Engine
	reader     *collector.Reader
	catalogue  *catalogue
	cluster    clusterSettings
	topologies map[string]*topology
}

func (e *Engine) newView(reader *collector.Reader) *view {
	return &view{engine: e, reader: reader, catalogue: newCatalogue(e), topologies: map[string]*topology{}}
}

func (v *view) Run(ctx context.Context) error {
	v.catalogue.work(ctx)
	return nil
}

func (v *view) Observe(ctx context.Context) (in.Snapshot, error) {
	cluster, err := v.list(ctx)
	if err != nil {
		v.engine.doubtSettings()
		return in.Snapshot{}, err
	}
	entries := v.catalogue.lookUp(ctx, cluster.Topologies)
	if err := ctx.Err(); err != nil {
		return in.Snapshot{}, err
	}

	// The probes come last, so that a slow Nimbus does not age their readings.
	snapshot := in.Snapshot{TakenAt: v.engine.now(), Topologies: make([]in.Topology, 0, len(entries))}
	reports, hosts, alive := v.take(snapshot.TakenAt), hostsHeard{}, make(map[string]bool, len(entries))
	for i, listed := range cluster.Topologies {
		e := entries[i]
		if e.gone() {
			continue
		}
		if alive[listed.ID] = true; e.err != nil {
			snapshot.Topologies = append(snapshot.Topologies, in.Topology{ID: listed.ID, Name: listed.Name, Phase: in.Unreadable, Notes: []string{e.err.Error()}})
			continue
		}
		described, t := v.describe(e, reports[listed.ID], snapshot.TakenAt)
		if hosts.learn(t.heard); described.Phase != in.Restarting && len(t.heard) == len(described.Workers) {
			e.leaveToProbes()
		} else if described.Phase == in.Running && t.probed && v.catalogue.working.Load() {
			described.Notes = append(described.Notes, t.explainUnheard(described.Workers))
		}
		snapshot.Topologies = append(snapshot.Topologies, described)
	}
	if !v.catalogue.asksInCycle(cluster.Topologies) {
		v.catalogue.postpone(cluster.Topologies, entries, snapshot.TakenAt)
	}
	maps.DeleteFunc(v.topologies, func(id string, _ *topology) bool { return !alive[id] })
	snapshot.Nodes = hosts.describeNodes(cluster.Supervisors, snapshot.Topologies, v.reader.IdleCores(), v.cluster.resourceAware)
	return snapshot, nil
}

func (v *view) list(ctx context.Context) (cluster nimbus.Cluster, err error) {
	if v.cluster, err = v.engine.readSettings(ctx); err == nil {
		cluster, err = v.engine.nimbus.Cluster(ctx)
	}
	cluster.Topologies = slices.DeleteFunc(cluster.Topologies, func(t nimbus.Topology) bool { return t.Status == nimbus.Killed })
	slices.SortFunc(cluster.Topologies, func(a, b nimbus.Topology) int { return strings.Compare(a.Name, b.Name) })
	return cluster, err
}

// take returns the workers' readings, by topology.
func (v *view) take(now time.Time) map[string][]*collector.Worker {
	reports, workers := map[string][]*collector.Worker{}, v.reader.Take(now)
	for i := range workers {
		reports[workers[i].Topology] = append(reports[workers[i].Topology], &workers[i])
	}
	return reports
}

func (v *view) describe(e *entry, reports []*collector.Worker, now time.Time) (in.Topology, *topology) {
	t := v.topologies[e.info.ID]
	if t == nil || t.blueprint != e.blueprint {
		t = &topology{blueprint: e.blueprint}
		v.topologies[e.info.ID] = t
	}
	reports, notes := t.withoutStrangers(reports, v.engine.workerUsers)
	described := t.describe(e, reports, v.cluster, now)
	described.Notes = append(described.Notes, notes...)
	e.probed = false
	return described, t
}
