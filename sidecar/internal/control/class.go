package control

import (
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// ClassRecord is how a topology has fared against its class, since this core first saw it.
type ClassRecord struct {
	name string
	// Delay is the latest that was measured, and Violated is for how long that has been over the class's.
	Delay    instrumentation.Maybe[time.Duration]
	Violated time.Duration
	last     time.Time
}

func (a *ClassRecord) add(t *instrumentation.Topology, now time.Time, interval time.Duration) {
	if a.name != t.Class.Name {
		*a = ClassRecord{name: t.Class.Name}
	}
	if a.name == "" {
		return
	}
	// Time in which nobody looked does not count.
	elapsed := now.Sub(a.last)
	if elapsed > 2*interval {
		elapsed = interval
	}
	a.last, a.Delay = now, t.Delay(t.Class.Share)
	if a.Delay.Or(0) > t.Class.Delay {
		a.Violated += elapsed
	}
}
