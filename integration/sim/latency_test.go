package sim

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// The reference follows each tuple of an even stream to an executor that is picked at random.
func TestAShufflesTailIsThatOfRandomDispatch(t *testing.T) {
	const cost = 10 * ms
	for _, c := range []struct {
		executors int
		rate      float64
	}{{2, 150}, {5, 250}, {5, 360}, {16, 1280}} {
		random, freeAt := rand.New(rand.NewPCG(1, 2)), make([]time.Duration, c.executors)
		latencies := make([]time.Duration, 50_000)
		for i := range latencies {
			now, picked := time.Duration(float64(i)/c.rate*float64(time.Second)), random.IntN(c.executors)
			freeAt[picked] = max(freeAt[picked], now) + cost
			latencies[i] = freeAt[picked] - now
		}
		slices.Sort(latencies)
		want := latencies[len(latencies)*99/100]
		job := look(t, start(nil, chain("job", c.rate, bolt("work", "source", c.executors, cost))), 20)
		if got := job.Latency.Quantile(0.99).Or(0); got < want*2/3 || got > want*3/2 {
			t.Errorf("%+v: p99 is %s, want about %s", c, got, want)
		}
	}
}
