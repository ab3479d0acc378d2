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

func freshness(c *call, status api.Status) api.Freshness {
	return api.Freshness{
		Now:          cmp.Or(status.Now, time.Now()),
		TakenAt:      status.TakenAt,
		Interval:     c.loop.Config().Interval.Seconds(),
		EngineError:  status.EngineError,
		JournalError: status.JournalError,
		PausedAll:    status.Paused.All,
		Warnings:     status.Warnings,
	}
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
			Paused:    slices.Contains(status.Paused.Topologies, name),
			GoalMet:   t.GoalMet,
			Executors: timeline.Executors(&t),
			Cores:     timeline.Cores(&t),
			Load:      cmp.Or(t.Offered, t.Emitted),
			Decision:  t.Decision,

			ReadAt:        t.ReadAt,
			FaultyReading: t.FaultyReading,
			Behind:        t.Behind,
			Backlog:       t.Backlog,
			BacklogAge:    t.BacklogAge,
			CatchUp:       t.CatchUp,
		})
	}
	return out, nil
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
			worker := api.PlacedWorker{Worker: w, Topology: name, Class: t.Class}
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

func detail(ctx context.Context, c *call, name string) (api.Detail, error) {
	return inLoop(ctx, c, func(access loop.Access) (api.Detail, error) { return describeDetail(c, access, name) })
}

// describeDetail answers while the cluster cannot be read too, with what was last seen.
func describeDetail(c *call, access loop.Access, name string) (api.Detail, error) {
	status := c.status()
	if err := notReadYet(status); err != nil {
		return api.Detail{}, err
	}
	shown, seen := status.Topologies[name]
	t := access.Topology(name)
	if !seen || t == nil {
		return api.Detail{}, unknownTopology(name, slices.Sorted(maps.Keys(status.Topologies)))
	}
	out := api.Detail{
		Freshness:  freshness(c, status),
		Topology:   shown,
		Paused:     slices.Contains(status.Paused.Topologies, name),
		Outlook:    t.Proposal.Outlook,
		Goal:       describeGoal(t.Entry.Goal),
		GoalChosen: c.loop.Policies().Current().Choices[name].Goal != nil,
		Edges:      []api.Edge{},
		Executors:  []api.ExecutorLoad{},
		Past:       access.Timeline(t),
		Tuning:     access.LatestTuning(t),
	}
	for _, e := range t.Edges {
		edge := api.Edge{From: e.From, To: e.To, Grouping: e.Grouping}
		if !slices.Contains(out.Edges, edge) {
			out.Edges = append(out.Edges, edge)
		}
	}
	for _, component := range t.Components {
		for _, e := range component.Executors {
			load := api.ExecutorLoad{Component: component.Name, Task: e.FirstTask, Worker: e.Worker, Parked: e.Parked}
			if e.Reading != nil && component.Unmeasurable == "" {
				load.Busy = e.Reading.Useful
			}
			out.Executors = append(out.Executors, load)
		}
	}
	return out, nil
}
