// Package state has the types that the sidecar stores, and the operations on them. Their JSON is
// the journal's format: fields may be added, and any other change needs a new version and a migration.
package state

import (
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

const (
	maxAdjustments = 10
	maxBlocked     = 20
	// MaxShownTargets bounds the targets that are kept only to be shown.
	MaxShownTargets = 32
)

// Record is what follows a topology's name, across redeploys.
type Record struct {
	// Seen is the day on which the topology last ran.
	Seen time.Time `json:"seen"`
	// Restarts and Trials are the times at which each budget was charged.
	Restarts []time.Time     `json:"restarts,omitempty"`
	Trials   []time.Time     `json:"trials,omitempty"`
	Blocked  []BlockedAction `json:"lessons,omitempty"`
	// LastGood is the latest size at which it kept up.
	LastGood   Sizes      `json:"last_good,omitzero"`
	Deployment Deployment `json:"deployment"`
	// Choice is what was chosen through the API. Policy is what decides, however it was
	// chosen, and Previous what did before.
	Choice   Choice    `json:"choice,omitzero"`
	Policy   Selection `json:"policy,omitzero"`
	Previous Selection `json:"previous,omitzero"`
	// Adjustments are the latest changes of live knobs, oldest first. They are kept apart
	// from the other actions, which they would soon crowd out.
	Adjustments []*Action `json:"adjustments,omitempty"`
	// Actions are stored one by one, oldest first.
	Actions []*Action `json:"-"`
}

// Clone returns a copy on which an action can begin without changing the original.
func (r *Record) Clone() *Record {
	clone := *r
	clone.Restarts, clone.Trials = slices.Clone(r.Restarts), slices.Clone(r.Trials)
	clone.Actions, clone.Adjustments = cloneActions(r.Actions), cloneActions(r.Adjustments)
	return &clone
}

// cloneActions shares all but the last, which is the only one that a new action changes.
func cloneActions(actions []*Action) []*Action {
	actions = slices.Clone(actions)
	if n := len(actions); n > 0 {
		actions[n-1] = new(*actions[n-1])
	}
	return actions
}

func last(actions []*Action) *Action {
	if len(actions) == 0 {
		return nil
	}
	return actions[len(actions)-1]
}

func ifPending(a *Action) *Action {
	if a == nil || a.Result != instrumentation.Pending {
		return nil
	}
	return a
}

// LastAction returns nil if there is none.
func (r *Record) LastAction() *Action { return last(r.Actions) }

// Pending returns the action whose effect has not been seen yet, or nil.
func (r *Record) Pending() *Action { return ifPending(last(r.Actions)) }

// InEngine returns the pending action unless that is still being drained for, and so has not been sent.
func (r *Record) InEngine() *Action {
	if a := r.Pending(); a != nil && a.Outcome != Draining {
		return a
	}
	return nil
}

// PendingAdjustment is [Record.Pending] for live knobs.
func (r *Record) PendingAdjustment() *Action { return ifPending(last(r.Adjustments)) }

// AwaitingVerdict returns the last action if it is done and yet to be judged, or nil.
func (r *Record) AwaitingVerdict() *Action {
	a := r.LastAction()
	if a == nil || a.Result != instrumentation.Done || a.By != Policy || a.Kind == plugins.Trial || a.Verdict != "" {
		return nil
	}
	return a
}

// LeaveUnjudged gives up on a verdict for the last action.
func (r *Record) LeaveUnjudged(why string) {
	if a := r.AwaitingVerdict(); a != nil {
		a.Verdict, a.VerdictText = plugins.Unjudged, why
	}
}

// Begin makes an action the last one, in place of any that is pending, and charges its budget.
func (r *Record) Begin(a *Action) {
	switch replaced := r.Pending(); {
	case replaced == nil:
	case a.By == Policy:
		replaced.Finish(instrumentation.Failed, Superseded, "The policy took "+targets.Describe(a.Targets)+" instead.")
	default:
		if replaced.Outcome == Draining {
			r.Refund(replaced)
		}
		replaced.Finish(instrumentation.Failed, Withdrawn, "An operator took "+targets.Describe(a.Targets)+" instead.")
	}
	r.LeaveUnjudged("Another resize came first.")
	if budget := r.budgetOf(a); budget != nil {
		*budget = append(*budget, a.At)
	}
	if a.Kind == plugins.Trial {
		r.Deployment.Search = r.Deployment.Search.with(a)
	}
	r.Actions = append(r.Actions, a)
}

// BeginAdjustment is Begin for live knobs. Their targets are the desired state from now on.
func (r *Record) BeginAdjustment(a *Action) {
	r.SupersedeAdjustment("Another change came first.")
	r.Deployment.Desired = targets.Merge(r.Deployment.Desired, a.Targets)
	a.Targets = a.Targets[:min(len(a.Targets), MaxShownTargets)]
	r.Adjustments = appendBounded(r.Adjustments, a, maxAdjustments)
}

// SupersedeAdjustment ends the pending change of live knobs, if there is one.
func (r *Record) SupersedeAdjustment(why string) {
	if a := r.PendingAdjustment(); a != nil {
		a.Finish(instrumentation.Failed, Superseded, why)
	}
}

// budgetOf returns nil for an action that is free.
func (r *Record) budgetOf(a *Action) *[]time.Time {
	switch {
	case a.By == Revert || a.By == Outsider || a.Outcome == Refused || !a.Restarts():
		return nil
	case a.Kind == plugins.Trial:
		return &r.Trials
	default:
		return &r.Restarts
	}
}

// Refund gives back the budget of an action that turned out to restart nothing.
func (r *Record) Refund(a *Action) {
	budget := r.budgetOf(a)
	if budget == nil {
		return
	}
	if i := slices.IndexFunc(*budget, a.At.Equal); i >= 0 {
		*budget = slices.Delete(*budget, i, i+1)
	}
}

// Block keeps an action from being tried again.
func (r *Record) Block(b BlockedAction) { r.Blocked = appendBounded(r.Blocked, b, maxBlocked) }

func appendBounded[T any](list []T, item T, limit int) []T {
	return append(slices.Delete(list, 0, max(0, len(list)-limit+1)), item)
}
