package cycles

import (
	"math"
	"time"
)

// Forecast is the load to come, and how far off that has been of late.
type Forecast struct {
	// Method names what it is made from, and Cyclic is set if that is mostly a cycle.
	Method string
	Cyclic bool
	// InAnHour and InSixHours are the deviations of the logarithm of the load plus Floor, so far ahead.
	InAnHour, InSixHours, Floor float64
	// Measured is false while the history is too short for those to be more than a guess.
	Measured bool
	// JumpsPerDay is how often the load jumps far beyond that.
	JumpsPerDay float64

	// logs are a step apart from the origin. They are nil if no change is expected.
	origin        time.Time
	logs, lasting []float64
}

// Path is a forecast that starts from the present load.
type Path struct {
	Forecast
	now   time.Time
	level float64
	// Surprise is the logarithm of that load over the one expected.
	Surprise float64
}

// From returns the path from a load now.
func (f *Forecast) From(now time.Time, level float64) Path {
	p := Path{Forecast: *f, now: now, level: level}
	if f.logs == nil {
		return p
	}
	since, seen := now.Sub(f.origin), math.Log(level+f.Floor)
	p.Surprise = seen - along(f.logs, since)
	// A jump that comes a little early or late is the one that was forecast, and no surprise on top of it.
	const jump = 0.3
	before, after := along(f.logs, since-2*Step), along(f.logs, since+2*Step)
	lowest, highest := min(before, after), max(before, after)
	for at := since - Step; at <= since+Step; at += Step / 2 {
		lowest, highest = min(lowest, along(f.logs, at)), max(highest, along(f.logs, at))
	}
	if f.Cyclic && highest-lowest > jump && isSharp(f.logs, since) {
		p.Surprise = seen - min(max(seen, lowest), highest)
	}
	return p
}

// isSharp tells a jump from a steep slope, which goes on as it was.
func isSharp(logs []float64, since time.Duration) bool {
	const bend = 0.2
	for _, at := range []time.Duration{since, since + Step, since + 2*Step} {
		if at >= Step && math.Abs(along(logs, at+Step)-2*along(logs, at)+along(logs, at-Step)) > bend {
			return true
		}
	}
	return false
}

// At returns the load so far ahead that is as likely to be passed as not.
func (p Path) At(ahead time.Duration) float64 {
	if p.logs == nil || ahead <= 0 {
		return p.level
	}
	return max(0, math.Exp(along(p.logs, p.now.Sub(p.origin)+ahead)+p.Surprise*along(p.lasting, ahead))-p.Floor)
}

func along(values []float64, since time.Duration) float64 {
	place := min(max(float64(since)/float64(Step), 0), float64(len(values)-1))
	i := min(int(place), len(values)-2)
	return values[i] + (place-float64(i))*(values[i+1]-values[i])
}
