package storm

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/internal/agent"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// localView is this host's workers. The probes say which those are, so it asks Nimbus only
// about what is new or has changed, and goes on with what it knows while Nimbus is away.
type localView struct {
	*view
	// slots holds when each was last heard, by topology.
	slots map[string]map[slot]time.Time
	hosts reportingHosts
}

func (e *Engine) newLocalView(reader *collector.Reader) engine.Engine {
	return &localView{view: e.newView(reader), slots: map[string]map[slot]time.Time{}}
}

func (v *localView) Hold(all []engine.Holding) {
	v.engine.agent.Hold(all)
	v.engine.localWorkers.forget()
}

// Wake leaves the signal to the view of the whole cluster, which decides widths.
func (v *localView) Wake() <-chan struct{} { return nil }

func (v *localView) Cap(all []engine.Holding) { v.engine.agent.Cap(all) }

func (v *localView) Observe(ctx context.Context) (instrumentation.Snapshot, error) {
	snapshot := instrumentation.Snapshot{TakenAt: v.engine.now()}
	reports := byTopology(v.reader.Take(snapshot.TakenAt))
	for id := range reports {
		if v.slots[id] == nil {
			v.slots[id] = map[slot]time.Time{}
		}
	}
	var list []nimbus.Topology
	for _, id := range slices.Sorted(maps.Keys(v.slots)) {
		list = append(list, nimbus.Topology{ID: id})
	}
	v.hosts = reportingHosts{}
	entries := v.cache.keepOnly(list)
	for i, e := range entries {
		id := list[i].ID
		if e != nil && e.topologySpec != nil && !e.gone() {
			t := v.topologies[id].withSpecOf(e)
			v.topologies[id] = t
			described := v.describe(t, e, reports[id], snapshot.TakenAt)
			v.narrow(&described, t, snapshot.TakenAt)
			if len(described.Workers) > 0 {
				snapshot.Topologies = append(snapshot.Topologies, described)
			}
			if described.Phase == instrumentation.Running && len(t.heard) == len(described.Workers) &&
				len(t.heard) == len(reports[id]) {
				e.markProbed()
			}
		} else {
			clear(v.slots[id])
		}
		if len(v.slots[id])+len(reports[id]) == 0 {
			delete(v.slots, id)
			delete(v.topologies, id)
		}
	}
	v.cache.enqueue(list, entries, snapshot.TakenAt)
	var own []nimbus.Supervisor
	for host := range v.hosts {
		own = append(own, nimbus.Supervisor{Host: host})
	}
	snapshot.Nodes = v.hosts.describeNodes(own, snapshot.Topologies, v.reader, false)
	return snapshot, ctx.Err()
}

// narrow leaves a topology only the workers that are or lately were heard here.
func (v *localView) narrow(described *instrumentation.Topology, t *topology, now time.Time) {
	slots, own := v.slots[described.ID], map[string]bool{}
	v.hosts.learn(t.heard)
	for s := range t.heard {
		slots[s] = now
	}
	maps.DeleteFunc(slots, func(s slot, heard time.Time) bool {
		assigned := slices.ContainsFunc(described.Workers, func(w instrumentation.Worker) bool {
			return w.ID == s.String()
		})
		own[s.String()] = assigned && now.Sub(heard) <= agent.SilenceTimeout
		return !own[s.String()]
	})
	agent.KeepWorkers(described, own)
}
