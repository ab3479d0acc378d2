package outcome

import (
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation/health"
)

// pastStep is the least time between two readings that a [Past] keeps.
const pastStep = 30 * time.Second

// Past is what a topology got through during the last [Probation], oldest first.
type Past []pastReading

type pastReading struct {
	at         time.Time
	throughput float64
}

// Add keeps a sample, unless the last one is recent, and forgets what is too old.
func (p *Past) Add(s health.Sample) {
	if n := len(*p); n > 0 && s.End.Sub((*p)[n-1].at) < pastStep {
		return
	}
	*p = append(*p, pastReading{s.End, s.Throughput})
	for s.End.Sub((*p)[0].at) > Probation+pastStep {
		*p = (*p)[1:]
	}
}

// At returns the last throughput that is known up to some time, or 0.
func (p Past) At(at time.Time) float64 {
	for _, r := range slices.Backward(p) {
		if !r.at.After(at) {
			return r.throughput
		}
	}
	return 0
}

// Most returns the highest throughput.
func (p Past) Most() (most float64) {
	for _, r := range p {
		most = max(most, r.throughput)
	}
	return most
}
