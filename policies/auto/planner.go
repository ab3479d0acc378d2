package auto

import (
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/auto/internal/cycles"
	"github.com/weir-sidecar/weir/policies/auto/internal/schedule"
)

const (
	// replanEvery is also the first step of each plan.
	replanEvery = 5 * time.Minute
	// The plan has so many short steps after that, and then long ones to the end of a day.
	shortSteps, longStep = 30, 30 * time.Minute
	maxCandidates        = 128
)

// plan is the latest plan.
type plan struct {
	// forecast is nil once there is more history.
	forecast *cycles.Forecast
	path     cycles.Path
	at       time.Time
	// entry is the load that a restart had to carry then, and forced whether one had to be.
	entry, level float64
	forced       bool
	// origin is the load that the forecast began at, which lags behind a fall.
	origin float64
	// from are the sizes that it began with, and wish those to restart to now, if any.
	from, wanted []int
	// covers is the load that the wish is good for.
	covers  float64
	outlook string
	chain   []plugins.Step
	details json.RawMessage

	// drift is how far the work of a tuple wanders in an hour, as a share.
	drift float64
	// calm is when latency last said nothing of the steady state.
	calm time.Time
}

// horizon is a problem for the solver, with what its numbers stand for.
type horizon struct {
	schedule.Problem
	// starts are by step, and sizes by candidate.
	starts []time.Duration
	sizes  [][]int
	// peak and typical are the highest and the mean load.
	peak, typical float64
}

// replan decides whether to restart now, and to which sizes.
func (r *round) replan(solver *schedule.Solver, forced bool, entry float64) {
	c := &r.plan
	if c.forecast == nil {
		c.forecast = r.history.Forecast(r.now)
	}
	origin := r.load.level
	if !c.forecast.Cyclic {
		// A rough load is often far below its level for a moment.
		origin = max(origin, math.Expm1(r.load.recentLogMean))
	}
	c.path = c.forecast.From(r.now, origin)
	c.at = r.now
	c.entry = entry
	c.forced = forced
	c.from = r.startedSizes()
	c.wanted = nil
	c.level, c.origin = r.load.level, origin
	h := r.newHorizon(entry)
	h.MustRestart = forced || r.risesSoon()
	plan := r.solveInBudget(solver, h)
	if choice := plan.Choices[0]; choice != schedule.Keep {
		c.wanted = r.withSpares(h, choice)
		c.covers = h.Candidates[choice].Capacity
	}
	r.describe(h, plan)
}

// risesSoon reports whether a cycle says that the load outgrows the sizes before the next plan.
func (r *round) risesSoon() bool {
	soon := min(r.plan.path.At(replanEvery), r.maxLoad)
	return r.plan.path.Cyclic && r.canGrow() && soon > r.capacity()*(1+2*r.slack().Seconds()/replanEvery.Seconds())
}

func (r *round) startedSizes() []int {
	sizes := make([]int, len(r.Stages))
	for i := range sizes {
		sizes[i] = r.started(i)
	}
	return sizes
}

func (r *round) newHorizon(entry float64) *horizon {
	path, h := r.plan.path, &horizon{}
	// After a leap, past errors say little, and the sizes are far from any that were measured.
	leap := math.Log1p(r.load.level) - r.load.logMean
	if path.Cyclic {
		leap = path.Surprise
	}
	doubt := math.Hypot(r.plan.drift, min(max(leap-0.2, 0)/8, 0.15))
	inAnHour := max(math.Hypot(path.InAnHour, doubt), 0.005)
	h.Deviation = max(math.Hypot(path.InSixHours, 2*doubt), 1.1*inAnHour)
	h.Lasting = math.Sqrt(1 - inAnHour*inAnHour/(h.Deviation*h.Deviation))
	// Leaps are left out of the errors, and a load that has many has heavy tails below them too.
	h.Deviation *= 1 + 0.25*min(path.JumpsPerDay, 1)
	// Noise is no crest.
	crest := 1 + max(0, r.load.crest-r.load.noise/2)
	afterPause, least := r.catchUp(r.pause()), r.load.level
	for at := time.Duration(0); at < 24*time.Hour; {
		length := cycles.Step
		if n := len(h.Steps); n == 0 {
			length = replanEvery
		} else if n > shortSteps {
			length = longStep
		}
		start := path.At(at)
		peak := max(start, path.At(at+length/2), path.At(at+length)) * crest
		if len(h.Steps) < 2 {
			peak = max(peak, r.load.rise(replanEvery))
		}
		h.Steps = append(h.Steps, schedule.Step{Hours: length.Hours(), Peak: peak, Entry: highestAfter(path, at) * afterPause})
		h.starts = append(h.starts, at)
		h.typical += min(peak, r.maxLoad) * length.Hours() / 24
		at = at + length
		least = min(least, start)
		h.peak = max(h.peak, peak)
	}
	h.Steps[0].Entry = entry
	if path.Cyclic {
		h.Steps[0].Entry = max(entry, highestAfter(path, 0)*afterPause)
	}
	reach := math.Exp(schedule.Reach * h.Deviation)
	r.listCandidates(h, least/reach, min(max(h.peak*reach*afterPause, entry, 1e-3), r.maxLoad))
	return h
}

// highestAfter returns the load that a restart is sized for at least, so that none follows on the heels of another.
func highestAfter(path cycles.Path, at time.Duration) float64 {
	return max(path.At(at+replanEvery), path.At(at+2*replanEvery), path.At(at+4*replanEvery))
}

// listCandidates lists sizes for loads within a range. Stages with a width cost the same on every candidate, and so are left out.
func (r *round) listCandidates(h *horizon, least, most float64) {
	least = min(max(least, most/1e4), most)
	ratio := max(math.Pow(most/least, 1.0/maxCandidates), 1.015)
	sizes := make([]int, len(r.Stages))
	for load := least; ; {
		candidate := schedule.Candidate{Capacity: most}
		for i, stage := range r.Stages {
			if !r.isSized(i) || r.Components[i].Narrowable {
				sizes[i] = stage.Present
				continue
			}
			sizes[i] = r.fit(i, sizes[i], load)
			candidate.Capacity = min(candidate.Capacity, r.carries(i, sizes[i]))
			candidate.Executors = candidate.Executors + sizes[i]
		}
		// A stage at its ceiling does what it can.
		candidate.Capacity = max(candidate.Capacity, load)
		if n := len(h.sizes); n > 0 && slices.Equal(h.sizes[n-1], sizes) {
			h.Candidates[n-1] = candidate
		} else {
			h.Candidates = append(h.Candidates, candidate)
			h.sizes = append(h.sizes, slices.Clone(sizes))
		}
		if candidate.Capacity >= most {
			break
		}
		load = min(max(load*ratio, candidate.Capacity*1.001), most)
	}
	h.Present.Capacity = r.capacity()
	for i, stage := range r.Stages {
		if r.isSized(i) && !r.Components[i].Narrowable {
			h.Present.Executors += stage.Present
		}
	}
	if !r.canGrow() {
		h.Present.Capacity = max(h.Present.Capacity, most)
	}
}

// withSpares gives stages with a width plenty, as their spare executors cost next to nothing.
func (r *round) withSpares(h *horizon, choice int) []int {
	const near, plenty = 1.15, 2
	sizes := slices.Clone(h.sizes[choice])
	peak := max(h.peak, h.Steps[0].Entry, r.history.Peak(7*24*time.Hour))
	for i := range sizes {
		if !r.Components[i].Narrowable {
			continue
		}
		sizes[i] = r.started(i)
		if r.isSized(i) && (r.carries(i, sizes[i]) < min(near*peak, r.maxLoad) || sizes[i] < r.Stages[i].Split.Min) {
			sizes[i] = max(sizes[i], r.fit(i, 1, plenty*peak))
		}
	}
	return sizes
}
