package dhalion

import (
	"fmt"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/prose"
)

// Overprovisioned finds the bolts that are unsaturated, and then those whose queues are small,
// each kind the largest first. It is silent while anything is behind.
func Overprovisioned() Diagnoser {
	return Diagnoser{Name: string(plugins.Overprovisioned),
		Diagnose: func(e *Evidence, symptoms []Symptom) (found []Diagnosis) {
			if e.whyUncertain() != "" || slices.ContainsFunc(e.Stages, (*Stage).isBehind) ||
				slices.ContainsFunc(symptoms, func(s Symptom) bool { return s.Name == backpressure }) {
				return nil
			}
			bolts := only(e.Stages, func(s *Stage) bool {
				_, grows := Find(symptoms, growingQueue, s.Name)
				_, large := Find(symptoms, largeQueue, s.Name)
				return s.Role == instrumentation.Bolt && len(s.Instances) > 1 && !grows && !large
			})
			slices.SortStableFunc(bolts, func(a, b *Stage) int { return len(b.Instances) - len(a.Instances) })
			for _, sign := range []string{unsaturated, smallQueue} {
				for _, s := range bolts {
					symptom, shows := Find(symptoms, sign, s.Name)
					if !shows {
						continue
					}
					d := Diagnosis{
						Cause: plugins.Overprovisioned, Component: s.Name, Symptoms: []Symptom{symptom},
						Text: fmt.Sprintf("%s has room to spare at %s, taking %s.", s.Name,
							prose.Plural(len(s.Instances), "executor"), prose.Rate(s.Rate())),
					}
					if sign == unsaturated {
						d.Factor = max(symptom.Value*e.toCatchUp(1, 0).aim, 1e-9)
					}
					found = append(found, d)
				}
			}
			return found
		}}
}

// isBehind reports whether a spout has input that it does not get through.
func (s *Stage) isBehind() bool {
	return s.isSpout() && (s.inputWaits() || s.blocked() > health.Noticeable)
}

// whyUncertain says why the load may be higher than it seems, or returns "".
func (e *Evidence) whyUncertain() string {
	for _, s := range e.spouts() {
		if s.Source.Fault != "" {
			return fmt.Sprintf("the input of %s is unknown: %s", s.Name, s.Source.Fault)
		}
		if s.sum(func(i Instance) float64 { return i.Failed }) > health.Noticeable*s.Rate() {
			return "tuples of " + s.Name + " fail"
		}
	}
	return ""
}

// LowInput finds the spouts that are themselves what keeps the throughput under the goal.
func LowInput() Diagnoser {
	return Diagnoser{Name: string(SlowSpout), Diagnose: func(e *Evidence, symptoms []Symptom) (found []Diagnosis) {
		short, isShort := Find(symptoms, underGoal, "")
		for _, s := range e.spouts() {
			_, counted := s.Source.Backlog.Get()
			need := e.demandOn(s)
			if !isShort || !need.known() || need.met() || s.Rate() == 0 || counted && !s.inputWaits() {
				continue
			}
			// Where its time is not seen, a spout is to blame if nothing after it is.
			busy := s.useful() == nil || slices.Max(s.useful()) >= health.Saturated
			if busy && !slices.ContainsFunc(e.Downstream(s), func(after *Stage) bool {
				_, presses := Find(symptoms, backpressure, after.Name)
				return presses || len(after.saturatedInstances()) > 0 && after.secondsQueued() > 1
			}) {
				d := Diagnosis{Cause: SlowSpout, Component: s.Name, Symptoms: []Symptom{short}}
				d.Text = fmt.Sprintf("%s reads only %s, and nothing holds it back.", s.Name, prose.Rate(s.Rate()))
				found = append(found, d.sized(min(need.aim, maxGrowth)))
			}
		}
		return found
	}}
}
