package queueing

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat/distuv"
)

// markovWait adds up the states of an M/M/c queue one by one, and applies Little's law.
func markovWait(s Station) float64 {
	weight, total, queued := 1.0, 1.0, 0.0
	for n := 1; n < 100_000; n++ {
		weight *= s.load() / float64(min(n, s.Servers))
		total, queued = total+weight, queued+weight*float64(max(0, n-s.Servers))
	}
	return queued / total / s.Rate
}

func TestItIsExactForMMc(t *testing.T) {
	for _, servers := range []int{1, 2, 5, 32, 400} {
		for _, utilization := range []float64{0.1, 0.5, 0.9, 0.99} {
			s := Station{utilization * float64(servers), time.Second, servers, 1, 1}
			if got, want := s.MeanWait().Or(-1).Seconds(), markovWait(s); math.Abs(got-want) > 1e-9+1e-9*want {
				t.Errorf("%+v: %v, and by its states %v", s, got, want)
			}
		}
	}
}

// simulate returns the sorted waits of a run with gamma-distributed gaps and service times.
func simulate(s Station) []float64 {
	source := rand.NewPCG(1, 2)
	draw := func(mean, variation float64) float64 {
		if variation == 0 {
			return mean
		}
		return distuv.Gamma{Alpha: 1 / variation, Beta: 1 / variation / mean, Src: source}.Rand()
	}
	free, waits, now := make([]float64, s.Servers), make([]float64, 400_000), 0.0
	for i := range waits {
		now += draw(1/s.Rate, s.ArrivalVariation)
		first := slices.Index(free, slices.Min(free))
		waits[i] = max(0, free[first]-now)
		free[first] = now + waits[i] + draw(s.Service.Seconds(), s.ServiceVariation)
	}
	slices.Sort(waits)
	return waits
}

func TestItIsNearADiscreteEventRun(t *testing.T) {
	for _, s := range []Station{
		{3.2, time.Second, 4, 1, 1}, {0.8, time.Second, 1, 1, 0}, {0.8, time.Second, 1, 1, 3},
		{3.4, time.Second, 4, 0.5, 0.5}, {3.4, time.Second, 4, 2, 0.25}, {14.4, time.Second, 16, 1, 2},
	} {
		waits, mean := simulate(s), 0.0
		for _, wait := range waits {
			mean += wait / float64(len(waits))
		}
		meanRatio, tailRatio := s.MeanWait().Or(0).Seconds()/mean, s.Wait(0.99).Or(0).Seconds()/waits[len(waits)*99/100]
		t.Logf("%+v: %.3f of the mean, %.3f of p99", s, meanRatio, tailRatio)
		if math.Abs(meanRatio-1) > 0.15 || math.Abs(tailRatio-1) > 0.15 {
			t.Error("that is over 15% off")
		}
	}
}

func TestAQueueThatGrowsHasNoWait(t *testing.T) {
	for _, s := range []Station{
		{2, time.Second, 2, 1, 1}, {1, time.Second, 0, 1, 1}, {math.NaN(), time.Second, 2, 1, 1},
		{1, time.Second, 2, math.NaN(), 1},
	} {
		if wait, known := s.MeanWait().Get(); known {
			t.Errorf("%+v: %v", s, wait)
		}
	}
	if wait, known := (Station{0, time.Second, 1, 1, 1}).Wait(0.99).Get(); wait != 0 || !known {
		t.Errorf("with no arrivals: %v, %v", wait, known)
	}
}
