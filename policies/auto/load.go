package auto

import (
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/policies/auto/internal/cycles"
)

const (
	// The level is fitted to at most so many readings, and none older than that.
	maxReadings, maxReadingAge = 32, 6 * time.Minute
	minNoise                   = 0.002
)

// loadEstimator turns noisy readings of the load into its level and slope, and into the steps of the history.
type loadEstimator struct {
	readings []reading
	// noise is the mean relative error of a reading, from so many.
	noise, count float64
	// slope is per second, and zero unless it is beyond doubt. span is the seconds that both stand on.
	level, slope, span float64
	// settled is false just after a leap, when one reading shows neither the old load nor the new.
	settled bool

	// logMean is that of the last ten minutes or so, and lately that of the shrink delay, if that is shorter.
	logMean, recentLogMean float64

	step                 int64
	sum, summed          float64
	first, last, highest float64
	// crest is how far the load rises within a step, beyond its slope, as a share.
	crest float64
}

type reading struct {
	at   time.Time
	rate float64
}

// add reports whether the reading is a new one, and whether it began a step. A guess is left out of the history.
func (g *loadEstimator) add(at time.Time, window, shrinkDelay time.Duration, rate float64, guessed bool, history *cycles.History) (fresh, stepped bool) {
	if n := len(g.readings); n > 0 && at.Sub(g.readings[n-1].at).Abs() <= window/10 {
		return false, false
	}
	g.readings = slices.DeleteFunc(g.readings, func(r reading) bool { return at.Sub(r.at) > max(maxReadingAge, 4*window) || !r.at.Before(at) })
	g.readings = append(slices.Delete(g.readings, 0, max(0, len(g.readings)+1-maxReadings)), reading{at, rate})
	g.learnNoise()
	g.fit()
	weight := func(span time.Duration) float64 { return min(1, max(float64(window)/float64(max(span, 1)), 1/g.count)) }
	g.logMean += (math.Log1p(rate) - g.logMean) * weight(cycles.Step)
	g.recentLogMean += (math.Log1p(rate) - g.recentLogMean) * weight(min(shrinkDelay, cycles.Step))

	if step := cycles.StepOf(at.Add(-window / 2)); step != g.step {
		stepped = true
		if g.summed > 0 {
			mean := g.sum / g.summed
			history.Add(g.step, mean)
			// A leap is no crest.
			g.crest += (min(max(0, g.highest-max(g.first, g.last))/max(mean, 1), 3*g.crest+0.05) - g.crest) / 36
		}
		g.step = step
		g.sum = 0
		g.summed = 0
		g.first = g.level
		g.highest = 0
	}
	if !guessed {
		g.sum = g.sum + rate
		g.summed = g.summed + 1
		g.last = g.level
		g.highest = max(g.highest, g.level)
	}
	return true, stepped
}

// learnNoise goes by second differences, which a slope does not enter.
func (g *loadEstimator) learnNoise() {
	if g.count == 0 {
		g.noise, g.count = 0.02, 1
	}
	if n := len(g.readings); n >= 3 && g.readings[n-2].rate > 0 {
		a := g.readings[n-3].rate
		b := g.readings[n-2].rate
		c := g.readings[n-1].rate
		// For normal errors, the mean of this is their deviation.
		err := math.Abs(a-2*b+c) / ((a + b + c) / 3) / math.Sqrt(12/math.Pi)
		g.count++
		g.noise += (min(err, 3*g.noise+0.005) - g.noise) / min(g.count+2, maxReadings)
	}
}

// fit takes the longest run of the latest readings that lies on a line.
func (g *loadEstimator) fit() {
	latest := g.readings[len(g.readings)-1]
	noise := max(g.noise, minNoise)
	for n := len(g.readings); n >= 4; n -= max(1, n/3) {
		var meanX, meanY, xx, xy, yy float64
		run, count := g.readings[len(g.readings)-n:], float64(n)
		for _, r := range run {
			meanX = meanX + r.at.Sub(latest.at).Seconds()/count
			meanY = meanY + r.rate/count
		}
		for _, r := range run {
			x, y := r.at.Sub(latest.at).Seconds()-meanX, r.rate-meanY
			xx, xy, yy = xx+x*x, xy+x*y, yy+y*y
		}
		slope, usual := xy/xx, noise*meanY
		level := meanY - slope*meanX
		if (yy-slope*xy)/(count-2) > 3*usual*usual || math.Abs(latest.rate-level) > 3*noise*max(level, meanY) {
			continue
		}
		if math.Abs(slope)*math.Sqrt(xx) < 3*usual {
			level, slope = (level+meanY)/2, 0
		}
		g.level = max(level, 0)
		g.slope = slope
		g.span = latest.at.Sub(run[0].at).Seconds()
		g.settled = true
		return
	}
	g.level, g.slope, g.span, g.settled = latest.rate, 0, 0, false
	if n := len(g.readings); n >= 2 {
		if before := g.readings[n-2].rate; math.Abs(latest.rate-before) <= 4*noise*latest.rate {
			g.level, g.settled = (latest.rate+before)/2, true
		}
	}
}

// rise returns the most that the load reaches in so long if its slope holds, which is believed for a few times as long as it has.
func (g *loadEstimator) rise(within time.Duration) float64 {
	return g.level + max(g.slope, 0)*min(within.Seconds(), 4*g.span)
}
