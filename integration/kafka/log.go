package kafka

import (
	"sort"
	"time"
)

const (
	pointsKept = 32
	// A KafkaSpout commits every 30 s by default, and a little late when it is busy.
	usualCommitGap, commitSlack, maxCommitGap = 30 * time.Second, 5 * time.Second, 5 * time.Minute
	// maxAge keeps an extrapolation from overflowing.
	maxAge = 365 * 24 * time.Hour
)

// log is the past of one partition.
type log struct {
	marks
	// points are oldest first, and further apart the older they are.
	points []point
	// The commit last moved after this time, which is zero until it has been seen to.
	committedAfter time.Time
	// commitGaps are the last two. One long one may have been a lull.
	commitGaps [2]time.Duration
	// markersEnd is the end of the latest run of offsets that were taken for transactions' markers.
	markersEnd int64
}

type point struct {
	at         time.Time
	start, end int64
}

func newLog(at time.Time, m marks) *log {
	return &log{marks: m, points: []point{{at, m.start, m.end}}}
}

func (g *log) add(at time.Time, m marks) {
	last := g.points[len(g.points)-1].at
	if !at.After(last) {
		return
	}
	if m.committed != g.committed {
		if !g.committedAfter.IsZero() {
			g.commitGaps = [2]time.Duration{g.commitGaps[1], last.Sub(g.committedAfter)}
		}
		g.committedAfter = last
	}
	g.marks = m
	g.points = append(g.points, point{at, m.start, m.end})
	if len(g.points) > pointsKept {
		g.thin(at)
	}
}

// thin drops the point that leaves the smallest gap for its age.
func (g *log) thin(now time.Time) {
	gap := func(i int) float64 {
		return float64(g.points[i+1].at.Sub(g.points[i-1].at)) / float64(now.Sub(g.points[i].at))
	}
	densest := 1
	for i := 2; i < len(g.points)-1; i++ {
		if gap(i) < gap(densest) {
			densest = i
		}
	}
	if now.Sub(g.points[1].at) > 7*24*time.Hour {
		densest = 0
	}
	g.points = append(g.points[:densest], g.points[densest+1:]...)
}

// commitHeldAt returns a time at which the spout cannot have read much beyond the commit. To hold
// the commit against the present end would show a backlog that rises and falls with each commit.
func (g *log) commitHeldAt(now time.Time) time.Time {
	overdue := now.Add(-min(max(min(g.commitGaps[0], g.commitGaps[1]), usualCommitGap), maxCommitGap) - commitSlack)
	if g.committedAfter.After(overdue) {
		return g.committedAfter
	}
	return overdue
}

// startAt returns the start as last seen by a time, or 0 if it was not.
func (g *log) startAt(at time.Time) int64 {
	if i := g.firstAfter(at); i > 0 {
		return g.points[i-1].start
	}
	return 0
}

func (g *log) firstAfter(at time.Time) int {
	return sort.Search(len(g.points), func(i int) bool { return g.points[i].at.After(at) })
}

// segment returns the points on either side of a place among them. Before the first,
// the mean rate stands in, and after the last the latest.
func (g *log) segment(next int) (from, to point) {
	last := len(g.points) - 1
	if next == 0 || last == 0 {
		return g.points[0], g.points[last]
	}
	next = min(next, last)
	return g.points[next-1], g.points[next]
}

func (g *log) endAt(at time.Time) float64 {
	from, to := g.segment(g.firstAfter(at))
	if from.end == to.end {
		return float64(from.end)
	}
	return float64(from.end) + float64(to.end-from.end)*float64(at.Sub(from.at))/float64(to.at.Sub(from.at))
}

// arrivalOf returns when the end passed an offset.
func (g *log) arrivalOf(offset int64) (_ time.Time, known bool) {
	from, to := g.segment(sort.Search(len(g.points), func(i int) bool { return g.points[i].end > offset }))
	if from.end == to.end {
		return from.at, false
	}
	after := float64(to.at.Sub(from.at)) * float64(offset-from.end) / float64(to.end-from.end)
	return from.at.Add(time.Duration(min(max(after, -float64(maxAge)), float64(maxAge)))), true
}
