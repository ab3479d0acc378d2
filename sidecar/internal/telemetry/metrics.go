package telemetry

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"runtime/metrics"
	"sync"
	"time"

	gometrics "github.com/rcrowley/go-metrics"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/events"
	"github.com/weir-sidecar/weir/sidecar/internal/policyset"
)

func family(name, help string, labels ...string) *Family {
	return &Family{Name: name, Help: help, Labels: labels}
}

var (
	cyclesFamily = family("cycles_total", "Cycles, by whether the cluster was read.", "result")
	cycleFamily  = family(
		"cycle_seconds",
		"How long the latest cycle took, until its decisions were stored and shown.",
	)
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

	rateFamily = family(
		"topology_tuples_per_second",
		"Tuples offered, emitted, acked or failed, over all spouts.",
		"topology",
		"state",
	)
	backlogFamily    = family("topology_backlog", "Tuples that wait at the source.", "topology")
	backlogAgeFamily = family("topology_backlog_age_seconds", "How long the oldest of them has waited.", "topology")
	latencyFamily    = family("topology_latency_seconds", "From emit to ack.", "topology", "percentile")
	workersFamily    = family("topology_workers", "Worker processes.", "topology")
	extraFamily      = family("topology_extra_workers", "Those of its workers that are extra ones.", "topology")
	extraMaxFamily   = family("topology_extra_workers_max", "The most extra workers that it can have.", "topology")
	pausedFamily     = family("topology_paused", "1 if Weir is paused for it.", "topology")
	decisionsFamily  = family("topology_decisions_total", "Decisions, holds included.", "topology", "reason")
	actionsFamily    = family("topology_actions_total", "Changes sent to the cluster.", "topology", "by")
	boundFamily      = family(
		"topology_response_bound_seconds",
		"The longest response of an admitted real-time topology, by the analysis.",
		"topology",
	)
	missesFamily = family(
		"topology_deadline_misses_total",
		"Deadlines missed since its workers started.",
		"topology",
	)
	violationFamily = family(
		"topology_class_violation_seconds_total",
		"Time in which it missed its class's delay.",
		"topology",
		"class",
	)
	disagreeFamily = family(
		"topology_shadow_disagreements_total",
		"Cycles in which a shadow proposed something else.",
		"topology",
		"policy",
	)

	readingsAgeFamily = family("topology_readings_age_seconds", "Age of its readings, at the latest cycle.", "topology")
	faultyFamily      = family("topology_readings_faulty", "1 while they are lost, frozen or impossible.", "topology")
	goalMetFamily     = family("topology_goal_met", "1 if it meets its goal. Absent without a verdict.", "topology")
	behindFamily      = family("topology_behind", "1 if input waits that it cannot get through.", "topology")
	catchUpFamily     = family("topology_catch_up_seconds", "How long a falling backlog takes to clear.", "topology")

	crashesFamily   = family("topology_worker_crashes_total", "Crashes of its workers.", "topology")
	crashLoopFamily = family("topology_crash_loop", "1 while its workers keep crashing.", "topology")
	pressureFamily  = family(
		"topology_memory_pressure",
		"1 while a worker loses much time to garbage collection.",
		"topology",
	)

	heapLiveFamily  = family("worker_heap_live_bytes", "Heap in use after the latest collection.", "topology", "worker")
	heapLimitFamily = family("worker_heap_limit_bytes", "The most that the heap may grow to.", "topology", "worker")
	gcFamily        = family("worker_gc_ratio", "Share of time spent in garbage collection.", "topology", "worker")

	executorsFamily = family("component_executors", "Executors.", "topology", "component")
	busyFamily      = family("component_busy_ratio", "Mean share of useful time.", "topology", "component")
	widthFamily     = family(
		"component_width",
		"Executors that get tuples, of a stage that can be narrowed.",
		"topology",
		"component",
	)
	throttledFamily = family(
		"component_throttled_ratio",
		"Mean share of time withheld by a CPU cap.",
		"topology",
		"component",
	)
	inputFamily = family("component_tuples_per_second", "Tuples executed.", "topology", "component")
)

type setGauge = func(f *Family, value float64, labels ...string)

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// Metrics are the sidecar's own. The counters come from events, and the gauges from the status that the API shows.
type Metrics struct {
	*Registry

	mu sync.Mutex
	// reasons are, by topology, those of its decisions that have a counter.
	reasons map[string]map[string]bool
}

// NewMetrics returns metrics on top of an embedder's registry, or with nil on a private one.
func NewMetrics(inner gometrics.Registry) *Metrics {
	return &Metrics{Registry: New(inner), reasons: map[string]map[string]bool{}}
}

// CountEvent counts cycles, swaps, decisions and the actions that begin.
func (m *Metrics) CountEvent(e control.Event) {
	switch {
	case e.Kind == control.CycleEvent:
		m.Count(cyclesFamily, e.Reason)
	case e.Kind == control.SwapEvent:
		m.Count(swapsFamily, e.Reason)
	case e.BegunBy != "":
		m.Count(actionsFamily, e.Topology, string(e.BegunBy))
	case e.Kind == control.DecisionEvent && !e.Delegated:
		m.Count(decisionsFamily, e.Topology, m.boundedReason(e.Topology, e.Reason))
	}
}

// boundedReason limits the reasons, which a policy makes up, and each of which is a series.
func (m *Metrics) boundedReason(topology, reason string) string {
	const maxReasons, maxLength = 64, 64
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.reasons[topology] == nil {
		m.reasons[topology] = map[string]bool{}
	}
	known := m.reasons[topology]
	if len(reason) > maxLength || !known[reason] && len(known) >= maxReasons {
		reason = "other"
	}
	known[reason] = true
	return reason
}

// Cycle is how a loop stands after a cycle.
type Cycle struct {
	Took time.Duration
	// Leads is set if the loop decides for whole topologies.
	Leads   bool
	Status  api.Status
	Runners []*policyset.Runner
}

// SetGauges replaces all of them.
func (m *Metrics) SetGauges(c Cycle) {
	exists := func(name string) bool { return c.Status.Topologies[name].ID != "" }
	m.Update(func(set setGauge) {
		reportProcess(set, c)
		for _, r := range c.Runners {
			reportPolicy(set, r)
		}
		// The last readings stay in the status, with their age. Here they would pass for fresh.
		if !c.Leads || c.Status.EngineError != "" {
			return
		}
		for name, t := range c.Status.Topologies {
			set(pausedFamily, oneIf(c.Status.Paused.Covers(name)), name)
			reportTopology(set, name, t)
			reportVerdicts(set, name, t, c.Status.TakenAt.Or(time.Time{}))
		}
	}, exists)
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.reasons, func(name string, _ map[string]bool) bool { return !exists(name) })
}

func reportProcess(set setGauge, c Cycle) {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(heap)
	set(cycleFamily, c.Took.Seconds())
	set(leaderFamily, oneIf(c.Leads))
	if c.Leads {
		set(engineFamily, oneIf(c.Status.EngineError == ""))
	}
	set(journalFamily, oneIf(c.Status.JournalError == ""))
	set(goroutineFamily, float64(runtime.NumGoroutine()))
	set(heapFamily, float64(heap[0].Value.Uint64()))
}

func reportPolicy(set setGauge, r *policyset.Runner) {
	h, digest := r.Health(), cmp.Or(r.Digest[:min(len(r.Digest), 12)], "builtin")
	set(policyUpFamily, oneIf(h.Failure == nil), r.Name, digest)
	set(policyCallFamily, h.Took.Seconds(), r.Name, digest)
	set(policyRestartFamily, float64(h.Restarts), r.Name, digest)
	if bytes, known := h.Memory.Get(); known {
		set(policyMemoryFamily, float64(bytes), r.Name, digest)
	}
}

func reportTopology(set setGauge, name string, t api.Topology) {
	ifKnown := func(f *Family, figure instrumentation.Maybe[float64], unit float64, labels ...string) {
		if value, known := figure.Get(); known {
			set(f, value*unit, append([]string{name}, labels...)...)
		}
	}
	rates := map[string]instrumentation.Maybe[float64]{
		"offered": t.Offered, "emitted": t.Emitted, "acked": t.Acked, "failed": t.Failed,
	}
	for state, figure := range rates {
		ifKnown(rateFamily, figure, 1, state)
	}
	ifKnown(backlogFamily, t.Backlog, 1)
	ifKnown(backlogAgeFamily, t.BacklogAge, 1)
	ifKnown(latencyFamily, t.P50, 1e-3, "p50")
	ifKnown(latencyFamily, t.P99, 1e-3, "p99")
	if t.Phase != instrumentation.Unreadable {
		set(workersFamily, float64(len(t.Workers)), name)
	}
	if t.MaxExtraWorkers > 0 {
		set(extraFamily, float64(t.ExtraWorkers()), name)
		set(extraMaxFamily, float64(t.MaxExtraWorkers), name)
	}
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
		if c.Width > 0 {
			set(widthFamily, float64(c.Width), name, c.Name)
		}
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

func reportVerdicts(set setGauge, name string, t api.Topology, now time.Time) {
	set(faultyFamily, oneIf(t.FaultyReading != ""), name)
	if readAt, known := t.ReadAt.Get(); known {
		set(readingsAgeFamily, now.Sub(readAt).Seconds(), name)
	}
	if met, known := t.GoalMet.Get(); known {
		set(goalMetFamily, oneIf(met), name)
	}
	if behind, known := t.Behind.Get(); known {
		set(behindFamily, oneIf(behind), name)
	}
	if seconds, known := t.CatchUp.Get(); known {
		set(catchUpFamily, seconds, name)
	}
}

// KeepPushing sends the metrics to Graphite, if that is configured, until ctx ends.
func (m *Metrics) KeepPushing(ctx context.Context, c config.Config, publisher *events.Publisher) {
	if c.Graphite == nil {
		return
	}
	var failure string
	for tick := time.Tick(cmp.Or(c.Graphite.Interval, c.Interval)); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		err := m.Push(ctx, c.Graphite.Address, c.Graphite.Prefix)
		if ctx.Err() != nil {
			return
		}
		before := failure
		failure = ""
		if err != nil {
			// A local port is in the text, and would make each failure news.
			failure = cmp.Or(before, err.Error())
		}
		publisher.Health(before, failure, "cannot push to Graphite; will keep trying", "Graphite answers again")
	}
}
