package sim

import (
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// Score is what one topology cost and how it did, from the end of the warm-up
// to the end of the duration. It is the truth, with no noise.
type Score struct {
	Restarts int
	// ExecutorHours counts pauses too. CoreHours is CPU used.
	ExecutorHours, CoreHours float64
	// Violation is the time for which some part of the goal, or the class, was missed. Without
	// either, it is the time with a backlog, or with a bolt's executor over [instrumentation.MaxBusy].
	Violation time.Duration
	// PeakBacklog is the most unread tuples, over all spouts.
	PeakBacklog float64
	// Executors are the sizes at the end. Like ExecutorHours, they leave out parked ones.
	Executors map[string]int
	Class     ClassScore
}

// ClassScore is how a topology did against its class, the wait at the source included.
type ClassScore struct {
	// Name is empty for a topology without one.
	Name      string
	Violation time.Duration
	// Tuples are those finished, and Late those of them that took over the delay.
	Tuples, Late float64
	// TupleSeconds is the time that all tuples have taken, the unfinished too.
	TupleSeconds float64
}

func (j *job) scoreClass(end, step time.Duration, latency delay) (missed bool) {
	// The source knows how long they have been in long queues.
	for _, s := range j.stages {
		if s.limits && len(s.inputs) > 0 {
			latency.fixed = max(0, latency.fixed-s.queue/s.rate)
		}
	}
	score, seconds := &j.score.Class, step.Seconds()
	score.Name = j.Class.Name
	for _, p := range j.spouts {
		done, late := p.done*seconds, 1.0
		if left := (j.Class.Delay - p.queue.ageAfter(0, end)).Seconds() - latency.fixed; left > 0 {
			late = math.Exp(-left / latency.varying)
		}
		meanWaiting := max(0, p.queue.waiting+(done-p.fresh)/2)
		score.Tuples, score.Late = score.Tuples+done, score.Late+done*late
		score.TupleSeconds += meanWaiting*seconds + done*(latency.fixed+latency.varying)
		missed = missed || late > 1-j.Class.Share && done+p.queue.waiting > 0
	}
	if missed {
		score.Violation += step
	}
	return missed
}

// throughputSlack keeps rounding from counting as a miss.
const throughputSlack = 0.995

func (j *job) keepScore(end, step time.Duration, cpu float64, latency delay) {
	executors := 0
	for _, s := range j.stages {
		executors += s.active()
	}
	j.score.ExecutorHours += float64(executors) * step.Hours()
	j.score.CoreHours += cpu / time.Hour.Seconds()

	var offered, done, backlog float64
	missed := j.Class.Name != "" && j.scoreClass(end, step, latency)
	for _, p := range j.spouts {
		offered += p.fresh / step.Seconds()
		done += p.done
		backlog += p.queue.backlog()
		missed = missed || j.Goal.BacklogAge > 0 && p.queue.age(end) > j.Goal.BacklogAge
	}
	if j.Goal.IsZero() && j.Class.Name == "" {
		// More than a second's worth is more than a batch in transit.
		missed = backlog > max(offered, 1) || j.lacksHeadroom()
	}
	missed = missed || done < throughputSlack*min(j.Goal.Throughput, offered)
	for _, goal := range j.Goal.Latency {
		// While it is down nothing is emitted, and that must not pass for being quick.
		missed = missed || done > 0 && latency.quantile(goal.Quantile) > goal.Bound || done == 0 && backlog > 0
	}
	if missed {
		j.score.Violation += step
	}
	j.score.PeakBacklog = max(j.score.PeakBacklog, backlog)
}

func (j *job) lacksHeadroom() bool {
	return slices.ContainsFunc(j.stages, func(s *stage) bool {
		return len(s.inputs) > 0 && s.busiest() > instrumentation.MaxBusy+1e-9
	})
}

// Scores returns each topology's score so far, by name.
func (e *Engine) Scores() map[string]Score {
	scores := make(map[string]Score, len(e.jobs))
	for _, j := range e.jobs {
		score := j.score
		score.Executors = map[string]int{}
		for _, s := range j.stages {
			score.Executors[s.Name] = s.active()
		}
		scores[j.Name] = score
	}
	return scores
}
