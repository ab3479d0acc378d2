package sidecar

import (
	"fmt"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/judge"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

const lessonsKept = 20

// review judges a topology's last action, and notes what is to be learned and undone.
func (s *Sidecar) review(t *subject) {
	now, r := s.look.now, t.record
	r.Lessons = slices.DeleteFunc(r.Lessons, func(l judge.Lesson) bool { return l.Outlived(now, t.Topology, &t.trend) })
	t.dropStaleUndo(now)
	s.watchForEviction(t)
	if s.scope == plugins.NodeScope {
		leaveUnjudged(lastAction(r), "One host cannot see what it did for the topology.")
	} else {
		rollBackCrashes(t, now)
		s.reviewUnjudged(t)
		reviewNarrowing(s, t)
	}
	if a := t.awaitingVerdict(); a != nil {
		v, reached := judge.Judge(s.caseOf(t, a))
		if !reached {
			return
		}
		t.accept(a, v)
	}
	if sample, known := t.trend.Recent(); known && t.trend.Doubt() == "" && !sample.Behind && !sample.TooSlow && r.Deployment.Owed == nil {
		r.LastGood = r.Deployment.Sizes
	}
}

// reviewUnjudged goes on looking for harm where readings were missing for a verdict.
func (s *Sidecar) reviewUnjudged(t *subject) {
	a := lastAction(t.record)
	if a == nil || a.Deployment != t.ID || a.Verdict != plugins.Unjudged || s.look.now.Sub(a.At) > judge.Probation ||
		slices.ContainsFunc(a.Targets, targets.OfPlacement) {
		return
	}
	if v, found := s.caseOf(t, a).Slowdown(); found {
		t.accept(a, v)
	}
}

func (s *Sidecar) caseOf(t *subject, a *journal.Action) judge.Case {
	resized := t.record.Deployment.Resized
	return judge.Case{
		Now: s.look.now, Topology: t.Topology, Nodes: s.look.nodes, Targets: a.Targets, Kind: a.Kind, Expected: a.ExpectedThroughput,
		Before: a.Before, Trend: &t.trend, SharedOutage: s.look.cluster.InOutage(), Resized: resized, Settled: resized.Add(t.entry.Limits.Settle),
	}
}

func (t *subject) accept(a *journal.Action, v judge.Verdict) {
	if t.pronounce(a, v.Reason, v.Text); v.Lesson != nil {
		t.learn(*v.Lesson)
	}
	// An undo waits for a freeze and needs a restart of the budget, and a job that is worse off must not.
	undoMayWait := t.Limits.FreezeNear || len(t.record.Restarts) >= t.Limits.RestartsPerDay
	switch {
	case v.Reason == plugins.RolledBack || v.CarriesLess && undoMayWait:
		t.owe(guard.Revert, v.Reason, v.Text, v.Undo)
	case len(v.Undo) > 0:
		t.owe(guard.Undo, v.Reason, v.Text, v.Undo)
	}
}

// dropStaleUndo gives up an undo that has had to wait until its reason was gone.
func (t *subject) dropStaleUndo(now time.Time) {
	stored := &t.record.Deployment
	if stored.Owed == nil || stored.Owed.By != guard.Undo {
		return
	}
	sample, known := t.trend.Recent()
	if !slices.ContainsFunc(t.record.Lessons, func(l judge.Lesson) bool { return l.Text == stored.Owed.Text && l.Binds(now, sample, known) }) {
		stored.Owed = nil
	}
}

// watchForEviction reverts growth after which another topology has lost its place. A change of the probe has no size to go back to, and only fails.
func (s *Sidecar) watchForEviction(t *subject) {
	a, now, stored := lastAction(t.record), s.look.now, &t.record.Deployment
	if t.WorkerHeapMB == 0 || a == nil || a.Deployment != t.ID || a.By == guard.Revert || a.By == guard.Outsider ||
		a.Result == in.Failed || a.Verdict == plugins.Unscheduled || !slices.ContainsFunc(a.Targets, targets.Grows) && !t.awaitsProbe() {
		return
	}
	if _, ofOneWorker := targets.OneWorker(a.Targets); ofOneWorker {
		return
	}
	// The scheduler evicts in the very round in which it places the new executors.
	_, inForce := t.firstMiss(a.Targets)
	recent := a.Result == in.Pending || now.Sub(stored.Resized) < assignPatience+s.config.Interval
	victim := slices.IndexFunc(s.look.subjects, func(other *subject) bool { return other != t && other.displaced.After(a.At) })
	if !inForce && !t.awaitsProbe() || !recent || victim < 0 {
		return
	}
	name := "another tenant's topology"
	if other := s.look.subjects[victim]; other.tenant == t.tenant {
		name = other.Name
	}
	if t.awaitsProbe() {
		t.fail(a, now, costlyRetryDelay, string(plugins.Unscheduled), fmt.Sprintf("Restarting it left %s without a place. Make room in the cluster.", name))
		return
	}
	t.revert(a, now, fmt.Sprintf("Resizing it left %s without a place.", name))
}

func awaitsVerdict(a *journal.Action) bool {
	return a != nil && a.Result == in.Done && a.By == guard.Policy && a.Kind != plugins.Trial && a.Verdict == ""
}

func (t *subject) awaitingVerdict() *journal.Action {
	if a := lastAction(t.record); awaitsVerdict(a) {
		return a
	}
	return nil
}

func (t *subject) pronounce(a *journal.Action, verdict plugins.Reason, text string) {
	a.Verdict, a.VerdictText = verdict, text
	t.log.Info("judged. "+text, "event", "verdict", "reason", verdict, "action", a.Number)
}

func leaveUnjudged(a *journal.Action, why string) {
	if awaitsVerdict(a) {
		a.Verdict, a.VerdictText = plugins.Unjudged, why
	}
}

// supersede makes way for a new action.
func (t *subject) supersede() { leaveUnjudged(lastAction(t.record), "Another resize came first.") }

func (t *subject) learn(lesson judge.Lesson) {
	r := t.record
	r.Lessons = append(slices.Delete(r.Lessons, 0, max(0, len(r.Lessons)-lessonsKept+1)), lesson)
}

// owe notes that targets must be turned back.
func (t *subject) owe(by guard.Author, reason plugins.Reason, text string, done []in.Target) {
	t.record.Deployment.Owed = &journal.Owed{By: by, Reason: reason, Text: text, Targets: reversed(done)}
	// The wait after a failure is for trying the same again.
	t.record.Deployment.Failures, t.record.Deployment.RetryAt = 0, time.Time{}
}

// revert is for an action that left something without a place. It is not tried again for a while.
func (t *subject) revert(a *journal.Action, now time.Time, text string) {
	if a.Result == in.Pending {
		finish(t.log, a, in.Failed, string(plugins.Unscheduled), text)
	}
	t.pronounce(a, plugins.Unscheduled, text)
	t.owe(guard.Revert, plugins.Unscheduled, text, a.Targets)
	t.record.Deployment.Sizes = journal.Sizes{}
	t.learn(judge.Lesson{At: now, Reason: plugins.Unscheduled, Text: text, Fingerprint: t.Fingerprint, Tried: a.Targets, OfRoom: true})
}
