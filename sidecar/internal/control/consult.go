package control

import (
	"cmp"
	"errors"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// Query is one call to a policy, about all of its topologies.
type Query struct {
	Program  state.Program
	Snapshot instrumentation.Snapshot
}

// Answer is what came of a query.
type Answer struct {
	Program   state.Program
	Proposals []plugins.Proposal
	Err       error
}

// These are for an Answer that the caller does not wait for.
var (
	ErrStillAsked = errors.New("has yet to answer an earlier call")
	ErrLate       = errors.New("did not answer within four fifths of the interval")
)

type query struct {
	Query
	// slots are in the order of the snapshot's topologies.
	slots []slot
}

// slot is where one topology's proposal goes.
type slot struct {
	topology *Topology
	proposal *plugins.Proposal
	isShadow bool
}

func (c *cluster) buildQueries() map[state.Program]*query {
	queries := map[state.Program]*query{}
	add := func(policy *Binding, knobs []instrumentation.Knob, s slot) {
		q := queries[policy.Program]
		if q == nil {
			snapshot := instrumentation.Snapshot{TakenAt: c.now, Nodes: c.observation.Nodes, Local: c.isLocal()}
			q = &query{Query: Query{policy.Program, snapshot}}
			queries[policy.Program] = q
		}
		q.Snapshot.Topologies = append(q.Snapshot.Topologies, viewFor(s.topology, policy, knobs))
		q.slots = append(q.slots, s)
	}
	for _, t := range c.topologies {
		t.hadReadings = t.Phase == instrumentation.Running
		if !t.Managed {
			continue
		}
		if c.now.Sub(t.historySent).Abs() >= instrumentation.HistoryInterval {
			t.historySent = c.now
		}
		t.Delegated = make([]plugins.Proposal, len(t.Policies.Also))
		t.shadowed = make([]plugins.Proposal, len(t.Policies.Shadows))
		for _, p := range t.participants() {
			if hold, skipped := whyNotAsked(t, p.Binding); skipped {
				*p.proposal = hold
				continue
			}
			add(p.Binding, t.knobsOf(p.Binding), slot{topology: t, proposal: p.proposal})
			t.awaited++
		}
		for i := range t.Policies.Shadows {
			add(&t.Policies.Shadows[i], t.knobsOf(&t.Policies.Main), slot{t, &t.shadowed[i], true})
		}
	}
	return queries
}

func whyNotAsked(t *Topology, policy *Binding) (_ plugins.Proposal, skipped bool) {
	switch scope := t.cluster.Scope; {
	case t.Policies.Err != nil:
		const text = "The policy that was chosen for it cannot be used: %v."
		return plugins.Hold(t.ID, plugins.PolicyFailed, text, t.Policies.Err), true
	case scope == "" || policy.HasScope(scope):
		return plugins.Proposal{}, false
	case scope == plugins.NodeScope:
		return plugins.Hold(t.ID, plugins.NotLeader, "Policy %s decides on the leader.", policy.Name), true
	default:
		return plugins.Hold(t.ID, plugins.DecidedOnHosts, "Policy %s decides on each host.", policy.Name), true
	}
}

// viewFor returns a topology as one policy sees it.
func viewFor(t *Topology, policy *Binding, knobs []instrumentation.Knob) instrumentation.Topology {
	view := *t.Topology
	view.Options, view.Knobs, view.Refusal = policy.AllOptions, knobs, t.refusals[policy.Name]
	// A query's history comes in the snapshot.
	if len(t.Entry.Past.Rates) > 0 && t.historySent.Equal(t.cluster.now) {
		view.History = t.Entry.Past
	}
	if !t.Policies.Turns(instrumentation.Setting) {
		view.Settings = nil
	}
	if view.Phase != instrumentation.Running {
		dropReadings(&view)
	}
	return view
}

// dropReadings copies what it changes, as a view shares its lists with the topology.
func dropReadings(view *instrumentation.Topology) {
	view.Latency, view.Components, view.Workers = nil, slices.Clone(view.Components), slices.Clone(view.Workers)
	for i := range view.Components {
		c := &view.Components[i]
		c.Source = instrumentation.Source{Partitions: c.Source.Partitions, Fault: c.Source.Fault}
		c.Executors = slices.Clone(c.Executors)
		for j := range c.Executors {
			c.Executors[j].Reading = nil
		}
	}
	for i, w := range view.Workers {
		view.Workers[i] = instrumentation.Worker{
			ID: w.ID, Node: w.Node, PID: w.PID, Restartable: w.Restartable, Extra: w.Extra,
			Helpers: w.Helpers, Allotment: w.Allotment,
		}
	}
}

// take gives each topology of the query its proposal, or else the reason why there is none.
func (q *query) take(a Answer) {
	byID := make(map[string]*plugins.Proposal, len(q.slots))
	for _, s := range q.slots {
		*s.proposal = withoutAnswer(s.topology, a)
		byID[s.topology.ID] = s.proposal
		if !s.isShadow {
			s.topology.awaited--
		}
	}
	if a.Err != nil {
		return
	}
	for _, p := range a.Proposals {
		if into := byID[p.Topology]; into != nil {
			p.Reason = plugins.Reason(state.Shorten(string(p.Reason)))
			p.Text, p.Outlook = state.Shorten(p.Text), state.Shorten(p.Outlook)
			*into = p
		}
	}
}

func withoutAnswer(t *Topology, a Answer) plugins.Proposal {
	p := plugins.Proposal{Topology: t.ID, Reason: plugins.PolicyFailed}
	switch name := a.Program.Name; {
	case a.Err == nil:
		p.Reason, p.Text = plugins.NoProposal, "Policy "+name+" proposed nothing."
	case errors.Is(a.Err, ErrStillAsked) || errors.Is(a.Err, ErrLate):
		p.Reason, p.Text = plugins.PolicySlow, "Policy "+name+" "+a.Err.Error()+"."
	case t.Tenant != nil:
		// The error may be about anyone's topology.
		p.Text = "Nothing is changed: policy " + name + " failed. The operator's list of policies says why."
	default:
		p.Text = "Nothing is changed: " + a.Err.Error() + "."
	}
	return p
}

// takeDecidable returns the topologies that have all their proposals and no decision yet.
// They are in order of urgency, since only so many may restart at once.
func (c *cluster) takeDecidable() (queue []*Topology) {
	for _, t := range c.topologies {
		if t.Managed && !t.decided && t.awaited == 0 {
			t.decided = true
			queue = append(queue, t)
		}
	}
	slices.SortStableFunc(queue, func(a, b *Topology) int {
		return cmp.Or(
			cmp.Compare(urgency(b), urgency(a)),
			cmp.Compare(b.Class.Weight, a.Class.Weight),
			a.Record.Deployment.Resized.Compare(b.Record.Deployment.Resized),
		)
	})
	return queue
}

// urgency puts an undo first, and then growth and repairs.
func urgency(t *Topology) int {
	helps := func(target instrumentation.Target) bool {
		spec := target.Knob.Spec()
		return spec.Disruption != instrumentation.RestartsNothing && (targets.Grows(target) || !spec.Reversible)
	}
	switch {
	case t.Record.Deployment.PendingUndo != nil:
		return 2
	case slices.ContainsFunc(t.Proposal.Targets, helps):
		return 1
	default:
		return 0
	}
}
