package tuning

import (
	"cmp"
	"slices"
)

// fullEnough is the utilization up to which a bolt's executors are taken away.
const fullEnough = 0.8

// followRules is the paper's Algorithm 1.
func followRules(s *search) {
	best, reached := reachFloor(s)
	measured := len(best.Busy) > 0
	if !measured && best.Failure == "" {
		s.note("There is no useful time to tell utilization by, so rb skips its executor phase.")
	}
	if !reached {
		s.note("rb has ended: the floor was not reached with every setting as far as it goes for throughput.")
		return
	}
	for _, i := range ranking(s, best) {
		for p, moved := s.step(best.at, i, s.hint(i).latency); moved; p, moved = s.step(p, i, s.hint(i).latency) {
			// A missing point of a table is stepped over.
			if o := s.try(p); s.better(o, best) {
				best = o
			} else if !slices.Equal(o.at, best.at) {
				break
			}
		}
	}
	if measured {
		reallocate(s, trim(s, best))
	}
}

func (s *search) step(p point, dimension, by int) (_ point, moved bool) {
	next := slices.Clone(p)
	next[dimension] = max(0, min(p[dimension]+by, s.Space[dimension].last()))
	return next, next[dimension] != p[dimension]
}

// hint returns the user's, or else that more of anything gives throughput, and more bolts and ackers less latency.
func (s *search) hint(dimension int) hint {
	d, usual := s.Space[dimension], down
	if d.Role == Bolt || d.Role == Ackers {
		usual = up
	}
	given := s.advice.hints[d.Name]
	return hint{throughput: cmp.Or(given.throughput, up), latency: cmp.Or(given.latency, usual)}
}

func reachFloor(s *search) (o outcome, reached bool) {
	p, bolts := make(point, len(s.Space)), s.withRole(Bolt)
	for _, i := range bolts {
		p[i] = s.Space[i].nearest(s.coresForBolts(p) / float64(len(bolts)))
	}
	for {
		o = s.try(p)
		if s.Meets(o.Trial) {
			return o, true
		}
		before := p
		for i := range p {
			p, _ = s.step(p, i, s.hint(i).throughput)
		}
		if slices.Equal(p, before) {
			return o, false
		}
	}
}

// ranking is the user's, and after it the paper's: bolts by utilization, spouts, ackers, pending, workers.
func ranking(s *search, o outcome) (order []int) {
	bolts := s.withRole(Bolt)
	slices.SortStableFunc(bolts,
		func(a, b int) int { return cmp.Compare(o.Busy[s.Space[b].Name], o.Busy[s.Space[a].Name]) })
	order = slices.Concat(bolts, s.withRole(Spout), s.withRole(Ackers), s.withRole(Pending), s.withRole(Workers),
		s.withRole(Other))
	rank := func(i int) int {
		if place := slices.Index(s.advice.rank, s.Space[i].Name); place >= 0 {
			return place
		}
		return len(s.advice.rank)
	}
	slices.SortStableFunc(order, func(a, b int) int { return rank(a) - rank(b) })
	return order
}

// trim takes executors from the bolts that can spare them, for as long as the floor is met.
func trim(s *search, o outcome) outcome {
	for {
		p := slices.Clone(o.at)
		for _, i := range s.withRole(Bolt) {
			d := s.Space[i]
			if busy, known := o.Busy[d.Name]; known {
				p[i] = min(p[i], d.atLeast(d.Values[p[i]]*busy/fullEnough))
			}
		}
		next := s.try(p)
		if slices.Equal(next.at, o.at) || !s.Meets(next.Trial) {
			return o
		}
		o = next
	}
}

// reallocate moves executors from the idlest bolt to the busiest, for as long as the floor is met.
func reallocate(s *search, o outcome) {
	for s.Meets(o.Trial) {
		bolts := slices.DeleteFunc(s.withRole(Bolt), func(i int) bool {
			_, known := o.Busy[s.Space[i].Name]
			return !known
		})
		slices.SortStableFunc(bolts,
			func(a, b int) int { return cmp.Compare(o.Busy[s.Space[a].Name], o.Busy[s.Space[b].Name]) })
		giver := slices.IndexFunc(bolts, func(i int) bool { return o.at[i] > 0 })
		if giver < 0 || giver == len(bolts)-1 {
			return
		}
		p, _ := s.step(o.at, bolts[giver], down)
		p, grown := s.step(p, bolts[len(bolts)-1], up)
		if !grown || !s.isNew(p) {
			return
		}
		o = s.try(p)
	}
}
