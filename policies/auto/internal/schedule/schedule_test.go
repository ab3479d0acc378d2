package schedule

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func ladder(n int) (candidates []Candidate) {
	for size := 1; size <= n; size++ {
		candidates = append(candidates, Candidate{float64(size), float64(size)})
	}
	return candidates
}

// cheapest tries every sequence of sizes.
func cheapest(p *Problem, t, size int) float64 {
	if t == len(p.Steps) {
		return 0
	}
	least := math.Inf(1)
	for next := int(p.Steps[t].Peak); next <= len(p.Candidates); next++ {
		cost := float64(next) + cheapest(p, t+1, next)
		if next != size {
			cost += p.Steps[t].Price
		}
		least = min(least, cost)
	}
	return least
}

func TestWithoutErrorsThePlanIsTheCheapestThereIs(t *testing.T) {
	random, solver := rand.New(rand.NewPCG(1, 2)), &Solver{}
	for range 200 {
		size := 1 + random.IntN(5)
		p := Problem{Candidates: ladder(5), Present: Candidate{float64(size), float64(size)}, Lasting: 0.5}
		for range 6 {
			p.Steps = append(p.Steps, Step{Hours: 1, Peak: float64(1 + random.IntN(5)), Price: 5 * random.Float64()})
		}
		p.MustRestart = p.Steps[0].Peak > p.Present.Capacity
		want, got := cheapest(&p, 0, size), 0.0
		for t, choice := range solver.Solve(p).Choices {
			if choice != Keep {
				size, got = choice+1, got+p.Steps[t].Price
			}
			got += float64(size)
		}
		if math.Abs(got-want) > 1e-3 {
			t.Fatalf("got %v, want %v for %+v", got, want, p)
		}
	}
}

func TestDearerRestartsBuyAWiderMargin(t *testing.T) {
	smaller, more := 0, math.Inf(1)
	for _, price := range []float64{1, 10, 100} {
		p := Problem{
			Candidates: ladder(100), MustRestart: true, Deviation: 0.15, Lasting: 0.8,
			Steps: slices.Repeat([]Step{{Hours: 0.1, Peak: 50, Price: price}}, 48),
		}
		plan := new(Solver).Solve(p)
		if plan.Choices[0] <= smaller || plan.Restarts[47] >= more {
			t.Errorf("at %v: rung %d with %.1f restarts, after %d with %.1f", price, plan.Choices[0], plan.Restarts[47],
				smaller, more)
		}
		smaller, more = plan.Choices[0], plan.Restarts[47]
	}
}
