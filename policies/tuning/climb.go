package tuning

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// The paper gives neither the first neighbourhood nor by how much it shrinks.
const firstSide, shrinkBy = 0.8, 5.0 / 6

// climb is the paper's hill climbing, from some initial samples.
func climb(s *search, initial []point) {
	for top := s.best(s.tryAll(initial)); ; top = restart(s) {
		for side := firstSide; side >= s.advice.threshold; {
			near := s.grid.around(top.at, side)
			samples := slices.DeleteFunc(s.spread(near, s.advice.localSamples),
				func(p point) bool { return !s.isNew(p) })
			if len(samples) == 0 {
				break
			}
			local := append(s.tryAll(samples), top)
			top, side = s.best(local), side*shrinkBy
			for range 2 {
				guess := s.try(fittedBest(s, local, near, top.at))
				local = append(local, guess)
				if s.better(guess, top) {
					top, side = guess, side/shrinkBy
					break
				}
			}
		}
	}
}

// restart samples the whole space until it finds a place that is good enough to climb from.
func restart(s *search) outcome {
	for {
		before := s.history
		if top := s.best(s.tryAll(s.spread(s.grid.whole(), s.advice.restartSamples))); s.beats(top,
			before) >= s.advice.restartShare {
			return top
		}
	}
}

// fittedBest takes each dimension to the top of a parabola through the local samples. It is fitted
// to their ranks, as the objective is infinite below the floor.
func fittedBest(s *search, local []outcome, near box, top point) point {
	guess := slices.Clone(top)
	for i, d := range s.Space {
		distinct := map[int]bool{}
		for _, o := range local {
			distinct[o.at[i]] = true
		}
		terms := min(len(distinct), 3)
		powers := func(place int) []float64 {
			return []float64{1, d.share(place), d.share(place) * d.share(place)}[:terms]
		}
		design := mat.NewDense(len(local), terms, nil)
		ranks := mat.NewVecDense(len(local), nil)
		for row, o := range local {
			design.SetRow(row, powers(o.at[i]))
			ranks.SetVec(row, s.beats(o, local))
		}
		var fit mat.VecDense
		if terms < 2 || fit.SolveVec(design, ranks) != nil {
			continue
		}
		highest := math.Inf(-1)
		for place := d.place(near.low[i]); place <= d.place(near.high[i]); place++ {
			if height := floats.Dot(fit.RawVector().Data, powers(place)); height > highest {
				guess[i], highest = place, height
			}
		}
	}
	return guess
}

// divideCores gives the initial samples of mhc: a spout and an acker for each worker, and the other
// cores to the bolts by a flat Dirichlet distribution.
func divideCores(s *search) []point {
	samples := s.spread(s.grid.whole(), s.advice.samples)
	bolts := s.withRole(Bolt)
	for _, p := range samples {
		for _, w := range s.withRole(Workers) {
			for _, i := range slices.Concat(s.withRole(Spout), s.withRole(Ackers)) {
				p[i] = s.Space[i].nearest(s.Space[w].Values[p[w]])
			}
		}
		weights := make([]float64, len(bolts))
		for n := range weights {
			weights[n] = s.random.ExpFloat64()
		}
		cores := s.coresForBolts(p)
		for n, i := range bolts {
			p[i] = s.Space[i].nearest(cores * weights[n] / floats.Sum(weights))
		}
	}
	return samples
}
