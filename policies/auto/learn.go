package auto

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/auto/internal/cycles"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
)

const (
	// What was measured at another size is believed for beliefLifetime. It is doubted once the stage has held the
	// topology back for doubtLifetime.
	beliefLifetime, doubtLifetime = 2 * day, 30 * time.Minute
	// resizeSettleTime is how long after a resize a change in cost is put down to the size.
	resizeSettleTime = 3 * time.Minute
	// An executor that is setsPace busy while input waits can do no more.
	setsPace = 0.95
	// One that is less than busyEnough spends much of its time on ticks and other overhead.
	busyEnough = 0.3
	// A stage that computes for this share of its time is slowed by a full machine.
	computes = 0.2
)

// learner updates each stage's curve from one cycle's readings. Measurement outranks belief: the present size
// costs what it is seen to, and a jump in that drops all that was believed of other sizes.
type learner struct {
	*observation
	*costState
	demand  *demand
	learned *learned
}

// costState is what the learner keeps between cycles, besides the curves.
type costState struct {
	stages []stageState
	// hourlyDrift is how far the work of a tuple wanders in an hour, as a share.
	hourlyDrift float64
}

// stageState is what is being learned of one stage.
type stageState struct {
	size    int
	resized time.Time
	// samples counts those at this size, and spread is their mean relative distance from the curve.
	samples, spread float64
	// drift is the product of all drifts in cost.
	drift float64
	// past is the logarithm of the drift times the visits, for each step of the last hour.
	past []float64
	// bottleneckSince is zero unless it holds the topology back.
	bottleneckSince time.Time
	// mayBeLimited is set while it may be waiting for something that more executors would only share.
	mayBeLimited bool
	// hasStraggler is set if a slow executor sets its pace. While code is being compiled, only an earlier one counts.
	hasStraggler bool
	// widest is the greatest width that it has needed while it has been too wide.
	tooWideSince time.Time
	widest       int
}

// learn updates the curve of a stage that is sized, and returns it.
func (l *learner) learn(i int) *curve {
	if n := len(l.flow.Stages); len(l.stages) != n {
		l.stages = make([]stageState, n)
	}
	c, state, size := l.curveOf(i), &l.stages[i], l.flow.Stages[i].Present
	if c == nil {
		c = &curve{}
		l.learned.Curves[l.flow.Components[i].Name] = c
	}
	if state.size != size {
		if at, found := c.place(state.size); found && l.flow.Components[i].Narrowable && len(c.Points) > 1 &&
			l.now.Sub(state.resized) < resizeSettleTime {
			// A width that was only passed through has shown little.
			c.Points = slices.Delete(c.Points, at, at+1)
		}
		state.size, state.resized = size, l.now
		state.samples, state.drift = 0, cmp.Or(state.drift, 1)
	}
	_, isSlow := l.stragglerOf(i)
	state.hasStraggler = isSlow && (state.hasStraggler || !l.cold)
	l.learnVisits(i, c)
	if measured, usable := l.measure(i, c); usable {
		l.learnCost(i, c, measured)
	}
	c.forget(size, olderThan(l.now.Add(-beliefLifetime)))
	if lasted(&state.bottleneckSince, l.isBottleneck(i) && !l.demand.draining(), l.now) >= doubtLifetime {
		// A smaller size that was measured in this same backlog has shown what growth is worth.
		c.forget(size, func(p point) bool {
			return p.At.Before(state.bottleneckSince) || p.Size > size && l.now.Sub(p.At) > doubtLifetime
		})
	}
	return c
}

// curveOf returns nil for a stage that has never been sized.
func (l *learner) curveOf(i int) *curve { return l.learned.Curves[l.flow.Components[i].Name] }

func (o *observation) isBottleneck(i int) bool {
	return o.flow.Behind() && o.flow.Activity[i].Busiest.Or(0) >= setsPace
}

func (l *learner) learnVisits(i int, c *curve) {
	const jump, memory = 0.25, 2 * time.Minute
	input, offered := l.flow.Stages[i].Input, l.demand.offered
	finite := !math.IsNaN(input+offered) && !math.IsInf(input+offered, 0)
	if !l.fresh || !finite || offered <= 0 || !(l.demand.emitted > 0) {
		return
	}
	visits := input / offered * l.demand.attempts
	if math.Abs(visits-c.Visits) > jump*visits {
		c.Visits = visits
		return
	}
	c.Visits += weightOver(l.latest.Window, memory) * (visits - c.Visits)
}

// weightOver returns the weight of one window in an average that remembers for some time.
func weightOver(window, memory time.Duration) float64 {
	return min(1, float64(window)/float64(memory))
}

// measure returns what a tuple costs the executor that sets a stage's pace. That covers a slow executor, an
// uneven split and whatever else the mean hides.
func (l *learner) measure(i int, c *curve) (p point, usable bool) {
	stage, mean, latest := &l.flow.Stages[i], l.flow.Mean.Stages[i], l.latest.Stages[i]
	p = point{Size: stage.Present, Cost: mean.Work / mean.Input, CPU: mean.CPU / mean.Input, At: l.now}
	share := stage.Split.Share(stage.Present)
	if l.isBottleneck(i) {
		p.Cost = max(p.Cost, 1/(max(mean.Input, latest.Input)*share))
	} else if l.stages[i].hasStraggler {
		p.Cost = max(p.Cost, l.flow.Activity[i].Busiest.Or(0)/(latest.Input*share))
	}
	usable = l.fresh && !dataflow.IsSilent(mean.Input) && p.Cost > 0 && !math.IsInf(p.Cost, 0) && !l.flow.WaitsInside(i)
	if !usable || len(c.Points) == 0 {
		return p, usable
	}
	known, believed := c.nearest(p.Size), c.at(p.Size)
	switch {
	case p.Cost*mean.Input*share < busyEnough:
		// The overhead makes this an upper bound.
		p.Cost = min(p.Cost, believed)
	case l.cold && l.stages[i].hasStraggler && p.CPU > known.CPU:
		// The slow executor counts, and the time that all of them lose to compiling does not.
		p.Cost, p.CPU = max(min(p.Cost, believed), p.Cost*known.CPU/p.CPU), known.CPU
	case l.cold && p.CPU > known.CPU*max(1+costJump, believed/known.Cost):
		// So does code that has not been compiled yet.
		p.Cost, p.CPU = min(p.Cost, believed), known.CPU
	case l.machineFull && p.CPU > computes*believed:
		// So does the wait for a core.
		p.Cost = min(p.Cost, believed+max(p.CPU-known.CPU, 0))
	}
	return p, true
}

func (l *learner) learnCost(i int, c *curve, measured point) {
	const memory = 3 * time.Minute
	state := &l.stages[i]
	state.samples++
	state.mayBeLimited = l.isBottleneck(i) && (state.mayBeLimited || l.beginsToWait(i, c, measured))
	at, known := c.place(measured.Size)
	if !known || l.now.Sub(state.resized) < resizeSettleTime {
		l.learnSize(i, c, measured)
		return
	}
	believed := c.Points[at]
	off, weight := math.Abs(measured.Cost/believed.Cost-1), weightOver(l.latest.Window, memory)
	isJump := off > costJump+4*state.spread
	state.spread += weight / 4 * (min(off, costJump) - state.spread)
	if isJump {
		c.Points, l.learned.changed = []point{measured}, true
		return
	}
	factor := 1 + weight*(measured.Cost/believed.Cost-1)
	c.scale(factor)
	c.Points[at].CPU += weight * (measured.CPU - believed.CPU)
	c.Points[at].Size, c.Points[at].At = measured.Size, l.now
	state.drift *= factor
}

// learnSize takes the cost of a size that the stage has just been given. The readings are averaged already.
func (l *learner) learnSize(i int, c *curve, measured point) {
	at, known := c.place(measured.Size)
	state := &l.stages[i]
	if known && c.Points[at].At.Before(state.resized) && measured.isFarFrom(c.Points[at]) {
		// Conditions have changed since it last had this size. Only the size that it has just left is recent.
		c.forget(measured.Size, olderThan(state.resized.Add(-resizeSettleTime)))
	}
	if len(c.Points) > 0 && measured.Size > c.Points[0].Size && !measured.isFarFrom(c.Points[0]) {
		state.mayBeLimited = false
	}
	if state.hasStraggler {
		// Beside a slow executor, the cost says nothing of how the stage scales.
		c.Points = nil
	}
	c.set(measured)
	// A tuple costs no more at a smaller size, so a point that says otherwise was measured in worse times.
	c.Points = slices.DeleteFunc(c.Points, func(p point) bool {
		return p.Size < measured.Size && p.Cost > measured.Cost && p.isFarFrom(measured)
	})
	l.learned.changed = l.learned.changed || !known && !l.flow.Components[i].Narrowable
}

// beginsToWait reports whether a stage's time goes into waiting that it is not known for. A source may have a
// limit from the start.
func (l *learner) beginsToWait(i int, c *curve, measured point) bool {
	if len(c.Points) == 0 || l.flow.Components[i].Role == instrumentation.Spout {
		return l.flow.Components[i].Role == instrumentation.Spout && measured.CPU < measured.Cost/2
	}
	known := c.nearest(measured.Size)
	_, hasStraggler := l.stragglerOf(i)
	return !hasStraggler && measured.Cost > (1+costJump)*(known.Cost+max(measured.CPU-known.CPU, 0))
}

// learnDrift follows how much the work per tuple of load wanders in an hour, which no forecast of the load shows.
func (l *learner) learnDrift() {
	const steps = int(time.Hour / cycles.Step)
	var largest float64
	for i := range min(len(l.stages), len(l.flow.Components)) {
		state, c := &l.stages[i], l.curveOf(i)
		if c == nil || c.Visits*state.drift == 0 {
			continue
		}
		state.past = slices.Delete(state.past, 0, max(0, len(state.past)-steps))
		state.past = append(state.past, math.Log(c.Visits*state.drift))
		largest = max(largest, math.Abs(state.past[len(state.past)-1]-state.past[0]))
	}
	l.hourlyDrift += (min(largest, 3*l.hourlyDrift+0.03) - l.hourlyDrift) / 18
}
