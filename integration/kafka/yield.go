package kafka

import (
	"math"
	"time"

	"github.com/weir-sidecar/weir/plugins/engine"
)

const (
	// It takes so many offsets to tell, and a difference from 1 of more than the windows' edges explain.
	minOffsets    = 500
	minDifference = 0.05
	yieldMemory   = 2 * time.Minute
)

// yield is the tuples that a spout emits for each offset. Policies count in tuples, and there are
// fewer of those where a spout filters, or a topic is compacted or holds transactions' markers.
type yield struct {
	tuples, offsets float64
	// The positions of so many partitions added up to sum, at that time.
	partitions int
	sum        int64
	at         time.Time
	replaying  bool
}

// observe learns from a window in which the spout emitted each record once. whole is
// false if it may have skipped some, or its positions are known only in part.
func (y *yield) observe(r engine.Reader, now time.Time, whole bool) {
	var sum int64
	for _, p := range r.Positions {
		sum += p.Next
	}
	a, elapsed := r.Spout.Activity(), now.Sub(y.at)
	sameWindow := a.Coverage == 1 && (a.Window-elapsed).Abs() <= time.Second+elapsed/10
	if sameWindow && whole && !y.replaying && a.Failed == 0 && len(r.Positions) == y.partitions && sum > y.sum {
		// Old evidence fades only as far as there is enough.
		kept := max(math.Exp(-elapsed.Seconds()/yieldMemory.Seconds()), min(1, minOffsets/max(y.offsets, 1)))
		y.tuples = kept*y.tuples + a.Out*a.Window.Seconds()
		y.offsets = kept*y.offsets + float64(sum-y.sum)
	}
	y.partitions = len(r.Positions)
	y.sum = sum
	y.at = now
	y.replaying = a.Failed > 0 || !whole
}

// each returns the tuples for each offset.
func (y *yield) each() float64 {
	if y.offsets < minOffsets || math.Abs(y.tuples/y.offsets-1) < minDifference {
		return 1
	}
	return y.tuples / y.offsets
}
