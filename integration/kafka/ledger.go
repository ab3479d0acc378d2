package kafka

import (
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// minWindow keeps a late poll and the next, which follows at once, from making a rate.
const minWindow = 500 * time.Millisecond

// maxMarkers is the most offsets at a partition's end that may all be transactions' markers, which no spout emits.
const maxMarkers = 16

// ledger is what has been seen of one spout's partitions. It is pure: time arrives as data.
type ledger struct {
	logs      map[partition]*log
	absent    []string
	commitErr error
	offered   instrumentation.Maybe[float64]
	// at is the time of the latest poll. interrupted is set if one has failed since.
	at          time.Time
	interrupted bool
}

func (l *ledger) interrupt() { l.interrupted = true }

func (l *ledger) add(next observation) {
	window := next.at.Sub(l.at)
	if window < minWindow {
		return
	}
	knownTopics := map[string]bool{}
	for p := range l.logs {
		knownTopics[p.topic] = true
	}
	logs, unbroken := make(map[partition]*log, len(next.marks)), len(l.logs) > 0 && !l.interrupted
	var grown int64
	for p, m := range next.marks {
		g := l.logs[p]
		switch {
		case g == nil && knownTopics[p.topic]:
			// A partition that was added is empty at first. A topic that was found may be old.
			g = newLog(l.at, marks{start: m.start, end: m.start, committed: -1})
		case g == nil:
			g = newLog(next.at, m)
		case m.end < g.end || m.end+m.open < g.end+g.open:
			// The topic was made anew, or a new leader lacks its last records.
			g, unbroken = newLog(next.at, m), false
		}
		if next.commitErr != nil {
			// It is not used meanwhile, and must not seem to have moved afterwards.
			m.committed = g.committed
		}
		// Open transactions count, as their records come steadily and become readable all at once.
		grown, logs[p] = grown+m.end+m.open-g.end-g.open, g
		g.add(next.at, m)
	}
	*l = ledger{logs: logs, absent: next.absent, commitErr: next.commitErr, at: next.at}
	if unbroken {
		l.offered = instrumentation.Known(float64(grown) / window.Seconds())
	}
}

// unread is what waits for a spout.
type unread struct {
	records float64
	age     time.Duration
	// undated is set if some of it came before the first poll, and nothing since to judge its age by.
	undated bool
	// atLeast is set if it goes by a commit that has not been seen to move, and so may be much newer than was assumed.
	atLeast bool
	// lost were deleted before they were read. unplaced counts partitions in which its place is unknown.
	lost     int64
	unplaced int
	// probed is set if its place in every partition is exact.
	probed bool
	// byCommit is set if some of the records are counted from a commit.
	byCommit bool
	// atMost is all that lies beyond its last known places now.
	atMost float64
}

// unread is told whether the spout is free to read. A few offsets that it then leaves have no age.
func (l *ledger) unread(positions []engine.Position, unblocked bool, now time.Time) (u unread) {
	exact := make(map[partition]engine.Position, len(positions))
	for _, p := range positions {
		exact[partition{p.Topic, p.Partition}] = p
	}
	u.probed = len(exact) == len(l.logs)
	for p, g := range l.logs {
		next, asOf := g.committed, g.commitHeldAt(now)
		position, probed := exact[p]
		u.probed = u.probed && probed
		if probed {
			next, asOf = position.Next, now.Add(-position.Age)
		}
		if next < 0 || !probed && l.commitErr != nil {
			// Whether it will begin at the start or at the end is its own choice.
			if g.start < g.end {
				u.unplaced++
			}
			continue
		}
		// A last single offset may be a transaction's marker, which no spout ever emits. What has
		// been read may be deleted before it is committed, so go by the start of that time.
		if lost := g.startAt(asOf) - next; lost > 1 {
			u.lost += lost
		}
		next = max(next, g.start)
		u.atLeast = u.atLeast || !probed && g.committedAfter.IsZero() && g.end-next > maxMarkers
		u.atMost += float64(max(g.end-next, 0))
		waiting := g.endAt(asOf) - float64(next)
		if waiting <= 1 {
			g.markersEnd = next + int64(max(waiting, 0))
			continue
		}
		u.records += waiting
		u.byCommit = u.byCommit || !probed
		if unblocked && waiting <= maxMarkers {
			g.markersEnd = next + int64(waiting)
			continue
		}
		// Records that come after old markers are not as old as those.
		if waiting > maxMarkers {
			next = max(next, g.markersEnd)
		}
		arrived, dated := g.arrivalOf(next)
		u.age, u.undated = max(u.age, asOf.Sub(arrived)), u.undated || !dated
	}
	return u
}
