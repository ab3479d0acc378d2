package sidecar

import (
	"slices"
	"strings"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// watchCrashes notes the workers that have crashed, and announces each.
func watchCrashes(t *subject, now time.Time) {
	var restart health.Restart
	if a := lastAction(t.record); a != nil && a.Deployment == t.ID && restartsWorkers(a) {
		restart = health.Restart{At: a.At, Drained: a.At.Add(a.Drain), Pending: a.Result == in.Pending}
	}
	crashes := &t.trend.Crashes
	before := crashes.Total()
	crashes.Observe(t.Topology, now, restart)
	if crashes.Total() > before && t.crashLoop == "" {
		t.log.Warn(strings.TrimSpace("A worker crashed. "+crashes.Cause()), "event", "topology", "reason", "crashed")
	}
}

// restartsWorkers is false for a change that the engine did not take, after which crashes go on counting.
func restartsWorkers(a *journal.Action) bool {
	return a.Outcome != "refused" && a.Outcome != "not_received" && !slices.ContainsFunc(a.Targets, targets.OfActivity)
}

// markCrashLoop gives a topology whose workers keep crashing a phase of its own, and announces when that begins and ends.
func markCrashLoop(t *subject, now time.Time) {
	before := t.crashLoop
	t.crashLoop = t.trend.Crashes.Loop(now)
	if t.crashLoop != "" && (t.Phase == in.Running || t.Phase == in.WarmingUp) {
		t.Phase, t.disturbed = in.CrashLoop, now
	}
	switch {
	case before == "" && t.crashLoop != "":
		t.log.Error("It is in a crash loop: "+t.crashLoop+".", "event", "topology", "reason", in.CrashLoop)
	case before != "" && t.crashLoop == "":
		t.log.Info("The crash loop has ended.", "event", "topology", "reason", "crash_loop_ended")
	}
}
