package storm

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/internal/agent"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

const (
	// minCoarseWindow keeps the error of a clock in whole seconds near 3%.
	minCoarseWindow = 30 * time.Second
	// coarseStaleAfter allows for two missed beats at Storm's default of one a minute.
	coarseStaleAfter = 3 * time.Minute
	stormsWindow     = 10 * time.Minute
)

// heartbeats are one executor's recent statistics at Nimbus, oldest first.
type heartbeats struct {
	beats []totals
	// seen is when the latest was first seen.
	seen time.Time
}

// totals are an executor's counts over a span of its uptime.
type totals struct {
	span                          time.Duration
	executed                      map[nimbus.Stream]int64
	emitted                       map[string]int64
	acked, failed                 int64
	executeMillis, completeMillis float64
}

func totalsOf(stats *nimbus.Stats, window nimbus.Window, span time.Duration) totals {
	t := totals{span: span, emitted: stats.Emitted[window]}
	if bolt := stats.Bolt; bolt != nil {
		t.executed = bolt.Executed[window]
		t.executeMillis = totalMillis(t.executed, bolt.ExecuteMillis[window])
	}
	if spout := stats.Spout; spout != nil {
		t.acked, t.failed = sum(spout.Acked[window]), sum(spout.Failed[window])
		t.completeMillis = totalMillis(spout.Acked[window], spout.CompleteMillis[window])
	}
	return t
}

// measure takes what Nimbus said when it was last asked.
func (h *heartbeats) measure(e nimbus.Executor, asked, now time.Time) measurement {
	var m measurement
	if e.Stats == nil || e.Uptime <= 0 {
		*h = heartbeats{}
		return m
	}
	h.add(totalsOf(e.Stats, nimbus.AllTime, e.Uptime), asked)
	age := now.Sub(h.seen)
	if age > coarseStaleAfter {
		return m
	}
	first, last := h.beats[0], h.beats[len(h.beats)-1]
	if last.span-first.span < minCoarseWindow {
		// Until there are two beats to subtract, Storm's shortest window must do.
		first = totals{}
		last = totalsOf(e.Stats, nimbus.TenMinutes, min(e.Uptime, stormsWindow))
	}
	m.Uptime = instrumentation.Known(e.Uptime + age)
	m.Reading = coarseReading(first, last, e.Stats.Bolt != nil)
	m.Reading.Age = age
	if acked := last.acked - first.acked; acked > 0 {
		// Storm times in whole milliseconds, so a fast topology's mean may be zero.
		millis := max(1, (last.completeMillis-first.completeMillis)/float64(acked))
		m.completion = time.Duration(millis * float64(time.Millisecond))
	}
	for stream, tuples := range e.Stats.Emitted[nimbus.AllTime] {
		m.Emits = append(m.Emits, collector.Emits{Stream: stream, Tuples: tuples})
	}
	if e.Stats.Bolt != nil && acksLate(e.Stats.Bolt) {
		m.asynchronous = agent.AcksLate
	}
	return m
}

func (h *heartbeats) add(beat totals, now time.Time) {
	if n := len(h.beats); n > 0 {
		if beat.span == h.beats[n-1].span {
			return
		}
		// The worker restarted if its uptime or counts went back, or its uptime fell far behind the clock.
		last := h.beats[n-1]
		gained := beat.span - last.span
		if gained < 0 || now.Sub(h.seen) > gained+coarseStaleAfter || sum(beat.emitted) < sum(last.emitted) ||
			sum(beat.executed) < sum(last.executed) {
			h.beats = nil
		}
	}
	h.beats = append(h.beats, beat)
	h.seen = now
	for len(h.beats) > 2 && beat.span-h.beats[1].span >= minCoarseWindow {
		h.beats = h.beats[1:]
	}
}

func coarseReading(from, to totals, isBolt bool) *instrumentation.Reading {
	window := to.span - from.span
	rate := func(before, after int64) float64 { return max(0, float64(after-before)) / window.Seconds() }
	r := &instrumentation.Reading{
		Origin: instrumentation.Coarse,
		Window: window,
		Acked:  rate(from.acked, to.acked),
		Failed: rate(from.failed, to.failed),
	}
	for _, input := range slices.SortedFunc(maps.Keys(to.executed), func(a, b nimbus.Stream) int {
		return cmp.Or(cmp.Compare(a.Component, b.Component), cmp.Compare(a.Name, b.Name))
	}) {
		if input.Component != systemComponent {
			r.In = append(r.In, instrumentation.Flow{
				Component: input.Component, Stream: input.Name, Control: isControl(input.Name),
				Rate: rate(from.executed[input], to.executed[input]),
			})
		}
	}
	for _, stream := range slices.Sorted(maps.Keys(to.emitted)) {
		r.Out = append(r.Out, instrumentation.Flow{
			Stream:  stream,
			Control: isControl(stream),
			Rate:    rate(from.emitted[stream], to.emitted[stream]),
		})
	}
	if isBolt {
		// Storm never blocks inside execute, so this leaves out backpressure.
		r.Useful = instrumentation.Known(
			min(max((to.executeMillis-from.executeMillis)/float64(window.Milliseconds()), 0), 1),
		)
	}
	return r
}

// acksLate is the only trace that an asynchronous bolt leaves at Nimbus.
func acksLate(bolt *nimbus.BoltStats) bool {
	acked, executed := bolt.Acked[nimbus.AllTime], bolt.Executed[nimbus.AllTime]
	if sum(acked) == 0 || sum(executed) == 0 {
		return false
	}
	untilAck := totalMillis(acked, bolt.ProcessMillis[nimbus.AllTime]) / float64(sum(acked))
	inExecute := totalMillis(executed, bolt.ExecuteMillis[nimbus.AllTime]) / float64(sum(executed))
	return agent.IsLateAck(untilAck, inExecute)
}

func totalMillis[K comparable](counts map[K]int64, means map[K]float64) (total float64) {
	for stream, count := range counts {
		// The comparison also leaves out the NaN that stands for no samples.
		if mean := means[stream]; mean > 0 {
			total += float64(count) * mean
		}
	}
	return total
}

func sum[K comparable](counts map[K]int64) (total int64) {
	for _, count := range counts {
		total += count
	}
	return total
}
