package heron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/sourcegraph/conc/pool"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/heron/internal/service"
	"github.com/weir-sidecar/weir/integration/internal/agent"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const (
	// maxConcurrentReads is how many topologies are read at a time.
	maxConcurrentReads = 4
	// planLifetime is how long plans are believed whose turn to be read has not come again.
	planLifetime = 2 * time.Minute
	// listTimeout is how long a topology may be missing from the list, which is empty or short while
	// the Tracker starts.
	listTimeout = time.Minute
)

// view is the cluster as one loop sees it.
type view struct {
	engine *Engine
	reader *collector.Reader
	// jobs are by the topology's name.
	jobs map[string]*job
}

func (e *Engine) newView(reader *collector.Reader) *view { return &view{engine: e, reader: reader} }

func (e *Engine) newClusterView(reader *collector.Reader) engine.Engine { return e.newView(reader) }

// list returns the cluster's topologies.
func (e *Engine) list(ctx context.Context) ([]service.Address, error) {
	all, err := e.tracker.List(ctx)
	var clusters []string
	for _, a := range all {
		clusters = append(clusters, a.Cluster)
	}
	cluster := e.options.Cluster
	clusters = slices.Compact(clusters)
	switch {
	case err != nil:
		return nil, err
	case cluster == "" && len(clusters) > 1:
		return nil, fmt.Errorf("the Tracker knows the clusters %.200q; name one", clusters)
	case cluster != "" && len(clusters) > 0 && !slices.Contains(clusters, cluster):
		e.clusterWarning.Store(
			fmt.Sprintf("The Tracker has no topology in the cluster %.100q, only in %.200q.", cluster, clusters),
		)
	default:
		e.clusterWarning.Store("")
	}
	all = slices.DeleteFunc(all, func(a service.Address) bool { return cluster != "" && a.Cluster != cluster })
	return slices.CompactFunc(all, func(a, b service.Address) bool { return a.Name == b.Name }), nil
}

// withMissing adds those that have only just left the list. Their plans say whether they can be read.
func (v *view) withMissing(list []service.Address) []service.Address {
	now, listed := v.engine.options.Now(), make(map[string]bool, len(list))
	for _, a := range list {
		listed[a.Name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(v.jobs)) {
		j := v.jobs[name]
		if listed[name] {
			j.missing = time.Time{}
			continue
		}
		j.missing = cmp.Or(j.missing, now)
		if j.layout != nil && j.status != "Killed" && now.Sub(j.missing) < listTimeout {
			list = append(list, j.Address)
		}
	}
	return list
}

// refresh begins with those that have waited longest. While the engine runs, it begins no more after one timeout.
func (v *view) refresh(ctx context.Context, list []service.Address, withMetrics bool) {
	before, e := v.jobs, v.engine
	v.jobs = make(map[string]*job, len(list))
	for _, a := range list {
		v.jobs[a.Name] = cmp.Or(before[a.Name], &job{err: errors.New("its turn to be read has not come yet")})
	}
	turns := slices.SortedStableFunc(slices.Values(list), func(a, b service.Address) int {
		return v.jobs[a.Name].read.Compare(v.jobs[b.Name].read)
	})
	readers, began := pool.New().WithMaxGoroutines(maxConcurrentReads), time.Now()
	for _, a := range turns {
		readers.Go(func() {
			if j := v.jobs[a.Name]; !e.running.Load() || time.Since(began) < e.options.Timeout {
				j.refresh(ctx, e, a, withMetrics)
			} else if j.err == nil && e.options.Now().Sub(j.read) > planLifetime {
				j.err = errors.New("the Tracker has too many topologies to be read at engine.heron.calls_per_second")
			}
		})
	}
	readers.Wait()
	e.calls.forgetEnded(e.options.Now())
}

func (v *view) Observe(ctx context.Context) (instrumentation.Snapshot, error) {
	list, err := v.engine.list(ctx)
	if err != nil {
		return instrumentation.Snapshot{}, err
	}
	list = v.withMissing(list)
	v.engine.forgetOwners(list)
	v.refresh(ctx, list, true)
	if ctx.Err() != nil {
		return instrumentation.Snapshot{}, ctx.Err()
	}
	// The probes come last, so that a slow Tracker does not age their readings.
	now := v.engine.options.Now()
	snapshot := v.snapshot(list, v.reader.Take(now), now)
	for i := range snapshot.Topologies {
		if t := &snapshot.Topologies[i]; v.jobs[t.Name].err == nil {
			v.engine.annotateWithCall(t, v.jobs[t.Name].layout, now)
		}
	}
	return snapshot, nil
}

func (v *view) snapshot(list []service.Address, processes []collector.Worker, now time.Time) instrumentation.Snapshot {
	snapshot, byNode := instrumentation.Snapshot{TakenAt: now}, map[string]*collector.Worker{}
	heard, untrusted := v.engine.sortReports(processes)
	for _, a := range list {
		j := v.jobs[a.Name]
		t := instrumentation.Topology{ID: a.Name, Name: a.Name, Phase: instrumentation.Unreadable}
		if j.layout != nil {
			t.ID = cmp.Or(j.id, a.Name)
		}
		switch {
		case j.err != nil:
			t.Notes = []string{j.err.Error()}
		case j.status == "Killed":
			continue
		case j.id == "":
			t.Notes = []string{"Heron has no plan for it yet."}
		case j.metricsErr != nil && j.silentInstances(heard[j.id]) > 0:
			t.Notes = []string{j.metricsErr.Error()}
		default:
			t = j.describe(v.engine.options, heard[j.id], now)
			snapshot.Nodes = append(snapshot.Nodes, j.nodes(t.Workers, heard[j.id], byNode)...)
		}
		if user, reported := untrusted[t.ID]; reported {
			t.Notes = append(t.Notes, agent.UntrustedUserNote(user, "engine.heron"))
		}
		snapshot.Topologies = append(snapshot.Topologies, t)
	}
	v.reader.DescribeCores(snapshot.Nodes, byNode)
	return snapshot
}

// nodes makes one of each container, as that is all that a packing plan can name.
// It adds a process of each that is heard to byNode.
func (j *job) nodes(
	workers []instrumentation.Worker,
	heard reports,
	byNode map[string]*collector.Worker,
) (list []instrumentation.Node) {
	processes := map[int]*collector.Worker{}
	for i, r := range heard {
		processes[i.container] = r.process
	}
	for n, c := range j.containers {
		node := instrumentation.Node{
			ID: workers[n].Node, Host: c.host, Machine: c.host, Slots: 1, WorkerCPU: workers[n].CPU,
			Labels: map[string]string{"container": strconv.Itoa(c.number), "host": c.host},
		}
		if p := processes[c.number]; p != nil {
			node.Machine, byNode[node.ID] = p.Machine, p
		}
		list = append(list, node)
	}
	return list
}

// forgetOwners drops those of names that are gone.
func (e *Engine) forgetOwners(list []service.Address) {
	names := map[string]bool{}
	for _, a := range list {
		names[a.Name] = true
	}
	e.owners.Range(func(id, o any) bool {
		if !names[o.(owner).name] {
			e.owners.Delete(id)
		}
		return true
	})
}
