package sidecar

import (
	"context"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/roster"
)

// isNodeKnob tells those that touch one host alone.
func isNodeKnob(k in.Knob) bool { return k == in.Restart || k == in.Cap || k == in.Weight }

func hasScope(r *roster.Runner, scope plugins.Scope) bool {
	return r != nil && slices.Contains(r.Description.Scopes, scope)
}

// asks reports whether this loop is one that a policy runs in. A sidecar on its own has one for all.
func (s *Sidecar) asks(r *roster.Runner) bool { return s.scope == "" || hasScope(r, s.scope) }

// observe puts a cluster's snapshots on its shared clock. In node scope it has only the topologies
// whose policies run there, and without any such policy it spares the engine.
func (s *Sidecar) observe(ctx context.Context) (in.Snapshot, error) {
	lineup := s.lineup.Load()
	if s.scope == plugins.NodeScope {
		// It is kept for a start with no coordinator, and stored only once it matters.
		if ahead := time.Until(s.peers.now()); (ahead - s.journal.ClockAhead).Abs() > time.Second {
			s.journal.ClockAhead = ahead
		}
	}
	if s.scope == plugins.NodeScope && (s.engine == nil || !slices.ContainsFunc(lineup.Runners(), s.asks)) {
		return in.Snapshot{TakenAt: s.peers.now()}, nil
	}
	snapshot, err := s.engine.Observe(ctx)
	if s.peers != nil {
		snapshot.TakenAt = s.peers.Clock.At(snapshot.TakenAt)
	}
	if s.scope == plugins.NodeScope {
		snapshot.Topologies = slices.DeleteFunc(snapshot.Topologies, func(t in.Topology) bool {
			entry, managed := s.config.For(t.Name)
			cast := lineup.For(t.Name, entry)
			return !managed || !s.asks(cast.Runner) && !slices.ContainsFunc(cast.Also, func(d roster.Delegate) bool { return s.asks(d.Runner) })
		})
	}
	return snapshot, err
}

// restIdlePolicies spares each host the processes that only the leader asks. They were started,
// which shows that they could be.
func (s *Sidecar) restIdlePolicies(lineup *roster.Lineup) {
	for _, r := range lineup.Runners() {
		if s.scope == plugins.NodeScope && !s.asks(r) {
			r.Rest()
		}
	}
}
