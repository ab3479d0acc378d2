package guard

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/optin"
)

const (
	// drainPatience is how soon a draining backlog must be within the goal.
	drainPatience = 5 * time.Minute
	// undoTime is what a shrink needs to be judged, and reversed if it must be.
	undoTime = 10 * time.Minute
)

// hold is a rule that makes a whole restart wait. check returns why, or "".
type hold struct {
	reason plugins.Reason
	binds  []Author
	check  func(*review) string
}

// holds are in the order in which an operator would want to hear of them.
var holds = []hold{
	{plugins.Paused, []Author{Policy, Operator, Undo, Revert}, (*review).paused},
	{plugins.Frozen, []Author{Policy, Operator, Undo}, (*review).frozen},
	{plugins.ShrinkDelay, []Author{Policy}, (*review).delayed},
	{plugins.LossyRestart, []Author{Policy, Operator, Undo}, (*review).lossy},
	{plugins.Outage, []Author{Policy}, (*review).outage},
	{plugins.Throttled, []Author{Policy}, (*review).throttled},
	{plugins.Draining, []Author{Policy}, (*review).draining},
	{plugins.Settling, []Author{Policy, Operator}, (*review).settling},
	{plugins.RestartBudget, []Author{Policy, Operator, Undo}, (*review).overBudget},
	{plugins.TrialBudget, []Author{Policy}, (*review).overTrialBudget},
	{plugins.RestartsAtOnce, []Author{Policy, Operator, Undo}, (*review).crowded},
}

// hold returns the first rule that makes the restart wait, if one does.
func (r *review) hold() Verdict {
	for _, h := range holds {
		if text := r.meet(h); text != "" {
			return Verdict{Reason: h.reason, Text: text}
		}
	}
	return Verdict{}
}

// amidTrials is true of a trial that follows another, whose settings it must be able to leave if they do harm.
func (r *review) amidTrials() bool { return r.Kind == plugins.Trial && r.Trials > 0 }

func (r *review) meet(h hold) string {
	if !slices.Contains(h.binds, r.By) || r.Passes(h.reason) || r.amidTrials() && (h.reason == plugins.Draining || h.reason == plugins.Settling) {
		return ""
	}
	return h.check(r)
}

func (r *review) paused() string {
	if !r.Paused {
		return ""
	}
	return `Weir is paused, and changes nothing until "weir resume".`
}

func (r *review) frozen() string {
	for _, w := range r.Entry.Limits.Freeze {
		if end, frozen := w.Overlap(r.Now, r.Now); frozen {
			return fmt.Sprintf("Nothing restarts until %s (limits.freeze).", end.Format("2006-01-02 15:04 MST"))
		}
	}
	switch soon := r.freezeBeforeUndo(); {
	case r.By == Policy && !r.grows:
		return soon
	case soon != "" && slices.ContainsFunc(r.Targets, attaches):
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

func (r *review) lossy() string { return optin.Refusal(r.Topology, r.Entry) }

// outage holds shrinking too: input that an outage keeps away is not gone. Trials may cause their own.
func (r *review) outage() string {
	why := r.Trend.Outage()
	if r.amidTrials() {
		why = ""
	}
	if c := r.Cluster; c.InOutage() {
		why = fmt.Sprintf("%d of the %d topologies have just slowed down or crashed", c.Degraded, c.Topologies)
	}
	if why == "" {
		return ""
	}
	return "This looks like an outage, which no size would mend: " + why + "."
}

// InOutage reports whether so many topologies suffer together that they must share a cause.
func (c Cluster) InOutage() bool { return c.Degraded >= 3 && 4*c.Degraded >= c.Topologies }

func (r *review) draining() string {
	s, _ := r.Trend.Recent()
	if recovery, draining := s.RecoversIn(r.Topology.Goal); !draining || recovery > drainPatience {
		return ""
	}
	clearsIn, _ := s.DrainTime()
	return fmt.Sprintf("The backlog of %.0f will be gone in about %s, which is soon enough for the goal, and a restart would only add to it.", s.Backlog, clearsIn.Round(time.Second))
}

func (r *review) settling() string {
	if left := r.Resized.Add(r.Entry.Limits.Settle).Sub(r.Now); left > 0 {
		return fmt.Sprintf("The last resize settles for another %s (limits.settle).", left.Round(time.Second))
	}
	if r.OnProbation && r.By == Policy {
		return "The last resize has not been judged yet."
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

func (r *review) overBudget() string {
	perDay := r.Entry.Limits.RestartsPerDay
	switch left := perDay - r.Restarts; {
	case r.Kind == plugins.Trial:
	case left <= 0:
		return fmt.Sprintf("No restart is left of the %d allowed in 24 hours (limits.restarts_per_day).", perDay)
	case r.By == Policy && (RestartsLeft(perDay, r.Restarts) == 0 || left == 1 && !r.grows), left == 1 && slices.ContainsFunc(r.Targets, attaches):
		return fmt.Sprintf("One restart is left of the %d allowed in 24 hours (limits.restarts_per_day), and that leaves none for an undo.", perDay)
	case r.followsShrinkRules() && !r.grows:
		return r.budgetKeptForGrowth()
	}
	return ""
}

func (r *review) overTrialBudget() string {
	if perDay := r.Entry.Limits.TrialsPerDay; r.Kind == plugins.Trial && r.Trials >= perDay {
		return fmt.Sprintf("No trial is left of the %d allowed in 24 hours (limits.trials_per_day).", perDay)
	}
	return ""
}

func (r *review) crowded() string {
	c := r.Cluster
	if r.grows && !r.ofOneWorker() && r.Topology.WorkerHeapMB > 0 && c.Restarting > 0 {
		return "It waits its turn: the free room is not known while another topology is being placed."
	}
	if most := cmp.Or(c.MostRestarting, max(2, c.Topologies/10)); c.Restarting >= most {
		return fmt.Sprintf("It waits its turn: only %d may restart at one time (restarts_at_once).", most)
	}
	return ""
}
