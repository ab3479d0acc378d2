package control

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/optin"
)

const (
	// defaultMaxPriority is below the kernel's threads for interrupts.
	defaultMaxPriority = 49
	maxDefaultDrain    = 30 * time.Second
)

// addEntry adds to a topology's snapshot what the operator wants of it. It is called again after a reload,
// so it must not write to the snapshot's lists: a slow policy or the recorder may still be reading them.
func addEntry(t *Topology) {
	limits, r := t.Entry.Limits, t.Record
	limits.Workers.Max, limits.Exclude = maxWorkers(t), optin.Excluded(t.Topology, &t.Entry)
	t.Class, t.Goal = t.cluster.config.ClassOf(t.Entry.Class), t.Entry.Goal.ForPolicy()
	if !t.Policies.Turns(instrumentation.Setting) {
		t.Settings = tunedSettings(t)
	}
	t.Restart.Drain, t.Restart.Loses = drainFor(&t.Entry, t.engineRestart.Drain), t.engineRestart.Loses
	t.Restart.Loses = optin.Losses(t.Topology, &t.Entry)
	t.Limits = instrumentation.Limits{
		Executors:      instrumentation.Range(limits.Executors),
		Workers:        instrumentation.Range(limits.Workers),
		Excluded:       limits.Exclude,
		ShrinkDelay:    limits.ShrinkDelay,
		RestartsPerDay: limits.RestartsPerDay,
		RestartsLeft:   guard.RestartsLeft(limits.RestartsPerDay, len(r.Restarts)),
		RestartsUsed:   slices.Clone(r.Restarts),
		TrialsLeft:     max(0, limits.TrialsPerDay-len(r.Trials)),
		FreezeNear:     guard.FreezeNear(&limits, t.cluster.now),
		Priority:       maxPriority(t),
		AdviseOnly:     t.Entry.Mode != config.Apply,
	}
}

// drainFor returns the longest pause before a restart, given what the engine says that its tuples may need.
func drainFor(entry *config.Topology, needed time.Duration) time.Duration {
	if entry.Drain != nil {
		return *entry.Drain
	}
	return min(needed, maxDefaultDrain)
}

// maxWorkers returns the most workers that a topology may have, or zero for any number.
//
// An engine that finds machines on demand does not tell how many there are, and a topology that asks for too many
// stays down. Unless the entry says how many fit, that is the most that the deployment has had.
func maxWorkers(t *Topology) int {
	limits, stored := t.Entry.Limits.Workers, &t.Record.Deployment
	if !t.OnDemand {
		return limits.Max
	}
	if t.Phase != instrumentation.Restarting {
		stored.PeakWorkers = max(stored.PeakWorkers, len(t.Workers))
	}
	if limits.Max > 0 {
		return limits.Max
	}
	return max(stored.PeakWorkers, limits.Min, 1)
}

// maxPriority comes from the file alone, since tenants can choose policies and their options through the API.
func maxPriority(t *Topology) int {
	if limit := t.Entry.Limits.Priority; limit != nil {
		return *limit
	}
	if !t.Policies.Turns(instrumentation.Priority) {
		return 0
	}
	written := t.cluster.policies.OfEntry(t.Entry)
	inForce, inFile := t.Policies.Owner(instrumentation.Priority), written.Owner(instrumentation.Priority)
	if inForce.Name == inFile.Name && reflect.DeepEqual(inForce.AllOptions, inFile.AllOptions) {
		return defaultMaxPriority
	}
	return 0
}

// addTiming lays the operator's timing over that in the topology's code.
func addTiming(t *Topology) {
	for i := range t.Components {
		c := &t.Components[i]
		entry, configured := t.Entry.Realtime[c.Name]
		if !configured && c.Timing == nil {
			continue
		}
		code := cmp.Or(c.Timing, &instrumentation.Timing{})
		c.Timing = &instrumentation.Timing{
			Release:  cmp.Or(entry.Release, code.Release, instrumentation.Periodic),
			Period:   cmp.Or(entry.Period, code.Period),
			Cost:     cmp.Or(entry.Cost, code.Cost),
			Deadline: cmp.Or(entry.Deadline, code.Deadline),
			Budget:   cmp.Or(entry.Budget, code.Budget),
			Blocking: cmp.Or(entry.Blocking, code.Blocking),
			Jitter:   cmp.Or(entry.Jitter, code.Jitter),
			Priority: cmp.Or(entry.Priority, code.Priority),
			Node:     cmp.Or(entry.Node, code.Node),
			Label:    cmp.Or(entry.Label, code.Label),
		}
		if c.Role != instrumentation.Spout && c.Timing.Release == instrumentation.Periodic {
			c.Timing.Release = instrumentation.Sporadic
		}
	}
}
