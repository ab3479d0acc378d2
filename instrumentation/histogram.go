package instrumentation

import (
	"math"
	"slices"
	"time"
)

// Histogram counts tuples by latency, in order of rising latency. It holds no
// bucket layout, so histograms of any origin merge without further error.
type Histogram []Bucket

// Bucket is a number of tuples that took about the same time.
type Bucket struct {
	Latency time.Duration
	Count   int64
}

// Count returns the number of tuples.
func (h Histogram) Count() int64 {
	var total int64
	for _, b := range h {
		total += b.Count
	}
	return total
}

// Quantile returns the latency that a share q of the tuples did not exceed.
// It is unknown if there were none.
func (h Histogram) Quantile(q float64) Maybe[time.Duration] {
	total := h.Count()
	// Without the nudge, rounding makes 0.55 of 100 tuples a little over 55.
	const nudge = 1 - 1e-15
	rank := min(max(int64(math.Ceil(q*float64(total)*nudge)), 1), total)
	var seen int64
	for _, b := range h {
		seen += b.Count
		if seen >= rank && seen > 0 {
			return Known(b.Latency)
		}
	}
	return Maybe[time.Duration]{}
}

// Merge returns the tuples of both histograms, and changes neither.
func (h Histogram) Merge(other Histogram) Histogram { return h.combine(other, 1) }

// Since returns what a cumulative histogram gained after an earlier copy of it.
func (h Histogram) Since(earlier Histogram) Histogram { return h.combine(earlier, -1) }

func (h Histogram) combine(other Histogram, sign int64) Histogram {
	var out Histogram
	maxBuckets := max(len(h), len(other))
	for len(h) > 0 || len(other) > 0 {
		var next Bucket
		switch {
		case len(other) == 0 || len(h) > 0 && h[0].Latency < other[0].Latency:
			next, h = h[0], h[1:]
		case len(h) == 0 || other[0].Latency < h[0].Latency:
			next, other = Bucket{other[0].Latency, sign * other[0].Count}, other[1:]
		default:
			next, h, other = Bucket{h[0].Latency, h[0].Count + sign*other[0].Count}, h[1:], other[1:]
		}
		if next.Count > 0 {
			out = append(slices.Grow(out, max(0, maxBuckets-len(out))), next)
		}
	}
	return out
}
