package collector

import (
	"math"
	"slices"
	"time"
	"unique"

	"github.com/weir-sidecar/weir/instrumentation"
)

// measure takes the difference of two reports. With no earlier one, it gives
// only what needs none.
func measure(worker *Worker, from, to *totals, age time.Duration) {
	worker.Slot = to.Slot
	worker.Cores = to.cores
	worker.PID = to.pid
	worker.MayExit = to.mayExit
	worker.MayDrain = to.mayDrain
	worker.ExtraWorkers = to.extraWorkers
	_, worker.Retired = to.retirement.quietFor.Get()
	worker.Retiring = to.retirement.id != 0
	worker.Revision = to.revision
	worker.Helpers, worker.Allotment = to.helpers, to.allotment
	if from == nil {
		from = &totals{}
	}
	span := window(to.clock - from.clock)
	worker.CPU = span.shareIfKnown(from.cpu, to.cpu)
	worker.Deserializing = span.shareIfKnown(from.deserializing, to.deserializing)
	worker.Memory = measureMemory(from.heap, to.heap, span)
	worker.Keys = measureKeys(from.keys, to.keys)
	worker.Limit = to.limit.CPULimit
	worker.ChecksSerialization = to.checksSerialization
	worker.Serialization = to.serialization
	worker.Executors = make([]Executor, len(to.executors))
	earlier := matchByKey(from.executors, to.executors, func(e *executorTotals) int { return e.firstTask })
	throttled, known := throttledShare(from, to, span)
	for i := range to.executors {
		measureExecutor(&worker.Executors[i], &earlier[i], &to.executors[i], age)
		if known {
			separateThrottled(worker.Executors[i].Reading, throttled)
		}
		if e := &worker.Executors[i]; e.Reading != nil {
			e.Asleep = timeAsleep(e.Reading, &earlier[i], &to.executors[i], worker.Memory.GC.Or(0))
		}
	}
}

// matchByKey returns, for each item of a later list, that of an earlier one with the same key, or a zero one.
func matchByKey[T any, Key comparable](earlier, later []T, key func(*T) Key) []T {
	aligned := len(earlier) == len(later)
	for i := 0; aligned && i < len(later); i++ {
		aligned = key(&earlier[i]) == key(&later[i])
	}
	if aligned {
		return earlier
	}
	byKey, found := make(map[Key]T, len(earlier)), make([]T, len(later))
	for i := range earlier {
		byKey[key(&earlier[i])] = earlier[i]
	}
	for i := range later {
		found[i] = byKey[key(&later[i])]
	}
	return found
}

func measureExecutor(e *Executor, from, to *executorTotals, age time.Duration) {
	e.FirstTask = to.firstTask
	e.LastTask = to.lastTask
	e.ForeignEmits = to.foreignEmits
	e.Emits = make([]Emits, len(to.out))
	for i, count := range to.out {
		e.Emits[i] = Emits{count.stream.Value().Stream, count.tuples}
	}
	e.Parked, e.Intake = to.parked, to.intake
	if to.realtime != nil {
		e.Realtime = new(*to.realtime)
		e.Realtime.Profiled, e.Realtime.Costs = from.profiling && to.profiling, nil
		if e.Realtime.Profiled {
			e.Realtime.Costs = to.realtime.Costs.Since(from.realtime.Costs)
		}
	}
	running, started := to.running.Get()
	if !started {
		return
	}
	e.Uptime = instrumentation.Known(time.Duration(running) + age)
	span := window(running - from.running.Or(running))
	if span <= 0 || from.lastTask != to.lastTask {
		return
	}

	r := &instrumentation.Reading{
		Origin:        instrumentation.Exact,
		Window:        time.Duration(span),
		Age:           age,
		CPU:           span.shareIfKnown(from.cpu, to.cpu),
		ThreadID:      to.thread,
		In:            span.flows(from.in, to.in),
		Out:           span.flows(from.out, to.out),
		TaskIn:        make([]float64, len(to.taskIn)),
		Acked:         span.rate(from.acked, to.acked),
		Failed:        span.rate(from.failed, to.failed),
		ServiceSpread: variation(from.service, to.service),
		ArrivalSpread: variation(from.arrivals, to.arrivals),
	}
	for i := range to.taskIn {
		r.TaskIn[i] = span.rate(from.taskIn[i], to.taskIn[i])
	}
	if queue, known := to.queue.Get(); known {
		r.Queue = instrumentation.Known(float64(queue))
	}
	before, knownBefore := from.waits.Get()
	if now, known := to.waits.Get(); known && knownBefore {
		divideTime(r, span, before, now)
	}
	if backlog, known := to.backlog.Get(); known {
		e.Backlog = instrumentation.Known(float64(backlog))
		if before, known := from.backlog.Get(); known {
			e.BacklogGrowth = instrumentation.Known(float64(backlog-before) / time.Duration(span).Seconds())
		}
	}
	e.Reading = r
	e.Latency = to.latency.Since(from.latency)
	e.Positions = to.positions
}

// divideTime keeps the shares within the window. They can overshoot it, as the
// probe learns only afterwards that a long poll was empty, and so was waiting.
func divideTime(r *instrumentation.Reading, span window, from, to waits) {
	atLimit := min(span.share(from.pendingLimit, to.pendingLimit), 1)
	blocked := min(atLimit+span.share(from.backpressure, to.backpressure), 1)
	idle := min(span.share(from.idle, to.idle), 1-blocked)
	r.Useful, r.Idle = instrumentation.Known(1-blocked-idle), instrumentation.Known(idle)
	r.Blocked, r.AtPendingLimit = instrumentation.Known(blocked), instrumentation.Known(atLimit)
	if cpu, ok := r.CPU.Get(); ok {
		r.PollingCPU = instrumentation.Known(min(span.share(from.cpu, to.cpu), cpu))
	}
}

// separateThrottled takes out of useful time what the worker's cap withheld. The kernel counts
// that for the whole process, so each executor is taken to have lost the same share of its work.
func separateThrottled(r *instrumentation.Reading, share float64) {
	if r == nil {
		return
	}
	if useful, known := r.Useful.Get(); known {
		lost := max(0, min(share*useful, useful-r.CPU.Or(0)+r.PollingCPU.Or(0)))
		r.Useful, r.Throttled = instrumentation.Known(useful-lost), instrumentation.Known(lost)
	}
}

// variation is the variance over the squared mean, of the times that were sampled between two totals.
func variation(from, to spread) instrumentation.Maybe[float64] {
	const minSample = 4
	n, sum := to.count-from.count, to.sum-from.sum
	value := (n*(to.squares-from.squares)/(sum*sum) - 1) * n / (n - 1)
	if n < minSample || math.IsNaN(value) || math.IsInf(value, 0) {
		return instrumentation.Maybe[float64]{}
	}
	return instrumentation.Known(min(max(value, 0), n))
}

// window is a positive length of time on a worker's own clock.
type window time.Duration

func (w window) flows(from, to []count) []instrumentation.Flow {
	before := matchByKey(from, to, func(c *count) unique.Handle[instrumentation.Flow] { return c.stream })
	flows := slices.Grow([]instrumentation.Flow(nil), len(to))[:len(to)]
	for i, count := range to {
		flows[i] = count.stream.Value()
		flows[i].Rate = w.rate(before[i].tuples, count.tuples)
	}
	return flows
}

func (w window) share(from, to int64) float64 { return max(0, float64(to)-float64(from)) / float64(w) }

func (w window) rate(from, to int64) float64 { return w.share(from, to) * float64(time.Second) }

func (w window) shareIfKnown(from, to instrumentation.Maybe[int64]) instrumentation.Maybe[float64] {
	before, knownBefore := from.Get()
	if now, known := to.Get(); known && knownBefore {
		return instrumentation.Known(w.share(before, now))
	}
	return instrumentation.Maybe[float64]{}
}
