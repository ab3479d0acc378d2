package forecast

import (
	"fmt"
	"math"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
)

const (
	minHistory, maxHistory = 30, 300
	refitAfter             = 30
	// longestGap is how many unknown readings in a row are bridged.
	longestGap = 5
	// Errors are averaged over about so many steps.
	memory = 20
	// A model is dropped while its squared errors are this many times those of expecting no change.
	tolerance = 1.2
)

// Tracker follows one series, by ARIMA once there is history for that and while it does well, and
// otherwise by expecting no change. The zero value is ready.
type Tracker struct {
	history []float64
	// fitted is nil before the first fit.
	fitted            *predictor
	gap, sinceFit     int
	ownError, ofNaive float64
}

// Add takes the next reading. After a long run of unknown ones, all that was learned is forgotten.
func (t *Tracker) Add(reading instrumentation.Maybe[float64]) {
	value, known := reading.Get()
	if !known || math.IsNaN(value) || math.IsInf(value*value, 0) {
		t.gap++
		if t.gap > longestGap {
			*t = Tracker{}
		}
		return
	}
	for ; t.gap > 0 && len(t.history) > 0; t.gap-- {
		last := t.history[len(t.history)-1]
		t.append(last + (value-last)/float64(t.gap+1))
	}
	t.gap = 0
	t.append(value)
}

func (t *Tracker) append(value float64) {
	if n := len(t.history); n > 0 {
		change := value - t.history[n-1]
		t.ofNaive += (change*change - t.ofNaive) / float64(min(n, memory))
	}
	if t.fitted != nil {
		err := t.fitted.observe(value)
		t.ownError += (err*err - t.ownError) / memory
	}
	t.history, t.sinceFit = append(t.history, value), t.sinceFit+1
	if len(t.history) > maxHistory {
		t.history = slices.Delete(t.history, 0, 1)
	}
}

// Due reports whether it is time to call Refit.
func (t *Tracker) Due() bool { return len(t.history) >= minHistory && t.sinceFit >= refitAfter }

// Refit chooses a model anew. It costs a thousand times what Add does, so a caller with many
// series spreads these over its cycles.
func (t *Tracker) Refit() {
	if len(t.history) < minHistory {
		return
	}
	m := choose(t.history)
	if t.fitted == nil {
		t.ownError = m.variance
	}
	t.fitted, t.sinceFit = new(m.after(t.history)), 0
}

func (t *Tracker) trusted() bool { return t.fitted != nil && t.ownError <= tolerance*t.ofNaive }

// Forecast returns the next so many steps, or nil if nothing is known.
func (t *Tracker) Forecast(steps int) []Point {
	if len(t.history) == 0 || steps <= 0 {
		return nil
	}
	p := model{differences: 1, variance: t.ofNaive}.after(t.history[len(t.history)-1:])
	if t.trusted() {
		// The fit's own variance would be slow to notice that the series has become rougher.
		p = *t.fitted
		p.variance = max(p.variance, t.ownError)
	}
	return p.forecast(t.gap + steps)[t.gap:]
}

// Method names what the forecast is made by.
func (t *Tracker) Method() string {
	if !t.trusted() {
		return "the last reading"
	}
	return fmt.Sprintf("ARIMA(%d,%d,%d)", len(t.fitted.ar), t.fitted.differences, len(t.fitted.ma))
}
