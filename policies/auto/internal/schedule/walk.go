package schedule

import (
	"math"
	"math/rand/v2"
)

const (
	// The error has so many levels, out to Reach deviations on either side of none.
	levels, noError = 19, levels / 2
	samples         = 32
)

// Reach is the deviations beyond which no error is planned for.
const Reach = 3.0

// newDraws always gives the same, so that one problem has one plan.
func newDraws() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

// walk is how the forecast's error wanders: it fades, and gets a new part with tails that are heavier than normal.
type walk struct {
	lasting float64
	factors [levels]float64
	byHours map[float64]*[levels][]move
}

type move struct {
	to     int
	chance float32
}

func deviationsAt(level int) float64 { return Reach * float64(level-noError) / noError }

func newWalk(p Problem) *walk {
	w := &walk{lasting: p.Lasting, byHours: map[float64]*[levels][]move{}}
	for level := range w.factors {
		w.factors[level] = math.Exp(p.Deviation * deviationsAt(level))
	}
	return w
}

func (w *walk) moves(hours float64) *[levels][]move {
	if known := w.byHours[hours]; known != nil {
		return known
	}
	const negligible = 0.002
	all, kept := new([levels][]move), math.Pow(w.lasting, hours)
	scale := math.Sqrt(3*(1-kept*kept)) / math.Pi
	for from := range all {
		var below, taken float64
		for to := range levels {
			upTo := 1.0
			if to < levels-1 {
				upTo = 1 / (1 + math.Exp((kept*deviationsAt(from)-(deviationsAt(to)+deviationsAt(to+1))/2)/scale))
			}
			if chance := upTo - below; chance > negligible {
				all[from] = append(all[from], move{to, float32(chance)})
				taken += chance
			}
			below = upTo
		}
		for i := range all[from] {
			all[from][i].chance /= float32(taken)
		}
	}
	w.byHours[hours] = all
	return all
}

func (w *walk) next(level int, hours float64, draw float32) int {
	for _, m := range w.moves(hours)[level] {
		draw -= m.chance
		if draw < 0 {
			return m.to
		}
	}
	return level
}
