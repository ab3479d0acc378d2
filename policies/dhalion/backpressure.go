package dhalion

import (
	"fmt"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
)

const (
	backpressure = "backpressure"
	optionNoise  = "backpressure_noise_ms"
)

// Backpressure names each stage that causes backpressure, whether the engine reports that or
// only who is blocked, as at a limit on pending tuples. Its value is the share of time for which senders are held back.
func Backpressure() Detector {
	return Detector{
		Name: backpressure,
		Options: []plugins.Option{
			number(optionNoise, 20, 0, "The milliseconds of backpressure in each second that are ignored."),
		},
		Detect: func(e *Evidence) (found []Symptom) {
			noise := e.Options.Number(optionNoise) / 1000
			for _, s := range only(e.Stages, (*Stage).takesInput) {
				if share, culprits := e.pressureFrom(s, noise); share > noise {
					found = append(found, Symptom{
						Component: s.Name, Instances: culprits, Value: min(share, 1),
						Text: fmt.Sprintf("It holds its senders back for %.0f ms in each second.", 1000*min(share, 1)),
					})
				}
			}
			return found
		},
	}
}

func (e *Evidence) pressureFrom(s *Stage, noise float64) (share float64, culprits []int) {
	named := slices.ContainsFunc(e.Stages, func(other *Stage) bool { return other.blocking() > noise })
	if blocking := s.figures(func(i Instance) instrumentation.Maybe[float64] { return i.Blocking }); blocking != nil &&
		named {
		return s.blocking(), where(blocking, func(share float64) bool { return share > noise })
	}
	// A stage in between is blocked in its turn, and so has time to spare. The culprit has none.
	culprits = s.saturatedInstances()
	if len(culprits) == 0 {
		return e.burstsInto(s, noise), nil
	}
	if s.drains() &&
		slices.ContainsFunc(e.Downstream(s),
			func(after *Stage) bool { return len(after.saturatedInstances()) > 0 && !after.drains() }) {
		// It is only passing a long queue on to a stage that is slower still.
		return 0, nil
	}
	seen := false
	for _, sender := range e.Upstream(s) {
		if sender.figures(func(i Instance) instrumentation.Maybe[float64] { return i.Blocked }) != nil {
			share, seen = max(share, sender.blocked()), true
		}
	}
	if d := e.demandOn(s); !seen && d.known() && !d.met() {
		// With no view of the senders, it is the share of the demand that does not get through.
		share = 1 - 1/d.aim
	}
	return share, culprits
}

func (s *Stage) drains() bool {
	return s.sum(func(i Instance) float64 { return i.QueueGrowth.Or(0) }) < -health.Noticeable*s.Rate()
}

func (s *Stage) blocking() float64 {
	return s.sum(func(i Instance) float64 { return i.Blocking.Or(0) })
}

func (s *Stage) blocked() float64 { return s.mean(func(i Instance) float64 { return i.Blocked.Or(0) }) }

func (s *Stage) atPendingLimit() float64 {
	return s.mean(func(i Instance) float64 { return i.AtPendingLimit.Or(0) })
}

// burstsInto returns the share of time for which a full queue of a stage that is not saturated
// on average blocks a sender. Of that sender's consumers, it must have the longest queue.
func (e *Evidence) burstsInto(s *Stage, noise float64) (share float64) {
	longest := func(s *Stage) float64 { return slices.Max(append(s.queues(), 0)) }
	if s.blocked() > noise || longest(s) == 0 {
		return 0
	}
	for _, edge := range e.Edges {
		sender := e.Stage(edge.From)
		if edge.To != s.Name || sender == nil || sender.blocked()-sender.atPendingLimit() <= share {
			continue
		}
		if !slices.ContainsFunc(e.Downstream(sender),
			func(other *Stage) bool { return longest(other) > longest(s) || len(other.saturatedInstances()) > 0 }) {
			share = sender.blocked() - sender.atPendingLimit()
		}
	}
	return share
}
