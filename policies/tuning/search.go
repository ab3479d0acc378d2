package tuning

import (
	"math/rand/v2"
	"slices"
)

// A method is written as if each trial were a call. It is run from its start for each choice: the
// stored trials answer, and the first call that they cannot answer ends it. So a run needs no other state.
type method struct {
	name, summary string
	run           func(*search)
}

var methods = []method{
	{"bayes", "constrained Bayesian optimization", bayes},
	{"hc", "hill climbing", func(s *search) { climb(s, s.spread(s.grid.whole(), s.advice.samples)) }},
	{"mhc", "hill climbing from ways to divide the cores", func(s *search) { climb(s, divideCores(s)) }},
	{"rb", "rules", followRules},
	{"ga", "a genetic algorithm", evolve},
	{"rrs", "recursive random search", recurse},
	{"random", "chance", func(s *search) {
		for {
			s.tryAnyNew()
		}
	}},
}

// Methods lists their names, the default first. Each has a policy named "tune-NAME".
func Methods() (names []string) {
	for _, m := range methods {
		names = append(names, m.name)
	}
	return names
}

// outcome is a trial that a method has asked for.
type outcome struct {
	Trial
	at point
}

// choice unwinds a method. It is nil if nothing is left to try.
type choice point

type search struct {
	*Run
	grid   *grid
	random *rand.Rand
	// stored are all trials, and seen those that the method has come to.
	stored, seen map[string]outcome
	history      []outcome
	// idle counts the calls in a row that asked for nothing new.
	idle int
}

// choose returns the settings of the next trial, or nil if the method has ended.
func (r *Run) choose() (values Values) {
	s := &search{
		Run: r, grid: r.grid, random: rand.New(rand.NewPCG(r.Seed, 0)), stored: map[string]outcome{},
		seen: map[string]outcome{},
	}
	if s.grid == nil {
		s.grid = newGrid(r.Space, r.Untuned)
	}
	for _, t := range r.Trials {
		if p, onGrid := s.grid.locate(t.Values); onGrid && t.Purpose != Repeat {
			s.stored[p.key()] = outcome{t, p}
		}
	}
	defer func() {
		switch ended := recover().(type) {
		case nil:
		case choice:
			if ended != nil {
				values = s.grid.values(point(ended))
			}
		default:
			panic(ended)
		}
	}()
	methods[slices.Index(Methods(), r.Method)].run(s)
	return nil
}

func (s *search) isNew(p point) bool {
	_, seen := s.seen[s.grid.snap(p).key()]
	return !seen
}

// try returns how the nearest possible point did.
func (s *search) try(p point) outcome {
	const maxIdle = 100
	p = s.grid.snap(p)
	if o, seen := s.seen[p.key()]; seen {
		s.idle++
		if s.idle > maxIdle {
			// The method keeps asking for points that it has already tried.
			s.tryAnyNew()
		}
		return o
	}
	o, stored := s.stored[p.key()]
	if !stored {
		panic(choice(p))
	}
	s.seen[p.key()], s.history, s.idle = o, append(s.history, o), 0
	return o
}

func (s *search) tryAll(points []point) (outcomes []outcome) {
	for _, p := range points {
		outcomes = append(outcomes, s.try(p))
	}
	return outcomes
}

func (s *search) tryAnyNew() outcome {
	const draws = 200
	for range draws {
		if p := s.grid.any(s.random); s.isNew(p) {
			return s.try(p)
		}
	}
	if i := slices.IndexFunc(s.grid.listed, s.isNew); i >= 0 {
		return s.try(s.grid.listed[i])
	}
	s.note("Every point of the space has been tried.")
	panic(choice(nil))
}

func (s *search) order(a, b outcome) int { return s.compare(a.Trial, b.Trial) }

func (s *search) better(a, b outcome) bool { return s.order(a, b) < 0 }

func (s *search) best(outcomes []outcome) outcome { return slices.MinFunc(outcomes, s.order) }

// beats returns the share of some outcomes that one is better than.
func (s *search) beats(o outcome, others []outcome) float64 {
	beaten := 0.0
	for _, other := range others {
		if s.better(o, other) {
			beaten++
		}
	}
	return beaten / float64(len(others))
}

func (s *search) withRole(role Role) (places []int) {
	for i, d := range s.Space {
		if d.Role == role {
			places = append(places, i)
		}
	}
	return places
}

// coresForBolts is the paper's equation 4. Where the cores are unknown, it is half of what the bolts could have.
func (s *search) coresForBolts(p point) (cores float64) {
	if s.Cores == 0 {
		for _, i := range s.withRole(Bolt) {
			cores += (s.Space[i].Values[0] + slices.Max(s.Space[i].Values)) / 2
		}
		return cores
	}
	cores = float64(s.Cores - s.Untuned)
	for _, i := range slices.Concat(s.withRole(Spout), s.withRole(Ackers)) {
		cores -= s.Space[i].Values[p[i]]
	}
	return cores
}
