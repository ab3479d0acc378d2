// Package rtstorm is the model of real-time streams and its analysis, after Basanta-Val and
// others, "Improving the predictability of distributed stream processors" (2015). It is pure.
package rtstorm

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// Stream is a graph of stages with one deadline.
type Stream struct {
	Name string
	// Deadline is from a release to the end of the last stage. Zero asks for nothing.
	Deadline time.Duration
	// Aperiodic is set if input can come at any rate, and so can wait for any time.
	Aperiodic bool
	// Acks marks the stream that tells the others of its request that they have ended. Their deadlines last until then.
	Acks bool
	// Stages each come after those that they follow; [Sort] sees to that.
	Stages []Stage
}

// Stage is one thread's work. Each is released at its own period.
type Stage struct {
	Name string
	// After holds the places in the stream of the stages that it follows.
	After []int
	// A zero Period makes it background work.
	Cost, Period     time.Duration
	Blocking, Jitter time.Duration
	// Deadline, unless zero, bounds its own response.
	Deadline time.Duration
	// Priority is chosen if it is unknown.
	Priority instrumentation.Maybe[int]
	// Node and Label pin it. A label is KEY=VALUE.
	Node, Label string
}

// Task returns the stage at a priority.
func (s *Stage) Task(priority int) Task {
	return Task{Cost: s.Cost, Period: s.Period, Blocking: s.Blocking, Jitter: s.Jitter, Priority: priority}
}

// Tasks returns the stages, without priorities.
func (s *Stream) Tasks() []Task {
	tasks := make([]Task, len(s.Stages))
	for i := range s.Stages {
		tasks[i] = s.Stages[i].Task(0)
	}
	return tasks
}

// Sort returns stages in an order in which each comes after those that it follows, and otherwise
// as they were. It fails on a cycle.
func Sort(stages []Stage) ([]Stage, error) {
	sorted := make([]Stage, 0, len(stages))
	place := map[int]int{}
	open := map[int]bool{}
	var visit func(i int) error
	visit = func(i int) error {
		if _, done := place[i]; done {
			return nil
		} else if open[i] {
			return fmt.Errorf("%s comes after itself, and a cycle has no response time", stages[i].Name)
		}
		stage := stages[i]
		open[i], stage.After = true, slices.Clone(stage.After)
		for n, earlier := range stage.After {
			if err := visit(earlier); err != nil {
				return err
			}
			stage.After[n] = place[earlier]
		}
		place[i] = len(sorted)
		sorted = append(sorted, stage)
		return nil
	}
	for i := range stages {
		if err := visit(i); err != nil {
			return nil, err
		}
	}
	return sorted, nil
}

// Longest returns the time of the slowest path through the stream, and its stages from the last to
// the first. Sequential stages add, with the delay of each hop, and parallel ones take the maximum.
func (s *Stream) Longest(
	own func(stage int) time.Duration,
	hop func(from, to int) time.Duration,
) (total time.Duration, path []int) {
	ends := make([]time.Duration, len(s.Stages))
	via := make([]int, len(s.Stages))
	last := -1
	for i := range s.Stages {
		via[i] = -1
		for _, earlier := range s.Stages[i].After {
			if start := ends[earlier] + hop(earlier, i); via[i] < 0 || start > ends[i] {
				ends[i], via[i] = start, earlier
			}
		}
		ends[i] = min(ends[i]+own(i), longest)
		if last < 0 || ends[i] > total {
			total, last = ends[i], i
		}
	}
	for ; last >= 0; last = via[last] {
		path = append(path, last)
	}
	return total, path
}

// PeriodBound is the response if each stage takes its whole period, as the paper reckons its deadlines.
func (s *Stream) PeriodBound(hop func(from, to int) time.Duration) time.Duration {
	total, _ := s.Longest(func(i int) time.Duration { return s.Stages[i].Period }, hop)
	return total
}

// Stretched returns the stream with all periods multiplied by a factor.
func (s Stream) Stretched(factor float64) Stream {
	s.Stages = slices.Clone(s.Stages)
	for i := range s.Stages {
		s.Stages[i].Period = Stretch(s.Stages[i].Period, factor)
	}
	return s
}

// Stretch multiplies a time, which stays above zero if it was.
func Stretch(d time.Duration, factor float64) time.Duration {
	return max(min(d, 1), time.Duration(min(math.Round(float64(d)*factor), longest)))
}

// Urgency orders stages by deadline, the shortest first, and then by period.
func Urgency(a *Stream, i int, b *Stream, j int) int {
	deadline := func(s *Stream, stage int) time.Duration {
		return cmp.Or(s.Stages[stage].Deadline, s.Deadline, longest)
	}
	return cmp.Or(cmp.Compare(deadline(a, i), deadline(b, j)), cmp.Compare(a.Stages[i].Period, b.Stages[j].Period))
}
