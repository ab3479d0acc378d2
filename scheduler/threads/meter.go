package threads

import (
	"fmt"
	"math"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

const (
	// A thread may take this much more than its grant for good, which covers the engine's own work.
	margin, minMargin = 1.5, 0.02
	// burst is for a JVM that has yet to compile the code, and for catching up after a stall.
	burst = 300 * time.Millisecond
	// The wait before a second chance doubles with each demotion.
	firstPenalty, maxPenalty = 10 * time.Second, 5 * time.Minute
	recentOver               = 2 * time.Second
)

// meter is a leaky bucket of CPU time. It is pure.
type meter struct {
	at    time.Time
	total time.Duration
	// debt is what was used beyond the allowance, and recent the share of a core lately.
	debt   time.Duration
	recent float64
	// demoted, if not empty, is why.
	demoted   string
	penalty   time.Duration
	demotedAt time.Time
}

// charge takes the CPU time used so far, and reports whether that demotes or restores the thread.
// Only one that could starve others is demoted.
func (m *meter) charge(total time.Duration, now time.Time, grant instrumentation.Grant, canStarve bool) (changed bool) {
	span, used := now.Sub(m.at), total-m.total
	if span <= 0 {
		return false
	}
	share := float64(used) / float64(span)
	allowed := min(grant.Share()*margin+minMargin, maxCoreShare)
	depth := burst + 2*grant.Cost
	m.at, m.total = now, total
	m.recent += (share - m.recent) * -math.Expm1(-float64(span)/float64(recentOver))
	m.debt = min(max(0, m.debt+used-time.Duration(allowed*float64(span))), depth)
	switch {
	case m.demoted == "" && m.debt == depth && canStarve:
		m.demote(
			now,
			fmt.Sprintf("it was demoted for taking %.0f%% of a core, where %.2g%% was granted",
				100*share, 100*grant.Share()),
		)
		return true
	case m.demoted != "" && m.debt < depth/2 && now.Sub(m.demotedAt) >= m.penalty:
		m.demoted = ""
		return true
	}
	return false
}

func (m *meter) demote(now time.Time, cause string) {
	if now.Sub(m.demotedAt) > m.penalty+maxPenalty {
		m.penalty = 0
	}
	m.demoted = cause
	m.demotedAt = now
	m.penalty = min(max(2*m.penalty, firstPenalty), maxPenalty)
}
