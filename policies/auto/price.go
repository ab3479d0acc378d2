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
	restartAversion = 8
	// Where the pause itself breaks the goal, it counts as so many times more.
	goalBreachFactor = 4
	// hoursSavedWithWidths is the hours of all executors that a restart must save where no bolt needs any.
	hoursSavedWithWidths = 12
	// The price rises by scarcity for each restart that the reserve lacks, and by lastRestart while none is left.
	scarcity, lastRestart = 1.25, 4
)

// solveInBudget finds the price at which the day's restarts leave a reserve, and the plan at that price.
func (r *round) solveInBudget(solver *schedule.Solver, h *horizon) schedule.Plan {
	allowed := float64(max(r.Limits.RestartsPerDay-1, 1))
	// A leap takes a restart to grow, and another to shrink.
	reserve := min(max(0.12*allowed, 1)+2*r.plan.path.JumpsPerDay, max(0.35*allowed, 0.5))
	// The guard keeps half of the budget for growth. The plan leaves most of that, or its shrinks would be refused.
	reserve = max(reserve, float64(r.restartsToShrink())*2/3)
	plan := r.findPrice(solver, h, max(allowed-reserve, 0.5))
	if short, until := r.shortage(h, plan, reserve); short > 0.1 {
		for t := range until + 1 {
			h.Steps[t].Price *= math.Pow(scarcity, min(short, 4))
		}
		plan = solver.Solve(h.Problem)
	}
	// The last restart before a freeze, or of the budget, must do until there can be another.
	barredFor, price := time.Duration(0), lastRestart*h.Steps[0].Price
	if r.Limits.FreezeNear {
		_, most := r.priceRange(h)
		barredFor, price = 24*time.Hour, 2*most
	} else if r.Limits.RestartsLeft == 1 && plan.Choices[0] != schedule.Keep {
		barredFor, h.MustRestart = r.nextReturn(), true
		price = max(price, 2*barredFor.Hours()*float64(r.executorsFor(h.typical)))
	}
	if barredFor == 0 {
		return plan
	}
	for t := 1; t < len(h.Steps) && h.starts[t] < barredFor; t++ {
		h.Steps[t].Price = price
	}
	return solver.Solve(h.Problem)
}

// restartsToShrink returns how many restarts must be left for the guard to pass a shrink:
// half of the budget, and one for growth after it.
func (r *round) restartsToShrink() int {
	return max((r.Limits.RestartsPerDay+1)/2, 2)
}

// findPrice moves the price towards the one at which a day has so many restarts, and returns the plan at it. It is
// slow to follow the load: a restart that is saved in a quiet hour is worth most in a burst.
func (r *round) findPrice(solver *schedule.Solver, h *horizon, restarts float64) (plan schedule.Plan) {
	const firstTries, closeEnough = 5, 1.2
	const memory = 72 * time.Hour
	least, most := r.priceRange(h)
	elapsed := min(r.now.Sub(r.PricedAt).Abs(), replanEvery)
	r.PricedAt, r.PricedFor = r.now, min(r.PricedFor+elapsed, memory)
	for try := range firstTries {
		r.Price = min(max(r.Price, least/4), most)
		r.setPrices(h, max(r.Price, least))
		plan = solver.Solve(h.Problem)
		// Restarts fall by about the root of their price.
		excess := min(plan.Restarts[len(h.Steps)-1]/restarts, 4)
		if r.PricedFor > time.Hour || excess < closeEnough && (excess > 1/closeEnough || r.Price <= least) || try == firstTries-1 {
			r.Price *= math.Exp(2 * (excess - 1) * float64(elapsed) / float64(max(r.PricedFor, time.Hour)))
			break
		}
		r.Price = max(r.Price, least) * max(excess*excess, 0.25)
	}
	return plan
}

// priceRange returns what a restart costs by itself, and the price beyond which a dearer one changes nothing.
func (r *round) priceRange(h *horizon) (least, most float64) {
	atPeak := float64(r.executorsFor(max(h.peak, r.history.Peak(24*time.Hour))))
	least = restartAversion * r.pause().Hours() * float64(r.executorsFor(h.typical))
	if r.slack() == 0 {
		least *= goalBreachFactor
	}
	if slices.ContainsFunc(r.Components, func(c in.Component) bool { return c.Narrowable }) &&
		!slices.ContainsFunc(r.Components, func(c in.Component) bool { return c.Role == in.Bolt && !c.Narrowable && !c.Spare }) {
		least = max(least, hoursSavedWithWidths*atPeak)
	}
	return least, max(least, 24*atPeak)
}

// setPrices makes a restart dearer where there is more load for it to hold up.
func (r *round) setPrices(h *horizon, price float64) {
	for t := range h.Steps {
		h.Steps[t].Price = price * (0.93 + 0.1*h.Steps[t].Peak/max(h.peak, 1e-9))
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
			total += r.fit(i, 1, min(load, r.maxLoad))
		default:
			total += stage.Present
		}
	}
	return total
}
