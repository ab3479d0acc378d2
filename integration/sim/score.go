package sim

import (
	"math"
	"time"

	"github.com/weir-sidecar/weir/instrumentation/health"
)

// Score is what one topology cost and how it did, from the end of the warm-up
// to the end of the duration. It is the truth, with no noise.
type Score struct {
	Restarts int
	// ExecutorHours counts pauses too. CoreHours is CPU used.
	ExecutorHours, CoreHours float64
	// WorkerHours counts extra workers from when they are assigned. Stopped is the time in restarts and crashes.
	WorkerHours float64
	Stopped     time.Duration
	// Violation is the time for which the class was missed, or the goal by [health.Sample.Shortfall].
	Violation time.Duration
	// PeakBacklog is the most unread tuples, over all spouts.
	PeakBacklog float64
	// Executors are the sizes at the end. Like ExecutorHours, they leave out parked ones.
	Executors map[string]int
	Workers   int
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

func (j *job) keepScore(end, step time.Duration, cpu float64, latency delay) {
	executors := 0
	for _, s := range j.stages {
		executors += s.active()
	}
	j.score.ExecutorHours += float64(executors) * step.Hours()
	j.score.WorkerHours += float64(len(j.nodes)) * step.Hours()
	if !j.running(end - step) {
		j.score.Stopped += step
	}
	j.score.CoreHours += cpu / time.Hour.Seconds()

	truth, hasClass := j.truth(end, step, latency), j.Class.Name != ""
	missesClass := hasClass && j.scoreClass(end, step, latency)
	if missesClass || truth.Shortfall(j.Goal, hasClass) != "" {
		j.score.Violation += step
	}
	j.score.PeakBacklog = max(j.score.PeakBacklog, truth.Backlog)
}

// truth is what exact readings of the last step would show, as far as a goal depends on it.
func (j *job) truth(end, step time.Duration, latency delay) health.Sample {
	s := health.Sample{Gauged: true}
	for _, p := range j.spouts {
		offered, backlog := p.fresh/step.Seconds(), p.backlog()
		s.Load += offered
		s.Throughput += p.done * p.succeeding
		s.Backlog += backlog
		// Exact rates show at once that too little gets through, with no need to wait for a backlog.
		s.Behind = s.Behind || health.IsBacklogged(backlog, offered) || j.Goal.Throughput > 0 && p.done < offered
		if j.Goal.BacklogAge > 0 {
			s.Wait = max(s.Wait, p.backlogAge(end))
		}
	}
	for _, goal := range j.Goal.Latency {
		// While it is down nothing is emitted, and that must not pass for being quick.
		isDown := s.Throughput == 0 && s.Backlog > 0
		s.TooSlow = s.TooSlow || isDown || s.Throughput > 0 && latency.quantile(goal.Quantile) > goal.Bound
	}
	for _, stage := range j.stages {
		if j.Goal.IsZero() && len(stage.inputs) > 0 {
			s.Busiest = append(s.Busiest, stage.busiest())
		}
	}
	return s
}

func (e *Engine) countNodes(step time.Duration) {
	for i := range e.nodes {
		if e.nodes[i].workers > 0 {
			e.nodeHours += step.Hours()
		}
	}
}

// NodeHours returns the scored time for which nodes have held a worker, added over all of them.
func (e *Engine) NodeHours() float64 { return e.nodeHours }

// Scores returns each topology's score so far, by name.
func (e *Engine) Scores() map[string]Score {
	scores := make(map[string]Score, len(e.jobs))
	for _, j := range e.jobs {
		score := j.score
		score.Executors, score.Workers = map[string]int{}, len(j.nodes)
		for _, s := range j.stages {
			score.Executors[s.Name] = s.active()
		}
		scores[j.Name] = score
	}
	return scores
}
