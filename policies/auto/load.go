package auto

import (
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/policies/auto/internal/cycles"
)

const (
	// The level is fitted to at most maxReadings, and to none older than maxReadingAge.
	maxReadings, maxReadingAge = 32, 6 * time.Minute
	minNoise                   = 0.002
)

// loadEstimator turns noisy readings of the load into its level and slope, and into the steps of the history.
type loadEstimator struct {
	readings health.Window[reading]
	// noise is the mean relative error of a reading, learned from count readings.
	noise, count float64
	// slope is per second, and zero unless it is significant. span is the seconds of readings behind both.
	level, slope, span float64
	// settled is false just after a jump, when one reading shows neither the old load nor the new.
	settled bool

	// logMean is the mean logarithm of the load over about ten minutes.
	logMean float64

	step historyStep
	// crest is how far the load rises within a step, beyond its slope, as a share.
	crest float64
}

type reading struct {
	at     time.Time
	window time.Duration
	rate   float64
	// guessed is set if the true load may be higher. Such a reading is left out of the history.
	guessed bool
}

func (r reading) Period() (start, end time.Time) { return r.at, r.at }

// historyStep gathers the readings of one step of the history.
type historyStep struct {
	number     int64
	sum, count float64
	// These are levels within the step.
	first, last, highest float64
}

// add reports whether the reading is a new one, and whether it began a step of the history.
func (e *loadEstimator) add(next reading, history *cycles.History) (fresh, stepped bool) {
	if n := len(e.readings); n > 0 &&
		health.IsRepeat(next.at.Sub(e.readings[n-1].at).Abs(), max(next.window, time.Millisecond)) {
		return false, false
	}
	e.readings = slices.DeleteFunc(e.readings, func(r reading) bool {
		// A reading from the future means that the clock was set back.
		return next.at.Sub(r.at) > max(maxReadingAge, 4*next.window) || !r.at.Before(next.at)
	})
	e.readings = e.readings.Add(next, health.Retention{MaxSamples: maxReadings})
	e.learnNoise()
	e.fit()
	e.logMean += (math.Log1p(next.rate) - e.logMean) * max(weightOver(next.window, cycles.Step), 1/e.count)

	number := cycles.StepOf(next.at.Add(-next.window / 2))
	stepped = number != e.step.number
	if stepped {
		e.endStep(history)
		e.step = historyStep{number: number, first: e.level}
	}
	if !next.guessed {
		e.step.sum += next.rate
		e.step.count++
		e.step.last = e.level
		e.step.highest = max(e.step.highest, e.level)
	}
	return true, stepped
}

func (e *loadEstimator) endStep(history *cycles.History) {
	step := e.step
	if step.count == 0 {
		return
	}
	mean := step.sum / step.count
	history.Add(step.number, mean)
	crest := max(0, step.highest-max(step.first, step.last)) / max(mean, 1)
	// The bound keeps a single jump from counting as a crest.
	e.crest += (min(crest, 3*e.crest+0.05) - e.crest) / 36
}

// learnNoise uses second differences, which a slope does not affect.
func (e *loadEstimator) learnNoise() {
	if e.count == 0 {
		e.noise, e.count = 0.02, 1
	}
	if n := len(e.readings); n >= 3 && e.readings[n-2].rate > 0 {
		a, b, c := e.readings[n-3].rate, e.readings[n-2].rate, e.readings[n-1].rate
		// For normal errors, the mean of this is their deviation.
		err := math.Abs(a-2*b+c) / ((a + b + c) / 3) / math.Sqrt(12/math.Pi)
		e.count++
		e.noise += (min(err, 3*e.noise+0.005) - e.noise) / min(e.count+2, maxReadings)
	}
}

// fit takes the longest run of the latest readings that lies on a line.
func (e *loadEstimator) fit() {
	latest, noise := e.readings[len(e.readings)-1], max(e.noise, minNoise)
	for n := len(e.readings); n >= 4; n -= max(1, n/3) {
		run := e.readings.Last(n)
		line := run.Fit(func(r reading) float64 { return r.rate })
		level, slope, usualError := line.Latest, line.Slope, noise*line.Mean
		if line.Variance > 3*usualError*usualError || math.Abs(latest.rate-level) > 3*noise*max(level, line.Mean) {
			continue
		}
		if math.Abs(slope)*line.TimeSpread < 3*usualError {
			level, slope = (level+line.Mean)/2, 0
		}
		e.level, e.slope = max(level, 0), slope
		e.span, e.settled = run.Span().Seconds(), true
		return
	}
	e.level, e.slope = latest.rate, 0
	e.span, e.settled = 0, false
	if n := len(e.readings); n >= 2 {
		if before := e.readings[n-2].rate; math.Abs(latest.rate-before) <= 4*noise*latest.rate {
			e.level, e.settled = (latest.rate+before)/2, true
		}
	}
}

// isFallingFast reports whether the load would be a fifth lower in five minutes.
func (e *loadEstimator) isFallingFast() bool { return -e.slope*replanEvery.Seconds() > 0.2*e.level }

// rise returns the highest load within some time if the slope holds. The slope is extended over at most
// four times the span in which it was seen.
func (e *loadEstimator) rise(within time.Duration) float64 {
	return e.level + max(e.slope, 0)*min(within.Seconds(), 4*e.span)
}
