package health

import (
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
)

// SlowFactor is the [Paces.Slowness] above which an executor is slow.
const SlowFactor = 1.5

// Pace is one executor's useful share of the time, and its rate of input.
type Pace struct {
	Worker       string
	Useful, Rate float64
}

// Paces are those of a component's executors, in their order.
type Paces []Pace

// PacesOf takes them from the latest readings. A figure that is unknown is zero, and is not compared.
func PacesOf(c *instrumentation.Component) Paces {
	paces := make(Paces, len(c.Executors))
	for i, e := range c.Executors {
		paces[i].Worker = e.Worker
		if e.Reading == nil {
			continue
		}
		paces[i].Useful = e.Reading.Useful.Or(0)
		for _, flow := range e.Reading.In {
			paces[i].Rate += flow.Rate
		}
	}
	return paces
}

// Busiest returns the index of the first executor with the highest useful share.
func (p Paces) Busiest() (busiest int) {
	for i := range p {
		if p[i].Useful > p[busiest].Useful {
			busiest = i
		}
	}
	return busiest
}

// PeerCost returns the median seconds per tuple of an executor's peers. It goes by those in other
// workers if there are any, since a slow worker slows all of its executors.
func (p Paces) PeerCost(executor int) (seconds float64, known bool) {
	var sameWorker, otherWorkers []float64
	for i, peer := range p {
		switch {
		case i == executor || peer.Rate == 0 || peer.Useful == 0:
		case peer.Worker == p[executor].Worker:
			sameWorker = append(sameWorker, peer.Useful/peer.Rate)
		default:
			otherWorkers = append(otherWorkers, peer.Useful/peer.Rate)
		}
	}
	costs := otherWorkers
	if len(costs) == 0 {
		costs = sameWorker
	}
	if len(costs) == 0 {
		return 0, false
	}
	slices.Sort(costs)
	return costs[(len(costs)-1)/2], true
}

// Slowness returns an executor's time per tuple as a multiple of its peers', or 0 if that is unknown.
func (p Paces) Slowness(executor int) float64 {
	// A stuck executor has finished nothing. It counts as one tuple in 100 seconds.
	const minRate = 0.01
	usual, known := p.PeerCost(executor)
	if !known {
		return 0
	}
	return p[executor].Useful / max(p[executor].Rate, minRate) / usual
}
