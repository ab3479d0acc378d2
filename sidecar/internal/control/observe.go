package control

import (
	"cmp"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

const (
	budgetPeriod = 24 * time.Hour
	// emptyClusterGrace is how long a new core doubts an empty cluster, as the engine may be starting too.
	emptyClusterGrace = time.Minute
)

// observe brings what is known up to date with a snapshot.
func (c *cluster) observe(o Observation) {
	previous := make(map[string]*Topology, len(c.topologies))
	for _, t := range c.topologies {
		previous[t.ID] = t
	}
	c.observation, c.now, c.firstSeen = o, o.TakenAt, cmp.Or(c.firstSeen, o.TakenAt)
	c.observing, c.byNode = true, nil
	c.topologies = make([]*Topology, 0, len(o.Topologies))
	c.activity = guard.Cluster{Topologies: len(o.Topologies), MaxRestarting: c.config.RestartsAtOnce}
	if !c.isLocal() {
		c.events = append(c.events, c.roster.update(o.Snapshot, c.now.Sub(c.firstSeen) < emptyClusterGrace)...)
	}
	c.recallIDs(o.Topologies)
	c.doubtsEmpty = len(previous)+len(o.Topologies) == 0 && c.now.Sub(c.firstSeen) < emptyClusterGrace
	if !c.doubtsEmpty {
		c.closeOrphans(o.Topologies)
	}
	for i := range o.Topologies {
		t := c.lookUp(&o.Topologies[i], previous[o.Topologies[i].ID])
		delete(previous, t.ID)
		c.topologies = append(c.topologies, t)
		reconcile(t)
	}
	c.followResubmits()
	for _, t := range previous {
		t.announce(Event{Kind: TopologyEvent, Reason: "gone", Text: "gone"})
	}
	// A verdict depends on how the other topologies are doing, so it comes once all are known.
	for _, t := range c.topologies {
		reviewLastAction(t)
		addOutcomes(t)
		addBars(t)
	}
}

// reconcile follows one topology's actions, and completes its snapshot. The order of the steps matters.
func reconcile(t *Topology) {
	c := t.cluster
	// These three go by the phase as the engine gave it.
	watchDeactivation(t)
	noteTimes(t)
	watchCrashes(t)

	followAction(t)
	if !c.isLocal() {
		// One host's share of a topology changes with every rebalance.
		adoptOutsideChange(t)
		recordSubmitted(t)
		restoreAfterSearch(t)
	}
	countRestart(&c.activity, t)

	// From here on the phase is the sidecar's.
	findPhase(t)
	if !c.isLocal() {
		markCrashLoop(t)
	}
	addEntry(t)
	addTiming(t)
	t.ClassRecord.add(t.Topology, c.now, c.config.Interval)
	reconcileLiveKnobs(t)
	t.Profile.add(t.Topology, c.now)
	weighExecutors(t)
	t.Trend.Observe(t.Topology, c.now)
	if t.Trend.Degraded(c.now) {
		c.activity.Degraded++
	}
}

// lookUp joins a topology of the snapshot with what is known of it. previous is nil for a new deployment.
func (c *cluster) lookUp(seen *instrumentation.Topology, previous *Topology) *Topology {
	r := c.records.Of(seen.Name)
	t := &Topology{Topology: seen, Record: r, cluster: c, engineRestart: seen.Restart}
	if r.Deployment.ID != t.ID {
		r.Deployment = state.Deployment{ID: t.ID, Restorable: r.LastGood}
	}
	if t.PerWorker > 0 {
		// The engine keeps to the ratio at submit, which a resize hides.
		r.Deployment.PerWorker = cmp.Or(r.Deployment.PerWorker, t.PerWorker)
		t.PerWorker = r.Deployment.PerWorker
	}
	if previous != nil {
		t.Memory = previous.Memory
	} else {
		t.Memory = newMemory(c.now, &r.Deployment)
		t.announce(Event{Kind: TopologyEvent, Reason: "found", Text: "found", TopologyID: t.ID})
	}
	assignPolicies(t)
	expired := func(at time.Time) bool { return c.now.Sub(at) >= budgetPeriod }
	r.Seen = c.now.Truncate(24 * time.Hour)
	r.Restarts, r.Trials = slices.DeleteFunc(r.Restarts, expired), slices.DeleteFunc(r.Trials, expired)
	return t
}

// recallIDs keeps a topology that the engine knows only by its name from passing for a new deployment.
func (c *cluster) recallIDs(all []instrumentation.Topology) {
	for i := range all {
		t := &all[i]
		if r := c.records.Topologies[t.Name]; r != nil && t.Phase == instrumentation.Unreadable && t.ID == t.Name {
			t.ID = cmp.Or(r.Deployment.ID, t.ID)
		}
	}
}

// closeOrphans ends what was under way on topologies that are gone, perhaps since before this sidecar started.
func (c *cluster) closeOrphans(alive []instrumentation.Topology) {
	const why = "The topology was killed first."
	ids := make(map[string]bool, len(alive))
	for i := range alive {
		ids[alive[i].ID] = true
	}
	for name, r := range c.records.Topologies {
		if !ids[r.Deployment.ID] {
			r.Deployment.Desired = nil
			r.SupersedeAdjustment(why)
		}
		switch a := r.LastAction(); {
		case a == nil || ids[a.Deployment]:
		case pendingResubmit(r) != nil:
			// It is meant to outlast its deployment.
		case c.isLocal() && min(c.now.Sub(a.At), c.now.Sub(c.firstSeen)) < c.Engine.Timeouts.Report:
			// A host does not see a topology until its own worker is back.
		case a.Result == instrumentation.Pending:
			a.Finish(instrumentation.Failed, state.TopologyGone, why)
			event := endEvent(a)
			event.Topology = name
			c.events = append(c.events, event)
		default:
			r.LeaveUnjudged(why)
		}
	}
}

// countRestart notes what a topology's restart takes of the cluster. One without a place is left
// out, as it may wait for one for ever.
func countRestart(activity *guard.Cluster, t *Topology) {
	if t.Unscheduled {
		return
	}
	if pendingInterruption(t) != nil || t.Phase == instrumentation.Restarting {
		activity.Restarting++
	}
	if a := t.Record.Pending(); a != nil {
		for _, workers := range targets.Only(a.Targets, targets.IsWorkers) {
			present, _ := t.Current(workers)
			activity.SlotsPromised += max(0, int(workers.To-present))
		}
	}
}
