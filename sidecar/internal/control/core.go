// Package control is the sidecar's state machine. It has no I/O, clock or logger: inputs go
// in, and each returns a [Ready] that lists the effects for the caller to carry out.
//
// A cycle is Observe, Consult, Answered for the policies' answers, and EndCycle. Commands and the ends
// of drains come between cycles. Whenever a Ready asks for an approval, a write or a change, the caller must
// report the result with Approved, Persisted or Applied before it gives any other input.
package control

import (
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// Settings never change while a core runs.
type Settings struct {
	Engine engine.Capabilities
	// Scope is the kind of policy that this core asks, or empty for both. In node scope it sees one host's workers.
	Scope plugins.Scope
	// SharedJournal is set if other sidecars have written the records, and will again.
	// The hosts then keep leases alive while nobody leads, and their files may differ.
	SharedJournal bool
	// AskApproval has each change wait for Approved.
	AskApproval bool
}

// Core decides for the topologies of one cluster. One goroutine at a time may use it.
type Core struct {
	cluster *cluster
	work    worklist
	// queries are those of this cycle that have no answer yet.
	queries map[state.Program]*query
}

// cluster is what the topologies share. The latest snapshot is part of it, as commands work on that.
type cluster struct {
	Settings
	config   config.Config
	policies Policies
	pauses   state.Pauses
	records  state.Records
	// lastAction is the highest number that an action has had.
	lastAction uint64
	// draining has the numbers of the actions that wait for a DrainEnd.
	draining map[uint64]bool
	// journalErr is why the last write failed. Nothing is changed while it is set.
	journalErr error

	// now is the snapshot's time, or during a command that command's. firstSeen is that of the first snapshot.
	now, firstSeen time.Time
	observation    Observation
	// observing is set from a snapshot until the engine cannot be read.
	observing bool
	// doubtsEmpty is set while the snapshot has no topologies, and it is too early to take them for killed.
	doubtsEmpty bool
	topologies  []*Topology
	// byNode is nil until topologiesOn is asked.
	byNode   map[string][]*Topology
	activity guard.Cluster
	roster   roster
	// events are those since the last Ready.
	events []Event
}

// New returns a core that goes on from stored records, which it then owns. Configure must come before Observe.
func New(settings Settings, records state.Records) *Core {
	settings.Engine = settings.Engine.WithDefaults()
	c := &cluster{Settings: settings, records: records, lastAction: records.LastNumber(), draining: map[uint64]bool{}}
	return &Core{cluster: c, work: worklist{cluster: c}}
}

// Observation is a snapshot, and what else the engine knows as of it.
type Observation struct {
	instrumentation.Snapshot
	// These are nil unless the engine has them. They answer from memory, with no I/O.
	Attachments engine.Attacher
	Submissions engine.SubmissionReader
}

// Configure puts a configuration and its policies in force, for the next command too.
func (c *Core) Configure(settings config.Config, policies Policies) Ready {
	c.cluster.configure(settings, policies)
	return c.work.advance()
}

// Choose stores what was chosen for a topology through the API. Unless Persisted then has an error, Configure follows.
func (c *Core) Choose(topology string, choice state.Choice) Ready {
	c.work.stage(edit{topology: topology, apply: func(rs state.Records) { rs.Of(topology).Choice = choice }})
	return c.Checkpoint()
}

// SetPauses tells the core what is paused. A pause takes effect outside of it, so that it never waits.
func (c *Core) SetPauses(pauses state.Pauses) { c.cluster.pauses = pauses }

// Observe begins a cycle. It follows the pending actions, and judges those that are done.
func (c *Core) Observe(o Observation) Ready {
	c.cluster.observe(o)
	for _, t := range c.cluster.topologies {
		if t.Record.Deployment.Reactivation != nil {
			c.work.enqueue(reactivation{t})
		}
		if hasInterruptedDrain(t) {
			c.work.enqueue(drainRestartTurn{t})
		}
	}
	for _, parent := range c.cluster.pendingNodeActions() {
		c.work.enqueue(&nodeTurn{cluster: c.cluster, parent: parent})
	}
	return c.work.advance()
}

// ObserveFailed takes the place of a cycle in which the cluster could not be read.
func (c *Core) ObserveFailed() Ready {
	c.cluster.observing = false
	for _, t := range c.cluster.topologies {
		t.interrupt()
	}
	c.cluster.announceCycle("failed")
	return c.work.ready(Ready{})
}

// announceCycle leaves out those of one host's loop, which runs beside the leader's.
func (c *cluster) announceCycle(result string) {
	if !c.isLocal() {
		c.events = append(c.events, Event{Kind: CycleEvent, Severity: Routine, Reason: result})
	}
}

// Consult returns what to ask each policy.
func (c *Core) Consult() []Query {
	c.queries = c.cluster.buildQueries()
	queries := make([]Query, 0, len(c.queries))
	for _, q := range c.queries {
		queries = append(queries, q.Query)
	}
	return queries
}

// Answered decides for each topology whose policies have now all answered, the most urgent first.
func (c *Core) Answered(answers ...Answer) Ready {
	for _, a := range answers {
		if q := c.queries[a.Program]; q != nil {
			q.take(a)
			delete(c.queries, a.Program)
		}
	}
	for _, t := range c.cluster.takeDecidable() {
		for _, p := range t.participants() {
			c.work.enqueue(&policyTurn{topology: t, participant: p})
		}
	}
	return c.work.advance()
}

// EndCycle must follow an answer to every query. It stores all that the cycle has changed.
func (c *Core) EndCycle() Ready {
	for _, t := range c.cluster.topologies {
		compareShadows(t)
	}
	c.cluster.records.Prune(c.cluster.now)
	c.cluster.announceCycle("read")
	return c.Checkpoint()
}

// Checkpoint stores the records, and then returns the desired state.
func (c *Core) Checkpoint() Ready {
	c.work.checkpointDue = true
	return c.work.advance()
}

// Command passes an operator's change through the guard, and carries it out. The last Ready has the Reply.
func (c *Core) Command(request Request) Ready {
	c.work.enqueue(&commandTurn{cluster: c.cluster, request: request, work: &c.work})
	return c.work.advance()
}

// ActOnNode begins an action on a node. Its children are carried out one after another, in the cycles to come.
func (c *Core) ActOnNode(request NodeRequest) Ready {
	c.work.enqueue(&nodeCommand{cluster: c.cluster, request: request, work: &c.work})
	return c.work.advance()
}

// Drained sends the change that a drain was for. The last Ready has a Reply, which says only whether it was sent.
func (c *Core) Drained(end DrainEnd) Ready {
	c.work.enqueue(&drainEndTurn{DrainEnd: end, cluster: c.cluster, work: &c.work})
	return c.work.advance()
}

// Approved takes the answer to Ready.Approve. An error refuses the change.
func (c *Core) Approved(err error) Ready { return c.work.approved(err) }

// Persisted takes the result of Ready.Persist.
func (c *Core) Persisted(err error) Ready { return c.work.persisted(err) }

// Applied takes the result of Ready.Apply: an error of the engine's Apply, a [Withheld] or [ErrDraining].
func (c *Core) Applied(err error) Ready { return c.work.applied(err) }

// These only read. What they return is valid until the next input, and must not be changed.

// Topologies returns those of the latest snapshot.
func (c *Core) Topologies() []*Topology { return c.cluster.topologies }

// Topology returns the one of that name, or nil.
func (c *Core) Topology(name string) *Topology { return c.cluster.find(name) }

// Nodes returns those of the latest snapshot.
func (c *Core) Nodes() []instrumentation.Node { return c.cluster.observation.Nodes }

// Records returns all that is stored.
func (c *Core) Records() state.Records { return c.cluster.records }

// IsObserving reports whether the latest attempt to read the cluster succeeded.
func (c *Core) IsObserving() bool { return c.cluster.observing }

// JournalError returns why the last write failed, or nil.
func (c *Core) JournalError() error { return c.cluster.journalErr }

func (c *cluster) find(name string) *Topology {
	for _, t := range c.topologies {
		if t.Name == name {
			return t
		}
	}
	return nil
}

// isLocal reports whether the topologies have only one host's workers.
func (c *cluster) isLocal() bool { return c.Scope == plugins.NodeScope }

func (c *cluster) nextNumber() uint64 {
	c.lastAction++
	return c.lastAction
}

func (c *cluster) journalFailure() guard.Verdict {
	return guard.Refuse(plugins.JournalFailed, "Nothing is changed: %v.", c.journalErr)
}
