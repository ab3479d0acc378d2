package control

import (
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/outcome"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// rollback is the way back to the last configuration that worked.
type rollback struct {
	// actions are the policy's actions that are taken back, newest first.
	actions []*state.Action
	// changes is what they did together, each from its value in that configuration to the present one.
	changes []instrumentation.Target
}

// planRollback goes back through the policy's actions until it meets one that has proved to work, or a person's.
// It is empty if no policy's change can be to blame.
func planRollback(t *instrumentation.Topology, history []*state.Action, now time.Time) rollback {
	var plan rollback
	// next is when the configuration that an action led to was left.
	next, rolledBackBefore := now, false
	for _, a := range slices.Backward(history) {
		inForce := plan.inForce(t, a.Targets)
		switch {
		case !a.TouchesWorkers() || a.By == state.Operator && !restartedWorkers(a):
			continue
		case a.Deployment != t.ID || a.By == state.Operator || a.By == state.Outsider:
			return plan
		case a.By != state.Policy || len(inForce) == 0:
			rolledBackBefore = rolledBackBefore || a.By == state.Revert
			continue
		}
		lasted := next.Sub(a.At) > outcome.Probation
		switch {
		case len(plan.actions) > 0 && (lasted || a.Verdict == plugins.Helped || a.Verdict == plugins.Kept):
			return plan
		case lasted && !rolledBackBefore:
			// Of an action this old, only the shrinks are undone. Its growth has proved to work.
			plan.add(a, targets.Only(inForce, targets.Shrinks))
			return plan
		case lasted:
			return plan
		}
		plan.add(a, inForce)
		next = a.At
	}
	return plan
}

// inForce returns the sizes and settings of an action that would still be in force after the rollback so far.
func (r *rollback) inForce(t *instrumentation.Topology, done []instrumentation.Target) []instrumentation.Target {
	return targets.Only(done, func(target instrumentation.Target) bool {
		value, exists := t.Current(target)
		if later, found := targets.Find(r.changes, target); found {
			value = later.From
		}
		return targets.IsReversible(target) && exists && value == target.To
	})
}

func (r *rollback) add(a *state.Action, done []instrumentation.Target) {
	if len(done) == 0 {
		return
	}
	r.actions = append(r.actions, a)
	for _, target := range done {
		sameKnob := func(later instrumentation.Target) bool { return targets.SameKnob(later, target) }
		i := slices.IndexFunc(r.changes, sameKnob)
		if i < 0 {
			r.changes = append(r.changes, target)
		} else {
			r.changes[i].From = target.From
		}
	}
}

// start makes the rollback the topology's next change, and blocks what is taken back.
func (r *rollback) start(t *Topology, block state.BlockedAction) {
	for _, a := range r.actions {
		setVerdict(t, a, plugins.RolledBack, block.Text)
	}
	block.Reason, block.Fingerprint, block.Tried = plugins.RolledBack, t.Fingerprint, outcome.Suspects(r.changes)
	if r.actions[0].Kind == plugins.Trial {
		block.Tried, block.Exact = r.changes, true
	}
	t.Record.Block(block)
	scheduleUndo(t, state.Revert, plugins.RolledBack, block.Text, r.changes)
}

// rollBackCrashes returns a topology whose workers keep crashing to the last configuration that worked.
func rollBackCrashes(t *Topology) {
	now := t.cluster.now
	crashes := &t.Trend.Crashes
	looping := t.Phase == instrumentation.CrashLoop
	if t.Record.Pending() != nil || t.Phase == instrumentation.Unreadable ||
		!looping && crashes.Since(time.Time{}) < health.CrashLoop {
		return
	}
	if undo := t.Record.Deployment.PendingUndo; undo != nil && undo.By == state.Revert &&
		len(t.fromCurrent(undo.Targets)) > 0 {
		return
	}
	if looping {
		unblockIfNotTheCause(t.Record)
	}
	plan := planRollback(t.Topology, t.Record.Actions, now)
	// Crashes that are far apart are blamed only on a shrink, as when a heap fills slowly.
	if len(plan.changes) == 0 || !looping && !slices.ContainsFunc(plan.changes, targets.Shrinks) {
		return
	}
	if !looping {
		plan.changes = targets.Only(plan.changes, targets.Shrinks)
	}
	text := "A worker crashed twice after the last change"
	if cause := crashes.Cause(); cause != "" {
		text += ", with " + cause
	}
	// The later the crashes come, the likelier another cause is, so that block ends by itself.
	soonAfter := now.Sub(plan.actions[0].At) <= outcome.Probation
	plan.start(t, state.BlockedAction{At: now, Text: state.Shorten(text + "."), Crashed: soonAfter})
}

// rollBackFailedStart does the same for a topology whose executors never reported after an action.
func rollBackFailedStart(t *Topology) {
	now := t.cluster.now
	unblockIfNotTheCause(t.Record)
	if plan := planRollback(t.Topology, t.Record.Actions, now); len(plan.changes) > 0 {
		// Perhaps only the readings were missing, so the block is a short one.
		const text = "Its executors did not come up after the last change."
		plan.start(t, state.BlockedAction{At: now, Text: text, LastsADay: true})
	}
}

// unblockIfNotTheCause lifts the block on a change whose rollback fixed nothing: the cause was another.
func unblockIfNotTheCause(r *state.Record) {
	last := r.LastAction()
	if last == nil || last.By != state.Revert || last.Reason != plugins.RolledBack {
		return
	}
	r.Blocked = slices.DeleteFunc(r.Blocked, func(b state.BlockedAction) bool {
		return b.Reason == plugins.RolledBack && !b.At.After(last.At) &&
			!slices.ContainsFunc(b.Tried, func(tried instrumentation.Target) bool {
				return !slices.Contains(targets.Reversed(last.Targets), tried)
			})
	})
}
