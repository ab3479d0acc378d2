package control

import (
	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// noteSearchFinished accepts the result of a policy's trials. It must see the proposal as the policy gave it.
func noteSearchFinished(t *Topology, p participant) {
	stored := &t.Record.Deployment
	if stored.Search != nil && p.Name == stored.Search.Policy && p.proposal.Reason == plugins.TuningFinished {
		stored.Search = nil
	}
}

// restoreAfterSearch goes back to the values from before a search whose policy was replaced before it finished.
// That counts as a rollback, and so comes before anything that the next policy wants.
func restoreAfterSearch(t *Topology) {
	search := t.Record.Deployment.Search
	if search == nil || t.Record.Pending() != nil || t.Phase == instrumentation.Unreadable {
		return
	}
	if last := t.Record.LastAction(); last != nil && (last.By == state.Operator || last.By == state.Outsider) {
		// What a person has set stays.
		search.Originals = targets.Without(search.Originals, targets.In(last.Targets))
	}
	if !t.Managed || t.Policies.Decides(search.Policy) {
		return
	}
	text := "The trials of " + search.Policy + " were broken off, so it gets its former settings back."
	isTunable := func(held instrumentation.Target) bool {
		return held.Knob == instrumentation.Width || held.Knob == instrumentation.InFlight
	}
	loosen(t, corrective(state.Undo, plugins.TrialsAbandoned, text, withdrawals(t, isTunable)))
	if back := t.fromCurrent(search.Originals); len(back) > 0 {
		scheduleUndo(t, state.Revert, plugins.TrialsAbandoned, text, targets.Reversed(back))
	}
	t.Record.Deployment.Search = nil
}

// tunedSettings returns those of a topology's settings that trials have changed, which Weir must be able to restore.
func tunedSettings(t *Topology) (tuned []instrumentation.Tunable) {
	for _, original := range t.Record.Deployment.SubmittedSettings {
		if setting := t.Setting(original.Subject); setting != nil {
			tuned = append(tuned, *setting)
		}
	}
	return tuned
}
