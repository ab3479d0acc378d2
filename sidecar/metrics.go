package sidecar

import (
	"cmp"
	"context"
	"net/http"
	"runtime"
	"runtime/metrics"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/roster"
	"github.com/weir-sidecar/weir/sidecar/internal/telemetry"
)

func family(name, help string, labels ...string) *telemetry.Family {
	return &telemetry.Family{Name: name, Help: help, Labels: labels}
}

var (
	cyclesFamily    = family("cycles_total", "Cycles, by whether the cluster was read.", "result")
	cycleFamily     = family("cycle_seconds", "How long the latest cycle took, until its decisions were stored and shown.")
	engineFamily    = family("engine_up", "1 if the cluster was read in the latest cycle.")
	journalFamily   = family("journal_up", "1 if the journal can be written.")
	leaderFamily    = family("leader", "1 if this sidecar decides for whole topologies.")
	goroutineFamily = family("goroutines", "Goroutines in the process.")
	heapFamily      = family("heap_bytes", "Live heap of the process at the latest collection.")
	swapsFamily     = family("swaps_total", "Changes of policy or configuration.", "result")

	policyUpFamily      = family("policy_up", "1 if the policy's latest call succeeded.", "policy", "sha256")
	policyCallFamily    = family("policy_call_seconds", "How long that took.", "policy", "sha256")
	policyRestartFamily = family("policy_restarts_total", "Restarts of the policy's process.", "policy", "sha256")
	policyMemoryFamily  = family("policy_memory_bytes", "Resident size of that process.", "policy", "sha256")

	rateFamily       = family("topology_tuples_per_second", "Tuples offered, emitted, acked or failed, over all spouts.", "topology", "state")
	backlogFamily    = family("topology_backlog", "Tuples that wait at the source.", "topology")
	backlogAgeFamily = family("topology_backlog_age_seconds", "How long the oldest of them has waited.", "topology")
	latencyFamily    = family("topology_latency_seconds", "From emit to ack.", "topology", "percentile")
	workersFamily    = family("topology_workers", "Worker processes.", "topology")
	pausedFamily     = family("topology_paused", "1 if Weir is paused for it.", "topology")
	decisionsFamily  = family("topology_decisions_total", "Decisions, holds included.", "topology", "reason")
	actionsFamily    = family("topology_actions_total", "Changes sent to the cluster.", "topology", "by")
	boundFamily      = family("topology_response_bound_seconds", "The longest response of an admitted real-time topology, by the analysis.", "topology")
	missesFamily     = family("topology_deadline_misses_total", "Deadlines missed since its workers started.", "topology")
	violationFamily  = family("topology_class_violation_seconds_total", "Time in which it missed its class's delay.", "topology", "class")
	disagreeFamily   = family("topology_shadow_disagreements_total", "Cycles in which a shadow proposed something else.", "topology", "policy")

	crashesFamily   = family("topology_worker_crashes_total", "Crashes of its workers.", "topology")
	crashLoopFamily = family("topology_crash_loop", "1 while its workers keep crashing.", "topology")
	pressureFamily  = family("topology_memory_pressure", "1 while a worker loses much time to garbage collection.", "topology")

	heapLiveFamily  = family("worker_heap_live_bytes", "Heap in use after the latest collection.", "topology", "worker")
	heapLimitFamily = family("worker_heap_limit_bytes", "The most that the heap may grow to.", "topology", "worker")
	gcFamily        = family("worker_gc_ratio", "Share of time spent in garbage collection.", "topology", "worker")

	executorsFamily = family("component_executors", "Executors.", "topology", "component")
	busyFamily      = family("component_busy_ratio", "Mean share of useful time.", "topology", "component")
	widthFamily     = family("component_width", "Executors that get tuples, of a stage that can be narrowed.", "topology", "component")
	throttledFamily = family("component_throttled_ratio", "Mean share of time withheld by a CPU cap.", "topology", "component")
	inputFamily     = family("component_tuples_per_second", "Tuples executed.", "topology", "component")
)

type setGauge = func(f *telemetry.Family, value float64, labels ...string)

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (s *Sidecar) updateMetrics(took time.Duration) {
	status, leads := s.latest(), s.scope != plugins.NodeScope
	if !leads && s.peers.leader.Load() != nil {
		return
	}
	s.metrics.Update(func(set setGauge) {
		heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(heap)
		set(cycleFamily, took.Seconds())
		set(leaderFamily, oneIf(leads))
		if leads {
			set(engineFamily, oneIf(status.EngineError == ""))
		}
		set(journalFamily, oneIf(status.JournalError == ""))
		set(goroutineFamily, float64(runtime.NumGoroutine()))
		set(heapFamily, float64(heap[0].Value.Uint64()))
		for _, r := range slices.DeleteFunc(s.lineup.Load().Runners(), func(r *roster.Runner) bool { return !leads && !s.asks(r) }) {
			h, digest := r.Health(), cmp.Or(r.Digest[:min(len(r.Digest), 12)], "builtin")
			set(policyUpFamily, oneIf(h.Failure == nil), r.Name, digest)
			set(policyCallFamily, h.Took.Seconds(), r.Name, digest)
			set(policyRestartFamily, float64(h.Restarts), r.Name, digest)
			if bytes, known := h.Memory.Get(); known {
				set(policyMemoryFamily, float64(bytes), r.Name, digest)
			}
		}
		// The last readings stay in the status, with their age. Here they would pass for fresh.
		for name, t := range status.Topologies {
			if status.EngineError == "" && leads {
				set(pausedFamily, oneIf(s.pauses().Covers(name)), name)
				reportTopology(set, name, t)
			}
		}
	}, func(name string) bool { return status.Topologies[name].ID != "" })
}

func reportTopology(set setGauge, name string, t api.Topology) {
	ifKnown := func(f *telemetry.Family, figure in.Maybe[float64], unit float64, labels ...string) {
		if value, known := figure.Get(); known {
			set(f, value*unit, append([]string{name}, labels...)...)
		}
	}
	for state, figure := range map[string]in.Maybe[float64]{"offered": t.Offered, "emitted": t.Emitted, "acked": t.Acked, "failed": t.Failed} {
		ifKnown(rateFamily, figure, 1, state)
	}
	ifKnown(backlogFamily, t.Backlog, 1)
	ifKnown(backlogAgeFamily, t.BacklogAge, 1)
	ifKnown(latencyFamily, t.P50, 1e-3, "p50")
	ifKnown(latencyFamily, t.P99, 1e-3, "p99")
	ifKnown(workersFamily, knownIf(float64(len(t.Workers)), t.Phase != in.Unreadable), 1)
	set(crashesFamily, float64(t.Crashes), name)
	set(crashLoopFamily, oneIf(t.CrashLoop != ""), name)
	set(pressureFamily, oneIf(t.MemoryPressure != ""), name)
	for _, w := range t.Workers {
		const megabyte = 1 << 20
		ifKnown(heapLiveFamily, w.HeapLiveMB, megabyte, w.ID)
		ifKnown(heapLimitFamily, w.HeapLimitMB, megabyte, w.ID)
		ifKnown(gcFamily, w.GC, 1, w.ID)
	}
	for _, c := range t.Components {
		set(executorsFamily, float64(c.Executors), name, c.Name)
		ifKnown(busyFamily, c.Busy, 1, c.Name)
		ifKnown(inputFamily, c.In, 1, c.Name)
		ifKnown(widthFamily, knownIf(float64(c.Width), c.Width > 0), 1, c.Name)
		ifKnown(throttledFamily, c.Throttled, 1, c.Name)
	}
	if t.Class != nil {
		set(violationFamily, t.Class.Violation, name, t.Class.Name)
	}
	if r := t.Realtime; r != nil {
		ifKnown(boundFamily, r.Bound, 1e-3)
		set(missesFamily, float64(r.Misses), name)
	}
	for _, shadow := range t.Shadows {
		set(disagreeFamily, float64(shadow.Disagreed), name, shadow.Policy)
	}
}

func (s *Sidecar) countCycle(result string) {
	if s.scope != plugins.NodeScope {
		s.metrics.Count(cyclesFamily, result)
	}
}

// countDecision bounds the reasons, which a policy makes up, and each of which is a series.
func (s *Sidecar) countDecision(t *subject) {
	const mostReasons, longestReason = 64, 64
	reason := t.decision.Reason
	if t.reasons == nil {
		t.reasons = map[string]bool{}
	}
	if len(reason) > longestReason || !t.reasons[reason] && len(t.reasons) >= mostReasons {
		reason = "other"
	}
	t.reasons[reason] = true
	s.metrics.Count(decisionsFamily, t.Name, reason)
}

func (s *Sidecar) writeMetrics(w http.ResponseWriter, _ *http.Request, c caller) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	s.metrics.WritePrometheus(w, func(topology string) bool { return s.sees(c, topology) })
}

func (s *Sidecar) pushMetrics(ctx context.Context) {
	c := s.lineup.Load().Config
	if c.Graphite == nil {
		return
	}
	for tick, failure := time.Tick(cmp.Or(c.Graphite.Interval, c.Interval)), ""; ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		before := failure
		failure = ""
		if err := s.metrics.Push(ctx, c.Graphite.Address, c.Graphite.Prefix); ctx.Err() != nil {
			return
		} else if err != nil {
			// A local port is in the text, and would make each failure news.
			failure = cmp.Or(before, err.Error())
		}
		s.logChange(before, failure, "cannot push to Graphite; will keep trying", "Graphite answers again")
	}
}
