package sidecar

import (
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// classAccount is how a topology has fared against its class, since this loop first saw it.
type classAccount struct {
	name     string
	delay    in.Maybe[time.Duration]
	violated time.Duration
	last     time.Time
}

func (a *classAccount) add(t *in.Topology, now time.Time, interval time.Duration) {
	if a.name != t.Class.Name {
		*a = classAccount{name: t.Class.Name}
	}
	if a.name == "" {
		return
	}
	// Time in which nobody looked does not count.
	elapsed := now.Sub(a.last)
	if elapsed > 2*interval {
		elapsed = interval
	}
	if a.last, a.delay = now, t.Delay(t.Class.Share); a.delay.Or(0) > t.Class.Delay {
		a.violated += elapsed
	}
}

func (t *subject) describeClass() *api.Class {
	if t.Class.Name == "" {
		return nil
	}
	return &api.Class{
		Name: t.Class.Name, Delay: t.Class.Delay.Seconds(), Share: t.Class.Share,
		Measured: inUnits(t.class.delay, time.Second), Violation: t.class.violated.Seconds(),
	}
}
