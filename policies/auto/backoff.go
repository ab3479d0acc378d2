package auto

import "time"

// backoff makes shrinks wait longer while they keep being undone, as under a burst that repeats within the hour.
type backoff struct {
	// delay comes on top of limits.shrink_delay.
	delay time.Duration
	// executors is the present number, as of since. before is the number that came before it.
	executors, before int
	since             time.Time
}

func (b *backoff) observe(executors int, now time.Time) {
	const soon, longest, undoneShare = time.Hour, 4 * time.Hour, 0.7
	if executors == b.executors {
		return
	}
	shrunk, stood := b.executors < b.before, now.Sub(b.since)
	switch {
	case shrunk && stood < soon && float64(executors-b.executors) > undoneShare*float64(b.before-b.executors):
		b.delay = min(2*b.delay+stood, longest)
	case shrunk && stood >= soon:
		b.delay = 0
	}
	b.before, b.executors, b.since = b.executors, executors, now
}
