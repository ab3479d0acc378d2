package guard

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/optin"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

const (
	// maxRecovery is how soon a draining backlog must be within the goal, for a restart to wait for it.
	maxRecovery = 5 * time.Minute
	// undoTime is what a shrink needs to be judged, and reversed if it must be.
	undoTime = 10 * time.Minute
)

// hold is a rule that makes a whole change wait. It binds some authors, in changes that disrupt at least so much.
type hold struct {
	reason plugins.Reason
	binds  []state.Author
	from   instrumentation.Disruption
	// check returns why the change waits, or "".
	check func(*review) string
}

var (
	everyone          = []state.Author{state.Policy, state.Operator, state.Undo, state.Revert}
	allButRollbacks   = []state.Author{state.Policy, state.Operator, state.Undo}
	policyAndOperator = []state.Author{state.Policy, state.Operator}
	policyOnly        = []state.Author{state.Policy}
	operatorOnly      = []state.Author{state.Operator}
)

// holds are in the order in which an operator would want to hear of them.
var holds = []hold{
	{plugins.Paused, everyone, instrumentation.RestartsNothing, paused},
	{plugins.Settling, policyOnly, instrumentation.ChangesWorkers, workersChanging},
	{plugins.Frozen, allButRollbacks, instrumentation.RestartsWorker, frozen},
	{plugins.ShrinkDelay, policyOnly, instrumentation.RestartsWorker, shrinkDelayed},
	{plugins.LossyRestart, allButRollbacks, instrumentation.RestartsWorker, lossy},
	{plugins.Outage, policyOnly, instrumentation.ChangesWorkers, inOutage},
	{plugins.Throttled, policyOnly, instrumentation.RestartsWorker, throttled},
	{plugins.Draining, policyOnly, instrumentation.RestartsWorker, draining},
	{plugins.Settling, policyAndOperator, instrumentation.RestartsWorker, settling},
	{plugins.Settling, policyOnly, instrumentation.ChangesWorkers, awaitsVerdict},
	{plugins.RestartBudget, allButRollbacks, instrumentation.RestartsWorker, overBudget},
	{plugins.TrialBudget, policyOnly, instrumentation.RestartsWorker, overTrialBudget},
	{plugins.RestartsAtOnce, allButRollbacks, instrumentation.RestartsWorker, othersRestarting},
	{plugins.Settling, operatorOnly, instrumentation.ChangesWorkers, stillStarting},
}

// applyHolds refuses with the first rule that makes the change wait.
func applyHolds(r *review, v Verdict) Verdict {
	for _, h := range holds {
		if text := h.obstacle(r); text != "" {
			return Verdict{Reason: h.reason, Text: text}
		}
	}
	return v
}

func (h hold) obstacle(r *review) string {
	sparesTrial := r.amidTrials() && (h.reason == plugins.Draining || h.reason == plugins.Settling)
	if r.disruption < h.from || !slices.Contains(h.binds, r.By) || r.Passes(h.reason) || sparesTrial {
		return ""
	}
	return h.check(r)
}

func paused(r *review) string {
	if !r.Paused {
		return ""
	}
	return `Weir is paused, and changes nothing until "weir resume".`
}

// workersChanging keeps to one action at a time. The topology runs meanwhile, so its phase would not.
func workersChanging(r *review) string {
	if a := r.Record.Pending(); a != nil && targets.OnlyChangeWorkers(a.Targets) && !r.growsBeyond(a) {
		return "Weir is taking " + targets.Describe(a.Targets) + ", and the job runs on meanwhile."
	}
	return ""
}

// growsBeyond reports whether a change only asks for more of the workers that a policy's action is adding.
// The first readings of a step in load show only a part of it.
func (r *review) growsBeyond(a *state.Action) bool {
	return a.By == state.Policy && !slices.ContainsFunc(r.passed, func(wanted instrumentation.Target) bool {
		earlier, found := targets.Find(a.Targets, wanted)
		return !found || !targets.Grows(earlier) || wanted.To <= earlier.To
	})
}

// attachesProbe is true of a change that needs a way back, as workers may not start with the probe.
func (r *review) attachesProbe() bool {
	probe, found := targets.Find(r.Targets, instrumentation.Target{Knob: instrumentation.Probe})
	return found && probe.To == 1
}

func frozen(r *review) string {
	for _, w := range r.Entry.Limits.Freeze {
		if end, frozen := w.Overlap(r.Now, r.Now); frozen {
			return fmt.Sprintf("Nothing restarts until %s (limits.freeze).", end.Format("2006-01-02 15:04 MST"))
		}
	}
	switch soon := freezeBeforeUndo(r); {
	case r.By == state.Policy && !r.takesNothingAway():
		return soon
	case soon != "" && r.attachesProbe():
		return "A freeze begins before the probe could be taken out again (limits.freeze)."
	}
	return ""
}

// FreezeNear gives a policy notice, while it can still shrink.
func FreezeNear(limits *config.Limits, now time.Time) bool {
	for _, w := range limits.Freeze {
		if _, near := w.Overlap(now, now.Add(2*undoTime)); near {
			return true
		}
	}
	return false
}

func lossy(r *review) string { return optin.Refusal(r.Topology, r.Entry) }

// inOutage holds shrinking too, as the input that an outage keeps away will come back.
func inOutage(r *review) string {
	var why string
	switch c := r.Cluster; {
	case c.InOutage():
		why = fmt.Sprintf("%d of the %d topologies have just slowed down or crashed", c.Degraded, c.Topologies)
	case !r.amidTrials():
		// Trials may cause failures themselves.
		why = r.Trend.Outage()
	}
	if why == "" {
		return ""
	}
	return "This looks like an outage, which no size would fix: " + why + "."
}

func throttled(r *review) string {
	if !r.grows || r.Kind == plugins.Trial {
		return ""
	}
	// A cap that is not Weir's is for each worker or host, so more workers do get more CPU.
	if why := r.Topology.HeldBack(); why != "" || slices.ContainsFunc(r.Targets, addsWorkers) {
		return why
	}
	for i := range r.Topology.Components {
		c := &r.Topology.Components[i]
		if share := c.Activity().Throttled.Or(0); share > instrumentation.MuchThrottled {
			const text = "A CPU cap holds %s back for %.0f%% of the time, which more executors would not fix."
			return fmt.Sprintf(text, c.Name, 100*share)
		}
	}
	return ""
}

func draining(r *review) string {
	s, _ := r.Trend.Recent()
	if recovery, draining := s.RecoversIn(r.Topology.Goal); !draining || recovery > maxRecovery {
		return ""
	}
	clearsIn, _ := s.DrainTime()
	return fmt.Sprintf("The backlog of %.0f will be gone in about %s, which is soon enough for the goal, "+
		"and a restart would only add to it.", s.Backlog, clearsIn.Round(time.Second))
}

func settling(r *review) string {
	if r.By == state.Operator && r.Topology.Phase == instrumentation.CrashLoop {
		// There is nothing to settle.
		return ""
	}
	if left := r.Record.Deployment.Resized.Add(r.Entry.Limits.Settle).Sub(r.Now); left > 0 {
		return fmt.Sprintf("The last resize settles for another %s (limits.settle).", left.Round(time.Second))
	}
	return ""
}

// awaitsVerdict keeps a change from hiding what the last one did.
func awaitsVerdict(r *review) string {
	const text = "The last resize has not been judged yet."
	a, runsOn := r.Record.AwaitingVerdict(), r.disruption == instrumentation.ChangesWorkers
	switch {
	case a == nil:
	case runsOn && !r.grows:
		// No shrink delay holds this one back.
		return text
	case runsOn && targets.OnlyChangeWorkers(a.Targets):
		// One rollback takes back both.
	case slices.ContainsFunc(a.Targets, targets.Grows) || !slices.ContainsFunc(a.Targets, targets.IsReversible):
		// A shrink's verdict can take long, and growth must not wait for it.
		return text
	}
	return ""
}

// RestartsLeft returns what a policy may still use. The last of several is kept for an undo.
func RestartsLeft(perDay, used int) int {
	if perDay > 1 {
		perDay--
	}
	return max(0, perDay-used)
}

func overBudget(r *review) string {
	perDay, used := r.Entry.Limits.RestartsPerDay, len(r.Record.Restarts)
	byPolicy := r.By == state.Policy
	needsWayBack := byPolicy && !r.takesNothingAway() || r.attachesProbe()
	switch left := perDay - used; {
	case r.Kind == plugins.Trial:
	case left <= 0:
		return fmt.Sprintf("No restart is left of the %d allowed in 24 hours (limits.restarts_per_day).", perDay)
	case byPolicy && RestartsLeft(perDay, used) == 0, left == 1 && needsWayBack:
		return fmt.Sprintf("One restart is left of the %d allowed in 24 hours (limits.restarts_per_day), "+
			"and that leaves none for an undo.", perDay)
	case r.followsShrinkRules() && !r.takesNothingAway():
		return budgetKeptForGrowth(r)
	}
	return ""
}

func overTrialBudget(r *review) string {
	if perDay := r.Entry.Limits.TrialsPerDay; r.Kind == plugins.Trial && len(r.Record.Trials) >= perDay {
		return fmt.Sprintf("No trial is left of the %d allowed in 24 hours (limits.trials_per_day).", perDay)
	}
	return ""
}

func othersRestarting(r *review) string {
	c := r.Cluster
	needsRoom := r.takesNothingAway() && r.disruption == instrumentation.RestartsTopology &&
		r.Topology.ReservesResources()
	if needsRoom && c.Restarting > 0 {
		return "It waits its turn: the free room is not known while another topology is being placed."
	}
	if limit := cmp.Or(c.MaxRestarting, max(2, c.Topologies/10)); c.Restarting >= limit {
		return fmt.Sprintf("It waits its turn: only %d may restart at one time (restarts_at_once).", limit)
	}
	return ""
}
