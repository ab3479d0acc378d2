package health

import (
	"iter"
	"math"
	"slices"
	"time"
)

// Timed is a sample that covers a period of time.
type Timed interface {
	Period() (start, end time.Time)
}

// Window is a run of samples, the oldest first. Its statistics are of one figure of each sample.
// NaN is an unknown figure, and makes a mean unknown.
type Window[S Timed] []S

// Retention says which samples a window keeps. The zero value keeps all.
type Retention struct {
	// Span, unless zero, drops the oldest sample once the others cover this long without it.
	Span time.Duration
	// MinSamples are kept whatever the span. MaxSamples, unless zero, bounds their number.
	MinSamples, MaxSamples int
}

// Add returns the window with a further sample, and without those that are no longer kept.
func (w Window[S]) Add(sample S, keep Retention) Window[S] {
	w = append(w, sample)
	if keep.MaxSamples > 0 {
		w = w.Last(keep.MaxSamples)
	}
	for keep.Span > 0 && len(w) > max(keep.MinSamples, 1) && w[1:].Span() >= keep.Span {
		w = w[1:]
	}
	return w
}

// Last returns the latest samples, at most n.
func (w Window[S]) Last(n int) Window[S] { return w[max(0, len(w)-n):] }

// Span returns the time from the start of the first sample to the end of the last.
func (w Window[S]) Span() time.Duration {
	if len(w) == 0 {
		return 0
	}
	start, _ := w[0].Period()
	_, end := w[len(w)-1].Period()
	return end.Sub(start)
}

// Weighted yields each sample with its weight in a mean, which is its share of the time that they cover.
func (w Window[S]) Weighted() iter.Seq2[S, float64] {
	seconds := func(sample S) float64 {
		start, end := sample.Period()
		return end.Sub(start).Seconds()
	}
	return func(yield func(S, float64) bool) {
		var total float64
		for _, sample := range w {
			total += seconds(sample)
		}
		for _, sample := range w {
			if !yield(sample, seconds(sample)/total) {
				return
			}
		}
	}
}

// Mean is the [Window.Weighted] one. It is NaN if the samples cover no time.
func (w Window[S]) Mean(figure func(S) float64) (mean float64) {
	if len(w) == 0 {
		return math.NaN()
	}
	for sample, weight := range w.Weighted() {
		mean += weight * figure(sample)
	}
	return mean
}

// Median needs at least one sample.
func (w Window[S]) Median(figure func(S) float64) float64 {
	// Few samples, the usual case, take no allocation.
	values := make([]float64, 0, 8)
	for _, sample := range w {
		values = append(values, figure(sample))
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// Line is a least-squares fit of a figure over time, in which all samples count alike.
type Line struct {
	// Mean is that of the figure, and Latest the line's value at the end of the last sample.
	Mean, Latest float64
	// Slope is per second.
	Slope float64
	// Variance is that of the figure around the line.
	Variance float64
	// TimeSpread is the root of the summed squares of the samples' seconds from their middle.
	// The error of a single sample, divided by it, is the error of the slope.
	TimeSpread float64
}

// Fit returns the line through the samples. With fewer than three, all but the mean is NaN.
func (w Window[S]) Fit(figure func(S) float64) Line {
	nan := math.NaN()
	line := Line{Mean: nan, Latest: nan, Slope: nan, Variance: nan, TimeSpread: nan}
	if len(w) == 0 {
		return line
	}
	// Sums are taken relative to the last sample, which keeps rounding errors small.
	_, originX := w[len(w)-1].Period()
	originY := figure(w[len(w)-1])
	var sumX, sumY, sumXX, sumXY, sumYY float64
	for _, sample := range w {
		_, end := sample.Period()
		x, y := end.Sub(originX).Seconds(), figure(sample)-originY
		sumX += x
		sumY += y
		sumXX += x * x
		sumXY += x * y
		sumYY += y * y
	}
	n := float64(len(w))
	line.Mean = originY + sumY/n
	if n < 3 {
		return line
	}
	xx, xy, yy := sumXX-sumX*sumX/n, sumXY-sumX*sumY/n, sumYY-sumY*sumY/n
	line.Slope = xy / xx
	line.Latest = line.Mean - line.Slope*sumX/n
	line.Variance = max(0, yy-line.Slope*xy) / (n - 2)
	line.TimeSpread = math.Sqrt(xx)
	return line
}
