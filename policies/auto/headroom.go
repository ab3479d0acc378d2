package auto

import (
	"cmp"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/queueing"
)

// These bound the useful share of a stage's busiest executor.
const (
	exactUtilization = 0.995
	// throughputUtilization is for a goal of throughput, and promptUtilization for one that any backlog breaks.
	throughputUtilization = 0.95
	promptUtilization     = 0.9
	// roughUtilization is for coarse readings, or an unknown demand.
	roughUtilization = 0.85
	// minUtilization is as low as a latency goal can push it.
	minUtilization = 0.25
)

const (
	// latencyAim is the share of a latency bound that is planned for.
	latencyAim = 0.8
	// maxWaitFactor bounds how many times the model's waits the real ones are taken to be.
	maxWaitFactor = 50
)

// headroom decides how busy each stage may be under the goal.
type headroom struct {
	*observation
	demand   *demand
	capacity *capacity
	wait     *waitModel
}

// waitModel corrects the queueing model by what is measured.
type waitModel struct {
	// floor is the latency without queues, in seconds.
	floor float64
	// factors scale the model's waits. There is one for each latency bound of the goal.
	factors []float64
	samples float64
	// unsteadyAt is when the queues were last seen out of their steady state.
	unsteadyAt time.Time
	// unreachable is a bound below the floor, and tail one that is missed even with the most headroom.
	unreachable, tail instrumentation.LatencyBound
}

// setUtilizations fills in the utilization of each stage of the capacity.
func (h headroom) setUtilizations(states []stageState) {
	highest := h.maxUtilization()
	models := h.capacity.stages
	for i := range models {
		models[i].utilization = highest
		if h.capacity.isSized(i) {
			models[i].utilization /= 1 + max(states[i].spread-0.01, 0)
		}
	}
	h.learnWaits()
	h.wait.unreachable, h.wait.tail = instrumentation.LatencyBound{}, instrumentation.LatencyBound{}
	bounds := h.flow.Goal.Latency
	if h.wait.samples == 0 && len(bounds) > 0 {
		h.wait.floor = h.serviceTime()
	}
	for n, bound := range bounds {
		h.meet(bound, h.wait.factors[n])
	}
	// Until the model has been corrected by a few samples, sizes that meet the goal are left as they are.
	const minSamples = 5
	meetsGoal := len(h.flow.Latency) > 0 && !slices.ContainsFunc(bounds, h.misses)
	if h.wait.samples < minSamples && !h.flow.Behind() && meetsGoal {
		for _, i := range h.queueingStages() {
			models[i].utilization = max(models[i].utilization, min(1.1*h.busy(i), highest))
		}
	}
}

func (h headroom) maxUtilization() float64 {
	switch goal := h.flow.Goal; {
	case !h.flow.HasGoal():
		return instrumentation.MaxBusy
	case !isExact(h.flow.Graph):
		return roughUtilization
	case len(goal.Latency) > 0 || h.demand.slack() == 0 && goal.Throughput == 0:
		return promptUtilization
	case goal.Throughput > 0:
		return throughputUtilization
	}
	return exactUtilization
}

func (h headroom) misses(goal instrumentation.LatencyBound) bool {
	return h.flow.Latency.Quantile(goal.Quantile).Or(0) > goal.Bound
}

// meet lowers the utilizations until the model meets one latency bound, or notes why it cannot.
func (h headroom) meet(goal instrumentation.LatencyBound, factor float64) {
	bound, floor := goal.Bound.Seconds(), h.wait.floor
	if bound <= floor {
		h.wait.unreachable = goal
		return
	}
	h.shareWait(goal.Quantile, max(latencyAim*bound-floor, (bound-floor)/2)/factor)
	models := h.capacity.stages
	atMinimum := slices.ContainsFunc(models, func(m stageCapacity) bool { return m.utilization <= minUtilization })
	tooBusy := slices.ContainsFunc(h.queueingStages(),
		func(i int) bool { return h.busy(i) > 1.1*models[i].utilization })
	if (atMinimum || factor > 0.9*maxWaitFactor) && !tooBusy && h.misses(goal) {
		h.wait.tail = goal
	}
}

// serviceTime returns the seconds that a tuple takes along the slowest path if it never waits.
// Edges that lead back are left out.
func (h headroom) serviceTime() (slowest float64) {
	upTo := map[string]float64{}
	for _, i := range h.queueingStages() {
		name, before := h.flow.Components[i].Name, 0.0
		for _, e := range h.flow.Edges {
			if e.To == name {
				before = max(before, upTo[e.From])
			}
		}
		upTo[name] = before + h.capacity.stages[i].curve.at(h.flow.Stages[i].Present)
		slowest = max(slowest, upTo[name])
	}
	return slowest
}

// busy returns the useful share of a stage's busiest executor at the present load and size.
func (h headroom) busy(i int) float64 {
	stage := &h.flow.Stages[i]
	return stage.Work * stage.Split.Busiest(stage.Present)
}

// queueingStages returns the stages at which tuples wait, and whose cost is known.
func (h headroom) queueingStages() (list []int) {
	for i, c := range h.flow.Components {
		if h.capacity.isSized(i) && c.Role != instrumentation.Spout && len(h.capacity.stages[i].curve.Points) > 0 {
			list = append(list, i)
		}
	}
	return list
}

// waitAt returns a quantile of the wait, in seconds, at one of a stage's executors. Each has its own queue.
func (h headroom) waitAt(i int, busy, quantile float64) float64 {
	component := &h.flow.Components[i]
	cost := h.capacity.stages[i].curve.at(h.flow.Stages[i].Present)
	first := component.Executors[0].Reading
	station := queueing.Station{
		Rate: busy / cost, Service: time.Duration(cost * float64(time.Second)), Servers: 1,
		// Bursts make arrivals rougher than a window's mean shows, so they never count as perfectly regular.
		ArrivalVariation: min(max(first.ArrivalSpread.Or(1), 0.1), 4),
		ServiceVariation: min(first.ServiceSpread.Or(1), 4),
	}
	return station.Wait(quantile).Or(time.Hour).Seconds()
}

// shareWait holds the stages to equal parts of a wait. What the quick ones do not need goes to the others.
func (h headroom) shareWait(quantile, allowed float64) {
	stages, models := h.queueingStages(), h.capacity.stages
	wait := func(i int) float64 { return h.waitAt(i, models[i].utilization, quantile) }
	slices.SortFunc(stages, func(a, b int) int { return cmp.Compare(wait(a), wait(b)) })
	for n, i := range stages {
		part := allowed / float64(len(stages)-n)
		for models[i].utilization > minUtilization && wait(i) > part {
			models[i].utilization -= 0.01
		}
		allowed -= min(part, wait(i))
	}
}

// learnWaits moves the floor and the factors towards the measured latency.
func (h headroom) learnWaits() {
	w, stages, bounds, window := h.wait, h.queueingStages(), h.flow.Goal.Latency, h.latest.Window
	if len(w.factors) != len(bounds) {
		*w = waitModel{factors: slices.Repeat([]float64{1}, len(bounds)), unsteadyAt: w.unsteadyAt}
	}
	// A backlog, and the reading in which it ends, says nothing of a steady queue.
	nearlyFull := slices.ContainsFunc(stages, func(i int) bool { return h.busy(i) > 0.95 })
	if h.demand.queued() || !h.demand.load.settled || nearlyFull {
		w.unsteadyAt = h.now
	}
	quickest, measured := h.flow.Latency.Quantile(0.1).Get()
	if len(bounds) == 0 || !h.fresh || !measured || h.now.Sub(w.unsteadyAt) < 2*window {
		return
	}
	w.samples++
	quick := max(1/w.samples, weightOver(window, time.Minute))
	slow := max(1/w.samples, weightOver(window, 5*time.Minute))
	w.floor += quick * (min(quickest.Seconds(), 2*w.floor+0.01) - w.floor)
	for n, goal := range bounds {
		var predicted float64
		for _, i := range stages {
			predicted += h.waitAt(i, h.busy(i), goal.Quantile)
		}
		latency := h.flow.Latency.Quantile(goal.Quantile).Or(0)
		waited := latency.Seconds() - w.floor
		// Far below the bound, a wait beyond the model's is the machine's jitter, and no queue.
		if predicted <= 0 || latency < goal.Bound/4 && waited > predicted*w.factors[n] {
			continue
		}
		factor := min(max(waited/predicted, 0.05), 4*w.factors[n], maxWaitFactor)
		weight := slow
		if latency > goal.Bound {
			weight = quick
		}
		w.factors[n] += weight * (factor - w.factors[n])
	}
}
