package tuning

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// hypercube returns n samples with one in each nth of every dimension.
func hypercube(random *rand.Rand, n, dimensions int) [][]float64 {
	samples := make([][]float64, n)
	for range dimensions {
		for i, stratum := range random.Perm(n) {
			samples[i] = append(samples[i], (float64(stratum)+random.Float64())/float64(n))
		}
	}
	return samples
}

func closestPair(samples [][]float64) float64 {
	least := math.Inf(1)
	for i := range samples {
		for j := range i {
			least = min(least, floats.Distance(samples[i], samples[j], 2))
		}
	}
	return least
}

// maximin returns the best spread of several Latin hypercubes.
func maximin(random *rand.Rand, n, dimensions int) (best [][]float64) {
	const designs = 20
	widest := -1.0
	for range designs {
		samples := hypercube(random, n, dimensions)
		if gap := closestPair(samples); gap > widest {
			best, widest = samples, gap
		}
	}
	return best
}

// spread is the paper's mLHS: such a design within a box, mapped onto the values there are.
func (s *search) spread(b box, n int) (points []point) {
	for _, shares := range maximin(s.random, n, len(s.Space)) {
		points = append(points, s.grid.at(b.scale(shares)))
	}
	return points
}
