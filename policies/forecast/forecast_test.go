package forecast

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/weir-sidecar/weir/instrumentation"
)

// generate draws a series about 100, with errors whose deviation is 5.
func (m model) generate(seed uint64, n int) (series []float64) {
	random, p := rand.New(rand.NewPCG(seed, 0)), m.after(nil)
	for range n {
		err := 5 * random.NormFloat64()
		p.push(p.next(&p.state)+err, err)
		series = append(series, 100+p.readings[0])
	}
	return series
}

func (m model) order() string { return fmt.Sprint(len(m.ar), m.differences, len(m.ma)) }

// references are from statsmodels 0.15.0, for the 300 readings of seed 1: ARIMA(...).fit(), which
// maximizes the exact likelihood, its get_forecast(10), and kpss(..., "c", nlags=5).
var references = []struct {
	source       model
	wander       float64
	weights      []float64
	variance     float64
	first, tenth Point
}{
	{model{ar: []float64{0.7}}, 0.441670, []float64{0.7288}, 25.060, Point{101.554, 5.006}, Point{100.214, 7.305}},
	{
		model{ar: []float64{0.5, -0.4}, ma: []float64{0.6}}, 0.279246, []float64{0.6057, -0.4331, 0.5031}, 24.866,
		Point{100.296, 4.987}, Point{100.086, 7.907},
	},
	{
		model{differences: 1, ma: []float64{-0.6}}, 1.057028, []float64{-0.5696}, 25.148, Point{106.089, 5.015},
		Point{106.089, 8.190},
	},
	{
		model{differences: 1, ar: []float64{0.6}, ma: []float64{0.3}}, 0.947264, []float64{0.6613, 0.2378}, 25.043,
		Point{147.266, 5.004}, Point{149.760, 47.394},
	},
	{
		model{differences: 2, ma: []float64{-0.5, -0.3}}, 5.093583, []float64{-0.5042, -0.2532}, 25.155,
		Point{-2111.179, 5.015}, Point{-2081.933, 38.612},
	},
}

func TestItAgreesWithAReferenceImplementation(t *testing.T) {
	for _, want := range references {
		series := want.source.generate(1, 300)
		m := fit(series, len(want.source.ar), want.source.differences, len(want.source.ma))
		if !floats.EqualApprox(slices.Concat(m.ar, m.ma), want.weights, 0.02) ||
			math.Abs(m.variance/want.variance-1) > 0.02 {
			t.Errorf("fitted %+v, want %+v", m, want)
		}
		points := new(m.after(series)).forecast(10)
		for got, theirs := range map[Point]Point{points[0]: want.first, points[9]: want.tenth} {
			if math.Abs(got.Mean-theirs.Mean) > 0.05*theirs.Deviation ||
				math.Abs(got.Deviation/theirs.Deviation-1) > 0.03 {
				t.Errorf("%s: forecast %v, want %v", m.order(), got, theirs)
			}
		}
		if got := wander(series); math.Abs(got-want.wander) > 1e-5 {
			t.Errorf("%s: KPSS %v, want %v", m.order(), got, want.wander)
		}
	}
}

func TestTheOrderIsChosenFromTheData(t *testing.T) {
	for _, source := range []model{
		{}, {ar: []float64{0.5, -0.4}}, {ma: []float64{0.6}}, {differences: 1}, {differences: 1, ma: []float64{-0.6}},
	} {
		right := 0
		for seed := range uint64(40) {
			if choose(source.generate(seed, 300)).order() == source.order() {
				right++
			}
		}
		t.Logf("%s: %d of 40", source.order(), right)
		if right < 30 {
			t.Error("that is under three in four")
		}
	}
}

func (t *Tracker) follow(series ...float64) {
	for _, reading := range series {
		t.Add(instrumentation.Known(reading))
		if t.Due() {
			t.Refit()
		}
	}
}

func TestIntervalsHoldWhatTheyPromise(t *testing.T) {
	for _, c := range references[:4] {
		var tracker Tracker
		series, inside := c.source.generate(2, 2105), 0
		tracker.follow(series[:100]...)
		for i := 100; i < 2100; i++ {
			if p := tracker.Forecast(5)[4]; p.Quantile(0.05) < series[i+4] && series[i+4] < p.Quantile(0.95) {
				inside++
			}
			tracker.follow(series[i])
		}
		t.Logf("%s: %.1f%% inside", c.source.order(), float64(inside)/20)
		if inside < 1720 || inside > 1900 {
			t.Error("that is too far from 90%")
		}
	}
}

func TestItFallsBackWhileHistoryIsShortOrTheFitIsBad(t *testing.T) {
	var tracker Tracker
	expect := func(method string, mean float64) {
		t.Helper()
		if p := tracker.Forecast(3)[2]; tracker.Method() != method || math.Abs(p.Mean-mean) > 2 ||
			math.IsNaN(p.Deviation) {
			t.Errorf("%s says %v, want %s and %v", tracker.Method(), p, method, mean)
		}
	}
	tracker.follow(90, 110)
	expect("the last reading", 110)
	tracker.follow(model{}.generate(1, 298)...)
	expect("ARIMA(0,0,0)", 100)
	tracker.follow(600, 600)
	expect("the last reading", 600)
	tracker.follow(slices.Repeat([]float64{0}, 400)...)
	if p := tracker.Forecast(1)[0]; p.Mean != 0 || !(p.Deviation < 1) {
		t.Errorf("of a constant series: %v", p)
	}
}

func TestUnknownReadingsAreNotZero(t *testing.T) {
	var tracker Tracker
	tracker.Add(instrumentation.Maybe[float64]{})
	tracker.follow(10, 12)
	before := tracker.Forecast(3)
	tracker.follow(math.NaN(), math.Inf(1))
	if tracker.Forecast(1)[0] != before[2] {
		t.Errorf("after two gaps %v, and before them %v", tracker.Forecast(1), before)
	}
	tracker.follow(18)
	if !slices.Equal(tracker.history, []float64{10, 12, 14, 16, 18}) {
		t.Errorf("bridged as %v", tracker.history)
	}
	for range longestGap + 1 {
		tracker.Add(instrumentation.Maybe[float64]{})
	}
	if got := tracker.Forecast(1); got != nil {
		t.Errorf("after a long gap: %v", got)
	}
}

func BenchmarkRefit(b *testing.B) {
	tracker := Tracker{history: references[3].source.generate(1, maxHistory)}
	for b.Loop() {
		tracker.Refit()
	}
}

func BenchmarkAddAndForecast(b *testing.B) {
	var tracker Tracker
	for tracker.follow(references[3].source.generate(1, maxHistory)...); b.Loop(); tracker.Forecast(5) {
		tracker.Add(instrumentation.Known(100.0))
	}
}
