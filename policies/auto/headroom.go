package auto

import (
	"cmp"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/internal/queueing"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

const (
	// These bound how busy an executor may be: with exact readings, under a goal that any backlog breaks, and on rough readings.
	exactUtilization, promptUtilization, roughUtilization = 0.995, 0.9, 0.85
	minUtilization                                        = 0.25
	// latencyAim is the share of a bound that is planned for.
	latencyAim = 0.8
	// maxFactor bounds how many times the model's waits the real ones are taken to be.
	maxFactor = 50
)

// waitModel corrects the queueing model by what is measured.
type waitModel struct {
	// floor is the latency without queues, in seconds. factors are by the goal's bounds, and scale the waits.
	floor   float64
	factors []float64
	samples float64
	// unreachable is the bound that lies below the floor, and tail one that is missed with the most margin that is bought, if any.
	unreachable, tail in.LatencyBound
}

func (r *round) findHeadroom() {
	most := exactUtilization
	switch {
	case !r.HasGoal():
		most = in.MaxBusy
	case !isExact(r.Graph):
		most = roughUtilization
	case len(r.Goal.Latency) > 0 || r.slack() == 0 && r.Goal.Throughput == 0:
		most = promptUtilization
	case r.Goal.Throughput > 0:
		most = 0.95
	}
	for i := range r.models {
		r.models[i].busiest = most / (1 + max(r.stages[i].spread-0.01, 0))
	}
	r.learnWaits()
	r.wait.unreachable = in.LatencyBound{}
	r.wait.tail = in.LatencyBound{}
	if r.wait.samples == 0 && len(r.Goal.Latency) > 0 {
		r.wait.floor = r.service()
	}
	for n, goal := range r.Goal.Latency {
		bound := goal.Bound.Seconds()
		if bound <= r.wait.floor {
			r.wait.unreachable = goal
			continue
		}
		r.shareWait(goal.Quantile, max(latencyAim*bound-r.wait.floor, (bound-r.wait.floor)/2)/r.wait.factors[n])
		spent := r.wait.factors[n] > 0.9*maxFactor || slices.ContainsFunc(r.models, func(m model) bool { return m.busiest <= minUtilization })
		crowded := slices.ContainsFunc(r.queued(), func(i int) bool { return r.busy(i) > 1.1*r.models[i].busiest })
		if spent && !crowded && r.Latency.Quantile(goal.Quantile).Or(0) > goal.Bound {
			r.wait.tail = goal
		}
	}
	// Until the model has been corrected, it is no reason to doubt sizes that meet the goal.
	const corrected = 5
	if r.wait.samples < corrected && !r.Behind() && len(r.Latency) > 0 && !slices.ContainsFunc(r.Goal.Latency, func(goal in.LatencyBound) bool {
		return r.Latency.Quantile(goal.Quantile).Or(0) > goal.Bound
	}) {
		for _, i := range r.queued() {
			r.models[i].busiest = max(r.models[i].busiest, min(1.1*r.busy(i), most))
		}
	}
}

// service returns the seconds that a tuple takes along the slowest path if it never waits. Edges that lead back are left out.
func (r *round) service() (slowest float64) {
	upTo := map[string]float64{}
	for _, i := range r.queued() {
		name, before := r.Components[i].Name, 0.0
		for _, e := range r.Edges {
			if e.To == name {
				before = max(before, upTo[e.From])
			}
		}
		upTo[name] = before + r.Curves[name].at(r.Stages[i].Present)
		slowest = max(slowest, upTo[name])
	}
	return slowest
}

// busy returns the useful share of a stage's busiest executor at the present load and size.
func (r *round) busy(i int) float64 {
	return r.Stages[i].Work * r.Stages[i].Split.Busiest(r.Stages[i].Present)
}

// queued returns the stages at which tuples wait, and whose cost is known.
func (r *round) queued() (list []int) {
	for i, c := range r.Components {
		if r.isSized(i) && c.Role != in.Spout && len(r.Curves[c.Name].Points) > 0 {
			list = append(list, i)
		}
	}
	return list
}

// waitAt returns a quantile of the wait at one of a stage's executors, each of which has its own queue, in seconds.
func (r *round) waitAt(i int, busy, quantile float64) float64 {
	cost := r.Curves[r.Components[i].Name].at(r.Stages[i].Present)
	first := r.Components[i].Executors[0].Reading
	// Bursts make arrivals rougher than any window's mean shows, so they never count as clockwork.
	s := queueing.Station{
		Rate: busy / cost, Service: time.Duration(cost * float64(time.Second)), Servers: 1,
		ArrivalVariation: min(max(first.ArrivalSpread.Or(1), 0.1), 4), ServiceVariation: min(first.ServiceSpread.Or(1), 4),
	}
	return s.Wait(quantile).Or(time.Hour).Seconds()
}

// shareWait holds the stages to equal parts of a wait. What the quick ones do not need goes to the others.
func (r *round) shareWait(quantile, allowed float64) {
	stages := r.queued()
	slices.SortFunc(stages, func(a, b int) int {
		return cmp.Compare(r.waitAt(a, r.models[a].busiest, quantile), r.waitAt(b, r.models[b].busiest, quantile))
	})
	for n, i := range stages {
		m, part := &r.models[i], allowed/float64(len(stages)-n)
		for m.busiest > minUtilization && r.waitAt(i, m.busiest, quantile) > part {
			m.busiest -= 0.01
		}
		allowed -= min(part, r.waitAt(i, m.busiest, quantile))
	}
}

func (r *round) learnWaits() {
	w, stages := &r.wait, r.queued()
	if len(w.factors) != len(r.Goal.Latency) {
		*w = waitModel{factors: slices.Repeat([]float64{1}, len(r.Goal.Latency))}
	}
	quickest, measured := r.Latency.Quantile(0.1).Get()
	// A backlog, and the reading in which it ends, says nothing of a steady queue.
	if r.Behind() || r.QueuesInside() || !r.load.settled || slices.ContainsFunc(stages, func(i int) bool { return r.busy(i) > 0.95 }) {
		r.plan.calm = r.now
	}
	if len(w.factors) == 0 || !r.fresh || !measured || r.now.Sub(r.plan.calm) < 2*r.window {
		return
	}
	w.samples++
	quick := max(1/w.samples, min(1, float64(r.window)/float64(time.Minute)))
	slow := max(1/w.samples, min(1, float64(r.window)/float64(5*time.Minute)))
	w.floor += quick * (min(quickest.Seconds(), 2*w.floor+0.01) - w.floor)
	for n, goal := range r.Goal.Latency {
		var predicted float64
		for _, i := range stages {
			predicted += r.waitAt(i, r.busy(i), goal.Quantile)
		}
		seen := r.Latency.Quantile(goal.Quantile).Or(0)
		// Far below the bound, what is left is the machine's jitter, and no queue.
		if predicted <= 0 || seen < goal.Bound/4 && seen.Seconds()-w.floor > predicted*w.factors[n] {
			continue
		}
		factor := min(max((seen.Seconds()-w.floor)/predicted, 0.05), 4*w.factors[n], maxFactor)
		weight := slow
		if seen > goal.Bound {
			weight = quick
		}
		w.factors[n] += weight * (factor - w.factors[n])
	}
}

// allowedWait returns how long input may wait at the source.
func (r *round) allowedWait() time.Duration {
	// This is for a goal of latency or throughput, which names no wait.
	const unnamed = time.Minute
	switch {
	case !r.HasGoal():
		// Keeping up allows no backlog but that of a restart.
		return r.pause()
	case r.Class.Delay > 0:
		return min(r.Class.Delay, cmp.Or(r.Goal.BacklogAge, r.Class.Delay))
	case r.Goal.BacklogAge > 0:
		return r.Goal.BacklogAge
	}
	return unnamed
}

// slack returns how far the topology may fall behind before it grows, so that the restart still fits into the goal.
func (r *round) slack() time.Duration {
	if len(r.Goal.Latency) > 0 || r.Goal.Throughput > 0 {
		return 0
	}
	return min(max(r.allowedWait()-r.pause(), 0)/2, 5*time.Minute)
}

func (r *round) pause() time.Duration { return max(sizing.Pause(r.Topology), time.Second) }

// catchUp returns the multiple of the load that works off input which has waited so long.
func (r *round) catchUp(waited time.Duration) float64 {
	const most = 3
	// No size makes up for a long pause, and one that tried would be too large for good.
	unhurried := max(10*time.Minute, 10*r.pause())
	hurried := max(2*time.Minute, 4*r.pause())
	late := waited - r.allowedWait()
	if len(r.Goal.Latency) > 0 {
		// A backlog keeps the queues inside full.
		late = waited
	}
	if r.Goal.BacklogAge == 0 && len(r.Goal.Latency) == 0 {
		return min(1+max(waited.Seconds()/unhurried.Seconds(), late.Seconds()/(unhurried/2).Seconds()), most)
	}
	return min(1+max(waited.Seconds()/unhurried.Seconds(), late.Seconds()/hurried.Seconds()), most)
}

// waited returns the backlog as the time that it took to arrive.
func (r *round) waited() time.Duration {
	return time.Duration(min(r.backlog/max(r.load.level, r.emitted, 1e-3), 1e6) * float64(time.Second))
}
