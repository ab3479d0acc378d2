package sim

import "time"

// Score is what one topology cost and how it did, from the end of the warm-up
// to the end of the duration. It is the truth, with no noise.
type Score struct {
	Restarts int
	// ExecutorHours counts pauses too. CoreHours is CPU used.
	ExecutorHours, CoreHours float64
	// Violation is the time for which some part of the goal was missed.
	Violation time.Duration
	// PeakBacklog is the most unread tuples, over all spouts.
	PeakBacklog float64
	// Executors are the sizes at the end.
	Executors map[string]int
}

// throughputSlack keeps rounding from counting as a miss.
const throughputSlack = 0.995

func (j *job) keepScore(end, step time.Duration, cpu float64, latency delay) {
	executors := 0
	for _, s := range j.stages {
		executors += s.Executors
	}
	j.score.ExecutorHours += float64(executors) * step.Hours()
	j.score.CoreHours += cpu / time.Hour.Seconds()

	var offered, done, backlog float64
	missed := false
	for _, p := range j.spouts {
		offered, done, backlog = offered+p.fresh/step.Seconds(), done+p.done, backlog+p.queue.backlog()
		missed = missed || j.Goal.BacklogAge > 0 && p.queue.age(end) > j.Goal.BacklogAge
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

// Scores returns each topology's score so far, by name.
func (e *Engine) Scores() map[string]Score {
	scores := make(map[string]Score, len(e.jobs))
	for _, j := range e.jobs {
		score := j.score
		score.Executors = map[string]int{}
		for _, s := range j.stages {
			score.Executors[s.Name] = s.Executors
		}
		scores[j.Name] = score
	}
	return scores
}
