// Package rt admits real-time streams by their response times, and gives their executors
// priorities, cores and hosts.
package rt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

const (
	reasonAdmitted   plugins.Reason = "admitted"
	reasonRefused    plugins.Reason = "refused"
	reasonShed       plugins.Reason = "shed"
	reasonMoving     plugins.Reason = "moving"
	reasonHostLost   plugins.Reason = "host_lost"
	reasonWorkerLost plugins.Reason = "worker_lost"
	reasonUndeclared plugins.Reason = "undeclared"
)

// New returns the policy.
func New() plugins.Policy { return &policy{cores: map[string]instrumentation.Maybe[float64]{}} }

// policy needs little memory: what it admitted comes back as each topology's standing targets.
type policy struct {
	waits clocks
	// cores are each host's, as last seen. Only a worker can tell them.
	cores map[string]instrumentation.Maybe[float64]
}

// clocks records when each of some conditions began.
type clocks struct {
	now          time.Time
	before, next map[string]time.Time
}

// lasted must be called in each cycle in which the condition holds.
func (c *clocks) lasted(condition string) time.Duration {
	since, known := c.before[condition]
	if !known {
		since = c.now
	}
	c.next[condition] = since
	return c.now.Sub(since)
}

func (*policy) Describe() plugins.Description {
	zero := instrumentation.Known(0.0)
	return plugins.Description{
		Name: "rt", Version: "1",
		Summary: "Admits real-time streams, and gives them priorities, cores and hosts.",
		Knobs:   []instrumentation.Knob{instrumentation.Priority, instrumentation.Placement},
		Needs:   []instrumentation.Knob{instrumentation.Priority},
		Options: []plugins.Option{
			{
				Name: "class", Kind: plugins.Text, Default: "fifo",
				Summary: "fifo for fixed priorities, or deadline for SCHED_DEADLINE.",
			},
			{
				Name: "max_utilization", Kind: plugins.Number, Default: 0.7, Min: instrumentation.Known(0.01),
				Max:     instrumentation.Known(0.85),
				Summary: "The most of a core that declared costs may add up to.",
			},
			{
				Name: "spare_cores", Kind: plugins.Integer, Default: 1.0, Min: zero, Max: instrumentation.Known(1024.0),
				Summary: "Each machine's cores that get none of its stages.",
			},
			{
				Name: "network_delay", Kind: plugins.Duration, Default: "1ms", Min: zero,
				Max: instrumentation.Known(60.0), Summary: "What each hop between workers adds.",
			},
			{
				Name: "ack_cost", Kind: plugins.Duration, Default: "10us", Min: instrumentation.Known(1e-7),
				Max: instrumentation.Known(1.0), Summary: "The CPU time of an acker for each message.",
			},
			{Name: "nodes", Kind: plugins.Any, Summary: "A list of the only hosts that it may use."},
			{
				Name: "min_nodes", Kind: plugins.Integer, Default: 1.0, Min: instrumentation.Known(1.0),
				Max: instrumentation.Known(1000.0), Summary: "The fewest hosts to use.",
			},
			{
				Name: "max_nodes", Kind: plugins.Integer, Default: 0.0, Min: zero, Max: instrumentation.Known(1000.0),
				Summary: "The most hosts to use. Unless it is 0, " +
					"sporadic streams are planned for their measured frequency.",
			},
			{
				Name: "on_failure", Kind: plugins.Text, Default: "replace",
				Summary: "replace to place and admit it anew when a host is lost, or restart to wait for that host.",
			},
			{
				Name: "patience", Kind: plugins.Duration, Default: "1m", Min: zero,
				Summary: "How long a lost worker gets to come back on its host, before it is replaced.",
			},
		},
	}
}

type options struct {
	reserved, inPlace     bool
	capacity              float64
	spareCores            int
	networkDelay, ackCost time.Duration
	nodes                 []string
	spread                instrumentation.Range
	patience              time.Duration
}

func readOptions(o instrumentation.Options) options {
	nodes, _ := hostsIn(o["nodes"])
	return options{
		reserved: o.Text("class") == "deadline", inPlace: o.Text("on_failure") == "restart",
		capacity: o.Number("max_utilization"), spareCores: int(o.Number("spare_cores")),
		networkDelay: o.Duration("network_delay"), ackCost: o.Duration("ack_cost"), patience: o.Duration("patience"),
		nodes: nodes, spread: instrumentation.Range{Min: int(o.Number("min_nodes")), Max: int(o.Number("max_nodes"))},
	}
}

func hostsIn(value any) (hosts []string, sound bool) {
	list, isList := value.([]any)
	if !isList && value != nil {
		list = []any{value}
	}
	for _, item := range list {
		host, isText := item.(string)
		hosts = append(hosts, host)
		if !isText || host == "" {
			return nil, false
		}
	}
	return hosts, value == nil || len(hosts) > 0
}

func (*policy) CheckOptions(given instrumentation.Options) (faults []plugins.OptionFault) {
	unless := func(sound bool, option, format string, args ...any) {
		if !sound {
			faults = append(faults, plugins.OptionFault{Option: option, Message: fmt.Sprintf(format, args...)})
		}
	}
	o := readOptions(given)
	_, sound := hostsIn(given["nodes"])
	unless(sound, "nodes", "must be a list of hosts' names")
	unless(o.reserved ||
		given.Text("class") == "fifo", "class", "must be fifo or deadline, not %.40q", given.Text("class"))
	unless(o.inPlace ||
		given.Text("on_failure") == "replace", "on_failure", "must be replace or restart, not %.40q",
		given.Text("on_failure"))
	unless(o.spread.Max == 0 ||
		o.spread.Min <= o.spread.Max, "min_nodes", "is above max_nodes, which is %d", o.spread.Max)
	unless(o.nodes == nil ||
		o.spread.Min <= len(o.nodes), "min_nodes", "is above the %d that nodes lists", len(o.nodes))
	return faults
}

func (p *policy) Propose(_ context.Context, snapshot instrumentation.Snapshot) (proposals []plugins.Proposal, _ error) {
	p.waits = clocks{now: snapshot.TakenAt, before: p.waits.next, next: map[string]time.Time{}}
	snapshot.Nodes = p.withKnownCores(snapshot.Nodes)
	r := newAdmissionPass(snapshot, &p.waits)
	r.admit()
	r.replan()
	for _, j := range r.jobs {
		j.propose(r.cluster)
	}
	for _, j := range r.jobs {
		r.place(j)
		proposals = append(proposals, j.proposal)
	}
	return append(proposals, r.held...), nil
}

func (p *policy) withKnownCores(nodes []instrumentation.Node) []instrumentation.Node {
	nodes, before := slices.Clone(nodes), p.cores
	p.cores = map[string]instrumentation.Maybe[float64]{}
	for i := range nodes {
		nodes[i].Cores = cmp.Or(nodes[i].Cores, before[nodes[i].ID])
		p.cores[nodes[i].ID] = nodes[i].Cores
	}
	return nodes
}
