package health

import "time"

// A p99 is usual once it has lasted for usualAfter, and stays so for usualFor.
const usualAfter, usualFor = 10 * time.Minute, 24 * time.Hour

// UsualLatency finds the highest p99 with which a topology has run while it kept up. A size that was grown for
// a passing peak has a lower one, which nobody has come to rely on.
type UsualLatency struct {
	highest time.Duration
	at      time.Time
	// lowest is that of the samples since some time, all of which kept up.
	lowest time.Duration
	since  time.Time
}

// Observe takes a cycle's p99, and returns the usual one, or zero. The zero value has seen nothing.
func (u *UsualLatency) Observe(p99 time.Duration, behind bool, now time.Time) time.Duration {
	switch {
	case behind || u.since.IsZero():
		u.lowest, u.since = p99, now
	case now.Sub(u.since) < usualAfter:
		u.lowest = min(u.lowest, p99)
	default:
		if lowest := min(u.lowest, p99); lowest >= u.highest || now.Sub(u.at) > usualFor {
			u.highest, u.at = lowest, now
		}
		u.lowest, u.since = p99, now
	}
	return u.highest
}

// TolerableP99 returns how far a shrink may raise the p99 of a topology that has no goal.
func TolerableP99(usual time.Duration) time.Duration {
	const noise = 10 * time.Millisecond
	return max(2*usual, usual+noise)
}
