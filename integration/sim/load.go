package sim

import (
	"math"
	"math/rand/v2"
	"sort"
	"time"
)

// Load is the rate offered to each spout component. It is zero before the first
// point, and holds after the last.
type Load struct {
	// Points are in order of time.
	Points []Point
	// Interpolate joins the points with lines, in place of steps.
	Interpolate bool
	Poisson     bool
}

// Point is a rate, in tuples per second, from a time on.
type Point struct {
	At   time.Duration
	Rate float64
}

// LoadOf returns what is offered to a spout.
func (t *Topology) LoadOf(spout string) Load {
	if own, has := t.SpoutLoads[spout]; has {
		return own
	}
	return t.Load
}

// Rate returns the tuples per second at a time.
func (l Load) Rate(at time.Duration) float64 {
	next := sort.Search(len(l.Points), func(i int) bool { return l.Points[i].At > at })
	if next == 0 {
		return 0
	}
	a := l.Points[next-1]
	if !l.Interpolate || next == len(l.Points) {
		return a.Rate
	}
	b := l.Points[next]
	return a.Rate + (b.Rate-a.Rate)*float64(at-a.At)/float64(b.At-a.At)
}

// arrivals returns the tuples that come in one step.
func (l Load) arrivals(from, step time.Duration, random *rand.Rand) float64 {
	mean := l.Rate(from+step/2) * step.Seconds()
	switch {
	case !l.Poisson:
		return mean
	case mean > 50:
		return max(0, math.Round(mean+math.Sqrt(mean)*random.NormFloat64()))
	}
	var count float64
	for elapsed := random.ExpFloat64(); elapsed < mean; elapsed += random.ExpFloat64() {
		count++
	}
	return count
}
