package auto_test

import (
	"slices"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/policies/auto"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// runLong runs a scenario of many hours. The build tag "slow" puts it under the real loop.
var runLong = (*world).runInProcess

// runInProcess is like run, with no sidecar and no subprocess. It takes one topology, and no live knobs.
func (w *world) runInProcess(t *testing.T) *result {
	t.Helper()
	w.setGoals()
	simulator, policy := sim.New(w.Cluster, w.jobs, monday), auto.New()
	guard := &simpleGuard{entry: &w.entry}
	s := &result{T: t, reasons: map[string]bool{}}
	for simulator.Elapsed() < w.Duration {
		snapshot, err := simulator.Observe(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		topology, now := &snapshot.Topologies[0], snapshot.TakenAt
		guard.configure(topology, now)
		proposals, err := policy.Propose(t.Context(), snapshot)
		if err != nil {
			t.Fatal(err)
		}
		p := proposals[0]
		decision := api.Decision{At: now, Reason: string(p.Reason), Text: p.Text}
		s.last = api.Topology{Decision: &decision, Details: p.Details}
		if !guard.allows(topology, p, now) {
			continue
		}
		t.Logf("%s [%s] %s", simulator.Elapsed(), p.Reason, p.Text)
		s.restarts = append(s.restarts, decision)
		change := engine.Change{Topology: topology.ID, Targets: p.Targets, Drain: topology.Restart.Drain}
		if err := simulator.Apply(t.Context(), change); err != nil {
			t.Fatal(err)
		}
	}
	s.scores = simulator.Scores()
	s.Score = s.scores["job"]
	return s
}

// simpleGuard holds the rules of the guard that a healthy topology meets: the shrink delay, the time to
// settle, and the budget of restarts.
type simpleGuard struct {
	entry *config.Topology
	// restarts are those of the last 24 hours.
	restarts       []time.Time
	shrinkingSince time.Time
	historySent    bool
}

// configure adds to a topology what the sidecar takes from its entry.
func (g *simpleGuard) configure(t *instrumentation.Topology, now time.Time) {
	g.restarts = slices.DeleteFunc(g.restarts, func(at time.Time) bool { return now.Sub(at) >= 24*time.Hour })
	limits := g.entry.Limits
	t.Goal, t.Restart.Drain = g.entry.Goal.ForPolicy(), *g.entry.Drain
	t.Limits = instrumentation.Limits{
		Executors: instrumentation.Range(limits.Executors), Workers: instrumentation.Range(limits.Workers),
		ShrinkDelay:    limits.ShrinkDelay,
		RestartsPerDay: limits.RestartsPerDay, RestartsUsed: g.restarts,
		// The last restart is kept for an undo.
		RestartsLeft: limits.RestartsPerDay - 1 - len(g.restarts),
	}
	if !g.historySent {
		t.History, g.historySent = g.entry.Past, true
	}
}

// allows reports whether a proposal is carried out now, and if so counts its restart.
func (g *simpleGuard) allows(t *instrumentation.Topology, p plugins.Proposal, now time.Time) bool {
	grows := slices.ContainsFunc(p.Targets, func(target instrumentation.Target) bool { return target.To > target.From })
	if grows || len(p.Targets) == 0 {
		g.shrinkingSince = time.Time{}
	} else if g.shrinkingSince.IsZero() {
		g.shrinkingSince = now
	}
	if len(p.Targets) == 0 || t.Limits.RestartsLeft <= 0 {
		return false
	}
	if n := len(g.restarts); n > 0 && now.Sub(g.restarts[n-1]) < t.Restart.Drain+g.entry.Limits.Settle {
		return false
	}
	if !grows && now.Sub(g.shrinkingSince) < t.Limits.ShrinkDelay {
		return false
	}
	g.restarts, g.shrinkingSince = append(g.restarts, now), time.Time{}
	return true
}
