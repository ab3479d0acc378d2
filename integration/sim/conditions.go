package sim

import (
	"cmp"
	"time"
)

// coldSlowdown is how many times as long computing takes in a JVM that has just started.
const coldSlowdown = 3

// Flush is work that a timer causes in each executor, whatever its input, such as a tick or the end of a window.
type Flush struct {
	Every time.Duration `yaml:"every"`
	Takes time.Duration `yaml:"takes"`
}

// shareOf returns the part of a step that flushing takes. It leaves a little, so that no capacity is zero.
func (f Flush) shareOf(now, step time.Duration) float64 {
	if f.Every == 0 {
		return 0
	}
	upTo := func(at time.Duration) time.Duration { return at/f.Every*f.Takes + min(at%f.Every, f.Takes) }
	return min(float64(upTo(now+step)-upTo(now))/float64(step), 0.999)
}

// applyConditions sets what the faults in force, and its timer, make of each stage in one step.
func applyConditions(j *job, now, step time.Duration) {
	routesChanged := false
	for _, s := range j.stages {
		selectivity, hotKey := s.Selectivity, s.HotKey
		s.Cost, s.Selectivity, s.RateLimit, s.HotKey = s.written.Cost, s.written.Selectivity, s.written.RateLimit,
			s.written.HotKey
		s.failing, s.flushing = 0, s.Flush.shareOf(now, step)
		for _, f := range j.faults {
			if f.At <= now && now < f.end && f.hits(f.Kind, s) {
				s.suffer(f.Fault)
			}
		}
		if s.HotKey != hotKey {
			s.divide()
		}
		routesChanged = routesChanged || s.Selectivity != selectivity
	}
	if routesChanged {
		countVisits(j.stages, j.spouts)
	}
	for i, p := range j.spouts {
		p.succeeding = 1
		for _, s := range j.stages {
			if s.perSpout[i] > 0 {
				p.succeeding *= 1 - s.failing
			}
		}
	}
}

func (s *stage) suffer(f Fault) {
	switch f.Kind {
	case CostChange:
		s.Cost = time.Duration(float64(s.Cost) * f.Factor)
	case SelectivityChange:
		s.Selectivity *= f.Factor
	case RateLimit:
		s.RateLimit = min(f.Rate, cmp.Or(s.RateLimit, f.Rate))
	case HotKey:
		s.HotKey = max(s.HotKey, f.Share)
	case Failures:
		s.failing = max(s.failing, f.Share)
	default:
	}
}

// countVisits works out each stage's input for each tuple of each spout.
func countVisits(stages []*stage, spouts []*spout) {
	for _, s := range stages {
		s.perSpout = make([]float64, len(spouts))
		for i, p := range spouts {
			if p.stage == s {
				s.perSpout[i] = 1
			}
			for _, from := range s.inputs {
				s.perSpout[i] += from.perSpout[i] * from.Selectivity
			}
		}
	}
}

// coldness returns how many times as long a worker takes to compute as it will once its code is compiled.
func coldness(uptime, warmUp time.Duration) float64 {
	if warmUp == 0 {
		return 1
	}
	left := 1 - float64(uptime)/float64(warmUp)
	return 1 + (coldSlowdown-1)*min(max(left, 0), 1)
}
