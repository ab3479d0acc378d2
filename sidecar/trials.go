package sidecar

import (
	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// noteTrial remembers the values that a policy's trials lead away from.
func noteTrial(stored *journal.Deployment, a *journal.Action) {
	if stored.Trials == nil {
		stored.Trials = &journal.Trials{}
	}
	stored.Trials.Policy = a.Policy
	stored.Trials.Originals = addOriginals(stored.Trials.Originals, a.Targets, func(t in.Target) bool {
		return ofSetting(t) || t.Knob == in.Executors || targets.OfWorkers(t)
	})
}

// noteTrialsFinished accepts the outcome of a search. It must see the proposals as the policies gave them.
func noteTrialsFinished(t *subject) {
	stored := &t.record.Deployment
	for _, v := range t.voices() {
		if stored.Trials != nil && v.Name == stored.Trials.Policy && v.proposal.Reason == plugins.TuningFinished {
			stored.Trials = nil
		}
	}
}

// restoreAfterTrials goes back to the values from before a search whose policy was replaced before it finished.
// That is owed like a rollback, and so comes before anything that the next policy wants.
func restoreAfterTrials(s *Sidecar, t *subject) {
	stored := &t.record.Deployment
	if stored.Trials == nil || t.pending() != nil || t.Phase == in.Unreadable {
		return
	}
	if last := lastAction(t.record); last != nil && (last.By == guard.Operator || last.By == guard.Outsider) {
		// What a person has set stays.
		stored.Trials.Originals = targets.Only(stored.Trials.Originals, func(original in.Target) bool {
			_, theirs := targets.Find(last.Targets, original)
			return !theirs
		})
	}
	if !t.managed || t.cast.Decides(stored.Trials.Policy) {
		return
	}
	text := "The trials of " + stored.Trials.Policy + " were broken off, so it gets its former settings back."
	undo := change{reason: plugins.TrialsAbandoned, text: text}
	undo.By, undo.Kind = guard.Undo, plugins.Corrective
	withdrawStanding(s, t, undo, func(held in.Target) bool { return held.Knob == in.Width || held.Knob == in.InFlight })
	if back := t.towards(stored.Trials.Originals); len(back) > 0 {
		t.owe(guard.Revert, plugins.TrialsAbandoned, text, reversed(back))
	}
	stored.Trials = nil
}

// tunedSettings returns those of a topology's settings that trials have changed, which Weir must be able to restore.
func tunedSettings(t *subject) (tuned []in.Tunable) {
	for _, original := range t.record.Deployment.SubmittedSettings {
		if setting := t.Setting(original.Subject); setting != nil {
			tuned = append(tuned, *setting)
		}
	}
	return tuned
}
