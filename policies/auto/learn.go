package auto

import (
	"cmp"
	"math"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/auto/internal/cycles"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
)

// stageState is what is being learned of one stage.
type stageState struct {
	size    int
	resized time.Time
	// samples counts those at this size, and spread is their mean relative distance from the curve.
	samples, spread float64
	// drift is the product of all drifts in cost, and past its logarithm with the visits', by step for the last hour.
	drift float64
	past  []float64
	externalLimit
	// atCeiling adds up the time for which it has been behind at a size beyond which its curve promises little.
	atCeiling time.Duration
	// tooWideSince is since when it has been, and widest the most that it has needed since.
	tooWideSince time.Time
	widest       int
}

func (r *round) learnStages() {
	if len(r.stages) != len(r.Stages) {
		r.stages = make([]stageState, len(r.Stages))
	}
	r.models = make([]model, len(r.Stages))
	for i := range r.Stages {
		if !r.isSized(i) {
			continue
		}
		name := r.Components[i].Name
		if r.Curves[name] == nil {
			r.Curves[name] = &curve{}
		}
		c := r.Curves[name]
		r.learnVisits(i, c)
		r.learnKeys(i, c)
		r.learnCost(i, c)
		r.lowerShortfall(i, c)
		r.expireCeiling(i, c)
		r.apply(i, c)
		r.respectBars(i)
	}
}

func (r *round) learnVisits(i int, c *curve) {
	const jump, memory = 0.25, 2 * time.Minute
	if input := r.Stages[i].Input; r.fresh && r.demand > 0 && r.emitted > 0 && !math.IsNaN(input+r.demand) && !math.IsInf(input+r.demand, 0) {
		weight := min(1, float64(r.window)/float64(memory))
		if visits := input / r.demand; math.Abs(visits-c.Visits) > jump*visits {
			c.Visits = visits
		} else {
			c.Visits += weight * (visits - c.Visits)
		}
	}
}

func (r *round) learnCost(i int, c *curve) {
	w := &r.stages[i]
	mean := r.Mean.Stages[i]
	size := r.Stages[i].Present
	if w.size != size {
		w.size = size
		w.resized = r.now
		w.samples = 0
		w.drift = cmp.Or(w.drift, 1)
	}
	work := r.healthyWork(i)
	if r.Components[i].Role == in.Spout && r.Behind() {
		// The average still holds the time for which it waited for input.
		mean = r.latest.Stages[i]
		work = mean.Work
	}
	measured := point{Size: size, Cost: work / mean.Input, CPU: mean.CPU / mean.Input}
	if !r.fresh || dataflow.IsSilent(mean.Input) || !(measured.Cost > 0) || math.IsInf(measured.Cost, 0) || !r.isOwnCost(i, c, measured) {
		return
	}
	// A tuple costs an idle executor more, and says little of a busy one.
	const busyEnough, jump, memory = 0.3, 0.15, 3 * time.Minute
	busy := mean.Work / float64(size)
	weight := min(1, float64(r.window)/float64(memory))
	_, known := c.place(size)
	if !known && len(c.Points) > 0 && busy < busyEnough && measured.Cost > c.at(size) && size > 1 {
		return
	}
	// Ticks and other chores take time too, and where tuples are few that is most of what each seems to cost.
	const mostlyChores, wasChores = 2, 4
	if len(c.Points) > 0 && busy < busyEnough && measured.Cost > mostlyChores*c.at(size) {
		return
	} else if known && c.nearest(size).Cost > max(wasChores*measured.Cost, busyEnough*float64(size)/mean.Input) {
		// The curve would have it busy, and it is far less so.
		c.learn(measured, 1, false)
		return
	}
	w.samples++
	arriving := r.now.Sub(w.resized) < resizeSettleTime
	if known {
		off := math.Abs(measured.Cost/c.nearest(size).Cost - 1)
		if arriving {
			weight = max(weight, 1/(w.samples+1))
		} else {
			w.spread += weight / 4 * (min(off, jump) - w.spread)
		}
		if off > jump+4*w.spread {
			weight = 0.5
			if busy > health.Saturated && r.Behind() {
				weight = 1
			}
		}
	}
	factor, isNew := c.learn(measured, weight*min(1, busy/busyEnough), !arriving && busy >= busyEnough)
	w.drift = w.drift * factor
	r.changed = r.changed || isNew && !r.Components[i].Narrowable
}

// isOwnCost reports whether a measured cost is the stage's own, and not time spent waiting.
func (r *round) isOwnCost(i int, c *curve, measured point) bool {
	// A backlog shorter than a few windows may have begun within this one.
	mayWait := r.WaitsInside(i) || r.Components[i].Role == in.Spout && r.backlog > 0 && r.waited() < 2*r.window && r.Activity[i].Blocked.Or(0) < health.Noticeable
	if mayWait && measured.CPU < 0.7*measured.Cost {
		// That is only an upper bound.
		return len(c.Points) > 0 && measured.Cost < c.at(measured.Size)
	}
	return !r.waitsOnExternal(i, c, measured)
}

// expireCeiling forgets a slope that has long kept a stage behind, as the cost may only have risen at the time of a resize.
func (r *round) expireCeiling(i int, c *curve) {
	// This is the share of a further executor that the others lose.
	const steep = 0.75
	w, size := &r.stages[i], r.Stages[i].Present
	if len(c.Points) == 0 || c.rise()*float64(size) <= steep*c.at(size) {
		w.atCeiling = 0
	} else if r.fresh && r.Behind() {
		w.atCeiling += r.window
	}
	if w.atCeiling > limitLifetime {
		c.Points, r.changed = []point{c.nearest(size)}, true
	}
}

// apply puts what is known in place of the last minute's readings.
func (r *round) apply(i int, c *curve) {
	stage, m := &r.Stages[i], &r.models[i]
	if len(c.Points) == 0 {
		// Either it is idle, or it is a spout that may only be waiting.
		if r.Components[i].Role == in.Spout && r.demand > 0 {
			// Its work is an upper bound, so it may shrink by that, and never grows.
			const margin = 4
			r.keepAtLeast(i, int(min(math.Ceil(stage.Work*max(margin, r.history.Peak(7*24*time.Hour)/r.demand)), float64(stage.Present))))
		} else if r.demand > 0 {
			m.unit = stage.Work / r.demand
		}
	} else {
		present := c.at(stage.Present)
		stage.Split.Slowdown = func(size int) float64 { return c.at(size) / present }
		m.unit = c.Visits * present
		stage.Work = m.unit * r.demand
		if most := max(c.maxUseful(), stage.Present, stage.Split.Min); most < stage.Split.Max {
			stage.Split.Max = most
			stage.Split.Bound = plugins.Finding{Reason: plugins.ExternalLimit, Text: "its executors get in each other's way, and more would add next to nothing."}
		}
	}
	if mean := r.Mean.Stages[i]; mean.Input == 0 && mean.Work > 0.1 && r.Components[i].Role != in.Spout {
		// Its work does not come from its input, so nothing says that fewer would do.
		r.keepAtLeast(i, stage.Present)
	}
	if r.WaitsInside(i) && stage.Present >= stage.Split.Max && m.unit > 0 {
		// It cannot grow, and only a backlog would show that the others need not either.
		r.keepAtLeast(i, int(math.Ceil(4*stage.Work)))
		m.unit = 0
	}
	r.diagnose(i)
}

func (r *round) keepAtLeast(i, size int) {
	s := &r.Stages[i].Split
	s.Min = min(max(s.Min, size), s.Max)
}

func (r *round) keepAtMost(i, size int, why plugins.Finding) {
	if s := &r.Stages[i].Split; size < s.Max {
		s.Max, s.Bound = max(size, s.Min), why
	}
}

// respectBars plans around what the guard would not pass.
func (r *round) respectBars(i int) {
	present := r.started(i)
	for _, bar := range r.Bars {
		for _, tried := range bar.Tried {
			switch {
			case tried.Knob != in.Executors || tried.Subject != r.Components[i].Name:
			case tried.To < tried.From:
				r.keepAtLeast(i, min(int(tried.From), r.Stages[i].Present))
			case !bar.LargerMayHelp:
				r.keepAtMost(i, max(int(tried.From), present), plugins.Finding{Reason: plugins.Reason(bar.Reason), Text: "that was tried. " + bar.Text})
			}
		}
	}
}

// learnDrift follows how much the work of one tuple of load wanders in an hour, which no forecast of the load shows.
func (r *round) learnDrift() {
	const steps = int(time.Hour / cycles.Step)
	var most float64
	for i := range min(len(r.stages), len(r.Components)) {
		w, c := &r.stages[i], r.Curves[r.Components[i].Name]
		if c == nil || c.Visits*w.drift == 0 {
			continue
		}
		w.past = append(slices.Delete(w.past, 0, max(0, len(w.past)-steps)), math.Log(c.Visits*w.drift))
		most = max(most, math.Abs(w.past[len(w.past)-1]-w.past[0]))
	}
	r.plan.drift += (min(most, 3*r.plan.drift+0.03) - r.plan.drift) / 18
}

// stall is a backlog that should have been falling.
type stall struct {
	since   time.Time
	backlog float64
}

// learnShortfall marks the present size as too small if it falls behind a load that its cost says it carries.
func (r *round) learnShortfall() {
	const allowedWait, setsPace = 2 * time.Minute, 0.95
	stalls := r.Behind() && r.straggler == nil && !r.machineFull && r.load.level < min(r.capacity(), r.maxLoad) && r.emitted > 0
	if waited := lasted(&r.stall.since, stalls, r.now); waited <= 0 {
		r.stall.backlog = r.backlog
		return
	} else if waited < allowedWait {
		return
	}
	grows := r.backlog > 1.1*r.stall.backlog || r.backlog == 0 && r.emitted < 0.98*r.demand
	r.stall = stall{}
	for i, stage := range r.Stages {
		c := r.Curves[r.Components[i].Name]
		if !grows || !r.isSized(i) || r.Activity[i].Busiest.Or(0) < setsPace || r.stages[i].limit > 0 {
			continue
		}
		if at, found := c.place(stage.Present); found {
			c.Points[at].Shortfall = min(r.maxShortfall(i, c.Points[at]), 3)
			r.changed = true
		}
	}
}

// lowerShortfall lowers one that the present size refutes by what it carries.
func (r *round) lowerShortfall(i int, c *curve) {
	const noise = 0.05
	if at, found := c.place(r.Stages[i].Present); found && r.fresh && !r.Mean.Straddles {
		if most := r.maxShortfall(i, c.Points[at]); most < c.Points[at].Shortfall-noise {
			c.Points[at].Shortfall = most
		}
	}
}

// maxShortfall returns the one that a stage has if it can take no more than it does now.
func (r *round) maxShortfall(i int, p point) float64 {
	stage := r.Stages[i]
	return max(0, 1/(r.Mean.Stages[i].Input*stage.Split.Share(stage.Present)*p.Cost)-1)
}
