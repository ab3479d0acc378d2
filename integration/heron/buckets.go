package heron

import (
	"cmp"
	"math"
	"time"

	"github.com/weir-sidecar/weir/integration/heron/internal/service"
)

// bucketTolerance is how far the buckets of two metrics may be apart, and still be of one turn.
const bucketTolerance = 2 * time.Second

// bucket is one that has closed.
type bucket struct {
	start, end time.Time
	covers     time.Duration
}

// latestWhole returns the latest closed bucket that has an instance's counts. The series is its
// uptime if isUptime is set, which tells an empty bucket from an idle one.
//
// The oldest of a series is never used: a manager makes all of a new metric's buckets at one
// moment, and of those that share a start the Tracker shows an empty one.
func latestWhole(s service.Series, isUptime bool) (_ bucket, found bool) {
	for i := len(s) - 2; i >= max(1, len(s)-3); i-- {
		// Starts are whole seconds, so a minute can look like 59 of them.
		width := s[i+1].Start.Sub(s[i].Start)
		b := bucket{s[i].Start, s[i+1].Start, cmp.Or(width.Round(5*time.Second), width)}
		if !isUptime {
			return b, true
		} else if !(s[i].Value > 0) {
			continue
		}
		earlier := i - 1
		for earlier >= 0 && !(s[earlier].Value > 0) {
			earlier--
		}
		if earlier < 0 {
			return b, i == 1
		}
		// Uptime is sampled only every 10 s, and falls at a restart. After a gap the bucket
		// holds two exports if one was late, and one if that was lost: nothing tells which.
		return b, math.Round((s[i].Value-s[earlier].Value)/b.covers.Seconds()) == 1
	}
	return bucket{}, false
}

// of returns a series' value in the bucket, or NaN.
func (b bucket) of(s service.Series) float64 {
	for i := 1; i < len(s); i++ {
		if s[i].Start.Sub(b.start).Abs() <= bucketTolerance {
			return s[i].Value
		}
	}
	return math.NaN()
}

// startedBy returns the latest moment at which an instance can have started, given its uptime as it was read at a time.
func startedBy(uptime service.Series, read time.Time) (_ time.Time, known bool) {
	for i := len(uptime) - 1; i >= max(0, len(uptime)-3); i-- {
		if i+1 < len(uptime) && uptime[i+1].Start.Before(read) {
			read = uptime[i+1].Start
		}
		if seconds := uptime[i].Value; seconds > 0 && seconds < math.MaxInt32 {
			return read.Add(-time.Duration(seconds) * time.Second), true
		}
	}
	return time.Time{}, false
}

// nextClose returns when the open bucket of a series will close, if it shows that.
func nextClose(s service.Series) (_ time.Time, known bool) {
	// The first bucket is shorter than the rest.
	if n := len(s); n >= 3 {
		return s[n-1].Start.Add(s[n-1].Start.Sub(s[n-2].Start)), true
	}
	return time.Time{}, false
}
