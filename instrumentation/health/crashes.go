package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

const (
	// CrashLoop is how many crashes within LoopWindow are a loop.
	CrashLoop = 2
	// LoopWindow is how close together those crashes are.
	LoopWindow = 10 * time.Minute
	// CrashWindow is how long a crash is remembered.
	CrashWindow = time.Hour
	// stableUptime ends a crash loop, once every executor has run for so long.
	stableUptime = 2 * time.Minute
)

// Crashes are the deaths of a topology's workers since Weir last restarted it. It finds them in two ways,
// which overlap: an uptime that starts again, and the engine's own record. The zero value has seen nothing.
type Crashes struct {
	// noticed are dated by the cycle that found them.
	noticed, recorded []instrumentation.Crash
	// totalNoticed and totalRecorded are never reduced. lastRecorded is the time of the latest that was counted.
	totalNoticed, totalRecorded int
	lastRecorded                time.Time

	uptimes uptimes
	// stable is set while every executor reports, and has run for stableUptime. down is set while any is silent.
	stable, down bool
}

// Restart is the latest restart that was asked for.
type Restart struct {
	// At is when it was sent, and Drained when the old workers were due to end.
	At, Drained time.Time
	Pending     bool
}

// Observe takes one cycle's view of the topology, as the engine gave it.
func (c *Crashes) Observe(t *instrumentation.Topology, now time.Time, restart Restart) {
	if t.Phase == instrumentation.Unreadable {
		return
	}
	youngest, allReport := t.YoungestUptime()
	c.stable = allReport && youngest >= stableUptime
	c.down = !allReport
	for _, worker := range c.uptimes.observe(t, now, restart) {
		c.noticed = append(c.noticed, instrumentation.Crash{At: now, Worker: worker})
		c.totalNoticed++
	}
	for _, crash := range t.Crashes {
		if crash.At.After(c.lastRecorded) {
			c.recorded = append(c.recorded, crash)
			c.lastRecorded = crash.At
			c.totalRecorded++
		}
	}
	obsolete := func(crash instrumentation.Crash) bool {
		return !crash.At.After(restart.Drained) || now.Sub(crash.At) > CrashWindow && !c.down
	}
	c.noticed = slices.DeleteFunc(c.noticed, obsolete)
	c.recorded = slices.DeleteFunc(c.recorded, obsolete)
}

// Interrupt forgets the uptimes, as anyone may have restarted the workers while nobody looked.
func (c *Crashes) Interrupt() { c.uptimes = uptimes{} }

// Since counts the crashes after a time, of the worker that has the most. Several workers that
// each end once, as when hosts are restarted in turn, are no loop.
func (c *Crashes) Since(at time.Time) (count int) {
	for _, crashes := range [][]instrumentation.Crash{c.noticed, c.recorded} {
		byWorker := map[string]int{}
		for _, crash := range crashes {
			if crash.At.After(at) {
				byWorker[crash.Worker]++
				count = max(count, byWorker[crash.Worker])
			}
		}
	}
	return count
}

// Total counts all crashes that were seen.
func (c *Crashes) Total() int { return max(c.totalNoticed, c.totalRecorded) }

// Cause returns what the engine says of the latest crash, or "".
func (c *Crashes) Cause() string {
	if len(c.recorded) == 0 {
		return ""
	}
	return c.recorded[len(c.recorded)-1].Cause
}

// latest returns the time of the latest crash, or zero.
func (c *Crashes) latest() (at time.Time) {
	if n := len(c.noticed); n > 0 {
		at = c.noticed[n-1].At
	}
	if n := len(c.recorded); n > 0 && c.recorded[n-1].At.After(at) {
		at = c.recorded[n-1].At
	}
	return at
}

// Loop describes, in a clause, a crash loop that has not ended. It returns "" if there is none.
func (c *Crashes) Loop(now time.Time) string {
	// Nimbus repeats the last heartbeat of a dead worker, so uptimes alone do not show that a loop is over.
	latest := c.latest()
	count := c.Since(latest.Add(-LoopWindow))
	if count < CrashLoop || c.stable && now.Sub(latest) >= stableUptime {
		return ""
	}
	text := fmt.Sprintf("a worker has crashed %d times in %.0f minutes", count, LoopWindow.Minutes())
	if cause := c.Cause(); cause != "" {
		text += ", most recently with " + cause
	}
	return text
}
