package sizing

import "testing"

func TestTheSearchForUsableSlotsFindsTheLastAndAsksLittle(t *testing.T) {
	for limit := 1; limit <= 40; limit++ {
		for want := range limit {
			if got := lastBefore(limit, func(n int) bool { return n > want }); got != want {
				t.Errorf("of %d slots %d are usable, and it found %d", limit, want, got)
			}
		}
	}
	asked := 0
	lastBefore(1_000_000, func(n int) bool {
		asked++
		return n > 2
	})
	if asked > 4 {
		t.Errorf("it asked %d times to find that 2 are usable", asked)
	}
}
