package auto

import "time"

// backoff makes shrinks wait longer while they keep being undone, as under a burst that repeats within the hour.
type backoff struct {
	// delay comes on top of limits.shrink_delay.
	delay time.Duration
	// The topology has had so many executors since then, and had those before.
	executors, before int
	since             time.Time
}

func (g *backoff) observe(executors int, now time.Time) {
	const soon, longest, undoneShare = time.Hour, 4 * time.Hour, 0.7
	if executors == g.executors {
		return
	}
	shrunk, stood := g.executors < g.before, now.Sub(g.since)
	switch {
	case shrunk && stood < soon && float64(executors-g.executors) > undoneShare*float64(g.before-g.executors):
		g.delay = min(2*g.delay+stood, longest)
	case shrunk && stood >= soon:
		g.delay = 0
	}
	g.before, g.executors, g.since = g.executors, executors, now
}
