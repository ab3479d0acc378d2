package control

import (
	"math"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// Shadow is a policy whose proposals are only recorded.
type Shadow struct {
	Policy   string
	Decision Decision
	// Agrees is unknown if either policy had no readings or did not answer.
	Agrees              instrumentation.Maybe[bool]
	Compared, Disagreed int
	// Differences are the latest, oldest first.
	Differences []Difference
	// differed is the last comparison's result. A cycle without one ends no difference.
	differed bool
}

// Difference is a run of cycles in which a shadow and the policy each kept to one proposal, and not the same.
type Difference struct {
	// Shadow and Policy are from the first of those cycles.
	Shadow, Policy Decision
	Cycles         int
}

const differencesKept = 10

// compareShadows sets each shadow's proposal beside the policy's, both before the guard.
func compareShadows(t *Topology) {
	before := t.Shadows
	t.Shadows = make([]Shadow, len(t.shadowed))
	for i, proposal := range t.shadowed {
		shadow := &t.Shadows[i]
		shadow.Policy = t.Policies.Shadows[i].Name
		if was := slices.IndexFunc(before, func(s Shadow) bool { return s.Policy == shadow.Policy }); was >= 0 {
			*shadow = before[was]
		}
		shadow.Agrees = instrumentation.Maybe[bool]{}
		shadow.Decision = Decision{At: t.cluster.now, Reason: plugins.Reason(t.Phase)}
		if t.hadReadings {
			shadow.compare(t, proposal)
		}
	}
}

// unguarded returns a proposal as a decision that can be shown.
func unguarded(t *Topology, p plugins.Proposal) Decision {
	// JSON has no NaN.
	isFinite := func(t instrumentation.Target) bool { return math.Abs(t.To)+math.Abs(t.From) < math.Inf(1) }
	shown := min(len(p.Targets), max(len(t.Components)+1, state.MaxShownTargets))
	return Decision{
		At:      t.cluster.now,
		Reason:  p.Reason,
		Text:    p.Text,
		Targets: targets.Only(p.Targets[:shown], isFinite),
	}
}

func (s *Shadow) compare(t *Topology, p plugins.Proposal) {
	s.Decision = unguarded(t, p)
	unanswered := []plugins.Reason{plugins.PolicyFailed, plugins.PolicySlow}
	if slices.Contains(unanswered, p.Reason) || slices.Contains(unanswered, t.Proposal.Reason) {
		return
	}
	agrees := targets.Same(p.Targets, t.Proposal.Targets)
	s.Agrees = instrumentation.Known(agrees)
	s.Compared++
	if !agrees {
		s.Disagreed++
		s.noteDifference(unguarded(t, t.Proposal))
	}
	s.differed = !agrees
}

func (s *Shadow) noteDifference(policy Decision) {
	if s.differed {
		last := &s.Differences[len(s.Differences)-1]
		if targets.Same(last.Shadow.Targets, s.Decision.Targets) && targets.Same(last.Policy.Targets, policy.Targets) {
			last.Cycles++
			return
		}
	}
	s.Differences = append(s.Differences, Difference{Shadow: s.Decision, Policy: policy, Cycles: 1})
	s.Differences = s.Differences[max(0, len(s.Differences)-differencesKept):]
}

// dropFormerShadows keeps a shadow that was removed or promoted from being shown until the next cycle.
func dropFormerShadows(t *Topology) {
	t.Shadows = slices.DeleteFunc(t.Shadows, func(s Shadow) bool {
		return !slices.ContainsFunc(t.Policies.Shadows, func(b Binding) bool { return b.Name == s.Policy })
	})
}
