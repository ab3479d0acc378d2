package control

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// Request is an operator's command for a topology of the latest snapshot.
type Request struct {
	Topology string
	// Now is the present time on the snapshots' clock.
	Now     time.Time
	Command Command
	// DryRun asks only what the guard would say. Force passes the rules that a person may overrule.
	DryRun, Force bool
}

// Command is one of Scale, Reset, Activate, Attach, Enable and Approve.
type Command interface {
	// translate returns the change that is meant. Its error is a refusal, or says why the command makes no sense.
	translate(t *Topology, force bool) (change, error)
}

// A command with more to it than its targets does that once the guard has passed it, or has found nothing to change.
type hasSideEffects interface {
	carryOut(t *Topology, c change, v guard.Verdict) guard.Verdict
}

// refusal is a command's own reason for doing nothing.
type refusal guard.Verdict

func (r refusal) Error() string { return r.Text }

func refuse(reason plugins.Reason, format string, args ...any) error {
	return refusal(guard.Refuse(reason, format, args...))
}

// byOperator returns the change for some targets, as an operator asks for it.
func byOperator(list ...instrumentation.Target) change {
	return corrective(state.Operator, plugins.Manual, "An operator asked to take "+targets.Describe(list)+".", list)
}

// switchTo returns the target for a knob that is either on or off.
func switchTo(knob instrumentation.Knob, on bool) instrumentation.Target {
	if on {
		return instrumentation.Target{Knob: knob, To: 1}
	}
	return instrumentation.Target{Knob: knob, From: 1}
}

// commandTurn takes any command through the same guard and the same lifecycle as a policy's change.
type commandTurn struct {
	cluster *cluster
	work    *worklist
	request Request

	topology *Topology
	reviewed
	invalid error
}

func (c *commandTurn) begin() []*operation {
	c.cluster.now = c.request.Now
	c.topology = c.cluster.find(c.request.Topology)
	if c.topology == nil {
		c.invalid = fmt.Errorf("no topology is named %.200q", c.request.Topology)
		return nil
	}
	c.review()
	if c.invalid != nil || c.request.DryRun {
		return nil
	}
	c.work.checkpointDue = true
	command, hasMore := c.request.Command.(hasSideEffects)
	if hasMore && (!c.guarded.Refused() || c.guarded.Reason == plugins.Steady) {
		c.guarded = command.carryOut(c.topology, c.change, c.guarded)
	}
	if c.guarded.Refused() {
		return nil
	}
	c.operation = c.sendOperation(c.topology, c.guarded)
	return []*operation{c.operation}
}

func (c *commandTurn) review() {
	t := c.topology
	situation := situationForOperator(t)
	c.change = byOperator()
	if t.Phase == instrumentation.Unreadable {
		// Not even the names of its components are known.
		c.guarded = situation.WrongPhase()
		return
	}
	translated, err := c.request.Command.translate(t, c.request.Force)
	if refused, isRefusal := errors.AsType[refusal](err); isRefusal {
		c.guarded = guard.Verdict(refused)
		return
	}
	if err != nil {
		c.invalid = err
		return
	}
	c.change = translated
	c.InAnyMode = c.InAnyMode || c.request.DryRun
	if c.request.Force {
		c.Force, c.text = true, c.text+" It was forced."
	}
	c.guarded, _ = guard.Review(situation, c.Request, state.ShrinkWindow{})
	if c.guarded.Reason == plugins.Steady && c.unchanged != "" {
		c.guarded.Text = c.unchanged
	}
}

// situationForOperator leaves out the topology's own restart, whose place the operator's change would take.
func situationForOperator(t *Topology) guard.Situation {
	situation := t.situation()
	situation.Cluster.Restarting, situation.Cluster.SlotsPromised = 0, 0
	for _, other := range t.cluster.topologies {
		if other != t {
			countRestart(&situation.Cluster, other)
		}
	}
	return situation
}

func (c *commandTurn) end() {
	if c.invalid != nil {
		c.work.reply = &Reply{Invalid: c.invalid.Error()}
		return
	}
	v := c.verdict()
	sent := c.operation != nil && !v.Refused()
	if sent && targets.Disruption(v.Targets) != instrumentation.RestartsNothing {
		dropPendingUndo(c.topology)
	}
	c.work.reply = &Reply{Decision: *c.decision(v, c.request.Now), Sent: sent}
}

func dropPendingUndo(t *Topology) {
	if stored := &t.Record.Deployment; stored.PendingUndo != nil {
		stored.PendingUndo = nil
		const text = "An operator's change takes the place of the undo that was waiting."
		t.announce(Event{Kind: ActionEvent, Reason: string(state.Superseded), Text: text})
	}
}
