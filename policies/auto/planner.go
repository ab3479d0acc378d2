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
	maxCandidates        = 128
	// A load has moved, or moved much, once it differs by these shares.
	moved, movedMuch = 0.04, 0.12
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
	// origin is the load that the forecast began at. After a fall it is above the level for a while.
	origin float64
	// forced is set if keeping the sizes was ruled out.
	forced bool
	// from are the sizes that it began with, and wanted those to restart to now, or nil.
	from, wanted []int
	// covers is the load that the wanted sizes are good for.
	covers  float64
	outlook string
	chain   []plugins.Step
	details json.RawMessage
}

// discard has the next cycle plan again.
func (p *plan) discard() { p.from, p.wanted, p.forced = nil, nil, false }

// horizon is a problem for the solver, with what its numbers stand for.
type horizon struct {
	schedule.Problem
	// starts are by step, and sizes by candidate.
	starts []time.Duration
	sizes  [][]int
	// peak and typical are the highest and the mean load.
	peak, typical float64
}

// entryLoad returns the load that a restart now must be sized for.
func (p *planner) entryLoad() float64 {
	d := p.demand
	load := d.load.rise(d.pause())
	if path := &p.plan.path; path.Cyclic && d.slack() > 0 {
		// If the load is about to fall, that works off a part of the pause.
		since := p.now.Sub(p.plan.at)
		load *= min(1, path.At(since+replanEvery)/max(path.At(since), 1e-9))
	}
	return max(load*d.catchUp(d.waited()+d.pause()), d.load.level*max(1+d.load.noise, p.extrapolationMargin()))
}

// extrapolationMargin returns the factor for growing far beyond any size that was measured, where a stage
// may well scale less than linearly.
func (p *planner) extrapolationMargin() float64 {
	const maxMargin = 0.35
	margin := 0.0
	for i, stage := range p.flow.Stages {
		c := p.learned.Curves[p.flow.Components[i].Name]
		if p.capacity.isSized(i) && len(c.Points) > 0 && p.flow.Behind() {
			largest := float64(c.Points[len(c.Points)-1].Size)
			margin = max(margin, maxMargin*(1-1.5*largest/max(stage.Work, 1)))
		}
	}
	return 1 + margin
}

// isOutdated reports whether the sizes have changed since the plan.
func (p *planner) isOutdated() bool { return !slices.Equal(p.plan.from, p.capacity.startedSizes()) }

// isDue reports whether a plan for the present sizes should be made again, and whether that cannot wait.
func (p *planner) isDue(forced bool, entry float64) (urgent, due bool) {
	plan, load := p.plan, p.demand.load
	urgent = forced != plan.forced || plan.wanted != nil && differs(entry, plan.entry, moved+load.noise)
	lifetime := replanEvery
	if differs(plan.origin, plan.level, movedMuch) {
		lifetime = min(lifetime, max(p.flow.Limits.ShrinkDelay, confirmGrowth))
	}
	expired := p.now.Sub(plan.at).Abs() >= lifetime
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
	plan.origin = load.level
	if !plan.forecast.Cyclic {
		// A rough load often dips far below its mean for a moment.
		plan.origin = max(plan.origin, math.Expm1(load.recentLogMean))
	}
	plan.path, plan.at = plan.forecast.From(p.now, plan.origin), p.now
	plan.level, plan.entry, plan.forced = load.level, entry, forced
	plan.from, plan.wanted = p.capacity.startedSizes(), nil

	h := p.newHorizon(entry)
	h.MustRestart = forced || p.risesSoon()
	prices := pricer{
		observation: p.observation, demand: p.demand, capacity: p.capacity,
		learned: p.learned, solver: solver, horizon: h,
	}
	solution := prices.solveInBudget(plan.path.JumpsPerDay)
	if choice := solution.Choices[0]; choice != schedule.Keep {
		plan.wanted, plan.covers = p.withSpares(h, choice), h.Candidates[choice].Capacity
	}
	p.describe(h, solution)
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
	afterPause := p.demand.catchUp(p.demand.pause())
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
			peak = max(peak, load.rise(replanEvery))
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
	if path.Cyclic {
		h.Steps[0].Entry = max(entry, highestAfter(path, 0)*afterPause)
	}
	reach := math.Exp(schedule.Reach * h.Deviation)
	highest := min(max(h.peak*reach*afterPause, entry, 1e-3), p.capacity.maxLoad)
	p.listCandidates(h, lowest/reach, highest)
	return h
}

// forecastError returns the deviation of the forecast's logarithm in the long run, and the share of an
// error that is left after an hour.
func (p *planner) forecastError() (deviation, lasting float64) {
	path, load := p.plan.path, p.demand.load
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

// listCandidates lists sizes for the loads within a range. Stages with a width need no restart, and are left out.
func (p *planner) listCandidates(h *horizon, lowest, highest float64) {
	c := p.capacity
	needsRestart := func(i int) bool { return c.isSized(i) && !p.flow.Components[i].Narrowable }
	lowest = min(max(lowest, highest/1e4), highest)
	ratio := max(math.Pow(highest/lowest, 1.0/maxCandidates), 1.015)
	sizes := make([]int, len(p.flow.Stages))
	for load := lowest; ; {
		candidate := schedule.Candidate{Capacity: highest}
		for i, stage := range p.flow.Stages {
			if !needsRestart(i) {
				sizes[i] = stage.Present
				continue
			}
			sizes[i] = c.fit(i, sizes[i], load)
			candidate.Capacity = min(candidate.Capacity, c.carries(i, sizes[i]))
			candidate.Executors += sizes[i]
		}
		// A stage at its ceiling counts as carrying the load, as no other size would do better.
		candidate.Capacity = max(candidate.Capacity, load)
		if n := len(h.sizes); n > 0 && slices.Equal(h.sizes[n-1], sizes) {
			h.Candidates[n-1] = candidate
		} else {
			h.Candidates = append(h.Candidates, candidate)
			h.sizes = append(h.sizes, slices.Clone(sizes))
		}
		if candidate.Capacity >= highest {
			break
		}
		load = min(max(load*ratio, candidate.Capacity*1.001), highest)
	}
	h.Present.Capacity = c.present()
	for i, stage := range p.flow.Stages {
		if needsRestart(i) {
			h.Present.Executors += stage.Present
		}
	}
	if !c.canGrow() {
		h.Present.Capacity = max(h.Present.Capacity, highest)
	}
}

// withSpares returns a candidate's sizes, with plenty for the stages with a width.
// Spare executors cost next to nothing.
func (p *planner) withSpares(h *horizon, choice int) []int {
	const near, plenty = 1.15, 2
	c, sizes := p.capacity, slices.Clone(h.sizes[choice])
	peak := max(h.peak, h.Steps[0].Entry, p.learned.history.Peak(week))
	for i := range sizes {
		if !p.flow.Components[i].Narrowable {
			continue
		}
		sizes[i] = c.started(i)
		if !c.isSized(i) {
			continue
		}
		if c.carries(i, sizes[i]) < min(near*peak, c.maxLoad) || sizes[i] < p.flow.Stages[i].Split.Min {
			sizes[i] = max(sizes[i], c.fit(i, 1, plenty*peak))
		}
	}
	return sizes
}

// describe puts the coming hours into words and into the details, once for each plan.
func (p *planner) describe(h *horizon, solution schedule.Plan) {
	plan := p.plan
	d := details{
		Forecast:     newForecastDetails(plan.path, h, p.now),
		Plan:         []plannedSize{},
		RestartPrice: rounded(h.Steps[0].Price),
		Savings:      p.learned.savings(p.demand.load.level, p.capacity),
	}
	const maxChangesTold = 4
	var changes []string
	for t, choice := range solution.Choices {
		if choice == schedule.Keep || h.starts[t] > shownAhead {
			continue
		}
		executors, total := namedSizes(p.flow.Components, h.sizes[choice])
		d.Plan = append(d.Plan, plannedSize{
			At: p.now.Add(h.starts[t]).UTC(), Capacity: rounded(h.Candidates[choice].Capacity), Executors: executors,
		})
		if len(changes) < maxChangesTold {
			changes = append(changes, prose.Plural(total, "executor")+" in all "+after(h.starts[t]))
		}
	}
	forecast := describeForecast(plan.path, d.Forecast.Load)
	planned := fmt.Sprintf("The plan is %s, with a restart priced at %.3g executor-hours and %d left.",
		cmp.Or(strings.Join(changes, ", "), "to keep the sizes"), d.RestartPrice, p.flow.Limits.RestartsLeft)
	plan.outlook = strings.TrimSpace(forecast + " " + planned + " " + d.Savings.String())
	plan.chain = []plugins.Step{
		{Kind: "forecast", Name: "load", Text: forecast},
		{Kind: "plan", Name: "sizes", Text: planned},
	}
	// Only an impossible reading gives a figure that JSON cannot hold. The details are then left out.
	plan.details, _ = json.Marshal(d)
}
