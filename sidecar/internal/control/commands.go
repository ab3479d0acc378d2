package control

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// Scale sets sizes, or with Restore those at which an earlier deployment kept up.
type Scale struct {
	Executors map[string]int
	Workers   int
	Restore   bool
}

func (s Scale) translate(t *Topology, _ bool) (change, error) {
	const unchanged = "It has these sizes already."
	if s.countsExtraWorkers(t) && len(s.Executors) == 0 && !s.Restore {
		return resizeByOperator(t, t.toExtraWorkers(s.Workers-t.BaseWorkers()), unchanged), nil
	}
	sizes, err := s.sizes(t)
	return resizeByOperator(t, t.targetsFor(sizes), unchanged), err
}

// resizeByOperator may take the place of a pending action, since it may be the repair of that.
// A change that restarts nothing repairs no restart, and waits for it.
func resizeByOperator(t *Topology, list []instrumentation.Target, unchanged string) change {
	c := byOperator(list...)
	c.Knobs = []instrumentation.Knob{instrumentation.Executors, instrumentation.Workers}
	c.Replaces, c.unchanged = !targets.OnlyChangeWorkers(list) || pendingInterruption(t) == nil, unchanged
	return c
}

func (s Scale) sizes(t *Topology) (none state.Sizes, _ error) {
	restorable := t.Record.Deployment.Restorable
	switch bySize := len(s.Executors) > 0 || s.Workers != 0; {
	case s.Restore == bySize:
		return none, errors.New("ask either for sizes or to restore")
	case s.Restore && !restorable.Known():
		const text = "there is nothing to restore: no earlier deployment of %s kept up, or this one has been resized"
		return none, fmt.Errorf(text, t.Name)
	case s.Restore:
		return restorable, nil
	case s.Workers < 0:
		return none, fmt.Errorf("%d is not a number of workers", s.Workers)
	case s.Workers > 0 && !slices.Contains(t.Knobs, instrumentation.Workers):
		return none, fmt.Errorf("the scheduler of %s chooses the number of workers itself", t.Name)
	}
	components := slices.Sorted(maps.Keys(t.sizes().Executors))
	for _, name := range slices.Sorted(maps.Keys(s.Executors)) {
		if c := t.Component(name); c != nil && c.IsSpread() {
			return none, fmt.Errorf(
				"the executors of %s come and go with the extra workers; ask for a number of workers",
				name,
			)
		}
		if err := strictyaml.OneOf(name, components); err != nil {
			return none, fmt.Errorf("%s has no such component: %w", t.Name, err)
		}
		if size := s.Executors[name]; size < 1 {
			return none, fmt.Errorf("%d is not a number of executors of %s", size, name)
		}
	}
	s, err := s.withoutExtraWorkers(t)
	return state.Sizes{Executors: s.Executors, Workers: s.Workers}, err
}

// carryOut lets an operator keep the present sizes, by asking for them while an undo or a drain is waiting.
func (s Scale) carryOut(t *Topology, _ change, v guard.Verdict) guard.Verdict {
	sizes, _ := s.sizes(t)
	isAsked := func(undone instrumentation.Target) bool {
		return targets.IsWorkers(undone) && sizes.Workers > 0 ||
			undone.Knob == instrumentation.Executors && sizes.Executors[undone.Subject] > 0
	}
	undo := t.Record.Deployment.PendingUndo
	if v.Reason == plugins.Steady && undo != nil && slices.ContainsFunc(undo.Targets, isAsked) {
		dropPendingUndo(t)
		v.Text += " The undo that was waiting is dropped."
	}
	if a := t.Record.Pending(); v.Reason == plugins.Steady && a != nil && a.Outcome == state.Draining &&
		slices.ContainsFunc(a.Targets, isAsked) {
		abandon(t, a, "It was not sent, as an operator asked for the present sizes.")
		deferToPerson(t, targets.Reversed(a.Targets), t.cluster.now)
		v.Text += " The change that was being drained for is dropped."
	}
	return v
}

// Reset returns a topology to its submitted sizes and settings, and lifts all its live knobs.
type Reset struct{}

func (Reset) translate(t *Topology, _ bool) (change, error) {
	stored := &t.Record.Deployment
	changedByWeir := slices.ContainsFunc(t.Record.Actions, func(a *state.Action) bool {
		return a.Deployment == t.ID && a.By != state.Outsider
	})
	switch situation := t.situation(); {
	case !t.Managed && !changedByWeir:
		return change{}, refusal(guard.OnlyWatched)
	case !stored.Submitted.Known():
		return change{}, refusal(situation.WrongPhase())
	}
	back := slices.Concat(t.targetsFor(stored.Submitted), t.fromCurrent(stored.SubmittedSettings))
	step, remark := back, ""
	if removal := t.toExtraWorkers(0); len(removal) > 0 {
		step = removal
		if len(back) > 0 {
			remark = " Once that is done, ask again for the rest."
		}
	}
	c := resizeByOperator(t, step, "It has its submitted sizes and settings.")
	c.Reset, c.InAnyMode = true, true
	c.text = "An operator asked for its submitted sizes, which takes " + targets.Describe(step) + "." + remark
	return c, nil
}

func (Reset) carryOut(t *Topology, c change, v guard.Verdict) guard.Verdict {
	stored := &t.Record.Deployment
	wasPlaced := targets.Has(stored.Desired, instrumentation.Placement)
	c.Targets = withdrawals(t, func(instrumentation.Target) bool { return true })
	loosen(t, c)
	stored.Search = nil
	dropPendingUndo(t)
	if wasPlaced {
		// The number of workers is a knob again only in the next cycle.
		const text = "Its placement is being withdrawn. Ask again after the next cycle."
		return guard.Refuse(plugins.Reason(instrumentation.Restarting), text)
	}
	return v
}

// Activate starts the spouts, or unless On is set stops them.
type Activate struct{ On bool }

func (a Activate) translate(t *Topology, _ bool) (change, error) {
	if err := t.cluster.Engine.Require(instrumentation.Active); err != nil {
		return change{}, err
	}
	if !slices.Contains(t.Knobs, instrumentation.Active) {
		return change{}, fmt.Errorf("%s has no knob %q", t.Name, instrumentation.Active)
	}
	c := byOperator(t.fromCurrent([]instrumentation.Target{switchTo(instrumentation.Active, a.On)})...)
	c.Knobs = []instrumentation.Knob{instrumentation.Active}
	return c, nil
}

// Attach gives a running topology the probe, or unless On is set takes it away.
type Attach struct{ On bool }

func (a Attach) translate(t *Topology, force bool) (change, error) {
	present := t.attachment()
	c := byOperator(switchTo(instrumentation.Probe, a.On))
	// Nobody should have to let a policy act in order to get readings.
	c.InAnyMode = true
	// The way back must not wait for workers that do not start with the probe.
	rescues := !a.On && present.Attached && isChangingProbe(t) && t.Record.Pending().Targets[0].To == 1
	c.Replaces = rescues || force
	switch {
	case t.Record.Pending() != nil && !c.Replaces:
		// The settings may be about to change, and the guard says so.
	case present.Attached && a.On:
		return c, refuse(plugins.Steady, "It has the probe already.")
	case !present.Attached && !a.On && t.cluster.observation.Attachments != nil:
		return c, refuse(plugins.Steady, "It has no probe.")
	case present.Obstacle != "":
		return c, refuse(plugins.NotPossible, "It cannot be done: %s.", present.Obstacle)
	case t.Managed && !c.Replaces && slices.ContainsFunc(t.cluster.topologies, isChangingProbe):
		return c, refuse(plugins.RestartsAtOnce, "It waits its turn: the probe is changed in one topology at a time.")
	}
	return c, nil
}

func isChangingProbe(t *Topology) bool {
	a := t.Record.Pending()
	return a != nil && targets.Has(a.Targets, instrumentation.Probe)
}

// Approve carries out what was advised for a topology in mode advise. Targets are the advice as the operator saw it.
type Approve struct{ Targets []instrumentation.Target }

func (a Approve) translate(t *Topology, _ bool) (change, error) {
	if !t.Managed || t.Entry.Mode != config.Advise {
		return change{}, errors.New("only a topology in mode advise has anything to approve")
	}
	isApprovable := func(target instrumentation.Target) bool { return targets.IsApprovable(target.Knob) }
	c := byOperator(targets.Only(a.Targets, isApprovable)...)
	policy, advice := a.findAdvice(t)
	switch situation := t.situation(); {
	case advice == nil:
		return c, refuse(plugins.Outdated, "Nothing is advised now.")
	case !a.matches(advice):
		return c, refuse(plugins.Outdated, "The advice has changed: %s", advice.Text)
	case len(c.Targets) == 0:
		const text = `Only sizes and restarts can be approved. The other knobs need tending, and so "mode: apply".`
		return c, refuse(plugins.AdviseOnly, text)
	case t.Phase != instrumentation.Running:
		return c, refusal(situation.WrongPhase())
	}
	c.InAnyMode = true
	c.text = fmt.Sprintf("An operator approved the advice of %s: %s", policy, advice.Text)
	if len(c.Targets) < len(a.Targets) {
		c.text += " Of that, only the sizes and restarts are carried out."
	}
	return c, nil
}

func (a Approve) matches(advice *Decision) bool {
	return slices.EqualFunc(advice.Targets, a.Targets, showsAlike)
}

// findAdvice returns the decision that has these targets, or else the last that has any, and whose it is.
func (a Approve) findAdvice(t *Topology) (policy string, advice *Decision) {
	own := DelegatedDecision{Policy: t.Policies.Main.Name, Decision: t.Decision}
	for _, candidate := range append([]DelegatedDecision{own}, t.Also...) {
		if d := candidate.Decision; d != nil && len(d.Targets) > 0 && (advice == nil || !a.matches(advice)) {
			policy, advice = candidate.Policy, d
		}
	}
	return policy, advice
}
