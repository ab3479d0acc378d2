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
}

// compareShadows sets each shadow's proposal beside the policy's, both before the guard.
func compareShadows(t *Topology) {
	before := t.Shadows
	t.Shadows = make([]Shadow, len(t.shadowed))
	for i, proposal := range t.shadowed {
		shadow := &t.Shadows[i]
		shadow.Policy = t.Policies.Shadows[i].Name
		if was := slices.IndexFunc(before, func(s Shadow) bool { return s.Policy == shadow.Policy }); was >= 0 {
			shadow.Compared, shadow.Disagreed = before[was].Compared, before[was].Disagreed
		}
		shadow.Decision = Decision{At: t.cluster.now, Reason: plugins.Reason(t.Phase)}
		if t.hadReadings {
			shadow.compare(t, proposal)
		}
	}
}

func (s *Shadow) compare(t *Topology, p plugins.Proposal) {
	// A shadow passes no guard, and JSON has no NaN.
	isFinite := func(t instrumentation.Target) bool { return math.Abs(t.To)+math.Abs(t.From) < math.Inf(1) }
	shown := min(len(p.Targets), max(len(t.Components)+1, state.MaxShownTargets))
	s.Decision.Reason, s.Decision.Text, s.Decision.Targets = p.Reason, p.Text, targets.Only(p.Targets[:shown], isFinite)
	unanswered := []plugins.Reason{plugins.PolicyFailed, plugins.PolicySlow}
	if slices.Contains(unanswered, p.Reason) || slices.Contains(unanswered, t.Proposal.Reason) {
		return
	}
	agrees := targets.Same(p.Targets, t.Proposal.Targets)
	s.Agrees = instrumentation.Known(agrees)
	s.Compared++
	if !agrees {
		s.Disagreed++
	}
}
