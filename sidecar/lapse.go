package sidecar

import (
	"cmp"
	"math"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// lapseAfter is how long a restriction outlasts whoever looked after it. It allows for a failover.
func lapseAfter(interval time.Duration) time.Duration { return 30*time.Second + 2*interval }

func (s *Sidecar) noteTending(t *subject, v voice, adjusted guard.Verdict) {
	// A policy whose word is not taken cannot loosen anything.
	if s.pauses().Covers(t.Name) || !slices.Contains([]plugins.Reason{"", plugins.AtLimit, plugins.Excluded, plugins.ShrinkReversed}, adjusted.Reason) {
		return
	}
	unanswered := []plugins.Reason{plugins.NoData, plugins.PolicyFailed, plugins.PolicySlow, plugins.NoProposal, plugins.NotLeader, plugins.DecidedOnHosts}
	if t.hadReadings && s.journalErr == nil && (t.trend.Fault == "" || s.scope == plugins.NodeScope) && !slices.Contains(unanswered, v.proposal.Reason) {
		t.tended[v.Name] = s.look.now
	}
}

// hasLapsed reports whether a standing target must go for want of care. Only a new leader takes
// over what it finds, since the hosts have been keeping that up.
func (s *Sidecar) hasLapsed(t *subject, held in.Target) bool {
	if !targets.Lapses(held) {
		return false
	}
	owner := t.cast.Owner(held.Knob)
	tended, ever := t.tended[owner.Name]
	if !ever && s.term != nil {
		tended = t.found
	}
	if s.look.now.Sub(tended) > lapseAfter(s.config.Interval) {
		return true
	}
	_, _, exists := targets.Owner(t.Topology, held)
	return t.Phase == in.Running && (!exists || !slices.Contains(s.knobsOf(t, owner), held.Knob))
}

// lapsed returns the holdings with only the targets that last. It keeps nil as it is.
func lapsed(all []engine.Holding) []engine.Holding {
	all = slices.Clone(all)
	for i := range all {
		all[i].Targets = targets.Only(all[i].Targets, targets.Lasts)
	}
	return all
}

// letLapse is for a loop that cannot look any more.
func (s *Sidecar) letLapse() {
	if s.scope == plugins.NodeScope {
		s.holdOwn(nil)
	} else {
		s.hold(lapsed(s.held.latest()))
	}
}

// missing says why a target that lapses is not in force, or returns "".
func (t *subject) missing(target in.Target) string {
	const unheard = "its host's sidecar does not hear it"
	w, c, exists := targets.Owner(t.Topology, target)
	near := func(got float64) bool { return math.Abs(got-target.To) <= 0.02*target.To }
	var inForce bool
	switch {
	case !exists:
		return ""
	case target.Knob == in.Width:
		inForce = c.Active() == min(cmp.Or(int(target.To), len(c.Executors)), len(c.Executors))
	case target.Knob == in.Rate:
		inForce = near(c.Intake.Rate)
	case target.Knob == in.InFlight:
		inForce = near(float64(c.Intake.InFlight))
	case target.Knob == in.Cap:
		inForce = near(w.Allotment.Cap)
	case c == nil:
		inForce = near(w.Allotment.Weight)
	default:
		// Within a cap the stages' weights hold, even if the worker's own does not.
		inForce = w.Allotment.Cause == "" || w.Allotment.Cap > 0
	}
	if inForce {
		return ""
	} else if w != nil {
		return cmp.Or(w.Allotment.Cause, unheard)
	}
	return unheard + ", or its worker's log says why"
}
