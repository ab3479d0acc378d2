// Package budget divides whole units of something scarce among claims.
package budget

import "math"

// Option is what one claim could be given, and what that is worth. Its smallest is its floor.
type Option struct {
	Units  int
	Reward float64
}

// Divide returns the place of one option of each claim, such that they fit in the budget and are
// worth the most together. Of equal divisions it takes the one with the fewest units. It returns
// nil if even the floors do not fit. Its time is the budget times the number of options.
func Divide(budget int, claims [][]Option) []int {
	if budget < 0 {
		return nil
	}
	// best[u] is the most that the claims so far are worth with at most u units.
	best, next := make([]float64, budget+1), make([]float64, budget+1)
	picks := make([]int32, len(claims)*(budget+1))
	for c, options := range claims {
		picked := picks[c*(budget+1):]
		for u := range next {
			next[u] = math.Inf(-1)
		}
		for o, option := range options {
			for u := option.Units; u <= budget; u++ {
				if worth := best[u-option.Units] + option.Reward; worth > next[u] {
					next[u], picked[u] = worth, int32(o)
				}
			}
		}
		best, next = next, best
	}
	if math.IsInf(best[budget], -1) {
		return nil
	}
	left, chosen := budget, make([]int, len(claims))
	for left > 0 && best[left-1] == best[budget] {
		left--
	}
	for c := len(claims) - 1; c >= 0; c-- {
		chosen[c] = int(picks[c*(budget+1)+left])
		left -= claims[c][chosen[c]].Units
	}
	return chosen
}
