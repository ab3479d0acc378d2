package scheduler

import (
	"cmp"
	"slices"

	"github.com/weir-sidecar/weir/rtstorm"
)

// Packing is hard in general, so a search gives up after so many trials beyond its first dead end.
const retriesOnOneNode, retries, retriesForAll = 50, 500, 50_000

// Admit places a request, in place of any of its name, if all of its deadlines hold and all those
// that held before. It takes the fewest nodes that it can. Otherwise it says why not.
func (c *Cluster) Admit(r Request) *Fault {
	p := c.register(r)
	slots := slices.Concat(p.slots...)
	all := p.candidates
	widest := p.maxNodes
	if r.Spread.Min <= 1 {
		// Each node gets a search of its own, or the first would use up the trials.
		for _, node := range c.nodesFor(slots[0]) {
			p.candidates = []*Node{node}
			if c.search(slots, retriesOnOneNode) == nil {
				return nil
			}
			p.candidates = all
		}
	}
	if fault := c.search(slots, retries); fault != nil {
		delete(c.placed, r.Name)
		return fault
	}
	used, minNodes := len(p.nodesUsed()), max(r.Spread.Min, 2)
	if used <= minNodes {
		return nil
	}
	for _, s := range slots {
		c.unplace(s)
	}
	for p.maxNodes = minNodes; p.maxNodes < used; p.maxNodes++ {
		if c.search(slots, retries) == nil {
			return nil
		}
	}
	p.maxNodes = widest
	return c.search(slots, retries)
}

func (c *Cluster) register(r Request) *placement {
	c.Remove(r.Name)
	p := newPlacement(r)
	for i := range c.nodes {
		if node := &c.nodes[i]; (r.Nodes == nil || slices.Contains(r.Nodes, node.Name)) && !c.hasOtherClass(node, p) {
			p.candidates = append(p.candidates, node)
		}
	}
	p.maxNodes, c.placed[r.Name] = cmp.Or(r.Spread.Max, len(c.nodes)), p
	return p
}

// search returns the fault at which it got the furthest, if neither packing tightly nor spreading evenly fits.
func (c *Cluster) search(slots []*slot, retries int) *Fault {
	fault := c.firstFit(slots, retries, c.placesFor)
	if fault != nil && c.firstFit(slots, 0, c.emptiestFirst) == nil {
		return nil
	}
	return fault
}

type place struct {
	node *Node
	core int
}

func (c *Cluster) placesFor(s *slot) (places []place) {
	for _, node := range c.nodesFor(s) {
		for _, core := range c.coresFor(s, node) {
			places = append(places, place{node, core})
		}
	}
	return places
}

func (c *Cluster) emptiestFirst(s *slot) []place {
	places := c.placesFor(s)
	slices.SortStableFunc(places, func(a, b place) int {
		return cmp.Compare(c.load(coreID{a.node.Machine, a.core}), c.load(coreID{b.node.Machine, b.core}))
	})
	return places
}

// firstFit seats each slot at the first place that passes the analysis, and goes back on a dead end.
func (c *Cluster) firstFit(slots []*slot, retries int, placesFor func(*slot) []place) (furthest *Fault) {
	slots = slices.Clone(slots)
	// The hardest come first: the pinned, and then the largest.
	slices.SortStableFunc(slots, func(a, b *slot) int {
		return cmp.Or(min(len(b.Node), 1)-min(len(a.Node), 1), min(len(b.Label), 1)-min(len(a.Label), 1),
			cmp.Compare(b.share(), a.share()))
	})
	reached := -1
	var seat func(n int) bool
	seat = func(n int) bool {
		if n == len(slots) {
			return true
		}
		s := slots[n]
		var first *Fault
		for _, at := range placesFor(s) {
			if furthest != nil {
				retries--
				if retries < 0 {
					return false
				}
			}
			c.assign(s, at.node, at.core)
			fault := c.faultAfterPlacing(s)
			first = cmp.Or(first, fault)
			if fault == nil && seat(n+1) {
				return true
			}
			c.unplace(s)
		}
		if n > reached {
			reached, furthest = n, cmp.Or(first, s.noNodeFault())
		}
		return false
	}
	if seat(0) {
		return nil
	}
	return furthest
}

func (s *slot) share() float64 { return rtstorm.Utilization([]rtstorm.Task{s.Task(0)}) }

// nodesFor returns the nodes that a stage may take, the best first. Of empty ones that are alike, one will do.
func (c *Cluster) nodesFor(s *slot) []*Node {
	p := s.owner
	used, present := p.nodesUsed(), p.Seats[s.Name].Node
	stays, spreads := slices.Contains(p.Stay, present), len(used) < p.Spread.Min
	named, emptyKinds := p.nodesNamed(), map[string]bool{}
	var ranked [4][]*Node
	for _, node := range p.candidates {
		if !node.Matches(s.Stage) || stays && node.Name != present || !used[node.Name] && len(used) >= p.maxNodes {
			continue
		}
		if !named[node.Name] && c.isEmpty(node) {
			if emptyKinds[node.kind] {
				continue
			}
			emptyKinds[node.kind] = true
		}
		rank := 0
		if used[node.Name] == spreads {
			rank += 2
		}
		if node.Name != present {
			rank++
		}
		ranked[rank] = append(ranked[rank], node)
	}
	return slices.Concat(ranked[:]...)
}

func (p *placement) nodesNamed() map[string]bool {
	named := map[string]bool{}
	for _, slots := range p.slots {
		for _, s := range slots {
			named[s.Node], named[p.Seats[s.Name].Node] = true, true
		}
	}
	return named
}

func (c *Cluster) isEmpty(node *Node) bool { return c.occupant(node) == nil }

func (c *Cluster) hasOtherClass(node *Node, p *placement) bool {
	there := c.occupant(node)
	return there != nil && there.owner.Reserved != p.Reserved
}

// occupant returns any stage on a node's machine.
func (c *Cluster) occupant(node *Node) *slot {
	for core := range node.Cores {
		if there := c.cores[coreID{node.Machine, core}]; len(there) > 0 {
			return there[0]
		}
	}
	return nil
}

// coresFor returns a stage's present core, those in use, and one empty one, as all those are alike.
func (c *Cluster) coresFor(s *slot, node *Node) (cores []int) {
	present, empty := s.owner.Seats[s.Name], []int(nil)
	for core := min(s.owner.Spared, node.Cores-1); core < node.Cores; core++ {
		switch {
		case present.Node == node.Name && present.Core == core:
			cores = slices.Insert(cores, 0, core)
		case len(c.cores[coreID{node.Machine, core}]) > 0:
			cores = append(cores, core)
		case empty == nil:
			empty = []int{core}
		}
	}
	if s.Period == 0 {
		// Background work gets only what is left.
		return append(empty, cores...)
	}
	return append(cores, empty...)
}

// PlaceAll places requests on an empty cluster, if need be where they miss deadlines, which their
// outcomes then say. It leaves out only one that has a stage with no node at all.
func (c *Cluster) PlaceAll(requests []Request) {
	requests = slices.Clone(requests)
	slices.SortStableFunc(requests, func(a, b Request) int {
		return cmp.Or(cmp.Compare(b.pinned(), a.pinned()), cmp.Compare(b.utilization(), a.utilization()))
	})
	together := c.Clone()
	var refused []Request
	for _, r := range requests {
		if c.Admit(r) != nil {
			refused = append(refused, r)
		}
	}
	if len(refused) == 0 {
		return
	}
	var slots []*slot
	for _, r := range requests {
		slots = append(slots, slices.Concat(together.register(r).slots...)...)
	}
	if together.search(slots, retriesForAll) == nil {
		*c = *together
		return
	}
	for _, r := range refused {
		c.force(r)
	}
}

// force gives each stage the least loaded core that it may take.
func (c *Cluster) force(r Request) {
	for _, s := range slices.Concat(c.register(r).slots...) {
		places := c.emptiestFirst(s)
		if len(places) == 0 {
			c.Remove(r.Name)
			return
		}
		c.assign(s, places[0].node, places[0].core)
	}
}

func (r *Request) utilization() (sum float64) {
	for i := range r.Streams {
		sum += rtstorm.Utilization(r.Streams[i].Tasks())
	}
	return sum
}

// pinned is 1 if any stage is.
func (r *Request) pinned() int {
	for _, stream := range r.Streams {
		if slices.ContainsFunc(stream.Stages, func(s rtstorm.Stage) bool { return s.Node+s.Label != "" }) {
			return 1
		}
	}
	return 0
}
