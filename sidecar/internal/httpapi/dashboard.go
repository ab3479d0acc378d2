package httpapi

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/loop"
	"github.com/weir-sidecar/weir/sidecar/internal/timeline"
)

func describeCaller(_ context.Context, c *call) (api.Caller, error) {
	return api.Caller{Tenant: c.tenant}, nil
}

// freshness is that of all the topologies in a status.
func freshness(c *call, status api.Status) api.Freshness {
	out := api.Freshness{
		Now:            cmp.Or(status.Now, time.Now()),
		TakenAt:        status.TakenAt,
		Interval:       c.loop.Config().Interval.Seconds(),
		EngineError:    status.EngineError,
		JournalError:   status.JournalError,
		PausedAll:      status.Paused.All,
		Warnings:       status.Warnings,
		FaultyReadings: map[string]string{},
	}
	var ofRunning, ofOthers instrumentation.Maybe[time.Time]
	anySound := false
	for name, t := range status.Topologies {
		if t.FaultyReading != "" {
			out.FaultyReadings[name] = t.FaultyReading
		}
		if t.Phase == instrumentation.Running {
			ofRunning, anySound = earlier(ofRunning, t.ReadAt), anySound || t.FaultyReading == ""
		} else {
			ofOthers = earlier(ofOthers, t.ReadAt)
		}
	}
	out.ReadAt, out.AllFaulty = cmp.Or(ofRunning, ofOthers), len(out.FaultyReadings) > 0 && !anySound
	return out
}

// earlier leaves out a time that is unknown.
func earlier(a, b instrumentation.Maybe[time.Time]) instrumentation.Maybe[time.Time] {
	if at, known := a.Get(); known && !b.Or(at).Before(at) {
		return a
	}
	return b
}

// overview does not wait for the loop, which may be waiting for a cluster in trouble.
func overview(_ context.Context, c *call) (api.Overview, error) {
	status := c.status()
	out := api.Overview{Freshness: freshness(c, status), Topologies: make([]api.Row, 0, len(status.Topologies))}
	for _, name := range slices.Sorted(maps.Keys(status.Topologies)) {
		t := status.Topologies[name]
		out.Topologies = append(out.Topologies, api.Row{
			Name:      name,
			Policy:    t.Policy,
			Mode:      t.Mode,
			Phase:     t.Phase,
			Paused:    status.Paused.Covers(name),
			GoalMet:   t.GoalMet,
			Executors: timeline.Executors(&t),
			Cores:     timeline.Cores(&t),
			Load:      cmp.Or(t.Offered, t.Emitted),
			Decision:  t.Decision,

			ReadAt:        t.ReadAt,
			FaultyReading: t.FaultyReading,
			Behind:        t.Behind,
			Backlog:       t.Backlog,
			BacklogAtMost: t.BacklogAtMost,
			BacklogAge:    t.BacklogAge,
			CatchUp:       t.CatchUp,
		})
	}
	out.Totals = totals(out.Topologies)
	return out, nil
}

func totals(rows []api.Row) (sum api.Totals) {
	for _, row := range rows {
		switch met, judged := row.GoalMet.Get(); {
		case !judged:
			sum.Unjudged++
		case met:
			sum.Met++
		default:
			sum.Missed++
		}
		if executors, known := row.Executors.Get(); known {
			sum.Executors = instrumentation.Known(sum.Executors.Or(0) + executors)
		} else {
			sum.MoreExecutors = true
		}
		if cores, known := row.Cores.Get(); known && row.FaultyReading == "" {
			sum.Cores = instrumentation.Known(sum.Cores.Or(0) + cores)
		}
	}
	return sum
}

func listNodes(ctx context.Context, c *call) (api.Nodes, error) {
	return inLoop(ctx, c, func(access loop.Access) (api.Nodes, error) { return describeNodes(c, access.Nodes()), nil })
}

// describeNodes shows a tenant only where its own workers are, and nothing of how full that is.
func describeNodes(c *call, nodes []instrumentation.Node) api.Nodes {
	status, placed := c.status(), map[string][]api.PlacedWorker{}
	for _, name := range slices.Sorted(maps.Keys(status.Topologies)) {
		t := status.Topologies[name]
		for _, w := range t.Workers {
			worker := api.PlacedWorker{Worker: w, Topology: name, Class: t.Class, ReadAt: t.ReadAt}
			if t.Realtime != nil {
				worker.Realtime = new(*t.Realtime)
				worker.Realtime.Threads = slices.DeleteFunc(
					slices.Clone(t.Realtime.Threads),
					func(thread api.Thread) bool { return thread.Worker != w.ID },
				)
			}
			placed[w.Node] = append(placed[w.Node], worker)
		}
	}
	out := api.Nodes{Freshness: freshness(c, status), Nodes: []api.Node{}, Sidecars: status.Sidecars}
	for _, n := range nodes {
		node := api.Node{ID: n.ID, Host: n.Host, Workers: append([]api.PlacedWorker{}, placed[n.ID]...)}
		if !c.isTenant() {
			node.Cores, node.IdleCores = n.Cores, n.IdleCPU
			node.Slots, node.FreeSlots = instrumentation.Known(n.Slots), instrumentation.Known(n.FreeSlots)
		} else if len(node.Workers) == 0 {
			continue
		}
		out.Nodes = append(out.Nodes, node)
	}
	return out
}
