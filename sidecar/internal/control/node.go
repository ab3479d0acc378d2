package control

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// NodeRequest is an operator's action on a node, which takes a change of each of some topologies.
type NodeRequest struct {
	Node string
	Now  time.Time
	// Text says what it is for.
	Text     string
	Children []state.Child
}

// nodeCommand is the turn in which an action on a node is stored.
type nodeCommand struct {
	cluster *cluster
	work    *worklist
	request NodeRequest
	reviewed
}

func (n *nodeCommand) begin() []*operation {
	c, request := n.cluster, n.request
	n.change = corrective(state.Operator, plugins.Manual, request.Text, nil)
	isSubject := func(node instrumentation.Node) bool { return node.ID == request.Node }
	if !slices.ContainsFunc(c.observation.Nodes, isSubject) {
		n.guarded = guard.Refuse(plugins.Outdated, "There is no node %.200q.", request.Node)
		return nil
	}
	if last := c.records.Nodes[request.Node]; last != nil && last.Result == instrumentation.Pending {
		n.guarded = guard.Refuse(plugins.Settling, "The last action on that node has not ended yet.")
		return nil
	}
	// Each child is approved and guarded when its turn comes.
	n.operation = &operation{prepare: func() edit {
		parent := state.Action{
			Number: c.nextNumber(), At: request.Now, By: state.Operator, Kind: plugins.Corrective,
			Reason: plugins.Manual, Text: state.Shorten(request.Text), Children: request.Children,
			Result: instrumentation.Pending, Outcome: state.Accepted, OutcomeText: "It begins with the next cycle.",
		}
		return edit{apply: func(rs state.Records) { rs.Nodes[request.Node] = new(parent) }}
	}}
	return []*operation{n.operation}
}

func (n *nodeCommand) end() {
	v := n.verdict()
	n.work.reply = &Reply{Decision: *n.decision(v, n.request.Now), Sent: !v.Refused()}
}

func (c *cluster) pendingNodeActions() (pending []*state.Action) {
	for _, a := range c.records.Nodes {
		if a.Result == instrumentation.Pending {
			pending = append(pending, a)
		}
	}
	slices.SortFunc(pending, func(a, b *state.Action) int { return cmp.Compare(a.Number, b.Number) })
	return pending
}

// nodeTurn moves an action on a node on by one child. How far it has got is read from
// the children's own actions, so any sidecar can go on with it.
type nodeTurn struct {
	cluster *cluster
	parent  *state.Action
	// child is the topology whose change is tried in this turn, if any.
	child *Topology
	reviewed
}

func (n *nodeTurn) begin() []*operation {
	if n.cluster.doubtsEmpty {
		return nil
	}
	for _, child := range n.parent.Children {
		t := n.cluster.find(child.Topology)
		if t == nil {
			// It was killed, which leaves nothing to do.
			continue
		}
		i := slices.IndexFunc(t.Record.Actions, func(a *state.Action) bool { return a.Parent == n.parent.Number })
		if i < 0 {
			return n.beginChild(t, child)
		}
		switch a := t.Record.Actions[i]; a.Result {
		case instrumentation.Pending:
			n.parent.OutcomeText = "Waiting for the change of " + t.Name + "."
			return nil
		case instrumentation.Failed:
			text := fmt.Sprintf("The change of %s failed: %s", t.Name, a.OutcomeText)
			n.finish(instrumentation.Failed, state.ChildFailed, text)
			return nil
		default:
		}
	}
	n.finish(instrumentation.Done, engine.Observed, "Each topology's change is done.")
	return nil
}

func (n *nodeTurn) beginChild(t *Topology, child state.Child) []*operation {
	n.child, n.change = t, corrective(state.Operator, plugins.Manual, n.parent.Text, child.Targets)
	n.change.parent, n.InAnyMode = n.parent.Number, true
	n.guarded, _ = guard.Review(situationForOperator(t), n.Request, state.ShrinkWindow{})
	if n.guarded.Refused() {
		return nil
	}
	n.operation = n.sendOperation(t, n.guarded)
	return []*operation{n.operation}
}

func (n *nodeTurn) end() {
	if n.child == nil {
		return
	}
	hopeless := []plugins.Reason{
		plugins.InvalidProposal, plugins.Outdated, plugins.AtLimit, plugins.Excluded, plugins.Steady,
	}
	switch v := n.verdict(); {
	case slices.Contains(hopeless, v.Reason):
		text := fmt.Sprintf("The change of %s cannot be made: %s", n.child.Name, v.Text)
		n.finish(instrumentation.Failed, state.ChildFailed, text)
	case v.Refused():
		n.parent.OutcomeText = state.Shorten(fmt.Sprintf("The change of %s waits: %s", n.child.Name, v.Text))
	default:
		n.parent.OutcomeText = "Waiting for the change of " + n.child.Name + "."
	}
}

func (n *nodeTurn) finish(result instrumentation.Result, outcome engine.Outcome, text string) {
	n.parent.Finish(result, outcome, text)
	n.cluster.events = append(n.cluster.events, endEvent(n.parent))
}
