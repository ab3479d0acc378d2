package instrumentation

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func histogramOf(samples []time.Duration) Histogram {
	var h Histogram
	for _, latency := range slices.Sorted(slices.Values(samples)) {
		if len(h) == 0 || h[len(h)-1].Latency != latency {
			h = append(h, Bucket{Latency: latency})
		}
		h[len(h)-1].Count++
	}
	return h
}

func TestHistogramsAgreeWithTheirSamples(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() []time.Duration {
		samples := make([]time.Duration, 1+random.IntN(60))
		for i := range samples {
			samples[i] = time.Duration(random.IntN(200))
		}
		return samples
	}
	for range 500 {
		first, second := draw(), draw()
		a, b := histogramOf(first), histogramOf(second)
		all := slices.Sorted(slices.Values(slices.Concat(first, second)))
		merged := a.Merge(b)
		if !slices.Equal(merged, histogramOf(all)) || !slices.Equal(merged.Since(a), b) {
			t.Fatalf("%v and %v merged to %v, which gained %v", a, b, merged, merged.Since(a))
		}
		if !slices.Equal(a, histogramOf(first)) || !slices.Equal(b, histogramOf(second)) {
			t.Fatal("an operand changed")
		}
		for percent := 0; percent <= 100; percent++ {
			rank := max(1, (percent*len(all)+99)/100)
			if got := merged.Quantile(float64(percent) / 100); got != Known(all[rank-1]) {
				t.Fatalf("percentile %d of %d samples is %v, want %v", percent, len(all), got, all[rank-1])
			}
		}
	}
}

func TestNoTuplesHaveNoQuantile(t *testing.T) {
	wentBack := Histogram{{1, 2}}.Since(Histogram{{1, 5}, {2, 1}})
	for _, h := range []Histogram{nil, {{Latency: 1}}, wentBack} {
		if got, ok := h.Quantile(0.5).Get(); ok {
			t.Errorf("the median of %v is %v", h, got)
		}
	}
}
