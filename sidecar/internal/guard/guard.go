// Package guard checks every change before it is made, whoever asks for it. It is
// pure: time arrives as data, and the caller carries out the verdict.
package guard

import (
	"fmt"
	"math"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/judge"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// absurd is a size that nobody can have meant.
const absurd = 1_000_000

// Author is who wants a change, or made it. The journal stores it.
type Author string

const (
	// Policy is bound by every rule.
	Policy Author = "policy"
	// Operator is spared the rules that only doubt the need for a change.
	Operator Author = "operator"
	// Undo turns back a policy's action, and waits for as little as it can.
	Undo Author = "undo"
	// Revert gives executors their places back. Only a pause stops it.
	Revert Author = "revert"
	// Outsider is whoever changed a topology without Weir.
	Outsider Author = "outside"
)

// Request is a change that someone wants.
type Request struct {
	By      Author
	Targets []in.Target
	Kind    plugins.Kind
	Expect  plugins.Effect
	// Knobs are those that the author said it would turn.
	Knobs []in.Knob
	// Force and Reset count only for an operator. Reset is for the way back to the submitted sizes.
	Force, Reset bool
}

// Situation is all that a request is judged by.
type Situation struct {
	Now      time.Time
	Topology *in.Topology
	Nodes    []in.Node
	Entry    *config.Topology
	Trend    *health.Trend
	Paused   bool
	// Local is set if the topology has only one host's workers.
	Local bool
	// Restarts and Trials are those of the last 24 hours.
	Restarts, Trials int
	// Resized is when the executors of the last resize started, and OnProbation is set
	// until that growth is judged.
	Resized     time.Time
	OnProbation bool
	Adopted     []Adoption
	Lessons     []judge.Lesson
	Cluster     Cluster
	// Allowance returns nil for a topology that has no tenant. It adds up all of the
	// tenant's, so it is called only when needed.
	Allowance func() *Allowance
}

// Cluster is what the other topologies are going through.
type Cluster struct {
	Topologies, Degraded, Restarting int
	// SlotsPromised are free, but a pending action will take them.
	SlotsPromised int
	// MostRestarting is zero for the default.
	MostRestarting int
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

// review is a request on its way through the rules.
type review struct {
	Situation
	Request
	grows bool
	// delayLeft is what remains of the delay before shrinking.
	delayLeft time.Duration
}

// Review judges a request. It must see each cycle's proposal, those without targets
// too, as any of them ends a wish to shrink.
func Review(s Situation, request Request, before Wishes) (Verdict, Wishes) {
	if len(request.Targets) == 0 {
		return Verdict{}, Wishes{}
	}
	if request.Reset {
		s = s.withoutBounds()
	}
	r := review{Situation: s, Request: request}
	if slices.ContainsFunc(r.Targets, targets.OfPlacement) {
		return r.reviewMove(), Wishes{}
	}
	if refusal := r.validate(); refusal.Reason != "" {
		return refusal, Wishes{}
	}
	v := Verdict{Targets: r.Targets}
	if r.By != Revert {
		if v = r.clamp(); v.Reason != "" {
			return v, Wishes{}
		}
	}
	v, wishes := r.stabilizeShrinks(v, before)
	for _, fit := range []func(Verdict) Verdict{r.protectWorkers, r.fitWorkers, r.fitQuota} {
		v = fit(v)
		if v.Reason != "" {
			return v, wishes
		}
	}
	r.grows = slices.ContainsFunc(v.Targets, targets.Grows)
	if refusal := r.hold(); refusal.Reason != "" {
		return refusal, wishes
	}
	if r.grows && r.By != Revert && !r.ofOneWorker() {
		if text := r.lackOfRoom(v.Targets); text != "" {
			return Verdict{Reason: plugins.NoRoom, Text: text}, wishes
		}
	}
	return v, wishes
}

// ReviewSwitch judges an operator's target for the knob [in.Active]. It restarts nothing, so only a pause holds it back.
func ReviewSwitch(s Situation, target in.Target) Verdict {
	r := review{Situation: s}
	if present, _ := targets.Present(s.Topology, target); present == target.To {
		return refuse(plugins.Steady, "It is so already.")
	} else if text := r.paused(); text != "" {
		return Verdict{Reason: plugins.Paused, Text: text}
	}
	return Verdict{Targets: []in.Target{target}}
}

func (r *review) ofOneWorker() bool {
	_, restarts := targets.OneWorker(r.Targets)
	return restarts
}

func (r *review) isAcker(t in.Target) bool {
	component := r.Topology.Component(t.Subject)
	return component != nil && component.Role == in.Acker
}

func (r *review) validate() Verdict {
	if !slices.Contains([]plugins.Kind{plugins.Corrective, plugins.Anticipatory, plugins.Trial}, r.Kind) {
		return refuse(plugins.InvalidProposal, "%.40q is not a kind of proposal.", r.Kind)
	}
	if rate := r.Expect.Throughput.Or(0); rate < 0 || math.IsNaN(rate) || math.IsInf(rate, 0) || r.Expect.Latency.Or(0) < 0 {
		return refuse(plugins.InvalidProposal, "The expected effect is impossible: %v/s, within %s.", rate, r.Expect.Latency.Or(0))
	}
	for i, t := range r.Targets {
		present, exists := targets.Present(r.Topology, t)
		component := r.Topology.Component(t.Subject)
		_, twice := targets.Find(r.Targets[:i], t)
		switch label := targets.Label(t); {
		case !slices.Contains(r.Knobs, t.Knob) && r.By == Policy:
			return refuse(plugins.InvalidProposal, "The policy did not declare the knob %.40q.", t.Knob)
		case !exists || !slices.Contains(r.Topology.Knobs, t.Knob):
			return refuse(plugins.InvalidProposal, "The topology has no such knob as %.200s.", label)
		case twice:
			return refuse(plugins.InvalidProposal, "There are two targets for %s.", label)
		case t.Knob == in.Restart && (len(r.Targets) > 1 || t.From != 0 || t.To != 1):
			return refuse(plugins.InvalidProposal, "A worker's restart goes from 0 to 1, and with no other target.")
		case t.Knob == in.Restart:
		case t.Knob == in.Setting:
			if refusal := r.validateSetting(t); refusal.Reason != "" {
				return refusal
			}
		case t.To != math.Trunc(t.To) || t.To < 0 || t.To > absurd:
			return refuse(plugins.InvalidProposal, "%v is not a number of %s.", t.To, label)
		case t.From != present:
			return refuse(plugins.Outdated, "It counts on %v %s, and there are %v.", t.From, label, present)
		case component != nil && component.Role == in.System:
			return refuse(plugins.InvalidProposal, "%s is the engine's own, and is never resized.", t.Subject)
		case component != nil && component.Unmeasurable != "" && r.By == Policy && r.Kind != plugins.Trial:
			return refuse(plugins.Unmeasurable, "%s is left alone: %s.", t.Subject, component.Unmeasurable)
		}
	}
	return Verdict{}
}

func (r *review) validateSetting(t in.Target) Verdict {
	switch s := r.Topology.Setting(t.Subject); {
	case r.By == Policy && r.Kind != plugins.Trial:
		return refuse(plugins.InvalidProposal, "A setting is only changed in a trial.")
	case !s.Takes(t.To):
		return refuse(plugins.InvalidProposal, "%v is no value for %s, which goes from %v to %v.", t.To, s.Key, s.Min, s.Max)
	case t.From != s.Value:
		return refuse(plugins.Outdated, "It counts on %v for %s, and that is %v.", t.From, s.Key, s.Value)
	}
	return Verdict{}
}

func sentences(first, second string) string {
	if first == "" {
		return second
	}
	return first + " " + second
}
