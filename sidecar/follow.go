package sidecar

import (
	"cmp"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

const (
	budgetPeriod = 24 * time.Hour
	// emptyPatience is how long a new loop doubts an empty cluster, as the engine may be starting too.
	emptyPatience = time.Minute
)

// follow brings what is remembered up to date with a snapshot.
func (s *Sidecar) follow(snapshot in.Snapshot) {
	now := snapshot.TakenAt
	before := make(map[string]*deployment, len(s.look.subjects))
	for _, t := range s.look.subjects {
		before[t.ID] = t.deployment
	}
	s.look = look{
		now: now, began: time.Now(), nodes: snapshot.Nodes,
		cluster: guard.Cluster{Topologies: len(snapshot.Topologies), MostRestarting: s.config.RestartsAtOnce},
	}
	s.recallIDs(snapshot.Topologies)
	if s.firstLook = cmp.Or(s.firstLook, now); len(before)+len(snapshot.Topologies) > 0 || now.Sub(s.firstLook) >= emptyPatience {
		s.closeOrphans(snapshot.Topologies)
	}
	for i := range snapshot.Topologies {
		t := s.meet(&snapshot.Topologies[i], before)
		s.look.subjects = append(s.look.subjects, t)
		s.watchDeactivation(t)
		t.watch(now)
		watchCrashes(t, now)
		s.settle(t)
		if s.scope != plugins.NodeScope {
			// A host's share of a topology changes with every rebalance.
			s.adopt(t)
			recordSubmitted(s.engine, t)
			restoreAfterTrials(s, t)
		}
		s.look.count(t)
		t.findPhase(now, s.config)
		if s.scope != plugins.NodeScope {
			markCrashLoop(t, now)
		}
		t.addIntent(&s.config, now)
		t.class.add(t.Topology, now, s.config.Interval)
		s.addStanding(t)
		t.profile.add(t.Topology, now)
		t.weigh()
		if t.trend.Observe(t.Topology, now); t.trend.Degraded(now) {
			s.look.cluster.Degraded++
		}
	}
	for _, d := range before {
		d.log.Info("gone", "event", "topology", "reason", "gone")
	}
	for _, t := range s.look.subjects {
		s.review(t)
		t.addOutcomes()
		t.addBars(now)
	}
}

// count notes what a topology's restart takes of the cluster. One without a place is left
// out, as it may wait for one for ever.
func (l *look) count(t *subject) {
	a := t.pending()
	if t.Unscheduled || a == nil && t.Phase != in.Restarting {
		return
	}
	if l.cluster.Restarting++; a == nil {
		return
	}
	if workers, found := targets.Find(a.Targets, in.Target{Knob: in.Workers}); found {
		l.cluster.SlotsPromised += max(0, int(workers.To)-len(t.Workers))
	}
}

// meet finds what is known of a topology, and takes its deployment out of those of the cycle before.
func (s *Sidecar) meet(topology *in.Topology, before map[string]*deployment) *subject {
	now := s.look.now
	t := &subject{Topology: topology, deployment: before[topology.ID], record: s.journal.Record(topology.Name)}
	delete(before, t.ID)
	r := t.record
	if r.Deployment.ID != t.ID {
		r.Deployment = journal.Deployment{ID: t.ID, Restorable: r.LastGood}
	}
	if t.PerWorker > 0 {
		// The engine keeps to the ratio at submit, which a resize hides.
		r.Deployment.PerWorker = cmp.Or(r.Deployment.PerWorker, t.PerWorker)
		t.PerWorker = r.Deployment.PerWorker
	}
	if t.deployment == nil {
		t.deployment = &deployment{log: s.log.With("topology", t.Name), found: now, dormant: r.Deployment.Wishes, logged: map[string]*api.Decision{}, wishes: map[string]guard.Wishes{}, tended: map[string]time.Time{}, refusals: map[string]in.Refusal{}}
		t.log.Info("found", "event", "topology", "reason", "found", "id", t.ID)
	}
	s.assign(t)
	lapsed := func(at time.Time) bool { return now.Sub(at) >= budgetPeriod }
	r.Seen, r.Restarts, r.Trials = now.Truncate(24*time.Hour), slices.DeleteFunc(r.Restarts, lapsed), slices.DeleteFunc(r.Trials, lapsed)
	return t
}

// recallIDs keeps a topology that the engine knows only by its name from passing for a new deployment.
func (s *Sidecar) recallIDs(all []in.Topology) {
	for i := range all {
		t := &all[i]
		if r := s.journal.Records[t.Name]; r != nil && t.Phase == in.Unreadable && t.ID == t.Name {
			t.ID = cmp.Or(r.Deployment.ID, t.ID)
		}
	}
}

// closeOrphans ends what was under way on topologies that are gone, perhaps since before this sidecar started.
func (s *Sidecar) closeOrphans(alive []in.Topology) {
	ids := make(map[string]bool, len(alive))
	for i := range alive {
		ids[alive[i].ID] = true
	}
	for name, r := range s.journal.Records {
		if !ids[r.Deployment.ID] {
			r.Deployment.Standing = nil
			supersedeAdjustment(r, "The topology was killed first.")
		}
		switch a := lastAction(r); {
		case a == nil || ids[a.Deployment]:
		case s.scope == plugins.NodeScope && min(s.look.now.Sub(a.At), time.Since(s.created)) < reportPatience:
			// A host does not know of a topology until its worker is back, and Nimbus has described it.
		case a.Result == in.Pending:
			finish(s.log.With("topology", name), a, in.Failed, "topology_gone", "The topology was killed first.")
		default:
			leaveUnjudged(a, "The topology was killed first.")
		}
	}
}
