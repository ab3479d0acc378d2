package health

import (
	"math"
	"slices"
	"testing"
	"time"
)

// span is a sample from one second to another.
type span struct{ from, to, value float64 }

func (s span) Period() (start, end time.Time) {
	return time.Unix(0, 0).Add(seconds(s.from)), time.Unix(0, 0).Add(seconds(s.to))
}

func valueOf(s span) float64 { return s.value }

func TestAWindowKeepsWhatItsRetentionSays(t *testing.T) {
	for name, c := range map[string]struct {
		keep Retention
		want []float64
	}{
		"everything":              {Retention{}, []float64{0, 1, 2, 3, 4}},
		"a number":                {Retention{MaxSamples: 2}, []float64{3, 4}},
		"an exact span":           {Retention{Span: 20 * time.Second}, []float64{3, 4}},
		"enough to cover a span":  {Retention{Span: 21 * time.Second}, []float64{2, 3, 4}},
		"the latest in any case":  {Retention{Span: time.Second}, []float64{4}},
		"a minimum beyond a span": {Retention{Span: time.Second, MinSamples: 3}, []float64{2, 3, 4}},
		"a maximum within a span": {Retention{Span: time.Hour, MaxSamples: 1}, []float64{4}},
	} {
		var w Window[span]
		for i := range 5 {
			n := float64(i)
			w = w.Add(span{10 * n, 10*n + 10, n}, c.keep)
		}
		var got []float64
		for _, s := range w {
			got = append(got, s.value)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestTheStatisticsOfAWindow(t *testing.T) {
	w := Window[span]{{0, 30, 10}, {30, 40, 50}, {40, 50, 20}, {50, 60, 40}}
	line := w.Fit(valueOf)
	for name, c := range map[string]struct{ got, want float64 }{
		"span":            {w.Span().Seconds(), 60},
		"mean, by time":   {w.Mean(valueOf), 1400.0 / 60},
		"median of four":  {w.Median(valueOf), 30},
		"median of three": {w.Last(3).Median(valueOf), 40},
		"the line's mean": {line.Mean, 30},
		"slope":           {line.Slope, 0.6},
		"latest":          {line.Latest, 39},
		"variance":        {line.Variance, (11*11 + 23*23 + 13*13 + 1) / 2},
		"spread in time":  {line.TimeSpread, math.Sqrt(500)},
	} {
		if !(math.Abs(c.got-c.want) < 1e-9) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestWhatAWindowCannotTellIsUnknown(t *testing.T) {
	two, withUnknown := Window[span]{{0, 1, 1}, {1, 2, 3}}, Window[span]{{0, 1, math.NaN()}, {1, 2, 3}, {2, 3, 3}}
	for name, got := range map[string]float64{
		"the mean of nothing":    Window[span]{}.Mean(valueOf),
		"the fit of nothing":     Window[span]{}.Fit(valueOf).Mean,
		"the slope of two":       two.Fit(valueOf).Slope,
		"a mean with an unknown": withUnknown.Mean(valueOf),
		"a line with an unknown": withUnknown.Fit(valueOf).Mean,
	} {
		if !math.IsNaN(got) {
			t.Errorf("%s is %v", name, got)
		}
	}
	if mean := two.Fit(valueOf).Mean; mean != 2 {
		t.Errorf("the mean of two is %v", mean)
	}
}
