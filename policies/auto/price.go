package auto

import (
	"math"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/auto/internal/schedule"
)

const (
	// A restart counts as so many times its pause for all executors: it is worked off, and it may go wrong.
	aversion = 8
	// Where the pause itself breaks the goal, it counts as so many times more.
	breach = 4
	// withWidths is the hours of all executors that a restart must save where most sizes need none.
	withWidths = 12
	// prohibitive is more than any day's executors cost.
	prohibitive = 1e7
)

// solveInBudget finds the price at which the day's restarts leave a reserve, and the plan at that price.
func (r *round) solveInBudget(solver *schedule.Solver, h *horizon) schedule.Plan {
	const closeEnough, tries = 1.3, 5
	allowed := float64(max(r.Limits.RestartsPerDay-1, 1))
	reserve := min(max(0.12*allowed, 1)+2*r.course.path.JumpsPerDay, 0.5*allowed)
	least, most := r.priceRange(h)
	var plan schedule.Plan
	for range tries {
		r.Price = min(max(r.Price, least), most)
		r.setPrices(h)
		plan = solver.Solve(h.Problem)
		// Restarts fall by about the root of their price.
		excess := min(max(plan.Restarts[len(h.Steps)-1]/(allowed-reserve), 0.5), 3)
		if excess < closeEnough && excess > 1/closeEnough || excess < 1 && r.Price == least || excess > 1 && r.Price == most {
			r.Price *= math.Pow(excess, 0.3)
			break
		}
		r.Price *= excess * excess
	}
	if short, until := r.shortage(h, plan, reserve/2); short > 0.1 {
		for t := range until + 1 {
			h.Steps[t].Price *= math.Pow(3, min(short, 4))
		}
		plan = solver.Solve(h.Problem)
	}
	// The last restart before a freeze, or of the budget, must do until there can be another.
	var barredFor time.Duration
	if r.Limits.FreezeNear {
		barredFor = 24 * time.Hour
	} else if r.Limits.RestartsLeft == 1 && plan.Choices[0] != schedule.Keep {
		barredFor, h.MustRestart = r.nextReturn(), true
	}
	if barredFor == 0 {
		return plan
	}
	for t := 1; t < len(h.Steps) && h.starts[t] < barredFor; t++ {
		h.Steps[t].Price = min(30*max(h.Steps[t].Price, most/24), prohibitive)
	}
	return solver.Solve(h.Problem)
}

// priceRange returns what a restart costs by itself, and the price beyond which a dearer one changes nothing.
func (r *round) priceRange(h *horizon) (least, most float64) {
	var typical, atPeak float64
	for _, step := range h.Steps {
		typical += min(step.Peak, r.top) * step.Hours / 24
	}
	atPeak = float64(r.executorsFor(max(h.peak, r.history.Peak(24*time.Hour))))
	least = aversion * r.pause().Hours() * float64(r.executorsFor(typical))
	if r.slack() == 0 {
		least *= breach
	}
	if slices.ContainsFunc(r.Components, func(c in.Component) bool { return c.Narrowable }) {
		least = max(least, withWidths*atPeak)
	}
	return least, max(least, 24*atPeak)
}

// setPrices makes a restart dearer where there is more load for it to hold up.
func (r *round) setPrices(h *horizon) {
	for t := range h.Steps {
		h.Steps[t].Price = r.Price * (0.85 + 0.25*h.Steps[t].Peak/max(h.peak, 1e-9))
	}
}

// shortage returns by how many restarts the plan cuts into a reserve at worst, and in which step. Each
// restart returns to the budget a day after it was used.
func (r *round) shortage(h *horizon, plan schedule.Plan, reserve float64) (worst float64, step int) {
	used, left := r.Limits.RestartsUsed, float64(r.Limits.RestartsLeft)
	for t, start := range h.starts {
		for len(used) > 0 && used[0].Add(24*time.Hour).Before(r.now.Add(start)) {
			used, left = used[1:], left+1
		}
		if short := plan.Restarts[t] + reserve - left; short >= worst {
			worst, step = short, t
		}
	}
	return worst, step
}

func (r *round) nextReturn() time.Duration {
	if used := r.Limits.RestartsUsed; len(used) > 0 {
		return max(used[0].Add(24*time.Hour).Sub(r.now), replanEvery)
	}
	return 24 * time.Hour
}

// executorsFor returns the executors of spouts and bolts that carry a load with no margin.
func (r *round) executorsFor(load float64) (total int) {
	for i, stage := range r.Stages {
		switch role := r.Components[i].Role; {
		case role != in.Spout && role != in.Bolt:
		case r.isSized(i):
			total += r.fit(i, 1, min(load, r.top))
		default:
			total += stage.Present
		}
	}
	return total
}
