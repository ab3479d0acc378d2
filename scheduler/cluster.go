// Package scheduler says on which node and core each stage of a real-time stream runs, and at
// which priority. It is pure; package threads has the kernel carry that out.
package scheduler

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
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
	Spread instrumentation.Range
	// Seats are where stages are now, by their names. They stay if they can, and on the nodes
	// that Stay names they must, though perhaps on another core.
	Seats map[string]Seat
	Stay  []string
	// Capacity, unless zero, is the most utilization that a core with one of its stages may have.
	Capacity     float64
	NetworkDelay time.Duration
	// Spared is how many of each machine's first cores it leaves to other work, but never the last.
	Spared int
	// Reserved is for stages that the kernel gives their cost at any time in their period.
	// They go before all priorities, so they share no machine with those.
	Reserved bool
}

// Cluster is nodes, and the requests that are placed on them.
type Cluster struct {
	nodes  []Node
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
	maxNodes   int
}

// slot is one stage. Until it has a core, its response is the least that it could be.
type slot struct {
	*rtstorm.Stage
	owner         *placement
	stream, index int
	seat          Seat
	core          coreID
	// cores are those of its machine.
	cores    int
	priority int
	response instrumentation.Maybe[time.Duration]
}

// NewCluster returns an empty one.
func NewCluster(nodes []Node) *Cluster {
	c := &Cluster{nodes: slices.Clone(nodes), cores: map[coreID][]*slot{}, placed: map[string]*placement{}}
	for i := range c.nodes {
		node := &c.nodes[i]
		node.Machine = cmp.Or(node.Machine, node.Name)
		node.kind = fmt.Sprint(node.Cores, node.Labels)
	}
	return c
}

// With returns a copy that has one more node.
func (c *Cluster) With(node Node) *Cluster {
	clone := c.Clone()
	clone.nodes = NewCluster(append(slices.Clone(c.nodes), node)).nodes
	return clone
}

// Clone returns a copy that can be changed apart.
func (c *Cluster) Clone() *Cluster {
	clone := &Cluster{nodes: c.nodes, cores: map[coreID][]*slot{}, placed: map[string]*placement{}}
	for name, p := range c.placed {
		own := newPlacement(p.Request)
		for _, s := range slices.Concat(own.slots...) {
			*s = *p.slots[s.stream][s.index]
			s.owner = own
		}
		clone.placed[name] = own
	}
	for id, core := range c.cores {
		for _, s := range core {
			clone.cores[id] = append(clone.cores[id], clone.placed[s.owner.Name].slots[s.stream][s.index])
		}
	}
	return clone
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
	s.seat = Seat{}
	s.core = coreID{}
	s.response = instrumentation.Known(s.Cost + s.Blocking + s.Jitter)
}

// Remove takes a request off its cores, if it is there.
func (c *Cluster) Remove(name string) {
	if p := c.placed[name]; p != nil {
		for _, s := range slices.Concat(p.slots...) {
			c.unplace(s)
		}
		delete(c.placed, name)
	}
}

func (c *Cluster) assign(s *slot, node *Node, core int) {
	s.seat = Seat{Node: node.Name, Core: core}
	s.core = coreID{node.Machine, core}
	s.cores = node.Cores
	if was := s.owner.Seats[s.Name]; was.Node == node.Name && slices.Contains(s.owner.Stay, node.Name) {
		s.seat.Worker = was.Worker
	}
	c.cores[s.core] = append(c.cores[s.core], s)
	analyse(c.cores[s.core])
}

func (c *Cluster) unplace(s *slot) {
	rest := slices.DeleteFunc(c.cores[s.core], func(other *slot) bool { return other == s })
	c.cores[s.core] = rest
	if len(rest) == 0 {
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
		s.response = rtstorm.ResponseTime(tasks, i)
		if s.owner.Reserved {
			s.response = instrumentation.Known(s.Period + s.Blocking + s.Jitter)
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
	// A chosen priority stays below those that more urgent stages are given, if there is room.
	below, lowest := make([]int, len(core)), math.MaxInt
	for i, s := range slices.Backward(core) {
		below[i] = lowest
		if s.given() > 0 {
			lowest = min(lowest, s.given())
		}
	}
	level, floor := 0, 0
	for i, s := range core {
		if _, isGiven := s.Priority.Get(); isGiven {
			s.priority, floor = s.given(), max(floor, s.given())
		} else if s.Period > 0 {
			s.priority = min(level+1, max(below[i]-1, floor+1), s.owner.Ceiling)
		} else {
			s.priority = 0
		}
		level = max(level, s.priority)
	}
}

func (s *slot) given() int { return min(s.Priority.Or(0), s.owner.Ceiling) }
