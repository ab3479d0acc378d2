package samples

import (
	"maps"
	"math"
	"slices"
	"time"
)

// Interval is what happened between two readings. Rates are per second.
type Interval struct {
	// Elapsed is zero, like the rates, if both readings came from the same reports.
	Elapsed time.Duration

	OfferedRate, EmitRate, AckRate, FailRate float64
	// Backlog is that of the later reading.
	Backlog       int64
	Latency, Gaps Histogram
	Bolts         map[string]BoltInterval
}

// BoltInterval is one component's part of an Interval.
type BoltInterval struct {
	Rate float64
	// Busy is stopwatch time over elapsed time, summed over executors: 2.5 is two and a half
	// executors' worth.
	Busy float64
	// PerTuple is the mean stopwatch time, and zero if no tuple was executed.
	PerTuple time.Duration
}

// Since returns the difference from an earlier reading.
func (r Reading) Since(earlier Reading) Interval {
	elapsed := max(0, r.At.Sub(earlier.At))
	rate := func(count int64) float64 {
		if elapsed == 0 {
			return 0
		}
		return float64(count) / elapsed.Seconds()
	}
	in := Interval{
		Elapsed:     elapsed,
		OfferedRate: rate(r.Offered - earlier.Offered),
		EmitRate:    rate(r.Emitted - earlier.Emitted),
		AckRate:     rate(r.Acked - earlier.Acked),
		FailRate:    rate(r.Failed - earlier.Failed),
		Backlog:     r.Backlog(),
		Latency:     r.Latency.since(earlier.Latency),
		Gaps:        r.Gaps.since(earlier.Gaps),
		Bolts:       map[string]BoltInterval{},
	}
	for name, b := range r.Bolts {
		executed := b.Executed - earlier.Bolts[name].Executed
		spent := b.Stopwatch - earlier.Bolts[name].Stopwatch
		bolt := BoltInterval{Rate: rate(executed), Busy: rate(int64(spent)) / float64(time.Second)}
		if executed > 0 {
			bolt.PerTuple = spent / time.Duration(executed)
		}
		in.Bolts[name] = bolt
	}
	return in
}

// Histogram counts durations by the midpoint of their bucket, which is within 0.4% of each.
type Histogram map[time.Duration]int64

func (h Histogram) since(earlier Histogram) Histogram {
	since := Histogram{}
	for value, count := range h {
		if added := count - earlier[value]; added > 0 {
			since[value] = added
		}
	}
	return since
}

// Over returns how many of the values exceed a duration.
func (h Histogram) Over(limit time.Duration) (n int64) {
	for value, count := range h {
		if value > limit {
			n += count
		}
	}
	return n
}

// Count returns the number of values.
func (h Histogram) Count() int64 { return h.Over(-1) }

// Quantile returns the duration that a share q of the values do not exceed, or false if there are
// no values.
func (h Histogram) Quantile(q float64) (time.Duration, bool) {
	total := h.Count()
	rank := min(total, int64(math.Ceil(q*float64(total))))
	for _, value := range slices.Sorted(maps.Keys(h)) {
		rank -= h[value]
		if rank <= 0 {
			return value, true
		}
	}
	return 0, false
}
