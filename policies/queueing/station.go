// Package queueing estimates how long tuples wait for a stage's executors. It is pure.
package queueing

import (
	"math"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// Station is some servers that share one queue, in order of arrival. Executors that each have
// their own queue are as many stations of one server.
type Station struct {
	// Rate is of arrivals, per second.
	Rate float64
	// Service is the mean time that a server takes for one.
	Service time.Duration
	Servers int
	// These are the variance over the squared mean, of the gaps between arrivals and of service
	// times: 1 for a Poisson process, and 0 for clockwork.
	ArrivalVariation, ServiceVariation float64
}

// load is how many servers are busy on average.
func (s Station) load() float64 { return s.Rate * s.Service.Seconds() }

func (s Station) isStable() bool { return s.load() >= 0 && s.load() < float64(s.Servers) }

// WaitingShare returns the share of arrivals that find all servers busy, by Erlang's C formula.
func (s Station) WaitingShare() float64 {
	if !s.isStable() {
		return 1
	}
	// This recursion of the B formula has no factorial to overflow.
	load, blocked := s.load(), 1.0
	for n := 1; n <= s.Servers && blocked > 0; n++ {
		blocked = load * blocked / (float64(n) + load*blocked)
	}
	return blocked / (1 - load/float64(s.Servers)*(1-blocked))
}

// waitIfAny is the mean of the waits that are not zero, in seconds.
func (s Station) waitIfAny() float64 {
	return s.Service.Seconds() / (float64(s.Servers) - s.load()) * (s.ArrivalVariation + s.ServiceVariation) / 2
}

// MeanWait returns the mean time before service begins, by the approximation of Allen and Cunneen.
// It is exact for M/M/c and M/G/1, and unknown if the queue grows without bound.
func (s Station) MeanWait() instrumentation.Maybe[time.Duration] {
	return s.bounded(s.WaitingShare() * s.waitIfAny())
}

// Wait returns the time within which a share of the arrivals begin their service. It takes the
// waits that are not zero to be exponential, which is exact for M/M/c.
func (s Station) Wait(quantile float64) instrumentation.Maybe[time.Duration] {
	return s.bounded(max(0, math.Log(s.WaitingShare()/(1-quantile))) * s.waitIfAny())
}

func (s Station) bounded(seconds float64) instrumentation.Maybe[time.Duration] {
	if nanos := math.Round(seconds * float64(time.Second)); s.isStable() && nanos >= 0 && nanos < math.MaxInt64 {
		return instrumentation.Known(time.Duration(nanos))
	}
	return instrumentation.Maybe[time.Duration]{}
}
