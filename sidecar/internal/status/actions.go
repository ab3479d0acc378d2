package status

import (
	"cmp"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// actionsShown is how many of a topology's actions the status has.
const actionsShown = 20

// actionList is a topology's latest actions, as they were last described.
type actionList struct {
	revisions []state.Revision
	actions   []api.Action
}

// update makes a new list only if an action has changed.
func (l actionList) update(r *state.Record) actionList {
	latest := r.Actions[max(0, len(r.Actions)-actionsShown):]
	isAsBefore := func(a *state.Action, was state.Revision) bool { return a.Revision() == was }
	if l.actions != nil && slices.EqualFunc(latest, l.revisions, isAsBefore) {
		return l
	}
	next := actionList{make([]state.Revision, len(latest)), make([]api.Action, len(latest))}
	for i, a := range latest {
		next.revisions[i], next.actions[i] = a.Revision(), action(a)
	}
	return next
}

// History returns all that a record has, oldest first.
func History(r *state.Record) []api.Action {
	actions := []api.Action{}
	if r == nil {
		return actions
	}
	for _, a := range slices.Concat(r.Actions, r.Adjustments) {
		actions = append(actions, action(a))
	}
	slices.SortFunc(actions, func(a, b api.Action) int { return cmp.Compare(a.Number, b.Number) })
	return actions
}

func action(a *state.Action) api.Action {
	return api.Action{
		Decision:           api.Decision{At: a.At, Reason: string(a.Reason), Text: a.Text, Targets: Targets(a.Targets)},
		Number:             a.Number,
		TopologyID:         a.Deployment,
		By:                 string(a.By),
		Policy:             a.Policy,
		Kind:               string(a.Kind),
		Chain:              steps(a.Chain),
		ExpectedThroughput: a.ExpectedThroughput,
		ExpectedP99:        inUnits(a.ExpectedLatency, time.Millisecond),
		Result:             a.Result,
		OutcomeReason:      string(a.Outcome),
		Outcome:            a.OutcomeText,
		Pause:              inUnits(a.Pause, time.Second),
		Verdict:            string(a.Verdict),
		VerdictText:        a.VerdictText,
	}
}

func steps(chain []state.Step) (list []api.Step) {
	for _, s := range chain {
		list = append(list, api.Step(s))
	}
	return list
}

// Targets never returns nil.
func Targets(list []instrumentation.Target) []api.Target {
	out := make([]api.Target, len(list))
	for i, t := range list {
		out[i] = api.Target{Knob: t.Knob, Subject: t.Subject, From: t.From, To: t.To, Node: t.Node}
	}
	return out
}

// Decision returns nil for none.
func Decision(d *control.Decision) *api.Decision {
	if d == nil {
		return nil
	}
	return &api.Decision{At: d.At, Reason: string(d.Reason), Text: d.Text, Targets: Targets(d.Targets)}
}

// Knobs describes all that there are, so that no view needs a list of its own.
func Knobs() map[instrumentation.Knob]api.Knob {
	all := map[instrumentation.Knob]api.Knob{}
	for _, knob := range instrumentation.AllKnobs() {
		all[knob] = api.Knob{Restarts: knob.Spec().Disruption.Restarts(), Approvable: targets.IsApprovable(knob)}
	}
	return all
}

func delegates(t *control.Topology) (list []api.Delegate) {
	for _, d := range t.Also {
		list = append(list, api.Delegate{Policy: d.Policy, Knobs: d.Knobs, Decision: Decision(d.Decision)})
	}
	return list
}

func shadows(t *control.Topology) []api.Shadow {
	list := make([]api.Shadow, len(t.Shadows))
	for i, s := range t.Shadows {
		list[i] = api.Shadow{
			Policy:    s.Policy,
			Decision:  *Decision(&s.Decision),
			Agrees:    s.Agrees,
			Compared:  s.Compared,
			Disagreed: s.Disagreed,
		}
	}
	return list
}

// Pauses lists the topologies that anyone has paused.
func Pauses(p state.Pauses) api.Pauses {
	names := append(append([]string{}, p.Topologies...), p.ByTenants...)
	slices.Sort(names)
	return api.Pauses{All: p.All, Topologies: slices.Compact(names)}
}
