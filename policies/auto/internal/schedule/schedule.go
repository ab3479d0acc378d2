// Package schedule plans sizes over time for a load that is only roughly known, by dynamic programming
// over the time, the size, and the forecast's error. A margin is thus bought wherever it costs less than
// the restarts that it spares.
package schedule

import (
	"math"
	"slices"
	"sort"
)

// Candidate is one choice of sizes.
type Candidate struct {
	// Capacity is the load that it carries.
	Capacity float64
	// Cost is that of an hour.
	Cost float64
}

// Step is a span of the horizon.
type Step struct {
	Hours float64
	// Peak is the load that must be carried throughout, and Entry the one that a restart at its start must
	// be sized for.
	Peak, Entry float64
	// Price is that of a restart.
	Price float64
}

// Problem is all that a plan depends on.
type Problem struct {
	// Candidates are in ascending order. A load beyond the last is taken to be just what that one carries.
	Candidates []Candidate
	Present    Candidate
	Steps      []Step
	// Deviation is that of the error's logarithm in the long run, and Lasting the share of an error that is
	// left after an hour.
	Deviation, Lasting float64
	// MustRestart rules out keeping the present sizes in the first step.
	MustRestart bool
}

// Keep is the choice of the present sizes.
const Keep = -1

// Plan is the best schedule.
type Plan struct {
	// Choices holds each step's candidate if the forecast comes true, or Keep where there is no restart.
	Choices []int
	// Restarts is how many to expect, up to the end of each step.
	Restarts []float64
}

// Solver holds scratch buffers. Its zero value is ready.
type Solver struct {
	// costs is by step, error and size, for all that follows. The last size is the present one.
	costs []float32
	// best is the candidate to restart to, by step and error, and its cost with the price.
	best  []choice
	value []float32
	sizes int
}

type choice struct {
	candidate int
	cost      float32
}

var tooSmall = float32(math.Inf(1))

// Solve needs at least one candidate and one step.
func (s *Solver) Solve(p Problem) Plan {
	s.sizes = len(p.Candidates) + 1
	s.costs = resized(s.costs, len(p.Steps)*levels*s.sizes)
	s.best = resized(s.best, len(p.Steps)*levels)
	s.value = resized(s.value, levels*s.sizes)
	clear(s.value)
	errs := newWalk(p)
	for t := len(p.Steps) - 1; t >= 0; t-- {
		for e := range levels {
			s.weigh(&p, t, e, errs)
		}
		for e := range levels {
			restart := s.best[t*levels+e].cost
			value := s.value[e*s.sizes:]
			for size, cost := range s.row(t, e) {
				value[size] = restart
				if cost < restart {
					value[size] = cost
				}
			}
		}
	}
	return s.follow(&p, errs)
}

func resized[T any](list []T, n int) []T { return slices.Grow(list[:0], n)[:n] }

func (s *Solver) row(t, e int) []float32 { return s.costs[(t*levels+e)*s.sizes:][:s.sizes] }

// weigh works out what each size costs from one step on, given the values of the next.
func (s *Solver) weigh(p *Problem, t, e int, errs *walk) {
	step := p.Steps[t]
	row := s.row(t, e)
	top := p.Candidates[len(p.Candidates)-1].Capacity
	peak := min(step.Peak*errs.factors[e], top)
	first := p.fit(peak)
	for size := range first {
		row[size] = tooSmall
	}
	open := row[first:]
	for i, r := range p.Candidates[first:] {
		open[i] = float32(step.Hours * r.Cost)
	}
	present := &row[s.sizes-1]
	*present = float32(step.Hours * p.Present.Cost)
	for _, move := range errs.moves(step.Hours)[e] {
		next := s.value[move.to*s.sizes+first:][:len(open)]
		for i, value := range next {
			open[i] += move.chance * value
		}
	}
	if t == 0 && p.MustRestart || t > 0 && p.Present.Capacity < peak {
		*present = tooSmall
	}
	best := max(first, p.fit(min(step.Entry*errs.factors[e], top)))
	for size := best + 1; size < len(p.Candidates); size++ {
		if row[size] < row[best] {
			best = size
		}
	}
	s.best[t*levels+e] = choice{best, row[best] + float32(step.Price)}
}

func (p *Problem) fit(load float64) int {
	return sort.Search(len(p.Candidates)-1, func(i int) bool { return p.Candidates[i].Capacity >= load })
}

// follow applies the choices to the forecast itself, and to a fixed sample of errors.
func (s *Solver) follow(p *Problem, errs *walk) Plan {
	plan := Plan{Choices: make([]int, len(p.Steps)), Restarts: make([]float64, len(p.Steps))}
	choose := func(t, e int, size *int) int {
		best := s.best[t*levels+e]
		if s.row(t, e)[*size] <= best.cost {
			return Keep
		}
		*size = best.candidate
		return best.candidate
	}
	size := s.sizes - 1
	for t := range p.Steps {
		plan.Choices[t] = choose(t, noError, &size)
	}
	draws := newDraws()
	for range samples {
		size, e, count := s.sizes-1, noError, 0.0
		for t, step := range p.Steps {
			if choose(t, e, &size) != Keep {
				count++
			}
			plan.Restarts[t] += count / samples
			e = errs.next(e, step.Hours, draws.Float32())
		}
	}
	return plan
}
