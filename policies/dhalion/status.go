package dhalion

import (
	"fmt"
	"slices"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/prose"
)

// withoutDiagnosis says how a topology is doing when no diagnoser has anything to add.
func (c conclusion) withoutDiagnosis() (plugins.Reason, string) {
	done, backlog, offered := intake(c.spouts())
	state := "Throughput is " + prose.Rate(done)
	if rate, known := offered.Get(); known {
		var latest float64
		for _, s := range c.spouts() {
			latest += s.Source.Offered.Or(0)
		}
		state += ", of " + prose.RateAndAverage(latest, rate) + " offered"
	}
	if slices.ContainsFunc(c.spouts(), (*Stage).inputWaits) {
		state += fmt.Sprintf(", with a backlog of %.0f", backlog)
	}
	reason, remark := c.status()
	return reason, state + ". " + remark
}

func (c conclusion) status() (plugins.Reason, string) {
	done, _, offered := intake(c.spouts())
	behind := only(c.spouts(), (*Stage).isBehind)
	stuck := only(behind, func(s *Stage) bool { return !c.demandOn(s).met() })
	full := only(c.Stages, func(s *Stage) bool { return s.takesInput() && len(s.saturatedInstances()) > 0 })
	_, short := Find(c.symptoms, underGoal, "")
	filling := slices.IndexFunc(full, func(s *Stage) bool {
		_, grows := Find(c.symptoms, growingQueue, s.Name)
		return grows
	})
	opaque := only(c.Stages, func(s *Stage) bool { return s.Unmeasurable != "" })
	switch goal := c.Goal.Throughput; {
	case len(stuck) == 0 && len(behind) > 0 && goal > 0 && closeEnough*done >= goal:
		return plugins.Steady, "That meets goal.throughput."
	case len(stuck) == 0 && len(behind) > 0:
		return plugins.CatchingUp, "The present sizes are enough to catch up."
	case len(stuck) > 0 && len(full) == 0 && len(opaque) > 0:
		return plugins.Unmeasurable,
			fmt.Sprintf("It is behind, and %s cannot be judged: %s.", opaque[0].Name, opaque[0].Unmeasurable)
	case len(stuck) > 0 && len(full) == 0 && stuck[0].atPendingLimit() > 0.5:
		return plugins.PendingLimit, "No stage is saturated: topology.max.spout.pending sets the pace."
	case len(stuck) > 0 && len(full) == 0:
		return plugins.FallingBehind,
			fmt.Sprintf("Input waits for %s, and no bolt is saturated. Spouts grow only under a policy with a goal, "+
				"such as dhalion-slo.", stuck[0].Name)
	case len(stuck) > 0:
		return plugins.FallingBehind,
			fmt.Sprintf("%s is saturated, and no diagnosis of this policy applies yet.", full[0].Name)
	case len(full) > 0 && full[0].queues() == nil && !c.demandOn(full[0]).known():
		return plugins.NoData,
			fmt.Sprintf("%s is saturated, but to see backpressure takes the probe, Kafka's offsets or goal.throughput.",
				full[0].Name)
	case c.whyUncertain() != "":
		return plugins.NoData, "Nothing shrinks while " + c.whyUncertain() + "."
	case short && len(full) == 0:
		return plugins.ExternalLimit, "That is under goal.throughput, but the spouts have no more input."
	case filling >= 0:
		return plugins.FallingBehind,
			fmt.Sprintf("%s is saturated, and does not hold its senders back yet.", full[filling].Name)
	case closeEnough*offered.Or(goal) < goal:
		return plugins.Steady, "That is under goal.throughput, but it is all that is offered."
	default:
		return plugins.Steady, "Nothing calls for a change."
	}
}
