package control

import (
	"maps"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// adoptOutsideChange takes sizes that someone else gave the topology as the new starting point.
func adoptOutsideChange(t *Topology) {
	c, stored := t.cluster, &t.Record.Deployment
	if t.Record.Pending() != nil || t.Phase != instrumentation.Running && t.Phase != instrumentation.Inactive {
		return
	}
	if !stored.Sizes.Known() {
		stored.Sizes = t.sizes()
	}
	theirs := targets.Reversed(t.targetsFor(stored.Sizes))
	if len(theirs) == 0 {
		return
	}
	a := &state.Action{
		Number: c.nextNumber(), Deployment: t.ID, At: c.now, By: state.Outsider, Kind: plugins.Corrective,
		Targets: theirs, Reason: plugins.Adopted, Text: "Someone else took " + targets.Describe(theirs) + ".",
		Result: instrumentation.Done, Outcome: state.Adopted, OutcomeText: "Weir goes on from these sizes.",
	}
	t.Record.Begin(a)
	t.announce(Event{Kind: ActionEvent, Reason: string(a.Reason), Text: a.Text})
	// A scheduler that has lost a node takes workers away with no rebalance, and nobody chose that.
	chosen := len(theirs) > 1 || theirs[0].Knob != instrumentation.Workers || t.rebalancing.After(stored.Resized)
	youngest, _ := t.YoungestUptime()
	noteRestart(t, c.now.Add(-youngest))
	stored.Sizes = t.sizes()
	if chosen {
		deferToPerson(t, theirs, stored.Resized)
	}
}

// deferToPerson drops the blocks and any pending undo on the knobs that a person has turned, and starts
// limits.hands_off for them. The person may know something that no reading shows.
func deferToPerson(t *Topology, theirs []instrumentation.Target, at time.Time) {
	r, stored, isTheirs := t.Record, &t.Record.Deployment, targets.In(theirs)
	blocksTheirs := func(b state.BlockedAction) bool { return slices.ContainsFunc(b.Tried, isTheirs) }
	r.Blocked = slices.DeleteFunc(r.Blocked, blocksTheirs)
	if stored.PendingUndo != nil && slices.ContainsFunc(stored.PendingUndo.Targets, isTheirs) {
		stored.PendingUndo = nil
	}
	stored.Adopted = slices.DeleteFunc(stored.Adopted, func(a state.Adoption) bool { return isTheirs(a.Target) })
	for _, target := range theirs {
		adoption := state.Adoption{At: at, Target: target, Load: t.Trend.LastLoad()}
		stored.Adopted = append(stored.Adopted, adoption)
	}
}

// recordSubmitted notes the sizes and settings with which a deployment began.
func recordSubmitted(t *Topology) {
	stored := &t.Record.Deployment
	if !stored.Submitted.Known() {
		stored.Submitted = submittedSizes(t)
	}
	t.Submitted = instrumentation.Size{Workers: stored.Submitted.Workers}
	for i := range t.Components {
		if c := &t.Components[i]; c.Role == instrumentation.Spout || c.Role == instrumentation.Bolt {
			t.Submitted.Executors += stored.Submitted.Executors[c.Name]
		}
	}
	for _, a := range t.Record.Actions {
		if a.Deployment == t.ID && targets.Has(a.Targets, instrumentation.Setting) {
			settings := targets.Only(a.Targets, targets.Of(instrumentation.Setting))
			stored.SubmittedSettings = state.AddOriginals(stored.SubmittedSettings, settings)
		}
	}
}

// submittedSizes asks the engine. If that does not know, it goes back from the present sizes through the journal.
// It returns none while those are not known either.
func submittedSizes(t *Topology) state.Sizes {
	if submissions := t.cluster.observation.Submissions; submissions != nil {
		if submission, known := submissions.Submission(t.ID); known {
			return state.Sizes{Executors: maps.Clone(submission.Executors), Workers: submission.Workers}
		}
	}
	if t.Phase == instrumentation.Unreadable || t.Unscheduled {
		return state.Sizes{}
	}
	sizes := t.sizes()
	for _, a := range slices.Backward(t.Record.Actions) {
		for _, target := range a.Targets {
			switch {
			case a.Deployment != t.ID || target.From < 1:
			case target.Knob == instrumentation.Workers:
				sizes.Workers = int(target.From)
			case target.Knob == instrumentation.Executors:
				sizes.Executors[target.Subject] = int(target.From)
			}
		}
	}
	if slices.Contains(slices.Collect(maps.Values(sizes.Executors)), 0) {
		return state.Sizes{}
	}
	return sizes
}
