package tuning

import "math"

// recurse is the recursive random search of Ye and Kalyanaraman. It looks for the best 30% of the
// space, as their 10% would spend 44 of 50 trials on the first look.
func recurse(s *search) {
	const confidence, promising, gain, shrink, smallest = 0.99, 0.3, 0.8, 0.5, 0.001
	draws := func(share float64) int { return int(math.Ceil(math.Log(1-confidence) / math.Log(1-share))) }
	var explored []outcome
	for range draws(promising) {
		explored = append(explored, s.tryAnyNew())
	}
	for top := s.best(explored); ; {
		for volume, failures := promising, 0; volume > smallest; {
			side := math.Pow(volume, 1/float64(len(s.Space)))
			if o := s.try(s.grid.around(top.at, side).draw(s.grid, s.random)); s.better(o, top) {
				top, failures = o, 0
				continue
			}
			failures++
			if failures == draws(gain) {
				volume, failures = volume*shrink, 0
			}
		}
		for found := false; !found; explored = append(explored, top) {
			top = s.tryAnyNew()
			found = s.beats(top, explored) >= 1-promising
		}
	}
}
