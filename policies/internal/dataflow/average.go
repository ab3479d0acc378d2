package dataflow

import (
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation/health"
)

const (
	// Horizon is how far back the average reaches while the load is steady.
	Horizon = time.Minute
	// A change in load is taken as real from four times the usual noise, within these bounds.
	minJump, maxJump = 0.15, 0.3
	// noiseWeight is a sample's part in the usual noise.
	noiseWeight = 1.0 / 32
)

// Average is the mean of the latest samples while the load is steady. It forgets them when the load moves.
// Its Window is how much time they cover.
type Average struct {
	Sample
	// Straddles is set while it holds only the sample in which the load moved.
	Straddles bool
	samples   health.Window[Sample]
	// noise is the usual square of the load's relative change from the mean.
	noise float64
}

// IsSilent reports whether an averaged rate stands for no tuple at all, and must not be divided by.
func IsSilent(rate float64) bool { return rate*Horizon.Seconds() < 0.5 }

func (a *Average) add(s Sample) {
	start, _ := s.Period()
	continues := len(a.samples) > 0 && a.sameShape(s) && start.Sub(a.End) <= Horizon
	switch {
	case !continues:
		a.samples, a.Straddles = nil, false
	case health.IsRepeat(s.End.Sub(a.End), s.Window):
		// The engine repeats its readings, but the gauge's are new.
		s.End = a.End
		a.samples = a.samples[:len(a.samples)-1]
	case a.loadMoved(s) || a.waitBecameWork(s):
		a.samples, a.Straddles = nil, true
	case a.Straddles:
		a.samples, a.Straddles = nil, false
	}
	a.samples = a.samples.Add(s, health.Retention{Span: Horizon})
	a.Sample = mean(a.samples)
}

// mean takes samples of the same shape.
func mean(samples health.Window[Sample]) Sample {
	last := samples[len(samples)-1]
	m := Sample{Window: samples.Span(), End: last.End}
	m.Stages, m.edges = make([]StageSample, len(last.Stages)), make([]edgeSample, len(last.edges))
	for i, stage := range last.Stages {
		m.Stages[i] = StageSample{
			Executors: stage.Executors, Gauged: stage.Gauged, TaskIn: make([]float64, len(stage.TaskIn)),
		}
	}
	for s, weight := range samples.Weighted() {
		for i, next := range s.Stages {
			stage := &m.Stages[i]
			stage.Work += weight * next.Work
			stage.SourceWait += weight * next.SourceWait
			stage.CPU += weight * next.CPU
			stage.Input += weight * next.Input
			stage.Offered += weight * next.Offered
			for task, rate := range next.TaskIn {
				stage.TaskIn[task] += weight * rate
			}
		}
		for i, next := range s.edges {
			m.edges[i].sent += weight * next.sent
			m.edges[i].received += weight * next.received
		}
	}
	return m
}

// sameShape is false too if a gauge has begun or ceased to answer: what is offered and what is emitted have no mean.
func (a *Average) sameShape(s Sample) bool {
	return len(a.edges) == len(s.edges) && slices.EqualFunc(a.Stages, s.Stages, func(old, next StageSample) bool {
		return old.Executors == next.Executors && len(old.TaskIn) == len(next.TaskIn) && old.Gauged == next.Gauged
	})
}

// waitBecameWork reports whether a spout that waited for its source now has a backlog, and so shows its whole cost.
func (a *Average) waitBecameWork(s Sample) bool {
	for i, stage := range s.Stages {
		before := a.Stages[i]
		if stage.SourceWait == 0 && before.SourceWait > health.Noticeable &&
			stage.Work > before.Work+health.Noticeable {
			return true
		}
	}
	return false
}

// loadMoved reports whether a sample's load is a new one, and otherwise counts it as noise.
func (a *Average) loadMoved(s Sample) bool {
	jump := min(max(4*math.Sqrt(a.noise), minJump), maxJump)
	var largest float64
	for i, stage := range s.Stages {
		mean := a.Stages[i].Offered
		change := math.Abs(stage.Offered - mean)
		// A slow source's count is rough by nature: allow it three standard deviations.
		if counting := 3 * math.Sqrt(mean/max(s.Window.Seconds(), 1)); change > max(jump*mean, counting) {
			return true
		} else if change > counting {
			largest = max(largest, change/mean)
		}
	}
	a.noise += noiseWeight * (largest*largest - a.noise)
	return false
}
