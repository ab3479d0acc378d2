package auto

import "time"

// backoff makes shrinks wait longer while they keep being undone, as under a burst that repeats within the hour.
type backoff struct {
	// delay comes on top of limits.shrink_delay.
	delay time.Duration
	// undone is set if the last shrink was. One alone may be chance.
	undone bool
	// cost is the present one, as of since. before is the one that came before it.
	cost, before float64
	since        time.Time
}

func (b *backoff) observe(cost float64, now time.Time) {
	const soon, undoneShare = time.Hour, 0.7
	if cost == b.cost {
		return
	}
	shrunk, stood := b.cost < b.before, now.Sub(b.since)
	switch {
	case shrunk && stood < soon && cost-b.cost > undoneShare*(b.before-b.cost):
		if b.undone {
			b.delay = min(2*b.delay+stood, soon)
		}
		b.undone = true
	case shrunk && stood >= soon:
		b.delay, b.undone = 0, false
	}
	b.before, b.cost, b.since = b.cost, cost, now
}
