package tuning

import "slices"

// evolve is a steady genetic algorithm, after Liao et al.'s Gunther: parents by tournament,
// uniform crossover, mutation, and a child in place of the worst.
func evolve(s *search) {
	size := min(max(2*len(s.Space), 6), 12)
	var population []outcome
	for range size {
		population = append(population, s.tryAnyNew())
	}
	parent := func() point {
		return s.best([]outcome{population[s.random.IntN(size)], population[s.random.IntN(size)]}).at
	}
	for {
		child, other := slices.Clone(parent()), parent()
		for i, d := range s.Space {
			if s.random.IntN(len(child)+1) == 0 {
				child[i] = s.random.IntN(len(d.Values))
			} else if s.random.IntN(2) == 0 {
				child[i] = other[i]
			}
		}
		isNew := s.isNew(child)
		if o := s.try(child); isNew {
			population = append(population, o)
			slices.SortStableFunc(population, s.order)
			population = population[:size]
		}
	}
}
