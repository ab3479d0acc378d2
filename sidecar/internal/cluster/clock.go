package cluster

import (
	"sync"
	"time"
)

// slewDivisor is the share by which the clock runs fast or slow to meet the coordinator's.
const slewDivisor = 100

// Clock is the time of day that a cluster's sidecars share. It counts on no host's own: followers
// take it from the leader, and the leader steers it to the coordinator's without a jump.
type Clock struct {
	mu sync.Mutex
	// reading was true at the moment at, of which only the monotonic part is used. It has yet to gain owed.
	reading, at               time.Time
	correction, initialOffset time.Duration
	// coordinator was the coordinator's time at the moment anchored.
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

// Follow takes the leader's time.
func (c *Clock) Follow(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reading, c.at, c.correction = now.Round(0), time.Now(), 0
}

func (c *Clock) setCoordinatorTime(coordinator time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.coordinator, c.coordinatorAt = coordinator.Round(0), time.Now(); c.at.IsZero() {
		c.reading, c.at = c.coordinator, c.coordinatorAt
	}
}

// Lead goes on from the last leader's time, and from no earlier than one that is known to have passed.
func (c *Clock) Lead(passed time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.reading, c.at = c.read(now), now; c.reading.Before(passed) {
		c.reading = passed
	}
	c.correction = c.coordinator.Add(now.Sub(c.coordinatorAt)).Sub(c.reading)
}
