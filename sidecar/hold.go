package sidecar

import (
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
}

func (h *holdings) latest() []engine.Holding {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.all
}

func (s *Sidecar) holdLook() {
	if s.scope == plugins.NodeScope || s.journal.Unusable() {
		return
	}
	all, before := []engine.Holding{}, s.held.latest()
	for _, t := range s.look.subjects {
		h := engine.Holding{Topology: t.ID, Name: t.Name, Targets: t.standing(), Profile: t.profile.lasts(s.look.now)}
		if len(h.Targets) == 0 && !h.Profile {
			continue
		}
		if h.Timing = t.timing(); t.Phase == in.Unreadable {
			if i := slices.IndexFunc(before, func(was engine.Holding) bool { return was.Topology == t.ID }); i >= 0 {
				h.Timing = before[i].Timing
			}
		}
		all = append(all, h)
	}
	s.hold(all)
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

// hold takes new holdings, or with nil only the latest pauses. A pause lifts priorities, cores and
// pacing. It leaves placements, since giving one up would restart workers.
func (s *Sidecar) hold(all []engine.Holding) {
	s.held.mu.Lock()
	defer s.held.mu.Unlock()
	if all != nil {
		s.held.all = all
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
