package auto

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/auto/internal/cycles"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
	"github.com/weir-sidecar/weir/policies/internal/prose"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// learner updates each stage's curve from one cycle's readings, and fills in the capacity from the curves.
type learner struct {
	*observation
	*costState
	demand   *demand
	capacity *capacity
	learned  *learned
	// straggler is the slowest of the slow executors that are saturated, or nil.
	straggler *straggler
}

// costState is what the learner keeps between cycles, besides the curves.
type costState struct {
	stages []stageState
	// hourlyDrift is how far the work of a tuple wanders in an hour, as a share.
	hourlyDrift float64
	stall       stall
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
	past     []float64
	external externalLimit
	// atCeiling adds up the time for which it has been behind at a size beyond which its curve promises little.
	atCeiling time.Duration
	// widest is the greatest width that it has needed while it has been too wide.
	tooWideSince time.Time
	widest       int
}

func (l *learner) learnStages() {
	n := len(l.flow.Stages)
	if len(l.stages) != n {
		l.stages = make([]stageState, n)
	}
	l.capacity.stages = make([]stageCapacity, n)
	for i := range n {
		if !l.capacity.isSized(i) {
			continue
		}
		c := l.curveOf(i)
		if c == nil {
			c = &curve{}
			l.learned.Curves[l.flow.Components[i].Name] = c
		}
		l.learnVisits(i, c)
		l.learnHotKey(i, c)
		l.learnCost(i, c)
		l.lowerShortfall(i, c)
		l.expireCeiling(i, c)
		l.applyCurve(i, c)
		l.boundUselessGrowth(i, c)
		l.capacity.respectBars(i)
	}
}

// curveOf returns nil for a stage that has never been sized.
func (l *learner) curveOf(i int) *curve { return l.learned.Curves[l.flow.Components[i].Name] }

func (l *learner) learnVisits(i int, c *curve) {
	const jump, memory = 0.25, 2 * time.Minute
	input, offered := l.flow.Stages[i].Input, l.demand.offered
	finite := !math.IsNaN(input+offered) && !math.IsInf(input+offered, 0)
	if !l.fresh || !finite || offered <= 0 || !(l.demand.emitted > 0) {
		return
	}
	visits := input / offered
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

func (l *learner) learnCost(i int, c *curve) {
	state, mean, size := &l.stages[i], l.flow.Mean.Stages[i], l.flow.Stages[i].Present
	if state.size != size {
		state.size, state.resized = size, l.now
		state.samples, state.drift = 0, cmp.Or(state.drift, 1)
	}
	measured := point{Size: size, Cost: l.healthyWork(i) / mean.Input, CPU: mean.CPU / mean.Input}
	usable := l.fresh && !dataflow.IsSilent(mean.Input) && measured.Cost > 0 && !math.IsInf(measured.Cost, 0)
	if !usable || l.flow.WaitsInside(i) || l.waitsOnExternal(i, c, measured) {
		return
	}

	// A mostly idle executor overstates the cost of a tuple, as ticks and other overhead count towards it.
	const busyEnough, mostlyOverhead, wasOverhead = 0.3, 2, 4
	busy := mean.Work / float64(size)
	_, known := c.place(size)
	if len(c.Points) > 0 && busy < busyEnough {
		expected := c.at(size)
		if measured.Cost > mostlyOverhead*expected || !known && size > 1 && measured.Cost > expected {
			return
		}
	}
	if known && c.nearest(size).Cost > max(wasOverhead*measured.Cost, busyEnough*float64(size)/mean.Input) {
		// By the curve the stage would be busy, and it is far from that. The point was learned from overhead.
		c.learn(measured, 1, false)
		return
	}

	const jump, memory = 0.15, 3 * time.Minute
	state.samples++
	weight := weightOver(l.latest.Window, memory)
	justResized := l.now.Sub(state.resized) < resizeSettleTime
	if known {
		off := math.Abs(measured.Cost/c.nearest(size).Cost - 1)
		if justResized {
			weight = max(weight, 1/(state.samples+1))
		} else {
			state.spread += weight / 4 * (min(off, jump) - state.spread)
		}
		if off > jump+4*state.spread {
			weight = 0.5
			if busy > health.Saturated && l.flow.Behind() {
				weight = 1
			}
		}
	}
	factor, isNew := c.learn(measured, weight*min(1, busy/busyEnough), !justResized && busy >= busyEnough)
	state.drift *= factor
	if isNew && !l.flow.Components[i].Narrowable {
		l.learned.changed = true
	}
}

// expireCeiling forgets a steep curve that has long kept a stage behind. The cost may have risen for
// another reason, just when the stage was resized.
func (l *learner) expireCeiling(i int, c *curve) {
	// steep is the share of a further executor's capacity that the others lose.
	const steep = 0.75
	state, size := &l.stages[i], l.flow.Stages[i].Present
	if len(c.Points) == 0 || c.rise()*float64(size) <= steep*c.at(size) {
		state.atCeiling = 0
	} else if l.fresh && l.flow.Behind() {
		state.atCeiling += l.latest.Window
	}
	if state.atCeiling > limitLifetime {
		c.Points = []point{c.nearest(size)}
		l.learned.changed = true
	}
}

// applyCurve replaces a stage's work of the last minute by what its curve says.
func (l *learner) applyCurve(i int, c *curve) {
	stage, model := &l.flow.Stages[i], &l.capacity.stages[i]
	isSpout, offered := l.flow.Components[i].Role == instrumentation.Spout, l.demand.offered
	switch {
	case len(c.Points) > 0:
		present := c.at(stage.Present)
		stage.Split.Slowdown = func(size int) float64 { return c.at(size) / present }
		model.unitWork = c.Visits * present
		stage.Work = model.unitWork * offered
		if useful := max(c.maxUseful(), stage.Present, stage.Split.Min); useful < stage.Split.Max {
			stage.Split.Max = useful
			stage.Split.Bound = plugins.Finding{
				Reason: plugins.ExternalLimit,
				Text:   "its executors get in each other's way, and more would add next to nothing.",
			}
		}
	case l.flow.WaitsInside(i):
		l.capacity.keepAtLeast(i, stage.Present)
	case offered > 0:
		model.unitWork = stage.Work / offered
	}
	if mean := l.flow.Mean.Stages[i]; mean.Input == 0 && mean.Work > 0.1 && !isSpout {
		// Its work does not come from its input, so nothing says that fewer executors would do.
		l.capacity.keepAtLeast(i, stage.Present)
	}
	if l.flow.WaitsInside(i) && stage.Present >= stage.Split.Max && model.unitWork > 0 {
		// This spout cannot grow. Until a backlog shows that it is the bottleneck, it must not bound the other stages.
		l.capacity.keepAtLeast(i, int(math.Ceil(4*stage.Work)))
		model.unitWork = 0
	}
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

// stall is a backlog that should have been falling.
type stall struct {
	since   time.Time
	backlog float64
}

// learnShortfall marks the present size as too small if it falls behind a load that its cost says it carries.
func (l *learner) learnShortfall() {
	const confirmStall, setsPace, maxShortfall = 2 * time.Minute, 0.95, 3
	d := l.demand
	stalls := l.flow.Behind() && l.straggler == nil && !l.machineFull && d.emitted > 0 &&
		d.load.level < min(l.capacity.present(), l.capacity.maxLoad)
	stalledFor := lasted(&l.stall.since, stalls, l.now)
	if stalledFor <= 0 {
		l.stall.backlog = d.backlog
	}
	if stalledFor < confirmStall {
		return
	}
	backlogGrew := d.backlog > 1.1*l.stall.backlog || d.backlog == 0 && d.emitted < 0.98*d.offered
	l.stall = stall{}
	if !backlogGrew {
		return
	}
	for i, stage := range l.flow.Stages {
		if !l.capacity.isSized(i) || l.flow.Activity[i].Busiest.Or(0) < setsPace || l.stages[i].external.limit > 0 {
			continue
		}
		c := l.curveOf(i)
		if at, found := c.place(stage.Present); found {
			c.Points[at].Shortfall = min(l.impliedShortfall(i, c.Points[at]), maxShortfall)
			l.learned.changed = true
		}
	}
}

// lowerShortfall corrects the present size's shortfall if the stage carries more than that allows.
func (l *learner) lowerShortfall(i int, c *curve) {
	const noise = 0.05
	at, found := c.place(l.flow.Stages[i].Present)
	if !found || !l.fresh || l.flow.Mean.Straddles {
		return
	}
	if implied := l.impliedShortfall(i, c.Points[at]); implied < c.Points[at].Shortfall-noise {
		c.Points[at].Shortfall = implied
	}
}

// impliedShortfall returns the shortfall that a stage has if it can take no more than it does now.
func (l *learner) impliedShortfall(i int, p point) float64 {
	stage := l.flow.Stages[i]
	return max(0, 1/(l.flow.Mean.Stages[i].Input*stage.Split.Share(stage.Present)*p.Cost)-1)
}

// healthyWork returns a stage's work as if no executor were slow, and notes one that is.
func (l *learner) healthyWork(i int) float64 {
	component, mean := &l.flow.Components[i], l.flow.Mean.Stages[i]
	if component.Role == instrumentation.Spout || len(component.Executors) < 2 ||
		l.flow.Activity[i].Busiest.Or(0) < 0.5 {
		return mean.Work
	}
	paces := health.PacesOf(component)
	busiest := paces.Busiest()
	factor := paces.Slowness(busiest)
	if paces[busiest].Rate == 0 || !(factor > health.SlowFactor) {
		return mean.Work
	}
	// With fewer executors, the slow one would get more of the load.
	l.capacity.keepAtLeast(i, len(component.Executors))
	if paces[busiest].Useful >= health.Saturated && (l.straggler == nil || factor > l.straggler.factor) {
		l.straggler = &straggler{stage: i, executor: component.Executors[busiest], factor: factor}
	}
	usualCost, _ := paces.PeerCost(busiest)
	return usualCost * mean.Input
}

// learnHotKey remembers a hot key while a stage is too small to show it.
func (l *learner) learnHotKey(i int, c *curve) {
	const minSize = 4
	stage, mean := &l.flow.Stages[i], l.flow.Mean
	wouldShow := stage.Present >= minSize && mean.Window >= dataflow.Horizon && mean.Stages[i].Work > 0.1
	if split := &stage.Split; split.Hot > 0 || wouldShow {
		c.Hot = split.Hot
	} else if split.Tasks == 0 && c.Hot > 0 {
		split.Hot, split.Tolerance = c.Hot, 1.05
	}
}

// waitsOnExternal reports whether a saturated stage has begun to wait over each tuple, and notes a limit if
// that is why. A system that has only become slower is no limit: more executors do help with that.
func (l *learner) waitsOnExternal(i int, c *curve, measured point) bool {
	const longer = 1.12
	external, input := &l.stages[i].external, l.flow.Mean.Stages[i].Input
	saturated := l.flow.Behind() && l.flow.Activity[i].Busiest.Or(0) >= health.Saturated
	straddles := l.flow.Mean.Straddles
	if external.expired(l.now) || !straddles && external.refutedBy(input, measured.Size, saturated) {
		*external = externalLimit{}
	}
	if !saturated {
		external.noteServed(input, l.now)
		return false
	}
	slowdown := 1.0
	if len(c.Points) > 0 {
		known := c.nearest(measured.Size)
		// Added CPU time is the stage's own, and no wait.
		slowdown = measured.Cost / max(c.at(measured.Size), known.Cost+measured.CPU-known.CPU)
	}
	if slowdown < longer {
		external.saturatedInput, external.saturatedSize = input, measured.Size
		return false
	}
	if l.machineFull || straddles || l.demand.draining() || external.limit > 0 {
		return true
	}
	const muchLonger = 1.5
	_, sizeKnown := c.place(measured.Size)
	hitCeiling := external.isCeiling(input, l.flow.Stages[i].Input) && (sizeKnown || slowdown > muchLonger)
	if hitCeiling || external.grewInVain(input, measured.Size) {
		external.limit, external.limitAt = input, l.now
	}
	return external.limit > 0
}

// boundUselessGrowth keeps a stage from growing against an external limit or a hot key.
func (l *learner) boundUselessGrowth(i int, c *curve) {
	stage, model := &l.flow.Stages[i], &l.capacity.stages[i]
	split := &stage.Split
	if limit := l.stages[i].external.limit; limit > 0 && c.Visits > 0 {
		model.externalLimit = limit / c.Visits
		if l.demand.offered > model.externalLimit {
			stage.Work = l.demand.offered / model.externalLimit / split.Busiest(stage.Present)
			text := fmt.Sprintf(
				"it waits on something outside that serves about %s, and more executors would only wait too.",
				prose.Rate(limit))
			l.capacity.keepAtMost(i, stage.Present, plugins.Finding{Reason: plugins.ExternalLimit, Text: text})
		}
		return
	}
	hottest := split.Share(sizing.Unbounded)
	hasHotTask := split.Uneven() && l.flow.Components[i].Role == instrumentation.Bolt &&
		hottest*float64(split.Tasks) > 2
	if split.Hot == 0 && !hasHotTask {
		return
	}
	// Next to a hot key each executor adds less, so the last ones are bought only for the present load, and
	// not as a margin.
	const minRoom, margin = 1.12, 1.04
	switch room := 1 / (stage.Work * hottest); {
	case room > minRoom:
		split.Tolerance = min(room/margin, dataflow.Worthwhile)
	case hottest > split.Share(stage.Present)/2:
		// The key alone nearly fills an executor, and is already most of what its executor does.
		split.Tolerance = 1
		text := fmt.Sprintf(
			"one key has %.0f%% of it, and a key cannot be divided. Aggregate that key earlier, or spread it.",
			100*hottest)
		l.capacity.keepAtMost(i, stage.Present, plugins.Finding{Reason: plugins.DataSkew, Text: text})
	default:
		split.Tolerance = dataflow.Worthwhile
	}
}
