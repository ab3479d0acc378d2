package sidecar

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/timeline"
)

// newTimeline keeps an hour at the default interval, and a day in steps, in about 20 KB.
func newTimeline() *timeline.Line {
	return &timeline.Line{Step: 10 * time.Minute, Steps: 144, Cycles: 360, Decisions: 30}
}

// chart adds the cycle that was just published to each topology's past.
func (s *Sidecar) chart() {
	if !s.realTime || s.scope == plugins.NodeScope {
		return
	}
	shown := s.latest().Topologies
	for _, t := range s.look.subjects {
		if t.past == nil {
			t.past = newTimeline()
		}
		t.past.Add(s.look.now, new(shown[t.Name]))
	}
}

func (s *Sidecar) freshness(status api.Status) api.Freshness {
	return api.Freshness{
		Now: cmp.Or(status.Now, time.Now()), TakenAt: status.TakenAt, Interval: s.lineup.Load().Config.Interval.Seconds(),
		EngineError: status.EngineError, JournalError: status.JournalError, PausedAll: status.Paused.All, Warnings: status.Warnings,
	}
}

// overview does not wait for the loop, which may be waiting for a cluster in trouble.
func (s *Sidecar) overview(_ context.Context, c caller) (api.Overview, error) {
	status := s.statusFor(c)
	out := api.Overview{Freshness: s.freshness(status), Topologies: make([]api.Row, 0, len(status.Topologies))}
	for _, name := range slices.Sorted(maps.Keys(status.Topologies)) {
		t := status.Topologies[name]
		out.Topologies = append(out.Topologies, api.Row{
			Name: name, Policy: t.Policy, Mode: t.Mode, Phase: t.Phase, Paused: slices.Contains(status.Paused.Topologies, name), GoalMet: t.GoalMet,
			Executors: timeline.Executors(&t), Cores: timeline.Cores(&t), Load: cmp.Or(t.Offered, t.Emitted), Decision: t.Decision,
		})
	}
	return out, nil
}

// nodes shows a tenant only where its own workers are, and nothing of how full that is.
func (s *Sidecar) nodes(c caller) api.Nodes {
	status, placed := s.statusFor(c), map[string][]api.PlacedWorker{}
	for _, name := range slices.Sorted(maps.Keys(status.Topologies)) {
		t := status.Topologies[name]
		for _, w := range t.Workers {
			worker := api.PlacedWorker{Worker: w, Topology: name, Class: t.Class}
			if t.Realtime != nil {
				worker.Realtime = new(*t.Realtime)
				worker.Realtime.Threads = slices.DeleteFunc(slices.Clone(t.Realtime.Threads), func(thread api.Thread) bool { return thread.Worker != w.ID })
			}
			placed[w.Node] = append(placed[w.Node], worker)
		}
	}
	out := api.Nodes{Freshness: s.freshness(status), Nodes: []api.Node{}, Sidecars: status.Sidecars}
	for _, n := range s.look.nodes {
		node := api.Node{ID: n.ID, Host: n.Host, Workers: append([]api.PlacedWorker{}, placed[n.ID]...)}
		if c.tenant == "" {
			node.Cores, node.IdleCores, node.Slots, node.FreeSlots = n.Cores, n.IdleCPU, in.Known(n.Slots), in.Known(n.FreeSlots)
		} else if len(node.Workers) == 0 {
			continue
		}
		out.Nodes = append(out.Nodes, node)
	}
	return out
}

// detail answers while the cluster cannot be read too, with what was last seen.
func (s *Sidecar) detail(c caller, name string) (api.Detail, error) {
	status := s.statusFor(c)
	shown, seen := status.Topologies[name]
	i := slices.IndexFunc(s.look.subjects, func(t *subject) bool { return t.Name == name })
	if err := unread(status); err != nil {
		return api.Detail{}, err
	} else if !seen || i < 0 {
		return api.Detail{}, unknownTopology(name, slices.Sorted(maps.Keys(status.Topologies)))
	}
	t := s.look.subjects[i]
	out := api.Detail{
		Freshness: s.freshness(status), Topology: shown, Paused: slices.Contains(status.Paused.Topologies, name), Outlook: t.proposal.Outlook,
		Goal: describeGoal(t.entry.Goal), GoalChosen: s.lineup.Load().Choices[name].Goal != nil,
		Edges: []api.Edge{}, Executors: []api.ExecutorLoad{}, Past: cmp.Or(t.past, newTimeline()).Describe(),
	}
	for _, e := range t.Edges {
		if edge := (api.Edge{From: e.From, To: e.To, Grouping: e.Grouping}); !slices.Contains(out.Edges, edge) {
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
