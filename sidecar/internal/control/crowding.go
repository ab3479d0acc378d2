package control

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/outcome"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// crowdedReadings is how many readings in a row must show the harm.
const crowdedReadings = 4

// crowding is an episode in which a topology waits for a core, and growth on its node is rolled back step by step.
// The growth that was on probation when it began stays a suspect until it ends. The zero value is none.
type crowding struct {
	since time.Time
	// carried is the topology's throughput before the suspects grew.
	carried float64
}

// suspect is a policy's growth that is still in force.
type suspect struct {
	topology *Topology
	plan     rollback
}

// rollBackCrowding looks after a topology that waits for a core, and carries clearly less than before the
// topologies on that node grew. On a full machine, one job's new threads take their time from the others.
// The newest growth there is rolled back, whoever's it is. If that is not enough, the next one follows later.
func rollBackCrowding(starved *Topology) {
	c, run := starved.cluster, starved.Trend.Run(crowdedReadings)
	if len(run) < crowdedReadings || starved.Trend.Doubt() != "" {
		return
	}
	node := outcome.CrowdedNode(starved.Topology, c.observation.Nodes, health.Typical(run))
	if node == "" {
		starved.crowding = crowding{}
		return
	}
	neighbours := topologiesOn(c, node)
	if slices.ContainsFunc(neighbours, func(t *Topology) bool { return !isSettled(t, run[0].End) }) {
		// These readings do not yet show what the node is like after that change. A new JVM takes much CPU time.
		return
	}
	episode := starved.crowding
	episode.since = cmp.Or(episode.since, c.now)
	newest := findSuspect(starved, neighbours, &episode)
	harm := outcome.CarriesLess(health.Sample{Throughput: episode.carried}, run)
	if newest.topology == nil || harm == "" {
		starved.crowding = crowding{}
		return
	}
	starved.crowding = episode
	// Another topology's name stays out of the text, as it may be another tenant's.
	text := fmt.Sprintf("Since the last change, another topology waits for a core on %s, and carries less.", node)
	if newest.topology == starved {
		text = fmt.Sprintf("Since the last change it waits for a core on %s: %s.", node, harm)
	}
	newest.plan.start(newest.topology, state.BlockedAction{At: c.now, Text: text, LastsADay: true})
}

// findSuspect returns the newest growth among some topologies, and notes what the starved one carried before.
func findSuspect(starved *Topology, among []*Topology, episode *crowding) (newest suspect) {
	for _, t := range among {
		if outranks(t.Class, starved.Class) {
			continue
		}
		for _, a := range growthSince(t, episode.since.Add(-outcome.Probation)) {
			episode.carried = max(episode.carried, starved.Trend.ThroughputAt(a.At))
			if t == starved && a.Before != nil {
				// Unlike the trend, this outlasts a restart of the sidecar.
				episode.carried = max(episode.carried, a.Before.Throughput)
			}
			var plan rollback
			plan.add(a, plan.inForce(t.Topology, a.Targets))
			isNewer := newest.topology == nil || a.At.After(newest.plan.actions[0].At)
			if isNewer && slices.ContainsFunc(plan.changes, targets.Grows) {
				newest = suspect{t, plan}
			}
		}
	}
	return newest
}

// isSettled reports whether a topology has no change under way, and its last had settled before some time.
func isSettled(t *Topology, at time.Time) bool {
	stored := &t.Record.Deployment
	return t.Record.Pending() == nil && stored.PendingUndo == nil &&
		stored.Resized.Add(t.Entry.Limits.Settle).Before(at)
}

// topologiesOn returns those with a worker on a node. It indexes a snapshot when it is first asked.
func topologiesOn(c *cluster, node string) []*Topology {
	if c.byNode == nil {
		c.byNode = map[string][]*Topology{}
		for _, t := range c.topologies {
			for _, w := range t.Workers {
				if on := c.byNode[w.Node]; len(on) == 0 || on[len(on)-1] != t {
					c.byNode[w.Node] = append(on, t)
				}
			}
		}
	}
	return c.byNode[node]
}

// outranks reports whether one class may take CPU time from another.
func outranks(a, b instrumentation.Class) bool {
	return a.Name != "" && (b.Name == "" || a.Delay < b.Delay)
}

// growthSince returns the policy's actions that grew a topology since some time, back to a person's change.
func growthSince(t *Topology, since time.Time) (found []*state.Action) {
	for _, a := range slices.Backward(t.Record.Actions) {
		byPerson := a.By == state.Operator || a.By == state.Outsider
		if a.Deployment != t.ID || byPerson || a.At.Before(since) {
			break
		}
		if a.By == state.Policy && a.Kind != plugins.Trial && slices.ContainsFunc(a.Targets, targets.Grows) {
			found = append(found, a)
		}
	}
	return found
}
