package budget

import (
	"math/rand/v2"
	"testing"
)

// tryAll returns the best of all divisions, as one option.
func tryAll(budget int, claims [][]Option) (best Option, fits bool) {
	if len(claims) == 0 {
		return Option{}, budget >= 0
	}
	for _, own := range claims[0] {
		rest, restFits := tryAll(budget-own.Units, claims[1:])
		sum := Option{own.Units + rest.Units, own.Reward + rest.Reward}
		if restFits && (!fits || sum.Reward > best.Reward || sum.Reward == best.Reward && sum.Units < best.Units) {
			best, fits = sum, true
		}
	}
	return best, fits
}

func TestItAgreesWithBruteForce(t *testing.T) {
	random, refusals := rand.New(rand.NewPCG(1, 2)), 0
	const cases = 2000
	for range cases {
		budget, claims := random.IntN(30)-1, make([][]Option, random.IntN(6))
		for i := range claims {
			for range 1 + random.IntN(4) {
				claims[i] = append(claims[i], Option{random.IntN(10), float64(random.IntN(12) - 6)})
			}
		}
		var got Option
		chosen := Divide(budget, claims)
		for i, o := range chosen {
			got = Option{got.Units + claims[i][o].Units, got.Reward + claims[i][o].Reward}
		}
		if want, fits := tryAll(budget, claims); got != want || fits != (chosen != nil) {
			t.Fatalf("%d among %v: got %v, want %v", budget, claims, got, want)
		} else if !fits {
			refusals++
		}
	}
	if refusals == 0 || refusals > cases/2 {
		t.Errorf("%d cases did not fit", refusals)
	}
}
