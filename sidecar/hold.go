package sidecar

import (
	"maps"
	"slices"
	"sync"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// holdings are what a loop has its engine hold. A loop of node scope gets them from the leader.
type holdings struct {
	mu sync.Mutex
	// all is nil until it is known.
	all []engine.Holding
	// own are the caps and weights that a loop of node scope has decided itself.
	own []engine.Holding
}

func (h *holdings) latest() []engine.Holding {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.all
}

func (s *Sidecar) holdLook() {
	if s.journal.Unusable() {
		return
	}
	all, before := []engine.Holding{}, s.held.latest()
	for _, t := range s.look.subjects {
		h := engine.Holding{Topology: t.ID, Name: t.Name, Targets: t.standing(), Profile: t.profile.lasts(s.look.now)}
		if len(h.Targets) == 0 && !h.Profile {
			continue
		}
		t.locate(&h)
		if h.Timing = t.timing(); t.Phase == in.Unreadable {
			if i := slices.IndexFunc(before, func(was engine.Holding) bool { return was.Topology == t.ID }); i >= 0 {
				h.Timing, h.Tasks, h.Workers = before[i].Timing, before[i].Tasks, before[i].Workers
			}
		}
		all = append(all, h)
	}
	if s.scope == plugins.NodeScope {
		s.holdOwn(all)
	} else {
		s.hold(all)
	}
}

func (t *subject) timing() map[string]in.Timing {
	timing := map[string]in.Timing{}
	for _, c := range t.Components {
		if c.Timing.IsRealtime() {
			own := *c.Timing
			if c.Role == in.Spout {
				own.Deadline = own.EndToEnd()
			}
			timing[c.Name] = own
		}
	}
	return timing
}

// locate adds what a host needs to tell its own threads and workers by.
func (t *subject) locate(h *engine.Holding) {
	for _, target := range h.Targets {
		w, c, exists := targets.Owner(t.Topology, target)
		if !targets.Lapses(target) || !exists {
			continue
		}
		if h.Tasks == nil {
			h.Tasks, h.Workers = map[string][]int{}, map[string]int{}
		}
		if c != nil && len(c.Executors) > 0 && h.Tasks[c.Name] == nil {
			for _, e := range c.Executors {
				h.Tasks[c.Name] = append(h.Tasks[c.Name], e.FirstTask)
			}
			h.Tasks[c.Name] = append(h.Tasks[c.Name], c.Executors[len(c.Executors)-1].LastTask+1)
		}
		for _, stage := range t.Components {
			if i := slices.IndexFunc(stage.Executors, func(e in.Executor) bool { return w != nil && e.Worker == w.ID }); i >= 0 {
				h.Workers[w.ID] = stage.Executors[i].FirstTask
				break
			}
		}
	}
}

func (s *Sidecar) holdOwn(own []engine.Holding) {
	s.held.mu.Lock()
	s.held.own = own
	s.held.mu.Unlock()
	s.hold(nil)
}

// hold takes new holdings, or with nil only the latest pauses. A pause lifts all but placements,
// since giving one up would restart workers.
func (s *Sidecar) hold(all []engine.Holding) {
	s.held.mu.Lock()
	defer s.held.mu.Unlock()
	if all != nil {
		s.held.all = all
	}
	if capper, caps := s.engine.(engine.Capper); caps {
		capper.Cap(s.caps())
	}
	holder, holds := s.engine.(engine.Holder)
	// An empty list would take placements away too, but a loop of node scope holds none.
	if !holds || s.held.all == nil && (s.scope != plugins.NodeScope || !s.pauses().All) {
		return
	}
	unpaused := slices.Clone(s.held.all)
	for i, h := range unpaused {
		if s.pauses().Covers(h.Name) {
			unpaused[i].Targets = targets.Only(h.Targets, targets.OfPlacement)
		}
	}
	holder.Hold(unpaused)
}

// caps joins the leader's caps and weights with this host's own.
func (s *Sidecar) caps() (list []engine.Holding) {
	place := map[string]int{}
	for _, h := range slices.Concat(s.held.all, s.held.own) {
		if s.pauses().Covers(h.Name) || !slices.ContainsFunc(h.Targets, targets.OfCPU) {
			continue
		}
		if _, listed := place[h.Topology]; !listed {
			place[h.Topology], list = len(list), append(list, engine.Holding{Topology: h.Topology, Name: h.Name, Tasks: map[string][]int{}, Workers: map[string]int{}})
		}
		joined := &list[place[h.Topology]]
		joined.Targets = append(joined.Targets, targets.Only(h.Targets, targets.OfCPU)...)
		maps.Copy(joined.Tasks, h.Tasks)
		maps.Copy(joined.Workers, h.Workers)
	}
	return list
}
