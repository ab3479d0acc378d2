package control

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// maxDrainInterruption is how long after an interrupted drain should have ended its change is still sent.
const maxDrainInterruption = 2 * time.Minute

// probesReconnect is how long the probes may take to find a sidecar that has just started.
const probesReconnect = 3 * time.Second

// ErrDraining is the result of a [Send] for which the engine has only closed the spouts so far.
// The caller must give the core a [DrainEnd] once that drain is over.
var ErrDraining = errors.New("the topology is being drained")

// usualDrain returns how long the spouts of a sound topology pause before a change,
// and whether the change waits only until nothing is in flight.
func usualDrain(t *Topology, list []instrumentation.Target) (drain time.Duration, mayEndEarly bool) {
	if targets.Disruption(list) == instrumentation.RestartsTopology {
		return t.Restart.Drain, t.Restart.Drain > 0
	}
	return 0, targets.EmptyWorkers(list)
}

// DrainEnd says that the drain before a change is over.
type DrainEnd struct {
	// Send is the one that began it.
	Send   *Send
	Result engine.DrainResult
	// Now is the present time on the snapshots' clock.
	Now time.Time
}

// drainEndTurn sends a change whose drain is over, unless its action has ended meanwhile.
type drainEndTurn struct {
	DrainEnd
	cluster *cluster
	work    *worklist
	// action is nil if it has.
	action *state.Action
}

func (d *drainEndTurn) begin() []*operation {
	c := d.cluster
	c.now = d.Now
	delete(c.draining, d.Send.action)
	t := c.find(d.Send.Name)
	if t == nil || t.Record.Pending() == nil || t.Record.Pending().Number != d.Send.action {
		return nil
	}
	d.action = t.Record.Pending()
	send := *d.Send
	send.Drain, send.MayEndEarly = d.Result.Left, false
	if targets.EmptyWorkers(send.Targets) {
		// No spout pauses for it.
		send.Drain = 0
	}
	return []*operation{sendPending(t, &send, d.describe())}
}

func (d *drainEndTurn) describe() string {
	switch {
	case targets.EmptyWorkers(d.Send.Targets):
		return "Sent, now that those workers hold no tuples."
	case d.Result.Empty:
		return "Sent, with nothing in flight."
	case d.Result.Left >= d.Send.Drain:
		return fmt.Sprintf("Sent with a drain of %s, as not all probes reported on theirs.", d.Result.Left)
	default:
		return fmt.Sprintf("Sent, though tuples may still be in flight after %s (drain).", d.Send.Drain)
	}
}

func (d *drainEndTurn) end() {
	a := d.action
	d.work.reply = &Reply{Sent: a != nil && (a.Outcome == state.Accepted || a.Outcome == state.OutcomeUnknown)}
}

// hasInterruptedDrain reports whether the pending action waits for a drain that nobody watches, as after a restart
// of the sidecar. It has not been sent, since the journal is written again before that.
func hasInterruptedDrain(t *Topology) bool {
	a := t.Record.Pending()
	return a != nil && a.Outcome == state.Draining && !t.cluster.draining[a.Number]
}

// drainRestartTurn begins an interrupted drain again, or gives its change up.
type drainRestartTurn struct{ topology *Topology }

func (d drainRestartTurn) begin() []*operation {
	t := d.topology
	a := t.Record.Pending()
	switch {
	case t.cluster.now.Sub(a.At) > a.Drain+maxDrainInterruption:
		abandon(t, a, "It was not sent, as its drain was interrupted for too long.")
	case t.Entry.Mode != config.Apply && a.By != state.Operator:
		abandon(t, a, "It was not sent, as its drain was interrupted and its entry now only advises.")
	case targets.EmptyWorkers(a.Targets) && t.cluster.now.Sub(t.found) < probesReconnect:
		// No worker is removed unheard.
	case t.Phase != instrumentation.Unreadable:
		send := &Send{Change: engine.Change{Topology: a.Deployment, Targets: a.Targets}, Name: t.Name, action: a.Number}
		send.Drain, send.MayEndEarly = usualDrain(t, a.Targets)
		return []*operation{sendPending(t, send, "Sent, after its first drain was interrupted.")}
	}
	return nil
}

func (drainRestartTurn) end() {}

// sendPending returns the operation that sends the pending action, which has so far only been drained for.
func sendPending(t *Topology, send *Send, sentText string) *operation {
	a := t.Record.Pending()
	drain := max(0, t.cluster.now.Sub(a.At)) + send.Drain
	intend := func(a *state.Action) { a.Drain, a.Outcome, a.OutcomeText = drain, state.Intended, intendedText }
	op := &operation{send: send}
	op.prepare = func() edit {
		return edit{topology: t.Name, apply: func(rs state.Records) { intend(rs.Of(t.Name).Pending()) }}
	}
	op.sent = func(err error) guard.Verdict {
		intend(a)
		refusal, wasNotSent := notSent(err)
		switch {
		case wasNotSent:
			abandon(t, a, "It was not sent after its drain. "+refusal.Text)
		case !noteAnswer(t, a, err):
			t.Record.Refund(a)
			failRefused(t, a, err)
		case a.Outcome != state.Draining:
			t.announce(Event{Kind: ActionEvent, Reason: string(a.Outcome), Text: sentText, Action: a.Number})
		}
		return guard.Verdict{}
	}
	return op
}

// abandon ends an action that never reached the engine, and so costs no budget.
func abandon(t *Topology, a *state.Action, text string) {
	t.Record.Refund(a)
	fail(t, a, 0, engine.NotReceived, text)
}
