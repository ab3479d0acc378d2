package main

import (
	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/samples"
)

// account is how one topology fares against its class.
type account struct {
	instrumentation.Class
	driver                           *samples.Driver
	last                             samples.Reading
	violation, tuples, late, seconds float64
}

// add takes the tuples since the last call. If it is timed, that was a second ago, and one
// in which too many were late, or none finished, is a violation.
func (a *account) add(timed bool) error {
	now, err := a.driver.Read()
	if latencies := now.Since(a.last).Latency; !a.last.At.IsZero() {
		tuples, late := float64(latencies.Count()), float64(latencies.Over(a.Delay))
		a.tuples, a.late = a.tuples+tuples, a.late+late
		for latency, count := range latencies {
			a.seconds += latency.Seconds() * float64(count)
		}
		if timed && (tuples == 0 || late > (1-a.Share)*tuples) {
			a.violation++
		}
	}
	a.last = now
	return err
}
