package dhalion

import (
	"fmt"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/prose"
)

// Each of these detectors has one option, of its own name.
const (
	largeQueue   = "large_queue"
	growingQueue = "growing_queue"
	smallQueue   = "small_queue"
	queueSkew    = "queue_skew"
	rateSkew     = "rate_skew"
	unsaturated  = "unsaturated"
)

const underGoal = "under_goal"

// ofEachBolt makes a detector that holds one stage at a time against its option.
func ofEachBolt(option plugins.Option, detect func(s *Stage, limit float64) (Symptom, bool)) Detector {
	return Detector{Name: option.Name, Options: []plugins.Option{option}, Detect: func(e *Evidence) (found []Symptom) {
		for _, s := range only(e.Stages, (*Stage).takesInput) {
			if symptom, shows := detect(s, e.Options.Number(option.Name)); shows {
				symptom.Component = s.Name
				found = append(found, symptom)
			}
		}
		return found
	}}
}

// above is the symptom of the instances whose figure is over a limit. Its value is the highest.
func above(figures []float64, limit float64, format string) (Symptom, bool) {
	over := where(figures, func(figure float64) bool { return figure > limit })
	if len(over) == 0 {
		return Symptom{}, false
	}
	return Symptom{Instances: over, Value: slices.Max(figures), Text: fmt.Sprintf(format, slices.Max(figures))}, true
}

// LargeQueue names the instances whose mean queue is long. Its value is the longest.
func LargeQueue() Detector {
	return ofEachBolt(number(largeQueue, 1000, 0, "The mean length above which a queue is large."),
		func(s *Stage, limit float64) (Symptom, bool) {
			return above(s.queues(), limit, "Up to %.0f tuples wait for one executor.")
		})
}

// GrowingQueue names the instances whose queue grows. Its value is the most tuples per second.
func GrowingQueue() Detector {
	return ofEachBolt(number(growingQueue, 10, 0, "The tuples per second above which a queue is growing."),
		func(s *Stage, limit float64) (Symptom, bool) {
			return above(s.figures(func(i Instance) instrumentation.Maybe[float64] { return i.QueueGrowth }), limit,
				"An executor's queue grows by %.0f a second.")
		})
}

// SmallQueue names the stages whose queues are all short. Its value is the longest.
func SmallQueue() Detector {
	return ofEachBolt(number(smallQueue, 5, 0, "The mean length up to which a queue is small."),
		func(s *Stage, limit float64) (Symptom, bool) {
			queues := s.queues()
			if queues == nil || slices.Max(queues) > limit {
				return Symptom{}, false
			}
			return Symptom{
				Value: slices.Max(queues),
				Text:  fmt.Sprintf("Its longest queue holds %.1f tuples.", slices.Max(queues)),
			}, true
		})
}

// QueueSkew names the instances with over half of the longest queue, where that is many times the
// shortest. Its value is that ratio.
func QueueSkew() Detector {
	return ofEachBolt(number(queueSkew, 20, 1, "How many times the shortest queue the longest must be."),
		func(s *Stage, limit float64) (Symptom, bool) {
			queues := s.queues()
			if queues == nil {
				return Symptom{}, false
			}
			// Beside an empty queue, a single tuple would be a skew.
			least, most := slices.Min(queues), slices.Max(queues)
			ratio := most / max(least, 1)
			return Symptom{
				Instances: where(queues, func(queue float64) bool { return 2*queue > most }), Value: ratio,
				Text: fmt.Sprintf("Its queues hold from %.0f to %.0f tuples.", least, most),
			}, ratio > limit
		})
}

// RateSkew names the instances within a tenth of the highest rate, where that is well above the
// lowest. Rates are per task, as executors may have more or fewer. Its value is the highest.
// It is silent on a stage that a load-aware shuffle feeds.
func RateSkew() Detector {
	return ofEachBolt(number(rateSkew, 1.5, 1, "How many times the lowest rate the highest must be."),
		func(s *Stage, limit float64) (Symptom, bool) {
			rates := s.ratesPerTask()
			least, most := slices.Min(rates), slices.Max(rates)
			return Symptom{
				Instances: where(rates, func(rate float64) bool { return 1.1*rate > most }), Value: most,
				Text: fmt.Sprintf("Its executors take from %s to %s for each task.", prose.Rate(least),
					prose.Rate(most)),
			}, most > limit*least && !s.loadAware
		})
}

// Unsaturated names the stages whose instances have been seen to do clearly more. Its value is
// their present share of that.
func Unsaturated() Detector {
	option := number(unsaturated, 0.8, 0, "The share of the highest rate seen up to which a stage is unsaturated.")
	option.Max = instrumentation.Known(1.0)
	return ofEachBolt(option, func(s *Stage, limit float64) (Symptom, bool) {
		each := s.Rate() / float64(len(s.Instances))
		return Symptom{
			Value: each / s.Peak,
			Text:  fmt.Sprintf("Each executor takes %s, and has taken %s.", prose.Rate(each), prose.Rate(s.Peak)),
		}, s.Peak > 0 && each <= limit*s.Peak
	})
}

// UnderGoal finds that the spouts get through less than goal.throughput, unless they are known to
// read all that there is. Its value is their throughput.
func UnderGoal() Detector {
	return Detector{Name: underGoal, Detect: func(e *Evidence) []Symptom {
		done, _, offered := intake(e.spouts())
		mayHaveMore := func(s *Stage) bool {
			_, counted := s.Source.Backlog.Get()
			return !counted || s.inputWaits()
		}
		if closeEnough*done >= min(e.Goal.Throughput, offered.Or(e.Goal.Throughput)) ||
			!slices.ContainsFunc(e.spouts(), mayHaveMore) {
			return nil
		}
		return []Symptom{
			{
				Value: done, Text: fmt.Sprintf("Throughput is %s, and the goal is %s.", prose.Rate(done),
					prose.Rate(e.Goal.Throughput)),
			},
		}
	}}
}
