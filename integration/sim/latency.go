package sim

import (
	"math"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

const (
	// hop is the mean time in which Storm's polling executors notice a tuple.
	hop = 0.0003
	// evenSpread is the squared coefficient of variation of service times, and of the gaps in an even stream.
	evenSpread = 0.1
	// maxBusy caps the queueing formula, which holds only for a steady state.
	// Beyond it, the tuples in flight set the latency.
	maxBusy = 0.98
)

// delay is a latency in seconds: a fixed part, and an exponential one of that mean.
type delay struct{ fixed, varying float64 }

func (d delay) quantile(q float64) time.Duration {
	return time.Duration((d.fixed - d.varying*math.Log1p(-q)) * float64(time.Second))
}

// delay returns the time from emit to ack in the present step, by Kingman's
// formula at each stage's busiest executor, along the slowest path.
func (j *job) delay() (slowest delay) {
	longer := func(a, b delay) delay {
		if a.fixed+a.varying > b.fixed+b.varying {
			return a
		}
		return b
	}
	for _, s := range j.stages {
		s.path = delay{fixed: hop}
		if len(s.inputs) == 0 {
			continue
		}
		for _, from := range s.inputs {
			s.path = longer(s.path, from.path)
		}
		cost := s.executors[0].cost
		s.path.fixed += hop + cost
		if s.limits {
			s.path.fixed += s.queue / s.rate
		} else {
			p := &j.processes[s.executors[0].worker]
			busy := min(max(s.rate/s.capacity, p.used/p.limit), maxBusy)
			s.path.varying += busy / (1 - busy) * (j.arrivalSpread(s) + evenSpread) / 2 * cost
		}
		slowest = longer(slowest, s.path)
	}
	return slowest
}

// arrivalSpread returns the squared coefficient of variation of the gaps between one executor's tuples.
func (j *job) arrivalSpread(s *stage) float64 {
	switch {
	case j.Load.Poisson || instrumentation.Grouping(s.Grouping) == instrumentation.Fields:
		return 1
	case s.width > 0:
		// Under a width the probe takes executors in turn.
		return evenSpread
	default:
		// Storm's load-aware shuffle picks them at random, which thins an even stream towards a Poisson one.
		share := 1 / float64(s.Executors)
		return share*evenSpread + 1 - share
	}
}

// latencySum keeps the delays of a window. The worst step is kept apart from
// the rest, since it makes the tail.
type latencySum struct {
	total, worst             delay
	totalTuples, worstTuples float64
}

func (l *latencySum) add(d delay, tuples float64) {
	if tuples == 0 {
		return
	}
	if d.fixed+d.varying > l.worst.fixed+l.worst.varying {
		d, l.worst = l.worst, d
		tuples, l.worstTuples = l.worstTuples, tuples
	}
	l.total = delay{l.total.fixed + d.fixed*tuples, l.total.varying + d.varying*tuples}
	l.totalTuples += tuples
}

func (l *latencySum) histogram() instrumentation.Histogram {
	h := l.worst.histogram(l.worstTuples)
	if l.totalTuples > 0 {
		h = h.Merge(delay{l.total.fixed / l.totalTuples, l.total.varying / l.totalTuples}.histogram(l.totalTuples))
	}
	return h
}

func (d delay) histogram(tuples float64) (h instrumentation.Histogram) {
	var counted int64
	// Each bucket ends just past a percentile that people ask for, and has its latency.
	for _, q := range [...]float64{0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 0.999, 0.9999} {
		upTo := int64(math.Round(tuples * (q + (1-q)/4)))
		if latency := d.quantile(q); len(h) > 0 && h[len(h)-1].Latency == latency {
			h[len(h)-1].Count += upTo - counted
		} else if upTo > counted {
			h = append(h, instrumentation.Bucket{Latency: latency, Count: upTo - counted})
		}
		counted = upTo
	}
	return h
}
