package collector

import (
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

// measure takes the difference of two reports. With no earlier one, it gives
// only what needs none.
func (c *Collector) measure(worker *Worker, from, to *probewire.Report, age time.Duration) {
	worker.Slot, worker.Cores, worker.PID, worker.MayExit = slotOf(to), int(to.Cores), whole(to.Pid), to.MayExit
	if from != nil {
		span := window(to.Clock - from.Clock)
		worker.CPU = span.shareIfKnown(from.Cpu, to.Cpu)
		worker.Deserializing = span.shareIfKnown(from.Deserializing, to.Deserializing)
	}
	worker.Executors = make([]Executor, len(to.Executors))
	earlier := counterparts(from.GetExecutors(), to.Executors, func(e *probewire.Executor) int32 { return e.FirstTask })
	for i, e := range to.Executors {
		worker.Executors[i] = c.measureExecutor(earlier[i], e, age)
	}
}

// counterparts returns, for each item of a later list, that of an earlier one with the same key, or nil.
func counterparts[T any, Key comparable](earlier, later []*T, key func(*T) Key) []*T {
	if slices.EqualFunc(earlier, later, func(a, b *T) bool { return key(a) == key(b) }) {
		return earlier
	}
	byKey, found := make(map[Key]*T, len(earlier)), make([]*T, len(later))
	for _, item := range earlier {
		byKey[key(item)] = item
	}
	for i, item := range later {
		found[i] = byKey[key(item)]
	}
	return found
}

func slotOf(report *probewire.Report) Slot { return Slot{report.Topology, int(report.Port)} }

func (c *Collector) measureExecutor(from, to *probewire.Executor, age time.Duration) Executor {
	e := Executor{ForeignEmits: to.ForeignEmits, Emits: make([]Emits, len(to.TuplesOut))}
	e.FirstTask, e.LastTask = int(to.FirstTask), int(to.LastTask)
	for i, count := range to.TuplesOut {
		e.Emits[i] = Emits{count.Stream, count.Tuples}
	}
	if to.Running == nil {
		return e
	}
	e.Uptime = in.Known(time.Duration(*to.Running) + age)
	if from == nil || from.Running == nil || from.LastTask != to.LastTask || *to.Running <= *from.Running {
		return e
	}

	span := window(*to.Running - *from.Running)
	r := &in.Reading{
		Origin: in.Exact, Window: time.Duration(span), Age: age,
		CPU: span.shareIfKnown(from.Cpu, to.Cpu), ThreadID: whole(to.ThreadId),
		In: c.flows(span, from.TuplesIn, to.TuplesIn), Out: c.flows(span, from.TuplesOut, to.TuplesOut),
		Acked: span.rate(from.Acked, to.Acked), Failed: span.rate(from.Failed, to.Failed),
	}
	r.TaskIn = slices.Grow(r.TaskIn, len(to.TaskIn))
	for i := range to.TaskIn {
		r.TaskIn = append(r.TaskIn, span.rate(from.TaskIn[i], to.TaskIn[i]))
	}
	if to.Queue != nil {
		r.Queue = in.Known(float64(*to.Queue))
	}
	if from.Waits != nil && to.Waits != nil {
		divideTime(r, span, from.Waits, to.Waits)
	}
	if to.Backlog != nil {
		e.Backlog = in.Known(float64(*to.Backlog))
		if from.Backlog != nil {
			e.BacklogGrowth = in.Known(float64(*to.Backlog-*from.Backlog) / time.Duration(span).Seconds())
		}
	}
	for _, p := range to.Positions {
		e.Positions = append(e.Positions, Position{p.Topic, p.Partition, p.Next})
	}
	e.Reading, e.Latency = r, histogram(to).Since(histogram(from))
	return e
}

// divideTime keeps the shares within the window. They can overshoot it, as the
// probe learns only afterwards that a long poll was empty, and so was waiting.
func divideTime(r *in.Reading, span window, from, to *probewire.Waits) {
	atLimit := min(span.share(from.PendingLimit, to.PendingLimit), 1)
	blocked := min(atLimit+span.share(from.Backpressure, to.Backpressure), 1)
	idle := min(span.share(from.Idle, to.Idle), 1-blocked)
	r.Useful, r.Idle = in.Known(1-blocked-idle), in.Known(idle)
	r.Blocked, r.AtPendingLimit = in.Known(blocked), in.Known(atLimit)
	if cpu, ok := r.CPU.Get(); ok {
		r.PollingCPU = in.Known(min(span.share(from.Cpu, to.Cpu), cpu))
	}
}

func (c *Collector) flows(span window, from, to []*probewire.Count) []in.Flow {
	before := counterparts(from, to, func(c *probewire.Count) [2]string { return [2]string{c.Component, c.Stream} })
	flows := slices.Grow([]in.Flow(nil), len(to))
	for i, count := range to {
		flows = append(flows, in.Flow{
			Component: count.Component, Stream: count.Stream, Control: c.options.IsControl(count.Stream), Rate: span.rate(before[i].GetTuples(), count.Tuples),
		})
	}
	return flows
}

func histogram(e *probewire.Executor) in.Histogram {
	h := make(in.Histogram, len(e.Latencies))
	for i, latency := range e.Latencies {
		h[i] = in.Bucket{Latency: time.Duration(latency), Count: e.LatencyCounts[i]}
	}
	return h
}

func whole(p *int64) in.Maybe[int] {
	if p == nil {
		return in.Maybe[int]{}
	}
	return in.Known(int(*p))
}

// window is a positive length of time on a worker's own clock.
type window time.Duration

func (w window) share(from, to int64) float64 { return max(0, float64(to)-float64(from)) / float64(w) }

func (w window) rate(from, to int64) float64 { return w.share(from, to) * float64(time.Second) }

func (w window) shareIfKnown(from, to *int64) in.Maybe[float64] {
	if from == nil || to == nil {
		return in.Maybe[float64]{}
	}
	return in.Known(w.share(*from, *to))
}
