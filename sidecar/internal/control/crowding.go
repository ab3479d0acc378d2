package control

import (
	"fmt"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/outcome"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// crowdedReadings is how many readings in a row must show the harm.
const crowdedReadings = 4

// rollBackCrowding looks after a topology that waits for a core, and carries clearly less than before the
// topologies on that node grew. On a full machine, one job's new threads take their time from the others.
// The newest growth there is rolled back, whoever's it is. If that is not enough, the next one follows later.
func rollBackCrowding(victim *Topology) {
	c, run := victim.cluster, victim.Trend.Run(crowdedReadings)
	if len(run) < crowdedReadings || victim.Trend.Doubt() != "" {
		return
	}
	node := outcome.CrowdedNode(victim.Topology, c.observation.Nodes, health.Typical(run))
	if node == "" {
		return
	}
	var culprit *Topology
	var plan rollback
	var before health.Sample
	for _, t := range c.topologies {
		if !slices.ContainsFunc(t.Workers, func(w instrumentation.Worker) bool { return w.Node == node }) {
			continue
		}
		stored := &t.Record.Deployment
		settled := stored.Resized.Add(t.Entry.Limits.Settle)
		if t.Record.Pending() != nil || stored.PendingUndo != nil || !settled.Before(run[0].End) {
			// These readings do not yet show what the node is like after that change. A new JVM takes much CPU time.
			return
		}
		if outranks(t.Class, victim.Class) {
			continue
		}
		for _, a := range recentGrowth(t) {
			before.Throughput = max(before.Throughput, victim.past.At(a.At))
			if t == victim && a.Before != nil {
				// Unlike the past readings, this outlasts a restart of the sidecar.
				before.Throughput = max(before.Throughput, a.Before.Throughput)
			}
			var own rollback
			own.add(a, own.inForce(t.Topology, a.Targets))
			if slices.ContainsFunc(own.changes, targets.Grows) && (culprit == nil || a.At.After(plan.actions[0].At)) {
				culprit, plan = t, own
			}
		}
	}
	harm := outcome.CarriesLess(before, run)
	if culprit == nil || harm == "" {
		return
	}
	// Another topology's name stays out of the text, as it may be another tenant's.
	text := fmt.Sprintf("Since the last change, another topology waits for a core on %s, and carries less.", node)
	if culprit == victim {
		text = fmt.Sprintf("Since the last change it waits for a core on %s: %s.", node, harm)
	}
	plan.start(culprit, state.BlockedAction{At: c.now, Text: text, FoundNoPlace: true})
}

// outranks reports whether one class may take CPU time from another.
func outranks(a, b instrumentation.Class) bool {
	return a.Name != "" && (b.Name == "" || a.Delay < b.Delay)
}

// recentGrowth returns the policy's actions that grew a topology and are on probation, back to a person's change.
func recentGrowth(t *Topology) (found []*state.Action) {
	for _, a := range slices.Backward(t.Record.Actions) {
		byPerson := a.By == state.Operator || a.By == state.Outsider
		if a.Deployment != t.ID || byPerson || t.cluster.now.Sub(a.At) > outcome.Probation {
			break
		}
		if a.By == state.Policy && a.Kind != plugins.Trial && slices.ContainsFunc(a.Targets, targets.Grows) {
			found = append(found, a)
		}
	}
	return found
}
