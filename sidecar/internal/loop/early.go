package loop

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/weir-sidecar/weir/plugins/engine"
)

const (
	// minCycleGap lets every probe report between two cycles.
	minCycleGap = 900 * time.Millisecond
	// earlyBurst is how many early cycles may follow each other. After those, there is one for each interval.
	earlyBurst = 4
)

// earlyCycles rations the cycles that an engine asks for before the interval is over.
type earlyCycles struct {
	// wake is nil if the engine never asks.
	wake      <-chan struct{}
	limiter   *rate.Limiter
	lastCycle time.Time
}

func newEarlyCycles(e engine.Engine, interval time.Duration) *earlyCycles {
	early := &earlyCycles{limiter: rate.NewLimiter(rate.Every(interval), earlyBurst), lastCycle: time.Now()}
	if waker, wakes := e.(engine.Waker); wakes && interval > 2*minCycleGap {
		early.wake = waker.Wake()
	}
	return early
}

// allow reports whether a cycle may run now, and counts it if so.
func (e *earlyCycles) allow(now time.Time) bool {
	if now.Sub(e.lastCycle) < minCycleGap || !e.limiter.AllowN(now, 1) {
		return false
	}
	e.lastCycle = now
	return true
}
