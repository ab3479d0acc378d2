package status

import (
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
)

// addVerdicts says whether a topology keeps up and meets its goal, if its readings are sound.
func addVerdicts(out *api.Topology, t *control.Topology) {
	if t.Phase == instrumentation.CrashLoop {
		out.GoalMet, out.Shortfall = instrumentation.Known(false), "its workers keep crashing"
	}
	sample, known := t.Trend.Recent()
	if !known || t.Phase != instrumentation.Running || t.Trend.Doubt() != "" {
		return
	}
	left, draining := sample.DrainTime()
	out.Behind, out.CatchUp = instrumentation.Known(sample.Behind), knownIf(left.Seconds(), draining)

	hasClass := t.Class.Name != ""
	if delay, measured := t.ClassRecord.Delay.Get(); hasClass && measured {
		out.Class.Met = instrumentation.Known(delay <= t.Class.Delay)
	}
	if !t.Trend.HasJudged(t.Goal) {
		return
	}
	out.Shortfall = sample.Shortfall(t.Goal, hasClass)
	if hasClass && !out.Class.Met.Or(true) {
		out.Shortfall = "tuples take longer than its class allows"
	}
	met := out.Shortfall == ""
	lacksLatency := (len(t.Goal.Latency) > 0 || hasClass) && t.Latency.Count() == 0 &&
		(sample.Throughput > 0 || sample.Behind)
	if !met || !lacksLatency {
		out.GoalMet = instrumentation.Known(met)
	}
}

// withoutStaleReadings keeps frozen figures from passing for live ones in any view or chart.
func withoutStaleReadings(c *instrumentation.Component) *instrumentation.Component {
	isStale := func(e instrumentation.Executor) bool { return health.IsStale(e.Reading) }
	if !slices.ContainsFunc(c.Executors, isStale) {
		return c
	}
	shown := *c
	shown.Executors = slices.Clone(c.Executors)
	shown.Source = instrumentation.Source{Partitions: c.Source.Partitions}
	for i, e := range shown.Executors {
		if isStale(e) {
			shown.Executors[i].Reading = nil
		}
	}
	return &shown
}

// Unread returns a status as it is shown while the cluster cannot be read: with its last figures, and no verdict.
func Unread(last api.Status, err error) api.Status {
	next := last
	next.EngineError, next.Topologies = err.Error(), make(map[string]api.Topology, len(last.Topologies))
	for name, t := range last.Topologies {
		t.FaultyReading, t.Shortfall = "the cluster cannot be read", ""
		t.GoalMet, t.Behind = instrumentation.Maybe[bool]{}, instrumentation.Maybe[bool]{}
		t.CatchUp = instrumentation.Maybe[float64]{}
		if t.Class != nil {
			t.Class = new(*t.Class)
			t.Class.Met = instrumentation.Maybe[bool]{}
		}
		next.Topologies[name] = t
	}
	return next
}
