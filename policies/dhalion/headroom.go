package dhalion

import (
	"fmt"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
)

const (
	tooBusy     = "too_busy"
	lowHeadroom = "low_headroom"
	// headroomAim is how busy a resize leaves an executor.
	// It is below [instrumentation.MaxBusy], or noise would call for another.
	headroomAim = 0.8
)

// TooBusy names the instances that are over [instrumentation.MaxBusy] in a topology without a goal. Its value is
// the highest useful share.
func TooBusy() Detector {
	return Detector{Name: tooBusy, Detect: func(e *Evidence) (found []Symptom) {
		if e.HasGoal() {
			return nil
		}
		for _, s := range only(e.Stages, (*Stage).takesInput) {
			useful := s.useful()
			tooBusy := func(share float64) bool { return share > instrumentation.MaxBusy }
			if over := where(useful, tooBusy); len(over) > 0 {
				busiest := slices.Max(useful)
				text := fmt.Sprintf("Its busiest executor is %.0f%% busy.", 100*busiest)
				found = append(found, Symptom{Component: s.Name, Instances: over, Value: busiest, Text: text})
			}
		}
		return found
	}}
}

// LowHeadroom finds the stages that keep up, but are too busy. It is silent while anything is behind,
// as a backlog saturates a stage of any size.
func LowHeadroom() Diagnoser {
	return Diagnoser{Name: lowHeadroom, Diagnose: func(e *Evidence, symptoms []Symptom) (found []Diagnosis) {
		pressed := slices.ContainsFunc(symptoms, func(s Symptom) bool {
			return s.Name == backpressure || s.Name == growingQueue
		})
		behind := slices.ContainsFunc(e.Stages, func(s *Stage) bool { return s.isBehind() || s.secondsQueued() > 1 })
		if pressed || behind {
			return nil
		}
		for _, s := range e.Stages {
			symptom, shows := Find(symptoms, tooBusy, s.Name)
			// Without queues or a known demand, a saturated stage may be far behind.
			if !shows || symptom.Value >= health.Saturated && s.queues() == nil && !e.demandOn(s).known() {
				continue
			}
			found = append(found, Diagnosis{
				Cause: plugins.Underprovisioned, Component: s.Name, Symptoms: []Symptom{symptom},
				Factor: symptom.Value / headroomAim,
				Text: fmt.Sprintf("%s keeps up, but with less than %.0f%% headroom.", s.Name,
					100*(1-instrumentation.MaxBusy)),
			})
		}
		return found
	}}
}
