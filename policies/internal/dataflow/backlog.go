package dataflow

import "time"

const (
	// owedMargin allows for a load that rose a little during the restart.
	owedMargin = 1.25
	// restartBacklogLifetime bounds how long a real rise in load can hide behind a restart.
	restartBacklogLifetime = 15 * time.Minute
)

// restartBacklog estimates the backlog after a restart, for a source that reports none. The input that piled up
// meanwhile holds the spout back for a while. Taking that for demand would grow
// the topology, shrink it once it has caught up, and so start over.
type restartBacklog struct {
	// rate is what the spout last emitted while nothing held it back, at time seen.
	rate float64
	seen time.Time
	// owed is the input that the restart is thought to have left, as of updated.
	owed    float64
	updated time.Time
}

// observe takes a sample of a spout without a gauge, and reports whether a
// restart is enough to explain that it is held back. interrupted means that
// cycles without readings came before this one.
func (r *restartBacklog) observe(s Sample, emitted float64, held, interrupted bool) (explained bool) {
	if !held {
		*r = restartBacklog{rate: emitted, seen: s.End, updated: s.End}
		return false
	}
	elapsed := s.End.Sub(r.updated)
	if interrupted {
		r.owed += owedMargin * r.rate * max(elapsed-s.Window, 0).Seconds()
		elapsed = s.Window
	}
	if r.owed <= 0 || s.End.Sub(r.seen) > restartBacklogLifetime {
		// The demand has really risen, and the old rate says nothing any more.
		*r = restartBacklog{}
		return false
	}
	r.owed -= (emitted - r.rate) * elapsed.Seconds()
	r.updated = s.End
	return true
}
