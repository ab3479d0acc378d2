package auto

import (
	"cmp"
	"math"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/auto/internal/schedule"
)

const (
	// restartAversion is how many times its pause a restart costs on all that is paid for. The pause must be
	// worked off, and the restart may go wrong.
	restartAversion = 8
	// goalBreachFactor multiplies that where the pause itself breaks the goal.
	goalBreachFactor = 4
	// The price rises by scarcity for each restart that the reserve lacks, and by lastRestart while none is left.
	scarcity, lastRestart = 1.25, 4
)

// pricer puts a price on a restart, in hours of the unit that is paid for, at which a day's plan fits the budget.
type pricer struct {
	*observation
	demand   *demand
	capacity *capacity
	learned  *learned
	solver   *schedule.Solver
	horizon  *horizon
}

// solveInBudget finds the price at which the day's restarts leave a reserve, and the plan at that price.
func (p pricer) solveInBudget(jumpsPerDay float64) schedule.Plan {
	h, limits := p.horizon, &p.flow.Limits
	allowed := float64(max(limits.RestartsPerDay-1, 1))
	// A jump in load takes one restart to grow, and another to shrink.
	reserve := min(max(0.12*allowed, 1)+2*jumpsPerDay, max(0.35*allowed, 0.5))
	// The guard keeps half of the budget for growth. The plan leaves most of that, or its shrinks would be refused.
	reserve = max(reserve, float64(restartsToShrink(limits))*2/3)
	solution := p.findPrice(max(allowed-reserve, 0.5))
	if short, until := p.shortage(solution, reserve); short > 0.1 {
		for t := range until + 1 {
			h.Steps[t].Price *= math.Pow(scarcity, min(short, 4))
		}
		solution = p.solver.Solve(h.Problem)
	}

	// Before a freeze, or with the budget's last restart, the sizes must do until a restart is allowed again.
	var barredFor time.Duration
	var price float64
	switch {
	case limits.FreezeNear:
		_, highest := p.priceRange()
		barredFor, price = day, 2*highest
	case limits.RestartsLeft == 1 && solution.Choices[0] != schedule.Keep:
		barredFor, h.MustRestart = p.untilBudgetReturns(), true
		price = max(lastRestart*h.Steps[0].Price, 2*barredFor.Hours()*p.capacity.costFor(h.typical))
	default:
		return solution
	}
	for t := 1; t < len(h.Steps) && h.starts[t] < barredFor; t++ {
		h.Steps[t].Price = price
	}
	return p.solver.Solve(h.Problem)
}

// restartsToShrink returns how many restarts must be left for the guard to pass a shrink:
// half of the budget, and one for growth after it.
func restartsToShrink(limits *instrumentation.Limits) int { return max((limits.RestartsPerDay+1)/2, 2) }

// findPrice moves the price towards the one at which a day has so many restarts, and returns the plan at it.
// The price follows the load slowly, so that restarts saved in quiet hours are there for a burst.
func (p pricer) findPrice(restarts float64) (solution schedule.Plan) {
	const maxTries, closeEnough, memory = 5, 1.2, 72 * time.Hour
	l, h := p.learned, p.horizon
	if cmp.Or(l.PriceUnit, executors) != p.capacity.unit {
		l.Price, l.PricedFor, l.PriceUnit = 0, 0, p.capacity.unit
	}
	lowest, highest := p.priceRange()
	elapsed := min(p.now.Sub(l.PricedAt).Abs(), replanEvery)
	l.PricedAt, l.PricedFor = p.now, min(l.PricedFor+elapsed, memory)
	for try := range maxTries {
		l.Price = min(max(l.Price, lowest/4), highest)
		p.setPrices(max(l.Price, lowest))
		solution = p.solver.Solve(h.Problem)
		excess := min(solution.Restarts[len(h.Steps)-1]/restarts, 4)
		fits := excess < closeEnough && (excess > 1/closeEnough || l.Price <= lowest)
		// Only in its first hour is the price searched for within one plan.
		if fits || l.PricedFor > time.Hour || try == maxTries-1 {
			l.Price *= math.Exp(2 * (excess - 1) * float64(elapsed) / float64(max(l.PricedFor, time.Hour)))
			break
		}
		// Restarts fall by about the square root of their price.
		l.Price = max(l.Price, lowest) * max(excess*excess, 0.25)
	}
	return solution
}

// priceRange returns what a restart costs by itself, and the price beyond which a higher one changes nothing.
func (p pricer) priceRange() (lowest, highest float64) {
	atPeak := p.capacity.costFor(max(p.horizon.peak, p.learned.history.Peak(day)))
	lowest = restartAversion * p.demand.pause().Hours() * p.capacity.costFor(p.horizon.typical)
	if p.demand.slack() == 0 {
		lowest *= goalBreachFactor
	}
	return lowest, max(lowest, 24*atPeak)
}

// setPrices makes a restart dearer in the steps with more load for it to hold up.
func (p pricer) setPrices(price float64) {
	h := p.horizon
	for t := range h.Steps {
		h.Steps[t].Price = price * (0.93 + 0.1*h.Steps[t].Peak/max(h.peak, 1e-9))
	}
}

// shortage returns by how many restarts a plan cuts into a reserve at worst, and in which step. Each
// restart returns to the budget a day after it was used.
func (p pricer) shortage(solution schedule.Plan, reserve float64) (worst float64, step int) {
	used, left := p.flow.Limits.RestartsUsed, float64(p.flow.Limits.RestartsLeft)
	for t, start := range p.horizon.starts {
		for len(used) > 0 && used[0].Add(day).Before(p.now.Add(start)) {
			used, left = used[1:], left+1
		}
		if short := solution.Restarts[t] + reserve - left; short >= worst {
			worst, step = short, t
		}
	}
	return worst, step
}

// untilBudgetReturns returns the time until the oldest restart returns to the budget.
func (p pricer) untilBudgetReturns() time.Duration {
	if used := p.flow.Limits.RestartsUsed; len(used) > 0 {
		return max(used[0].Add(day).Sub(p.now), replanEvery)
	}
	return day
}
