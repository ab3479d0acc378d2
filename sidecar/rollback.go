package sidecar

import (
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/judge"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// rollback is the way back to the last configuration that worked.
type rollback struct {
	// actions are the policy's actions that are taken back, newest first.
	actions []*journal.Action
	// changes is what they did together, each from its value in that configuration to the present one.
	changes []in.Target
}

// planRollback goes back through the policy's actions until it meets one that has proved to work, or a person's.
// It is empty if no policy's change can be to blame.
func planRollback(t *in.Topology, history []*journal.Action, now time.Time) rollback {
	var plan rollback
	// next is when the configuration that an action led to was left.
	next, rolledBackBefore := now, false
	for _, a := range slices.Backward(history) {
		inForce := plan.inForce(t, a.Targets)
		switch {
		case slices.ContainsFunc(a.Targets, targets.OfActivity) || a.By == guard.Operator && !restartsWorkers(a):
			continue
		case a.Deployment != t.ID || a.By == guard.Operator || a.By == guard.Outsider:
			return plan
		case a.By != guard.Policy || len(inForce) == 0:
			rolledBackBefore = rolledBackBefore || a.By == guard.Revert
			continue
		}
		lasted := next.Sub(a.At) > judge.Probation
		switch {
		case len(plan.actions) > 0 && (lasted || a.Verdict == plugins.Helped || a.Verdict == plugins.Kept):
			return plan
		case lasted && !rolledBackBefore:
			// Giving back what was taken does no harm. Taking away growth that has worked for so long would.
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
func (r *rollback) inForce(t *in.Topology, done []in.Target) []in.Target {
	return targets.Only(done, func(target in.Target) bool {
		value, exists := targets.Present(t, target)
		if later, found := targets.Find(r.changes, target); found {
			value = later.From
		}
		reversible := target.Knob == in.Executors || target.Knob == in.Workers || target.Knob == in.Setting
		return reversible && exists && value == target.To
	})
}

func (r *rollback) add(a *journal.Action, done []in.Target) {
	if len(done) == 0 {
		return
	}
	r.actions = append(r.actions, a)
	for _, target := range done {
		i := slices.IndexFunc(r.changes, func(later in.Target) bool { return targets.SameKnob(later, target) })
		if i < 0 {
			r.changes = append(r.changes, target)
		} else {
			r.changes[i].From = target.From
		}
	}
}

// start makes the rollback the topology's next change, and bars what is taken back.
func (r *rollback) start(t *subject, lesson judge.Lesson) {
	for _, a := range r.actions {
		t.pronounce(a, plugins.RolledBack, lesson.Text)
	}
	lesson.Reason, lesson.Fingerprint, lesson.Tried = plugins.RolledBack, t.Fingerprint, judge.Suspects(r.changes)
	if r.actions[0].Kind == plugins.Trial {
		lesson.Tried, lesson.Exact = r.changes, true
	}
	t.learn(lesson)
	t.owe(guard.Revert, plugins.RolledBack, lesson.Text, r.changes)
}

// rollBackCrashes returns a topology whose workers keep crashing to the last configuration that worked.
func rollBackCrashes(t *subject, now time.Time) {
	crashes := &t.trend.Crashes
	looping := t.Phase == in.CrashLoop
	if t.pending() != nil || t.Phase == in.Unreadable || !looping && crashes.Since(time.Time{}) < health.CrashLoop {
		return
	}
	if owed := t.record.Deployment.Owed; owed != nil && owed.By == guard.Revert && len(t.towards(owed.Targets)) > 0 {
		return
	}
	if looping {
		forgiveRolledBack(t.record)
	}
	plan := planRollback(t.Topology, t.record.Actions, now)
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
	// The later the crashes come, the likelier another cause is, so that bar ends by itself.
	soonAfter := now.Sub(plan.actions[0].At) <= judge.Probation
	plan.start(t, judge.Lesson{At: now, Text: shorten(text + "."), Crashed: soonAfter})
}

// rollBackFailedStart does the same for a topology whose executors never reported after an action.
func rollBackFailedStart(t *subject, now time.Time) {
	forgiveRolledBack(t.record)
	if plan := planRollback(t.Topology, t.record.Actions, now); len(plan.changes) > 0 {
		// The silence may have been the readings' alone, so the bar is a short one.
		plan.start(t, judge.Lesson{At: now, Text: "Its executors did not come up after the last change.", OfRoom: true})
	}
}

// forgiveRolledBack lifts the bar on a change whose rollback mended nothing: the cause was another.
func forgiveRolledBack(r *journal.Record) {
	last := lastAction(r)
	if last == nil || last.By != guard.Revert || last.Reason != plugins.RolledBack {
		return
	}
	r.Lessons = slices.DeleteFunc(r.Lessons, func(l judge.Lesson) bool {
		return l.Reason == plugins.RolledBack && !l.At.After(last.At) && !slices.ContainsFunc(l.Tried, func(tried in.Target) bool {
			return !slices.Contains(reversed(last.Targets), tried)
		})
	})
}
