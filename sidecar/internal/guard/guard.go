// Package guard checks every change before it is made, whatever its knobs and whoever asks for it.
// It is pure: time arrives as data, and the caller carries out the verdict.
package guard

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// Request is a change that someone wants.
type Request struct {
	By      state.Author
	Targets []instrumentation.Target
	Kind    plugins.Kind
	Expect  plugins.Effect
	// Knobs are those that the author said it would turn.
	Knobs []instrumentation.Knob

	// The rest counts only for an operator.

	// Force passes the rules that are [Forceable].
	Force bool
	// Reset is for the way back to the submitted sizes, which need not lie within Weir's bounds.
	Reset bool
	// Replaces lets it take the place of the pending action.
	Replaces bool
	// InAnyMode lets it pass in mode advise.
	InAnyMode bool
}

// Situation is all that a request is judged by.
type Situation struct {
	Now      time.Time
	Topology *instrumentation.Topology
	Nodes    []instrumentation.Node
	// Engine must have its defaults filled in.
	Engine engine.Capabilities
	// Entry is the topology's entry in the configuration, unless it is Unmanaged.
	Entry     *config.Topology
	Unmanaged bool
	// WarmUp and CrashLoop are only used to describe a phase.
	WarmUp    time.Duration
	CrashLoop string
	Record    *state.Record
	Trend     *health.Trend
	Paused    bool
	// Local is set if the topology has only one host's workers.
	Local   bool
	Cluster Cluster
	// Allowance returns nil for a topology that has no tenant. It adds up all of the
	// tenant's, so it is called only when needed.
	Allowance func() *Allowance
}

// Cluster is what the other topologies are going through.
type Cluster struct {
	Topologies, Degraded, Restarting int
	// SlotsPromised are free, but a pending action will take them.
	SlotsPromised int
	// MaxRestarting is zero for the default.
	MaxRestarting int
}

// InOutage reports whether so many topologies suffer together that they must share a cause.
func (c Cluster) InOutage() bool { return c.Degraded >= 3 && 4*c.Degraded >= c.Topologies }

// Verdict is what may be done. With no targets, Reason says which rule refused
// them; otherwise Text, if any, says which were clamped.
type Verdict struct {
	Targets []instrumentation.Target
	Reason  plugins.Reason
	Text    string
}

// Refused reports whether a rule has stopped the change.
func (v Verdict) Refused() bool { return v.Reason != "" }

// Refuse returns a verdict that allows nothing.
func Refuse(reason plugins.Reason, format string, args ...any) Verdict {
	return Verdict{Reason: reason, Text: fmt.Sprintf(format, args...)}
}

// review is a request on its way through the rules.
type review struct {
	Situation
	Request
	disruption instrumentation.Disruption
	// passed are the targets that have passed so far.
	passed []instrumentation.Target
	// grows is set if any size among those rises. repairs is set for a
	// change that has no sizes to go back to, such as a move or a worker's restart.
	grows, repairs bool
	// The shrink window is previous before this request, and next with it. delayLeft is what remains of its delay.
	previous, next state.ShrinkWindow
	delayLeft      time.Duration
}

// rule takes what has passed so far, and returns what passes it too.
type rule func(*review, Verdict) Verdict

// rules are in the order in which they apply. Each is for changes that disrupt at least so much.
var rules = []struct {
	from  instrumentation.Disruption
	apply rule
}{
	{instrumentation.RestartsNothing, admitCommand},
	{instrumentation.RestartsNothing, validate},
	{instrumentation.RestartsNothing, clamp},
	{instrumentation.RestartsTopology, stabilizeShrinks},
	{instrumentation.RestartsTopology, checkPlacement},
	{instrumentation.ChangesWorkers, preventCrashes},
	{instrumentation.RestartsTopology, limitEngineWorkers},
	{instrumentation.ChangesWorkers, fitQuota},
	{instrumentation.RestartsNothing, applyHolds},
	{instrumentation.RestartsTopology, checkRoom},
	{instrumentation.RestartsNothing, requireModeApply},
}

// Review judges a request, and returns the shrink window after it. The window must pass through the
// review of each cycle's proposal, those without targets too, as any that does not shrink closes it.
func Review(s Situation, request Request, window state.ShrinkWindow) (Verdict, state.ShrinkWindow) {
	if len(request.Targets) == 0 && request.By != state.Operator {
		return Verdict{}, state.ShrinkWindow{}
	}
	if request.Reset {
		s = s.withoutBounds()
	}
	r := &review{Situation: s, Request: request, previous: window}
	r.disruption = r.findDisruption()
	r.repairs = !slices.ContainsFunc(request.Targets, targets.IsReversible)
	v := Verdict{Targets: request.Targets}
	for _, rule := range rules {
		if r.disruption < rule.from {
			continue
		}
		r.passed, r.grows = v.Targets, slices.ContainsFunc(v.Targets, targets.Grows)
		v = rule.apply(r, v)
		if len(v.Targets) == 0 {
			break
		}
	}
	return v, r.next
}

// findDisruption goes by the knobs for a command that has no targets.
func (r *review) findDisruption() (worst instrumentation.Disruption) {
	if len(r.Targets) > 0 {
		return r.DisruptionOf(r.Targets)
	}
	for _, knob := range r.Knobs {
		worst = max(worst, knob.Spec().Disruption)
	}
	return worst
}

// DisruptionOf returns the most that some targets restart. A placement that moves nothing restarts nothing.
func (s *Situation) DisruptionOf(list []instrumentation.Target) instrumentation.Disruption {
	if s.isInPlace(list) {
		list = targets.Without(list, targets.Of(instrumentation.Placement))
	}
	return targets.Disruption(list)
}

// SplitLive parts the targets that take effect with no restart from the rest. Each part is reviewed by itself.
func (s *Situation) SplitLive(all []instrumentation.Target) (live, rest []instrumentation.Target) {
	inPlace := s.isInPlace(all)
	for _, t := range all {
		restartsNothing := t.Knob.Spec().Disruption == instrumentation.RestartsNothing ||
			inPlace && t.Knob == instrumentation.Placement
		if restartsNothing && targets.Stands(t) {
			live = append(live, t)
		} else {
			rest = append(rest, t)
		}
	}
	return live, rest
}

// takesNothingAway is true of a change that is spared the rules which keep room for undoing a shrink.
func (r *review) takesNothingAway() bool { return r.grows || r.repairs }

// amidTrials is true of a trial that follows another. It is spared some rules, so
// that it can always replace settings that do harm.
func (r *review) amidTrials() bool { return r.Kind == plugins.Trial && len(r.Record.Trials) > 0 }

func sentences(first, second string) string {
	if first == "" {
		return second
	}
	return first + " " + second
}
