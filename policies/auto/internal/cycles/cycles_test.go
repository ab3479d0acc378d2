package cycles

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

var monday = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

// weekly swings each day, and is a third at weekends.
func weekly(step int) float64 {
	rate := 1000 - 800*math.Cos(2*math.Pi*float64(step)/float64(day))
	if step/day%7 >= 5 {
		return rate / 3
	}
	return rate
}

func after(steps int, rate func(int) float64, noise float64) (*History, time.Time) {
	h, random := &History{}, rand.New(rand.NewPCG(1, 2))
	for i := range steps {
		h.Add(StepOf(monday)+int64(i), rate(i)*(1+noise*random.NormFloat64()))
		if i%hour == 0 {
			h.Forecast(timeOf(h.next))
		}
	}
	return h, timeOf(h.next)
}

func TestItKnowsTheWeekendIsComing(t *testing.T) {
	// Friday evening of the third week.
	const steps = 2*week + 4*day + 20*hour
	h, now := after(steps, weekly, 0.02)
	path := h.Forecast(now).From(now, weekly(steps))
	if got, want := path.At(16*time.Hour), weekly(steps+16*hour); path.Method != "the weekly cycle" ||
		math.Abs(got/want-1) > 0.1 {
		t.Errorf("Saturday noon by %s: got %.0f, want %.0f", path.Method, got, want)
	}
}

func TestNoCycleIsSeenInARandomWalk(t *testing.T) {
	random, level := rand.New(rand.NewPCG(3, 4)), 1e4
	h, now := after(3*week, func(int) float64 {
		level *= math.Exp(0.01 * random.NormFloat64())
		return level
	}, 0)
	f := h.Forecast(now)
	if got := f.From(now, level).At(time.Hour); f.Cyclic || math.Abs(got/level-1) > 0.02 || f.InAnHour < 0.018 ||
		f.InAnHour > 0.032 {
		t.Errorf("got %.0f from %.0f by %s, give or take %.3f; want 0.024", got, level, f.Method, f.InAnHour)
	}
}

func TestTheMarginFollowsTheErrors(t *testing.T) {
	var calmer float64
	for _, noise := range []float64{0.01, 0.05, 0.15} {
		h, now := after(3*week, weekly, noise)
		got := h.Forecast(now).InAnHour
		if got < 1.5*calmer || got < 0.8*noise || got > 2*noise+0.02 {
			t.Errorf("with noise of %v: got %.3f after %.3f", noise, got, calmer)
		}
		calmer = got
	}
}

func TestAnOldTraceIsMovedUpByWeeksAndFillsOnlyGaps(t *testing.T) {
	rates := make([]float64, 2*week)
	for i := range rates {
		rates[i] = weekly(i)
	}
	h, now := &History{}, monday.AddDate(0, 0, 70)
	h.Add(StepOf(now)-1, 7)
	h.Seed(monday, Step, rates, now)
	if n := len(h.rates); n != 2*week || h.rates[n-1] != 7 || h.rates[n-2] != float32(weekly(2*week-2)) {
		t.Errorf("got %d rates, ending in %v", n, h.rates[n-2:])
	}
}

func TestTheStoredFormKeepsRatesAndGaps(t *testing.T) {
	h, _ := after(5*week, weekly, 0.05)
	h.Add(h.next+10, 0)
	data, _ := h.MarshalBinary()
	var back History
	if err := back.UnmarshalBinary(data); err != nil || back.next != h.next || len(back.rates) != len(h.rates) ||
		len(data) > 6000 {
		t.Fatalf("got %d rates of %d from %d bytes: %v", len(back.rates), len(h.rates), len(data), err)
	}
	for i, want := range h.rates {
		if got := back.rates[i]; isUnknown(got) != isUnknown(want) ||
			math.Abs(float64(got-want)) > 0.003*float64(want) {
			t.Fatalf("rate %d: got %v, want %v", i, got, want)
		}
	}
}

func FuzzAStoredHistory(f *testing.F) {
	h, _ := after(20, weekly, 0.05)
	data, _ := h.MarshalBinary()
	f.Add(data)
	f.Add(append(data[:4:4], 0, 0, 0))
	f.Fuzz(func(t *testing.T, data []byte) {
		var h History
		if h.UnmarshalBinary(data) == nil {
			if got := h.Forecast(monday.Add(time.Hour)).From(monday.Add(time.Hour), 100).At(time.Hour); !(got >= 0) {
				t.Errorf("got %v", got)
			}
		}
	})
}
