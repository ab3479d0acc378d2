// Package cycles forecasts a load for a day ahead, from its daily and weekly cycles and its trend.
package cycles

import (
	"math"
	"slices"
	"time"
)

// Step is the time that one rate of the history stands for.
const Step = 10 * time.Minute

const (
	hour = int(time.Hour / Step)
	day  = 24 * hour
	week = 7 * day
	kept = 4*week + day
)

// History is a load's past, and what has been learned from it. The zero value is empty.
type History struct {
	// next is the number of the step after the last rate, counted from 1970.
	next int64
	// rates holds NaN where the load is unknown.
	rates []float32
	// fitted is nil until it is needed, and is made anew each day so that its scale follows the load's.
	fitted *ensemble
}

// StepOf returns the number of the step that a time lies in.
func StepOf(at time.Time) int64 { return at.Unix() / int64(Step/time.Second) }

func timeOf(step int64) time.Time { return time.Unix(step*int64(Step/time.Second), 0) }

// Add takes the mean rate of a step. One that is not after the last is dropped.
func (h *History) Add(step int64, rate float64) {
	if len(h.rates) > 0 && step < h.next && h.next-step <= int64(day) {
		return
	}
	h.skipTo(step)
	h.push(float32(rate))
}

// skipTo marks the steps before one as unknown. After a leap of the clock, the past is of no use.
func (h *History) skipTo(step int64) {
	if len(h.rates) == 0 || step-h.next > int64(kept) || step < h.next {
		*h = History{next: step}
	}
	for h.next < step {
		h.push(float32(math.NaN()))
	}
}

func (h *History) push(rate float32) {
	h.rates, h.next = append(h.rates, rate), h.next+1
	// While the history is short, the model's scale may still be far off.
	if n := len(h.rates); n%day == 0 || n < day && n%hour == 0 {
		h.rates, h.fitted = slices.Clone(h.rates[max(0, n-kept):]), nil
	}
	if h.fitted != nil {
		h.fitted.add(float64(rate))
	}
}

// Seed fills in what is unknown before now from rates that are each the mean of a span. If they ended
// over a week ago, they are moved up by whole weeks. It reports whether it filled in any.
func (h *History) Seed(start time.Time, span time.Duration, rates []float64, now time.Time) (filled bool) {
	const aWeek = time.Duration(week) * Step
	if span <= 0 || len(rates) == 0 {
		return false
	}
	if idle := now.Sub(start.Add(span * time.Duration(len(rates)))); idle > aWeek {
		start = start.Add(idle / aWeek * aWeek)
	}
	next := max(h.next, StepOf(now))
	merged := make([]float32, 0, kept)
	for step := next - int64(kept); step < next; step++ {
		rate := float32(math.NaN())
		if i := len(h.rates) - int(h.next-step); i >= 0 && i < len(h.rates) {
			rate = h.rates[i]
		}
		since := timeOf(step).Add(Step / 2).Sub(start)
		if i := int(since / span); isUnknown(rate) && since >= 0 && i < len(rates) && rates[i] >= 0 &&
			rates[i] < math.MaxFloat32 {
			rate, filled = float32(rates[i]), true
		}
		if len(merged) > 0 || !isUnknown(rate) {
			merged = append(merged, rate)
		}
	}
	if filled {
		*h = History{next: next, rates: merged}
	}
	return filled
}

func isUnknown(rate float32) bool { return math.IsNaN(float64(rate)) }

// Peak returns the highest rate of the last so long.
func (h *History) Peak(of time.Duration) (most float64) {
	for _, rate := range h.rates[max(0, len(h.rates)-int(of/Step)):] {
		if float64(rate) > most {
			most = float64(rate)
		}
	}
	return most
}

// Forecast looks a day ahead from the step that now lies in.
func (h *History) Forecast(now time.Time) *Forecast {
	if step := StepOf(now); step > h.next {
		h.skipTo(step)
	}
	if h.fitted == nil {
		h.fitted = fit(h.rates)
	}
	return h.fitted.forecast(timeOf(h.next).Add(-Step / 2))
}
