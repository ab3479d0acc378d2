package control

import (
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// noteTimes keeps the times from which timeouts count.
func noteTimes(t *Topology) {
	now := t.cluster.now
	if t.watchedSince.IsZero() || t.Phase == instrumentation.Unreadable {
		t.watchedSince = now
	}
	if t.Phase == instrumentation.Restarting && !t.Unscheduled {
		t.rebalancing = now
	}
	if !t.Unscheduled {
		t.displaced = time.Time{}
	} else if t.displaced.IsZero() && t.Record.Deployment.Sizes.Known() {
		t.displaced = now
	}
}

// pendingInterruption returns the pending action, unless the topology runs on undisturbed during it.
func pendingInterruption(t *Topology) *state.Action {
	if a := t.Record.Pending(); a != nil && !targets.OnlyChangeWorkers(a.Targets) {
		return a
	}
	return nil
}

// findPhase holds back readings that cover a restart, a pause of the spouts or
// a JVM's first moments: they show neither the load nor the cost of a tuple.
func findPhase(t *Topology) {
	if pendingInterruption(t) != nil && t.Phase == instrumentation.Running {
		t.Phase = instrumentation.Restarting
	}
	if t.Phase == instrumentation.Inactive || t.Phase == instrumentation.Restarting {
		t.disturbed = t.cluster.now
	}
	if t.Phase == instrumentation.Running && isWarmingUp(t) {
		t.Phase = instrumentation.WarmingUp
	}
}

func isWarmingUp(t *Topology) bool {
	now, settings := t.cluster.now, &t.cluster.config
	// The disturbance may have lasted until just before the next snapshot.
	calm := t.disturbed.Add(max(settings.WarmUp, settings.Interval/2))
	for i := range t.Components {
		for _, e := range t.Components[i].Executors {
			uptime, started := e.Uptime.Get()
			var span time.Duration
			if r := e.Reading; r != nil {
				span = r.Age + r.Window
			}
			if started && (uptime-span < settings.WarmUp || now.Add(-span).Before(calm)) {
				return true
			}
		}
	}
	return false
}

// watchCrashes notes the workers that have crashed, and announces each.
func watchCrashes(t *Topology) {
	var restart health.Restart
	if a := t.Record.LastAction(); a != nil && a.Deployment == t.ID && restartedWorkers(a) {
		restart = health.Restart{At: a.At, Drained: a.At.Add(a.Drain), Pending: a.Result == instrumentation.Pending}
		if restart.Pending && targets.EmptyWorkers(a.Targets) {
			// They may go on crashing until the scheduler takes their slots.
			restart.Drained = t.cluster.now
		}
	}
	crashes := &t.Trend.Crashes
	before := crashes.Total()
	crashes.Observe(t.Topology, t.cluster.now, restart)
	if crashes.Total() > before && t.CrashLoop == "" {
		text := strings.TrimSpace("A worker crashed. " + crashes.Cause())
		t.announce(Event{Kind: TopologyEvent, Severity: Warning, Reason: "crashed", Text: text})
	}
}

// restartedWorkers is false for a change that the engine did not take, after which crashes go on counting.
func restartedWorkers(a *state.Action) bool {
	return a.Outcome != state.Refused && a.Outcome != engine.NotReceived && a.TouchesWorkers()
}

// markCrashLoop gives a topology whose workers keep crashing a phase of its own.
// It announces when the crash loop begins and ends.
func markCrashLoop(t *Topology) {
	before := t.CrashLoop
	t.CrashLoop = t.Trend.Crashes.Loop(t.cluster.now)
	if t.CrashLoop != "" && (t.Phase == instrumentation.Running || t.Phase == instrumentation.WarmingUp) {
		t.Phase, t.disturbed = instrumentation.CrashLoop, t.cluster.now
	}
	switch {
	case before == "" && t.CrashLoop != "":
		text := "It is in a crash loop: " + t.CrashLoop + "."
		t.announce(Event{Kind: TopologyEvent, Severity: Error, Reason: string(instrumentation.CrashLoop), Text: text})
	case before != "" && t.CrashLoop == "":
		t.announce(Event{Kind: TopologyEvent, Reason: "crash_loop_ended", Text: "The crash loop has ended."})
	}
}
