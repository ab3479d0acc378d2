package storm

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc"
	"github.com/sourcegraph/conc/iter"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// view is the cluster as one loop sees it.
type view struct {
	engine     *Engine
	reader     *collector.Reader
	cache      *topologyCache
	placements *placementStore
	mover      *keyMover
	// statelessStages are those of each topology's entry, by its ID.
	statelessStages atomic.Pointer[map[string][]string]
	cluster         clusterSettings
	topologies      map[string]*topology
	sentSettings    sentSettings
	// resubmits are those of this host, as of the latest observation.
	resubmits []resubmitStatus
}

func (e *Engine) newView(reader *collector.Reader) *view {
	return &view{
		engine:       e,
		reader:       reader,
		cache:        newTopologyCache(e),
		placements:   &placementStore{engine: e, changed: make(chan struct{}, 1)},
		mover:        &keyMover{now: func() time.Time { return e.now() }, latest: map[string]*moveRun{}},
		topologies:   map[string]*topology{},
		sentSettings: sentSettings{},
	}
}

func (e *Engine) newClusterView(reader *collector.Reader) engine.Engine { return e.newView(reader) }

func (v *view) Run(ctx context.Context) error {
	var tasks conc.WaitGroup
	defer tasks.Wait()
	defer v.mover.stop()
	tasks.Go(func() { v.placements.run(ctx) })
	v.cache.run(ctx)
	return nil
}

func (v *view) Hold(all []engine.Holding) {
	stateless := map[string][]string{}
	for _, h := range all {
		if len(h.Stateless) > 0 {
			stateless[h.Topology] = h.Stateless
		}
	}
	v.statelessStages.Store(&stateless)
	v.placements.setDesired(all)
}

func (v *view) Wake() <-chan struct{} { return v.engine.Wake() }

func (v *view) Observe(ctx context.Context) (instrumentation.Snapshot, error) {
	// These come first, so that the list shows what became of any that is no longer among them.
	v.resubmits = v.engine.resubmitter.all()
	cluster, err := v.list(ctx)
	if err != nil {
		v.engine.invalidateSettings()
		return instrumentation.Snapshot{}, err
	}
	entries := v.cache.lookUp(ctx, cluster.Topologies)
	if err := ctx.Err(); err != nil {
		return instrumentation.Snapshot{}, err
	}

	// The probes come last, so that a slow Nimbus does not age their readings.
	snapshot := instrumentation.Snapshot{
		TakenAt:    v.engine.now(),
		Topologies: make([]instrumentation.Topology, 0, len(entries)),
	}
	reports, before := byTopology(v.reader.Take(snapshot.TakenAt)), v.topologies
	v.topologies = make(map[string]*topology, len(entries))
	var read []*cacheEntry
	for i, listed := range cluster.Topologies {
		if e := entries[i]; !e.gone() {
			read = append(read, e)
			v.topologies[listed.ID] = before[listed.ID].withSpecOf(e)
			snapshot.Topologies = append(snapshot.Topologies, instrumentation.Topology{
				ID: listed.ID, Name: listed.Name,
			})
		}
	}
	v.mover.keepOnly(v.topologies)
	iter.ForEachIdx(snapshot.Topologies, func(i int, out *instrumentation.Topology) {
		v.fillIn(out, read[i], reports[out.ID], snapshot.TakenAt)
	})
	for _, worker := range v.sentSettings.missedWorkers(v.topologies, v.cluster.blobCheck, snapshot.TakenAt) {
		// If its probe cannot be asked, the change times out, and says so.
		_ = v.engine.agent.Collector.Exit(*worker)
	}
	hosts := reportingHosts{}
	for i, described := range snapshot.Topologies {
		if read[i].err == nil {
			hosts.learn(v.topologies[described.ID].heard)
		}
	}
	if !v.cache.fetchesInCycle(cluster.Topologies) {
		v.cache.enqueue(cluster.Topologies, entries, snapshot.TakenAt)
	}
	snapshot.Nodes = hosts.describeNodes(cluster.Supervisors, snapshot.Topologies, v.reader, v.cluster.resourceAware)
	v.placements.annotate(&snapshot)
	showResubmits(&snapshot, v.resubmits)
	return snapshot, nil
}

func (v *view) list(ctx context.Context) (cluster nimbus.Cluster, err error) {
	if v.cluster, err = v.engine.readSettings(ctx); err == nil {
		cluster, err = v.engine.nimbus.Cluster(ctx)
	}
	cluster.Topologies = slices.DeleteFunc(cluster.Topologies, func(t nimbus.Topology) bool {
		return t.Status == nimbus.Killed
	})
	slices.SortFunc(cluster.Topologies, func(a, b nimbus.Topology) int { return strings.Compare(a.Name, b.Name) })
	return cluster, err
}

func byTopology(workers []collector.Worker) map[string][]*collector.Worker {
	reports := map[string][]*collector.Worker{}
	for i := range workers {
		reports[workers[i].Topology] = append(reports[workers[i].Topology], &workers[i])
	}
	return reports
}

// fillIn may be called for several topologies at once.
func (v *view) fillIn(out *instrumentation.Topology, e *cacheEntry, reports []*collector.Worker, now time.Time) {
	if e.err != nil {
		out.Phase, out.Notes = instrumentation.Unreadable, []string{e.err.Error()}
		return
	}
	t := v.topologies[out.ID]
	*out = v.describe(t, e, reports, now)
	if out.Phase != instrumentation.Restarting && len(t.heard) == len(out.Workers) {
		e.markProbed()
	} else if out.Phase == instrumentation.Running && t.probed && v.cache.running.Load() {
		out.Notes = append(out.Notes, t.explainSilentWorkers(out.Workers))
	}
}

func (v *view) describe(
	t *topology,
	e *cacheEntry,
	reports []*collector.Worker,
	now time.Time,
) instrumentation.Topology {
	reports, notes := t.withoutUntrusted(reports, v.engine.workerUsers)
	t.stateless = v.stateless(e.info.ID)
	described := t.describe(e, reports, v.cluster, now)
	described.Notes = append(described.Notes, notes...)
	if planner := t.planner(v.cluster); planner.hasFullBolt() {
		if gain, _ := planner.gain(); gain != "" {
			described.Notes = append(described.Notes, gain)
		}
	}
	v.describeKeys(&described, t, e, reports)
	e.probed = false
	described.Crashes = e.crashes
	return described
}
