// Package guard checks what a policy proposes. It is pure: time arrives as data,
// and the caller carries out the verdict.
package guard

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// The reasons for which the guard itself holds a proposal back.
const (
	InvalidProposal plugins.Reason = "invalid_proposal"
	Outdated        plugins.Reason = "outdated"
	AtLimit         plugins.Reason = "at_limit"
	ShrinkDelay     plugins.Reason = "shrink_delay"
	LossyRestart    plugins.Reason = "lossy_restart"
)

const (
	// absurd is a size that no policy can have meant.
	absurd = 1_000_000
	// A reading is stale once the next one is this late.
	lateness = 5 * time.Second
)

// Case is a proposal and all that it is judged by.
type Case struct {
	Now      time.Time
	Topology *in.Topology
	Nodes    []in.Node
	Targets  []in.Target
	// PolicyKnobs are those that the policy said it would turn.
	PolicyKnobs       []in.Knob
	AllowLossyRestart bool
}

// Verdict is what may be done. With no targets, Reason says which rule refused
// them; otherwise Text, if any, says which were clamped.
type Verdict struct {
	Targets []in.Target
	Reason  plugins.Reason
	Text    string
}

func refuse(reason plugins.Reason, format string, args ...any) Verdict {
	return Verdict{Reason: reason, Text: fmt.Sprintf(format, args...)}
}

// Review judges one cycle's proposal for a topology. It must see every cycle,
// those without targets too, as any of them ends a wish to shrink.
func Review(c Case, before Wishes) (Verdict, Wishes) {
	if len(c.Targets) == 0 {
		return Verdict{}, Wishes{}
	}
	if refusal := c.validate(); refusal.Reason != "" {
		return refusal, Wishes{}
	}
	targets, clamped := c.clamp()
	if len(targets) == 0 {
		return refuse(AtLimit, "Nothing is left to change. %s", clamped), Wishes{}
	}
	if fault := c.faultyReading(); fault != "" && slices.ContainsFunc(targets, shrinks) {
		return refuse(plugins.NoData, "Nothing shrinks while %s.", fault), Wishes{}
	}

	// Beside growth, shrinking costs no further restart and is not delayed.
	var wishes Wishes
	if !slices.ContainsFunc(targets, grows) {
		var left time.Duration
		wishes, targets, left = before.add(c.Now, targets, c.Topology.Limits.ShrinkDelay, c.isAcker)
		if left > 0 {
			return refuse(ShrinkDelay, "Shrinking waits another %s (limits.shrink_delay).", left.Round(time.Second)), wishes
		}
	}
	if loses := c.Topology.Restart.Loses; len(loses) > 0 && !c.AllowLossyRestart {
		return refuse(LossyRestart, "A restart would lose %s; set allow_lossy_restart to accept that.", strings.Join(loses, ", and ")), wishes
	}
	if limits := c.Topology.Limits; limits.RestartsLeft <= 0 {
		return refuse(plugins.RestartBudget, "No restart is left of the %d allowed in 24 hours (limits.restarts_per_day).", limits.RestartsPerDay), wishes
	}
	return Verdict{Targets: targets, Text: clamped}, wishes
}

func (c Case) isAcker(t in.Target) bool {
	component := c.Topology.Component(t.Subject)
	return component != nil && component.Role == in.Acker
}

func grows(t in.Target) bool   { return t.To > t.From }
func shrinks(t in.Target) bool { return t.To < t.From }

func sameKnob(a, b in.Target) bool { return a.Knob == b.Knob && a.Subject == b.Subject }

// Present returns the value that a target's knob has now.
func Present(t *in.Topology, target in.Target) (value int, exists bool) {
	switch component := t.Component(target.Subject); {
	case target.Knob == in.Workers && target.Subject == "":
		return len(t.Workers), true
	case target.Knob == in.Executors && component != nil:
		return len(component.Executors), true
	default:
		return 0, false
	}
}

// Label names a target's knob in a sentence.
func Label(t in.Target) string {
	if t.Subject == "" {
		return string(t.Knob)
	}
	return fmt.Sprintf("%s of %s", t.Knob, t.Subject)
}

func (c Case) validate() Verdict {
	for i, t := range c.Targets {
		present, exists := Present(c.Topology, t)
		component := c.Topology.Component(t.Subject)
		switch {
		case !slices.Contains(c.PolicyKnobs, t.Knob):
			return refuse(InvalidProposal, "The policy did not declare the knob %q.", t.Knob)
		case !exists || !slices.Contains(c.Topology.Knobs, t.Knob):
			return refuse(InvalidProposal, "The topology has no such knob as %s.", Label(t))
		case slices.ContainsFunc(c.Targets[:i], func(other in.Target) bool { return sameKnob(t, other) }):
			return refuse(InvalidProposal, "The policy gave two targets for %s.", Label(t))
		case t.To != math.Trunc(t.To) || t.To < 0 || t.To > absurd:
			return refuse(InvalidProposal, "%v is not a number of %s.", t.To, Label(t))
		case t.From != float64(present):
			return refuse(Outdated, "The policy counted %v %s, and there are %d.", t.From, Label(t), present)
		case component != nil && component.Role == in.System:
			return refuse(InvalidProposal, "%s is the engine's own, and is never resized.", t.Subject)
		case component != nil && component.Unmeasurable != "":
			return refuse(plugins.Unmeasurable, "%s is left alone: %s.", t.Subject, component.Unmeasurable)
		}
	}
	return Verdict{}
}

// clamp brings targets within bounds, drops those that then change nothing, and says what it did.
func (c Case) clamp() (targets []in.Target, said string) {
	var remarks []string
	for _, t := range c.Targets {
		asked := int(t.To)
		size, rule := c.Topology.Limits.Workers.Clamp(asked), "limits.workers"
		most, ceiling := c.mostWorkers(), "the free slots and executors"
		if t.Knob == in.Executors {
			size, rule = c.Topology.Limits.Executors.Clamp(asked), "limits.executors"
			most, ceiling = c.Topology.Component(t.Subject).Tasks, "its tasks"
		}
		if most > 0 && size > most {
			size, rule = most, ceiling
		}
		if size != asked {
			remarks = append(remarks, fmt.Sprintf("The %s are held to %d by %s.", Label(t), size, rule))
		}
		if t.To = float64(size); t.To != t.From {
			targets = append(targets, t)
		}
	}
	return targets, strings.Join(remarks, " ")
}

func (c Case) mostWorkers() int {
	slots, executors := len(c.Topology.Workers), 0
	for _, node := range c.Nodes {
		slots += node.FreeSlots
	}
	for _, component := range c.Topology.Components {
		size := len(component.Executors)
		for _, t := range c.Targets {
			if t.Knob == in.Executors && t.Subject == component.Name {
				size = c.Topology.Limits.Executors.Clamp(int(t.To))
			}
		}
		executors += in.Range{Max: component.Tasks}.Clamp(size)
	}
	return min(slots, executors)
}

func (c Case) faultyReading() string {
	for _, component := range c.Topology.Components {
		switch a := component.Activity(); {
		case component.Role == in.System:
		case a.Coverage < 1:
			return fmt.Sprintf("readings of %s are missing", component.Name)
		case a.Age > a.Window+lateness:
			return fmt.Sprintf("the readings of %s are %s old", component.Name, a.Age.Round(time.Second))
		}
	}
	return ""
}
