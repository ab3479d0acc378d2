package control

import (
	"maps"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// A turn is one party's chance to change a topology: a policy's, an operator's, or the core's own.
// Turns run one at a time, so that each sees what the ones before it have begun.
type turn interface {
	// begin passes what is wanted through the guard, and returns the operations to carry out.
	begin() []*operation
	// end comes once they all have their final verdicts.
	end()
}

// An operation is a change that the guard has passed, on its way out. All of them take
// the same steps: approve, write to the journal, send to the engine, and write the result.
type operation struct {
	// verdict is replaced if any step fails.
	verdict guard.Verdict
	// intent is nil if no approval is needed.
	intent *Intent
	// prepare returns the edit of the records that must be durable before anything is done.
	prepare func() edit
	// send is nil for live knobs, which take effect as desired state. sent takes the result of sending it.
	send *Send
	sent func(error) guard.Verdict
	// sharesWrite lets it wait for the next write, in place of one of its own. Many live knobs move in one cycle.
	sharesWrite bool
}

// An edit changes the record of one topology or node. It is first applied to a copy, which is
// written. The records themselves get it only once that has succeeded, so nothing is ever undone.
type edit struct {
	// topology is empty for an edit of a node's record.
	topology string
	apply    func(state.Records)
	// settled, unless nil, is told whether it was stored and applied.
	settled func(stored bool)
}

// step is what the first operation is waiting for.
type step int

const (
	notStarted step = iota
	awaitingApproval
	awaitingIntentWrite
	awaitingEngine
	awaitingResultWrite
)

// worklist runs the turns, and is the only part of the core that waits for an effect.
type worklist struct {
	cluster *cluster
	queue   []turn
	// current is the turn that has begun, and operations are those that it has left.
	current    turn
	operations []*operation
	step       step
	// intent is the first operation's edit, from its write until the engine has answered.
	intent *edit
	// staged are the edits that the next write stores.
	staged []edit
	// checkpointDue asks for a write once the queue is empty, and checkpointing is set during that write.
	checkpointDue, checkpointing bool
	reply                        *Reply
}

func (w *worklist) enqueue(t turn) { w.queue = append(w.queue, t) }

func (w *worklist) stage(e edit) { w.staged = append(w.staged, e) }

// advance works until an effect is needed, or nothing is left to do.
func (w *worklist) advance() Ready {
	for {
		switch {
		case len(w.operations) > 0 && w.operations[0].intent != nil && w.cluster.AskApproval:
			w.step = awaitingApproval
			return w.ready(Ready{Approve: w.operations[0].intent})
		case len(w.operations) > 0:
			if w.journalFirstOperation() {
				return w.persist()
			}
		case w.current != nil:
			w.current.end()
			w.current = nil
		case len(w.queue) > 0:
			w.current, w.queue = w.queue[0], w.queue[1:]
			w.operations = w.current.begin()
		case w.checkpointDue:
			w.checkpointDue, w.checkpointing = false, true
			return w.persist()
		default:
			return w.idle(Ready{})
		}
	}
}

// journalFirstOperation reports whether that must now wait for a write. If not, it is finished.
func (w *worklist) journalFirstOperation() bool {
	op := w.operations[0]
	e := op.prepare()
	if op.send != nil {
		w.intent = &e
	} else {
		w.stage(e)
	}
	if op.sharesWrite && w.cluster.journalErr == nil {
		w.finishOperation(op.verdict)
		return false
	}
	w.step = awaitingIntentWrite
	return true
}

func (w *worklist) finishOperation(v guard.Verdict) {
	w.operations[0].verdict = v
	w.operations, w.step, w.intent = w.operations[1:], notStarted, nil
}

func (w *worklist) ready(r Ready) Ready {
	r.Events, w.cluster.events = w.cluster.events, nil
	return r
}

func (w *worklist) idle(r Ready) Ready {
	r.Reply, w.reply = w.reply, nil
	return w.ready(r)
}

// persist asks for a write of the records as they would be with the edits that wait.
func (w *worklist) persist() Ready {
	edits, records := w.staged, w.cluster.records
	if w.intent != nil {
		edits = append(edits[:len(edits):len(edits)], *w.intent)
	}
	if len(edits) > 0 {
		records = state.Records{Topologies: maps.Clone(records.Topologies), Nodes: maps.Clone(records.Nodes)}
	}
	for _, e := range edits {
		if original := w.cluster.records.Topologies[e.topology]; original != nil &&
			original == records.Topologies[e.topology] {
			records.Topologies[e.topology] = original.Clone()
		}
		e.apply(records)
	}
	return w.ready(Ready{Persist: &records})
}

func (w *worklist) approved(err error) Ready {
	w.operations[0].intent, w.step = nil, notStarted
	if err != nil {
		text := state.Shorten("It was not approved: " + err.Error() + ".")
		w.finishOperation(guard.Verdict{Reason: plugins.NotApproved, Text: text})
	}
	return w.advance()
}

func (w *worklist) persisted(err error) Ready {
	w.cluster.journalErr = err
	for _, e := range w.staged {
		if err == nil {
			e.apply(w.cluster.records)
		}
		if e.settled != nil {
			e.settled(err == nil)
		}
	}
	w.staged = nil
	switch {
	case w.checkpointing:
		w.checkpointing = false
		return w.idle(Ready{Desired: w.cluster.desiredState()})
	case w.step == awaitingIntentWrite && err != nil:
		w.finishOperation(w.cluster.journalFailure())
	case w.step == awaitingIntentWrite && w.intent != nil:
		w.step = awaitingEngine
		return w.ready(Ready{Apply: w.operations[0].send})
	default:
		w.finishOperation(w.operations[0].verdict)
	}
	return w.advance()
}

// applied stores the result before the next turn, which may take a while.
// For a change that never left, that write takes the intent out of the journal again.
func (w *worklist) applied(err error) Ready {
	op := w.operations[0]
	op.verdict = op.sent(err)
	w.intent, w.step = nil, awaitingResultWrite
	return w.persist()
}
