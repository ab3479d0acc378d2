// Package scheduler says on which node and core each stage of a real-time stream runs, and at
// which priority. It is pure; package threads has the kernel carry that out.
package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/rtstorm"
)

// Node is a host.
type Node struct {
	Name string
	// Machine is the same for nodes that share their cores. The default is the name.
	Machine string
	Cores   int
	Labels  map[string]string

	// kind is the same for nodes that could stand in for each other.
	kind string
}

// Matches reports whether a stage's pins allow the node.
func (n *Node) Matches(stage *rtstorm.Stage) bool {
	key, value, _ := strings.Cut(stage.Label, "=")
	own, has := n.Labels[key]
	return (stage.Node == "" || stage.Node == n.Name) && (stage.Label == "" || has && own == value)
}

// Seat is where a stage runs. Cores count from 0.
type Seat struct {
	Node string
	Core int
	// Worker tells a node's processes apart. A hop between two costs the network's delay.
	Worker string
}

// Request is streams that are admitted together or not at all. Their stages' names differ.
type Request struct {
	Name    string
	Streams []rtstorm.Stream
	// Ceiling is the highest priority that it may have.
	Ceiling int
	// Nodes, unless nil, are the only ones that it may use.
	Nodes []string
	// Spread bounds how many it uses. It takes the fewest that it can.
	Spread in.Range
	// Seats are where stages are now, by their names. They stay if they can, and on the nodes
	// that Stay names they must, though perhaps on another core.
	Seats map[string]Seat
	Stay  []string
	// Capacity, unless zero, is the most utilization that a core with one of its stages may have.
	Capacity     float64
	NetworkDelay time.Duration
	// Reserved is for stages that the kernel gives their cost at any time in their period.
	// They go before all priorities, so they share no machine with those.
	Reserved bool
}

// Cluster is nodes, and the requests that are placed on them.
type Cluster struct {
	nodes []Node
	// spared is how many of each machine's first cores are left to all other work.
	spared int
	cores  map[coreID][]*slot
	placed map[string]*placement
}

type coreID struct {
	machine string
	number  int
}

// placement is a request with a slot for each stage, by stream.
type placement struct {
	Request
	slots [][]*slot
	// A search takes at most so many of these nodes.
	candidates []*Node
	most       int
}

// slot is one stage. Until it has a core, its response is the least that it could be.
type slot struct {
	*rtstorm.Stage
	owner         *placement
	stream, index int
	seat          Seat
	core          coreID
	priority      int
	response      in.Maybe[time.Duration]
}

// NewCluster returns an empty one. Each machine keeps some cores free of real-time work, but
// never its last.
func NewCluster(nodes []Node, sparedCores int) *Cluster {
	c := &Cluster{nodes: slices.Clone(nodes), spared: sparedCores, cores: map[coreID][]*slot{}, placed: map[string]*placement{}}
	for i := range c.nodes {
		node := &c.nodes[i]
		node.Machine, node.kind = cmp.Or(node.Machine, node.Name), fmt.Sprint(node.Cores, node.Labels)
	}
	return c
}

// With returns a copy that has one more node.
func (c *Cluster) With(node Node) *Cluster {
	twin := c.Clone()
	twin.nodes = NewCluster(append(slices.Clone(c.nodes), node), 0).nodes
	return twin
}

// Clone returns a copy that can be changed apart.
func (c *Cluster) Clone() *Cluster {
	twin := &Cluster{nodes: c.nodes, spared: c.spared, cores: map[coreID][]*slot{}, placed: map[string]*placement{}}
	for name, p := range c.placed {
		own := newPlacement(p.Request)
		for _, s := range slices.Concat(own.slots...) {
			*s = *p.slots[s.stream][s.index]
			s.owner = own
		}
		twin.placed[name] = own
	}
	for id, core := range c.cores {
		for _, s := range core {
			twin.cores[id] = append(twin.cores[id], twin.placed[s.owner.Name].slots[s.stream][s.index])
		}
	}
	return twin
}

func newPlacement(r Request) *placement {
	p := &placement{Request: r, slots: make([][]*slot, len(r.Streams))}
	for i := range r.Streams {
		for j := range r.Streams[i].Stages {
			s := &slot{Stage: &r.Streams[i].Stages[j], owner: p, stream: i, index: j}
			p.slots[i] = append(p.slots[i], s)
			s.unseat()
		}
	}
	return p
}

func (s *slot) unseat() {
	s.seat, s.core, s.response = Seat{}, coreID{}, in.Known(s.Cost+s.Blocking+s.Jitter)
}

// Remove takes a request off its cores, if it is there.
func (c *Cluster) Remove(name string) {
	if p := c.placed[name]; p != nil {
		for _, s := range slices.Concat(p.slots...) {
			c.lift(s)
		}
		delete(c.placed, name)
	}
}

func (c *Cluster) put(s *slot, node *Node, core int) {
	s.seat, s.core = Seat{Node: node.Name, Core: core}, coreID{node.Machine, core}
	if was := s.owner.Seats[s.Name]; was.Node == node.Name && slices.Contains(s.owner.Stay, node.Name) {
		s.seat.Worker = was.Worker
	}
	c.cores[s.core] = append(c.cores[s.core], s)
	analyse(c.cores[s.core])
}

func (c *Cluster) lift(s *slot) {
	rest := slices.DeleteFunc(c.cores[s.core], func(other *slot) bool { return other == s })
	if c.cores[s.core] = rest; len(rest) == 0 {
		delete(c.cores, s.core)
	}
	analyse(rest)
	s.unseat()
}

// analyse gives a core's stages their priorities, and works out their responses.
func analyse(core []*slot) {
	prioritize(core)
	tasks := tasksOf(core)
	for i, s := range core {
		if s.response = rtstorm.ResponseTime(tasks, i); s.owner.Reserved {
			s.response = in.Known(s.Period + s.Blocking + s.Jitter)
		}
	}
}

func tasksOf(core []*slot) []rtstorm.Task {
	tasks := make([]rtstorm.Task, len(core))
	for i, s := range core {
		tasks[i] = s.Task(s.priority)
	}
	return tasks
}

// prioritize is deadline-monotonic around the priorities that are given. Within a stream the
// earlier stage goes first, so that none is cut short by the one that it wakes.
func prioritize(core []*slot) {
	slices.SortFunc(core, func(a, b *slot) int {
		return cmp.Or(rtstorm.Urgency(&b.owner.Streams[b.stream], b.index, &a.owner.Streams[a.stream], a.index),
			strings.Compare(b.owner.Name, a.owner.Name), b.stream-a.stream, b.index-a.index)
	})
	level := 0
	for _, s := range core {
		if given, isGiven := s.Priority.Get(); isGiven {
			s.priority, level = given, max(level, given)
		} else if s.priority = 0; s.Period > 0 {
			level++
			s.priority = level
		}
		s.priority = min(s.priority, s.owner.Ceiling)
	}
}

// Outcome is what the analysis says of a stream where it is placed.
type Outcome struct {
	// Response is from a release to the end of the last stage. It is unknown if it has no bound.
	Response    in.Maybe[time.Duration]
	PeriodBound time.Duration
	// Stages are in the stream's order.
	Stages []StageOutcome
	// Fault is nil if all of its deadlines hold.
	Fault *Fault
}

// StageOutcome is one stage's part.
type StageOutcome struct {
	Seat
	Priority int
	Response in.Maybe[time.Duration]
}

// Outcomes returns one for each stream of a request, or nil if that is not placed.
func (c *Cluster) Outcomes(name string) (outcomes []Outcome) {
	p := c.placed[name]
	if p == nil {
		return nil
	}
	for i, slots := range p.slots {
		o := Outcome{PeriodBound: p.Streams[i].PeriodBound(p.hop(i)), Fault: c.faultOf(p, i)}
		o.Response, _ = p.response(i)
		for _, s := range slots {
			o.Stages = append(o.Stages, StageOutcome{s.seat, s.priority, s.response})
		}
		outcomes = append(outcomes, o)
	}
	return outcomes
}

// NodesOf returns the nodes that a request uses.
func (c *Cluster) NodesOf(name string) []string {
	if p := c.placed[name]; p != nil {
		return slices.Sorted(maps.Keys(p.nodesUsed()))
	}
	return nil
}

func (p *placement) nodesUsed() map[string]bool {
	used := map[string]bool{}
	for _, slots := range p.slots {
		for _, s := range slots {
			if s.seat.Node != "" {
				used[s.seat.Node] = true
			}
		}
	}
	return used
}

func (p *placement) hop(stream int) func(from, to int) time.Duration {
	return func(from, to int) time.Duration {
		if a, b := p.slots[stream][from].seat, p.slots[stream][to].seat; a.Node != "" && b.Node != "" && (a.Node != b.Node || a.Worker != b.Worker) {
			return p.NetworkDelay
		}
		return 0
	}
}

// response also returns the stage that takes the most of it.
func (p *placement) response(stream int) (in.Maybe[time.Duration], *slot) {
	slots := p.slots[stream]
	for _, s := range slots {
		if _, bounded := s.response.Get(); !bounded || p.Streams[stream].Aperiodic {
			return in.Maybe[time.Duration]{}, s
		}
	}
	total, path := p.Streams[stream].Longest(func(i int) time.Duration { return slots[i].response.Or(0) }, p.hop(stream))
	return in.Known(total), slots[slices.MaxFunc(path, func(a, b int) int { return cmp.Compare(slots[a].response.Or(0), slots[b].response.Or(0)) })]
}
