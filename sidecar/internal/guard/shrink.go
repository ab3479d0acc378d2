package guard

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// followsShrinkRules reports whether the rules for shrinking apply. The operator exempts
// trials from them by granting limits.trials_per_day.
func (r *review) followsShrinkRules() bool { return r.By == state.Policy && r.Kind != plugins.Trial }

// stabilizeShrinks holds the shrinking part of a change to the largest sizes that were proposed during
// limits.shrink_delay. Beside growth, that part is left out while any rule for shrinking is in its way.
func stabilizeShrinks(r *review, v Verdict) Verdict {
	asked := targets.Only(v.Targets, targets.Shrinks)
	if len(asked) == 0 || !r.followsShrinkRules() {
		return v
	}
	var allowed []instrumentation.Target
	r.next, allowed, r.delayLeft = r.previous.Add(r.Now, asked, r.Entry.Limits.ShrinkDelay, r.isAcker)
	rest := targets.Without(v.Targets, targets.Shrinks)
	if obstacle := shrinkObstacle(r); obstacle != "" && slices.ContainsFunc(rest, targets.Grows) {
		r.delayLeft = 0
		text := fmt.Sprintf("It does not take %s. %s", targets.Describe(asked), obstacle)
		return Verdict{Targets: rest, Text: sentences(v.Text, text)}
	}
	if !slices.Equal(asked, allowed) {
		v.Targets = slices.Concat(rest, allowed)
		v.Text = sentences(v.Text, "The sizes are the largest asked for during limits.shrink_delay.")
	}
	return v
}

func (r *review) isAcker(t instrumentation.Target) bool {
	c := r.Topology.Component(t.Subject)
	return c != nil && c.Role == instrumentation.Acker
}

// shrinkObstacle returns the first rule that holds back a shrink and no growth, or "".
func shrinkObstacle(r *review) string {
	for _, rule := range []func(*review) string{freezeBeforeUndo, shrinkDelayed, budgetKeptForGrowth} {
		if text := rule(r); text != "" {
			return text
		}
	}
	return ""
}

func shrinkDelayed(r *review) string {
	if r.delayLeft <= 0 {
		return ""
	}
	return fmt.Sprintf("Shrinking waits another %s (limits.shrink_delay).", r.delayLeft.Round(time.Second))
}

func freezeBeforeUndo(r *review) string {
	for _, w := range r.Entry.Limits.Freeze {
		if _, soon := w.Overlap(r.Now, r.Now.Add(undoTime)); soon {
			return "A freeze begins before a shrink could be reversed (limits.freeze)."
		}
	}
	return ""
}

// budgetKeptForGrowth has a shrink leave half of the budget, and a restart that a policy may use.
// Being too large costs money, and being too small costs the goal.
func budgetKeptForGrowth(r *review) string {
	perDay := r.Entry.Limits.RestartsPerDay
	left := perDay - len(r.Record.Restarts)
	if 2*(left-1) >= perDay && RestartsLeft(perDay, len(r.Record.Restarts)+1) > 0 {
		return ""
	}
	return fmt.Sprintf("Only %d restarts are left of the %d allowed in 24 hours (limits.restarts_per_day), "+
		"and they are kept for growth.", left, perDay)
}
