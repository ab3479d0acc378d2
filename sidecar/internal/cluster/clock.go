package cluster

import (
	"sync"
	"time"
)

// slewDivisor limits the clock to running 1% fast or slow while it converges on the coordinator's.
const slewDivisor = 100

// Clock is the wall time that a cluster's sidecars share, whatever their hosts' clocks say. Followers
// copy the leader's, and the leader slews it towards the coordinator's, so it never jumps.
type Clock struct {
	mu sync.Mutex
	// reading is the shared time as of the local time at. Only the monotonic part of at is used.
	reading, at time.Time
	// correction is the offset that slewing adds over time, counted from at.
	correction time.Duration
	// initialOffset is added to the local time until there is a reading.
	initialOffset time.Duration
	// coordinator is the coordinator's time as of the local time coordinatorAt.
	coordinator, coordinatorAt time.Time
}

// SetInitialOffset sets how far the shared time is taken to be ahead of this host's, until it is known.
func (c *Clock) SetInitialOffset(ahead time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.initialOffset = ahead
}

// At returns the shared time for a moment on this host's clock.
func (c *Clock) At(local time.Time) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.read(local)
}

func (c *Clock) read(local time.Time) time.Time {
	if c.at.IsZero() {
		return local.Round(0).Add(c.initialOffset)
	}
	passed := local.Sub(c.at)
	maxCorrection := max(0, passed/slewDivisor)
	return c.reading.Add(passed + min(max(c.correction, -maxCorrection), maxCorrection))
}

// Follow sets the clock to the leader's time.
func (c *Clock) Follow(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reading, c.at, c.correction = now.Round(0), time.Now(), 0
}

func (c *Clock) setCoordinatorTime(coordinator time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.coordinator, c.coordinatorAt = coordinator.Round(0), time.Now()
	if c.at.IsZero() {
		c.reading, c.at = c.coordinator, c.coordinatorAt
	}
}

// Lead continues from the last leader's time, or from notBefore if that is later, and starts to slew.
func (c *Clock) Lead(notBefore time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	c.reading, c.at = c.read(now), now
	if c.reading.Before(notBefore) {
		c.reading = notBefore
	}
	c.correction = c.coordinator.Add(now.Sub(c.coordinatorAt)).Sub(c.reading)
}
