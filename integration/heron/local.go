package heron

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/heron/internal/service"
	"github.com/weir-sidecar/weir/integration/internal/agent"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// localView is this host's containers. The probes say which those are, so it asks the Tracker for
// no metrics, and goes on with the plans that it knows while that is away.
type localView struct {
	*view
	heard map[collector.Slot]time.Time
	list  []service.Address
}

func (e *Engine) newLocalView(reader *collector.Reader) engine.Engine {
	return &localView{view: e.newView(reader), heard: map[collector.Slot]time.Time{}}
}

func (v *localView) Hold(all []engine.Holding) { v.engine.Hold(all) }

func (v *localView) Cap(all []engine.Holding) { v.engine.Cap(all) }

func (v *localView) Observe(ctx context.Context) (instrumentation.Snapshot, error) {
	now := v.engine.options.Now()
	processes := v.reader.Take(now)
	for _, p := range processes {
		v.heard[p.Slot] = now
	}
	maps.DeleteFunc(v.heard, func(_ collector.Slot, at time.Time) bool { return now.Sub(at) > agent.SilenceTimeout })
	if len(v.heard) == 0 {
		v.list, v.jobs = nil, nil
	} else if all, err := v.engine.list(ctx); err == nil {
		all = v.withMissing(all)
		v.engine.forgetOwners(all)
		v.list = slices.DeleteFunc(all, func(a service.Address) bool { return !v.mayBeHere(a.Name) })
		v.refresh(ctx, v.list, false)
	}
	snapshot, own := v.snapshot(v.list, processes, now), map[string]bool{}
	for i := range snapshot.Topologies {
		v.narrow(&snapshot.Topologies[i], own)
	}
	snapshot.Topologies = slices.DeleteFunc(snapshot.Topologies, func(t instrumentation.Topology) bool {
		return len(t.Workers) == 0 && t.Phase != instrumentation.Unreadable
	})
	snapshot.Nodes = slices.DeleteFunc(snapshot.Nodes, func(n instrumentation.Node) bool { return !own[n.ID] })
	return snapshot, ctx.Err()
}

// mayBeHere counts on Heron's IDs, which begin with the name.
func (v *localView) mayBeHere(name string) bool {
	for slot := range v.heard {
		if strings.HasPrefix(slot.Topology, name) {
			return true
		}
	}
	return false
}

// narrow leaves a topology only the containers that are or lately were heard here, and notes their nodes.
func (v *localView) narrow(t *instrumentation.Topology, nodes map[string]bool) {
	workers := map[string]bool{}
	for slot := range v.heard {
		if slot.Topology == t.ID {
			workers[workerID(slot.Port)], nodes[nodeID(t.Name, slot.Port)] = true, true
		}
	}
	agent.KeepWorkers(t, workers)
	t.Notes = nil
}
