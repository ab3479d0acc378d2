package auto

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/auto/internal/cycles"
	"github.com/weir-sidecar/weir/policies/auto/internal/schedule"
	"github.com/weir-sidecar/weir/policies/internal/prose"
)

const (
	// replanEvery is also the length of each plan's first step.
	replanEvery = 5 * time.Minute
	// The plan has shortSteps after that, and then steps of longStep to the end of a day.
	shortSteps, longStep = 30, 30 * time.Minute
	// A load has moved, or moved much, once it differs by these shares.
	moved, movedMuch = 0.04, 0.12
	// minMargin keeps a load that follows no cycle from outgrowing new sizes by its first slight rise.
	minMargin = 1.06
)

// planner plans the sizes for a day ahead, and so decides whether to restart now.
type planner struct {
	*observation
	demand   *demand
	capacity *capacity
	learned  *learned
	costs    *costState
	plan     *plan
}

// plan is the planner's latest result. It is kept between cycles.
type plan struct {
	// forecast is nil once there is more history.
	forecast *cycles.Forecast
	path     cycles.Path
	at       time.Time
	// level is the load at that time, and entry the load that a restart had to carry.
	level, entry float64
	// forced is set if keeping the sizes was ruled out.
	forced bool
	// from is the layout that it began with, and wanted the one to restart to now, or nil.
	from, wanted *layout
	// covers is the load that the wanted one is good for, and saves what it costs less.
	covers, saves float64
	outlook       string
	hazard        string
	chain         []plugins.Step
	details       json.RawMessage
}

// discard has the next cycle plan again.
func (p *plan) discard() { p.from, p.wanted, p.forced = nil, nil, false }

// horizon is a problem for the solver, with what its numbers stand for.
type horizon struct {
	schedule.Problem
	// starts are by step, and layouts by candidate.
	starts  []time.Duration
	layouts []layout
	// peak and typical are the highest and the mean load.
	peak, typical float64
}

// entryLoad returns the load that a restart now must be sized for.
func (p *planner) entryLoad() float64 {
	d := p.demand
	load := p.rise(d.pause())
	if path := &p.plan.path; path.Cyclic && d.slack() > 0 {
		// If the load is about to fall, that works off a part of the pause.
		since := p.now.Sub(p.plan.at)
		load *= min(1, path.At(since+replanEvery)/max(path.At(since), 1e-9))
	}
	return max(load*d.catchUp(d.toWorkOff()+d.pause()), d.load.level*max(p.leastMargin(), p.extrapolationMargin()))
}

// leastMargin returns the multiple of the load that any new sizes carry.
func (p *planner) leastMargin() float64 {
	if p.plan.path.Cyclic {
		return 1 + p.demand.load.noise
	}
	return max(1+p.demand.load.noise, minMargin)
}

// extrapolationMargin returns the factor for growing far beyond any size that was measured, where a stage
// may well scale less than linearly.
func (p *planner) extrapolationMargin() float64 {
	const maxMargin = 0.35
	margin := 0.0
	for i, stage := range p.flow.Stages {
		c := p.capacity.stages[i].curve
		if p.capacity.isSized(i) && len(c.Points) > 0 && p.flow.Behind() {
			largest := float64(c.Points[len(c.Points)-1].Size)
			margin = max(margin, maxMargin*(1-1.5*largest/max(stage.Work, 1)))
		}
	}
	return 1 + margin
}

// isOutdated reports whether the sizes have changed since the plan.
func (p *planner) isOutdated() bool {
	from := p.plan.from
	return from == nil || !slices.Equal(from.sizes, p.capacity.startedSizes()) || from.workers != p.flow.BaseWorkers()
}

// rise returns the highest load within some time. A slope is not extended past the peak that a cycle foresees.
func (p *planner) rise(within time.Duration) float64 {
	load, path := p.demand.load, &p.plan.path
	if path.Cyclic {
		since := p.now.Sub(p.plan.at)
		if peak := highestAfter(*path, since); peak > load.level {
			return min(load.rise(within), peak)
		}
	}
	return load.rise(within)
}

// isDue reports whether a plan for the present sizes should be made again, and whether that cannot wait.
func (p *planner) isDue(forced bool, entry float64) (urgent, due bool) {
	plan, load := p.plan, p.demand.load
	urgent = forced != plan.forced || plan.wanted != nil && differs(entry, plan.entry, moved+load.noise)
	expired := p.now.Sub(plan.at).Abs() >= replanEvery
	return urgent, urgent || expired || p.hasLoadJumped()
}

func differs(a, b, by float64) bool { return math.Abs(a-b) > by*max(a, b) }

// hasLoadJumped reports whether the load is far from the one that the plan began at.
func (p *planner) hasLoadJumped() bool {
	load := p.demand.load
	return differs(load.level, p.plan.level, movedMuch+load.noise)
}

// outlook tells of the coming hours, unless the plan is of another load.
func (p *planner) outlook() string {
	if p.plan.outlook == "" || !p.hasLoadJumped() {
		return p.plan.outlook
	}
	return fmt.Sprintf("The load has gone from %s to %s since the last plan. The next is made once it settles.",
		prose.Rate(p.plan.level), prose.Rate(p.demand.load.level))
}

// replan decides whether to restart now, and to which sizes.
func (p *planner) replan(solver *schedule.Solver, forced bool, entry float64) {
	plan, load := p.plan, p.demand.load
	if plan.forecast == nil {
		plan.forecast = p.learned.history.Forecast(p.now)
	}
	plan.path, plan.at = plan.forecast.From(p.now, load.level), p.now
	plan.level, plan.entry, plan.forced = load.level, entry, forced
	plan.from, plan.wanted = &layout{p.capacity.startedSizes(), p.flow.BaseWorkers()}, nil

	h := p.newHorizon(entry)
	h.MustRestart = forced || p.risesSoon()
	prices := pricer{
		observation: p.observation, demand: p.demand, capacity: p.capacity,
		learned: p.learned, solver: solver, horizon: h,
	}
	solution := prices.solveInBudget(plan.path.JumpsPerDay)
	if choice := solution.Choices[0]; choice != schedule.Keep {
		if h.Candidates[choice].Cost < h.Present.Cost {
			choice = p.withoutLeftovers(h, choice)
		}
		wanted, candidate := h.layouts[choice], h.Candidates[choice]
		if candidate.Capacity > h.Present.Capacity {
			wanted = p.worthARestart(wanted, candidate.Capacity)
		}
		plan.wanted, plan.covers = &wanted, candidate.Capacity
		plan.saves = h.Present.Cost - p.capacity.costOf(wanted)
	}
	p.describe(h, solution)
}

// worthARestart enlarges a growth of one or two executors, which would soon need another.
func (p *planner) worthARestart(l layout, load float64) layout {
	const notch, most = 1.05, 4
	c := p.capacity
	least := c.costOf(*p.plan.from) + c.minStep()
	for limit := min(most*load, c.maxLoad); c.unit == executors && c.costOf(l) < least && load < limit; {
		load = min(notch*load, limit)
		l.sizes = c.fitAll(l.sizes, load)
	}
	return l
}

// withoutLeftovers takes a shrink all the way, if it would leave much that no later restart is spent on.
func (p *planner) withoutLeftovers(h *horizon, choice int) int {
	const much = 1.25
	least := slices.IndexFunc(h.Candidates, func(c schedule.Candidate) bool { return c.Capacity >= h.Steps[0].Entry })
	if cost := h.Candidates[choice].Cost; least >= 0 && !p.plan.path.Cyclic &&
		cost-h.Candidates[least].Cost < p.capacity.minStep() && cost > much*h.Candidates[least].Cost {
		return least
	}
	return choice
}

// risesSoon reports whether a cyclic forecast says that the load outgrows the sizes before the next plan.
func (p *planner) risesSoon() bool {
	soon := min(p.plan.path.At(replanEvery), p.capacity.maxLoad)
	tolerated := p.capacity.present() * (1 + 2*p.demand.slack().Seconds()/replanEvery.Seconds())
	return p.plan.path.Cyclic && p.capacity.canGrow() && soon > tolerated
}

func (p *planner) newHorizon(entry float64) *horizon {
	path, load, h := p.plan.path, p.demand.load, &horizon{}
	h.Deviation, h.Lasting = p.forecastError()
	// The part of the crest that noise explains is left out.
	crest := 1 + max(0, load.crest-load.noise/2)
	// A later restart gets no smaller margin than one now, or each plan would put it off until the next.
	afterPause := max(p.demand.catchUp(p.demand.pause()), p.leastMargin())
	lowest := load.level
	for at := time.Duration(0); at < day; {
		length := cycles.Step
		if n := len(h.Steps); n == 0 {
			length = replanEvery
		} else if n > shortSteps {
			length = longStep
		}
		start := path.At(at)
		peak := max(start, path.At(at+length/2), path.At(at+length)) * crest
		if len(h.Steps) < 2 {
			peak = max(peak, p.rise(replanEvery))
		}
		step := schedule.Step{Hours: length.Hours(), Peak: peak, Entry: highestAfter(path, at) * afterPause}
		h.Steps = append(h.Steps, step)
		h.starts = append(h.starts, at)
		h.typical += min(peak, p.capacity.maxLoad) * length.Hours() / 24
		h.peak = max(h.peak, peak)
		lowest = min(lowest, start)
		at += length
	}
	h.Steps[0].Entry = entry
	if !path.Cyclic {
		h.Steps[1].Entry = max(h.Steps[1].Entry, entry)
	}
	if path.Cyclic {
		h.Steps[0].Entry = max(entry, highestAfter(path, 0)*afterPause)
	}
	reach := math.Exp(schedule.Reach * h.Deviation)
	highest := min(max(h.peak*reach*afterPause, entry, 1e-3), p.capacity.maxLoad)
	c := p.capacity
	cs := listCandidates(c, lowest/reach, highest)
	h.Candidates, h.layouts, p.plan.hazard = cs.list, cs.layouts, cs.hazard
	h.Present = schedule.Candidate{Capacity: c.present(), Cost: c.costOf(*p.plan.from)}
	if !c.canGrow() {
		h.Present.Capacity = max(h.Present.Capacity, highest)
	}
	return h
}

// forecastError returns the deviation of the forecast's logarithm in the long run, and the share of an
// error that is left after an hour.
func (p *planner) forecastError() (deviation, lasting float64) {
	path, load := p.plan.path, p.demand.load
	if !path.Measured && load.settled {
		// Until there is a history, the slope of the last minutes stands in for it.
		const unseen = 0.03
		path.InAnHour = min(path.InAnHour, math.Abs(load.slope)*time.Hour.Seconds()/max(load.level, 1e-9)+unseen)
		path.InSixHours = min(path.InSixHours, math.Sqrt(6)*path.InAnHour)
	}
	// After a jump, past errors say little, and the sizes are far from any that were measured.
	jump := math.Log1p(load.level) - load.logMean
	if path.Cyclic {
		jump = path.Surprise
	}
	modelError := math.Hypot(p.costs.hourlyDrift, min(max(jump-0.2, 0)/8, 0.15))
	inAnHour := max(math.Hypot(path.InAnHour, modelError), 0.005)
	deviation = max(math.Hypot(path.InSixHours, 2*modelError), 1.1*inAnHour)
	lasting = math.Sqrt(1 - inAnHour*inAnHour/(deviation*deviation))
	// The measured errors leave out jumps. A load with many jumps also has more errors that are nearly as large.
	return deviation * (1 + 0.25*min(path.JumpsPerDay, 1)), lasting
}

// highestAfter returns the load that a restart is sized for at least, so that no other follows right after it.
func highestAfter(path cycles.Path, at time.Duration) float64 {
	return max(path.At(at+replanEvery), path.At(at+2*replanEvery), path.At(at+4*replanEvery))
}

// describe puts the coming hours into words and into the details, once for each plan.
func (p *planner) describe(h *horizon, solution schedule.Plan) {
	plan := p.plan
	d := details{
		Forecast:     newForecastDetails(plan.path, h, p.now),
		Plan:         []plannedSize{},
		RestartPrice: rounded(h.Steps[0].Price),
		Savings:      p.learned.savings(p.capacity.unit),
	}
	const maxChangesTold = 4
	var changes []string
	for t, choice := range solution.Choices {
		if choice == schedule.Keep || h.starts[t] > shownAhead {
			continue
		}
		l, candidate := h.layouts[choice], h.Candidates[choice]
		d.Plan = append(d.Plan, plannedSize{
			At: p.now.Add(h.starts[t]).UTC(), Capacity: rounded(candidate.Capacity),
			Executors: namedSizes(p.flow.Components, l.sizes), Workers: l.workers,
		})
		if len(changes) < maxChangesTold {
			size := prose.Plural(int(candidate.Cost), string(p.capacity.unit))
			changes = append(changes, size+" in all "+after(h.starts[t]))
		}
	}
	forecast := describeForecast(plan.path, d.Forecast.Load)
	planned := fmt.Sprintf("The plan is %s, with a restart priced at %.3g %s-hours and %d left.",
		cmp.Or(strings.Join(changes, ", "), "to keep the sizes"), d.RestartPrice, p.capacity.unit,
		p.flow.Limits.RestartsLeft)
	plan.outlook = strings.TrimSpace(forecast + " " + planned + " " + d.Savings.String())
	plan.chain = []plugins.Step{
		{Kind: "forecast", Name: "load", Text: forecast},
		{Kind: "plan", Name: "sizes", Text: planned},
	}
	// Only an impossible reading gives a figure that JSON cannot hold. The details are then left out.
	plan.details, _ = json.Marshal(d)
}
