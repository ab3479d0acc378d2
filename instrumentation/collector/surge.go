package collector

import "time"

const (
	// An executor falls behind if its queue has at least minQueue tuples, and would take longer than maxQueueTime.
	minQueue     = 8
	maxQueueTime = 250 * time.Millisecond
	// surgeLasts gives a policy a reading with the step in it, and then some of the new load alone.
	surgeLasts = 3 * time.Second
)

// Wake returns a channel that is signalled while a worker with spare executors begins to fall behind.
func (c *Collector) Wake() <-chan struct{} { return c.wake }

// surge finds the first moments in which a worker falls behind. One that stays behind is left to the usual cycles.
type surge struct {
	// began is zero while it keeps up.
	began time.Time
}

// observe takes two reports in a row, of which the first may be nil. It reports whether those moments last.
func (s *surge) observe(from, to *totals, now time.Time) bool {
	if from == nil || !to.hasSpares || !fallsBehind(from, to) {
		s.began = time.Time{}
		return false
	}
	if s.began.IsZero() {
		s.began = now
	}
	return now.Sub(s.began) <= surgeLasts
}

func fallsBehind(from, to *totals) bool {
	if len(from.executors) != len(to.executors) || to.clock <= from.clock {
		return false
	}
	span := window(to.clock - from.clock)
	for i := range to.executors {
		queue := float64(to.executors[i].queue.Or(0))
		rate := span.rate(from.executors[i].executed(), to.executors[i].executed())
		if queue >= minQueue && queue > rate*maxQueueTime.Seconds() {
			return true
		}
	}
	return false
}

func (e *executorTotals) executed() (tuples int64) {
	for _, own := range e.taskIn {
		tuples += own
	}
	return tuples
}
