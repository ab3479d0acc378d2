package tuning

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// maxModelled bounds the trials in the models, whose cost is cubic.
	maxModelled = 80
	// Of a space that is too large to list, so many points are weighed, at random and near the best.
	randomCandidates, nearCandidates = 1500, 1500
)

// bayes tries where the expected gain in latency, times the chance of meeting the floor, is greatest.
// Each has its own model, so the objective's step at the floor is never modelled.
func bayes(s *search) {
	first := min(len(s.Space)+5, 10)
	if s.Start != nil {
		p := make(point, len(s.Space))
		for i, d := range s.Space {
			p[i] = d.atLeast(s.Start[d.Name])
		}
		s.try(p)
		first--
	}
	s.tryAll(s.spread(s.grid.whole(), first))

	// From here on a choice depends only on the trials, so none is worked out twice.
	s.seen = s.stored
	s.random = rand.New(rand.NewPCG(s.Seed, uint64(len(s.Trials))))
	if m, fitted := fitModels(s); fitted {
		var best point
		highest := math.Inf(-1)
		for _, p := range candidates(s) {
			if !s.isNew(p) {
				continue
			}
			if promise := m.logPromise(m.at(p)); promise > highest {
				best, highest = p, promise
			}
		}
		if best != nil {
			s.try(best)
		}
	}
	s.tryAnyNew()
}

type models struct {
	latency, throughput *process
	// reached is set once a trial has met the floor. The best such has a latency of 0 in the model.
	floor     float64
	reached   bool
	positions [][]float64
}

func fitModels(s *search) (m models, fitted bool) {
	trials := slices.DeleteFunc(s.Standings(), func(t Trial) bool { return len(t.Values) < len(s.Space) })
	if len(trials) < 2 || trials[0].Failure != "" {
		return m, false
	}
	if half := maxModelled / 2; len(trials) > maxModelled {
		s.random.Shuffle(len(trials)-half,
			func(i, j int) { trials[half+i], trials[half+j] = trials[half+j], trials[half+i] })
		trials = trials[:maxModelled]
	}
	var everywhere, measured [][]float64
	var throughputs, latencies []float64
	for _, t := range trials {
		var x []float64
		for _, d := range s.Space {
			x = append(x, d.position(t.Values[d.Name]))
		}
		// A failure counts as no throughput, and says nothing of latency.
		everywhere = append(everywhere, x)
		throughputs = append(throughputs, t.Throughput)
		if t.Failure == "" {
			measured = append(measured, x)
			latencies = append(latencies, t.Latency)
		}
	}
	// Beyond some 30% from the leader, differences are damped: how much worse a bad trial is matters little.
	const near = 0.3
	logOf := logScale(latencies)
	for i := range latencies {
		latencies[i] = math.Asinh((logOf(latencies[i]) - logOf(trials[0].Latency)) / near)
	}
	m.floor, m.reached = s.Floor, s.Meets(trials[0])
	m.latency = fitProcess(measured, latencies)
	m.throughput = fitProcess(everywhere, throughputs)
	for _, d := range s.Space {
		var positions []float64
		for _, value := range d.Values {
			positions = append(positions, d.position(value))
		}
		m.positions = append(m.positions, positions)
	}
	return m, true
}

// logScale has room for a zero, which a table may have.
func logScale(values []float64) func(float64) float64 {
	least := math.Inf(1)
	for _, value := range values {
		if value > 0 {
			least = min(least, value)
		}
	}
	return func(value float64) float64 { return math.Log(max(value, min(least, 1e300)/2)) }
}

func (m models) at(p point) []float64 {
	x := make([]float64, len(p))
	for i, place := range p {
		x[i] = m.positions[i][place]
	}
	return x
}

// logPromise is in logarithms, since far from the floor all chances would round to zero.
func (m models) logPromise(x []float64) float64 {
	const farOut = -6
	mean, deviation := m.throughput.predict(x)
	z := (mean - m.floor) / deviation
	chance := math.Log(distuv.UnitNormal.CDF(z))
	if z < farOut {
		chance = distuv.UnitNormal.LogProb(z) - math.Log(-z)
	}
	if !m.reached {
		return chance
	}
	mean, deviation = m.latency.predict(x)
	z = -mean / deviation
	if z < farOut {
		return chance + math.Log(deviation/(z*z)) + distuv.UnitNormal.LogProb(z)
	}
	return chance + math.Log(deviation*(z*distuv.UnitNormal.CDF(z)+distuv.UnitNormal.Prob(z)))
}

func candidates(s *search) (list []point) {
	if n := len(s.grid.listed); n > 0 && n <= maxListed {
		return s.grid.listed
	}
	for range randomCandidates {
		list = append(list, s.grid.any(s.random))
	}
	var leaders []point
	for _, t := range s.Standings() {
		if p, onGrid := s.grid.locate(t.Values); onGrid && len(leaders) < 5 {
			leaders = append(leaders, p)
		}
	}
	for n := range nearCandidates * min(len(leaders), 1) {
		p := leaders[n%len(leaders)]
		for range 1 + s.random.IntN(3) {
			i := s.random.IntN(len(p))
			reach := max(1, len(s.Space[i].Values)/4)
			p, _ = s.step(p, i, s.random.IntN(2*reach+1)-reach)
		}
		// Looking for the nearest row of a large table would take too long.
		if s.grid.rows == nil || s.grid.rows[p.key()] != nil {
			list = append(list, s.grid.snap(p))
		}
	}
	return list
}
