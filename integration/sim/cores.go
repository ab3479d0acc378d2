package sim

import (
	"cmp"
	"math"

	"github.com/weir-sidecar/weir/instrumentation"
)

const (
	// Sharing a node's cores is solved to within this, in at most so many rounds a step.
	sharingTolerance = 0.002
	sharingRounds    = 40
	// At this crowding, not even the least weight is held back.
	minCrowding = 1e-6
)

// node is one machine.
type node struct {
	workers int
	// crowding is the weight that it takes to get a whole core.
	crowding float64
	// used is the cores in use in the present round, and wasUsed in the step before.
	used, wasUsed float64
	// weighted is set if a worker has a group of its own. The crowding is then searched for between these two.
	weighted        bool
	tooLow, tooHigh float64
}

// process is a worker.
type process struct {
	instrumentation.Allotment
	stageWeights []instrumentation.Target
	// limit is the cores that its cap and its weight leave it in the present round.
	limit float64
	// stretch is how much longer computing takes than on a core of its own, and toll how much more it costs.
	stretch, cpuOverhead float64
	used, wasUsed        float64
	// gc is the share of the time that collecting its heap takes.
	liveMB, gc float64
}

// hasGroup tells a worker that competes as a whole, and not by its threads.
func (p *process) hasGroup() bool { return p.Cap > 0 || p.Weight > 0 || p.stageWeights != nil }

// shareCores finds each job's rates for one step.
func (e *Engine) shareCores(flow func(*job)) {
	for i := range e.nodes {
		n := &e.nodes[i]
		n.wasUsed = n.used
		n.weighted = false
		n.tooLow = 0
		n.tooHigh = 0
	}
	for _, j := range e.jobs {
		for w := range j.processes {
			p, n := &j.processes[w], &e.nodes[j.nodes[w]]
			p.wasUsed = p.used
			p.cpuOverhead = 1
			n.weighted = n.weighted || p.hasGroup()
			if nodes := e.cluster.Nodes; nodes != nil {
				p.cpuOverhead += nodes.Interference * max(0, n.wasUsed-p.wasUsed) / nodes.Cores
			}
		}
	}
	for round := range sharingRounds {
		for i := range e.nodes {
			e.nodes[i].used = 0
		}
		for _, j := range e.jobs {
			for w := range j.processes {
				j.processes[w].meet(e.nodes[j.nodes[w]].crowding, e.cluster.Nodes != nil)
			}
			flow(j)
			for w := range j.processes {
				e.nodes[j.nodes[w]].used += j.processes[w].used
			}
		}
		settled := true
		for i := range e.nodes {
			settled = (e.cluster.Nodes == nil || e.nodes[i].settle(e.cluster.Nodes.Cores, round)) && settled
		}
		if settled {
			return
		}
	}
}

func (p *process) meet(crowding float64, mayBeShort bool) {
	p.limit, p.stretch = cmp.Or(p.Cap, math.Inf(1)), max(1, crowding)
	if weight := cmp.Or(p.Weight, 1); p.hasGroup() && mayBeShort {
		p.limit, p.stretch = min(p.limit, weight/crowding), max(1, crowding/weight)
	}
}

// settle moves the crowding until what runs fits the cores, and reports whether it does. Threads
// with time to spare lose only that, much as under the kernel's scheduler.
func (n *node) settle(cores float64, round int) bool {
	load, lowerBound := n.used/cores, 1.0
	if n.weighted {
		lowerBound = minCrowding
	}
	over := load > 1+sharingTolerance
	switch {
	case !over && (load >= 1-sharingTolerance || n.crowding <= lowerBound):
		return true
	case !n.weighted:
		n.crowding = max(1, n.crowding*load)
		return false
	case n.tooLow > 0 && n.tooHigh > 0 && n.tooHigh < n.tooLow*(1+1e-4):
		// What another node does has moved the answer.
		n.tooLow, n.tooHigh = 0, 0
	}
	if over {
		n.tooLow = n.crowding
	} else {
		n.tooHigh = n.crowding
	}
	if n.tooLow > 0 && n.tooHigh > 0 {
		n.crowding = math.Sqrt(n.tooLow * n.tooHigh)
	} else {
		// Only the lightest workers may answer, so the steps grow.
		n.crowding = max(lowerBound, n.crowding*min(max(math.Pow(load, math.Exp2(float64(round))), 0.01), 100))
	}
	return false
}

// tally adds up the cores that each worker takes at the stages' present rates.
func (j *job) tally() {
	for w := range j.processes {
		j.processes[w].used = 0
	}
	for _, s := range j.stages {
		for i := range s.executors[:s.active()] {
			x := &s.executors[i]
			j.processes[x.worker].used += s.rate * x.share * x.cpu
		}
	}
}

// largestConsumer returns the stage that takes the most of a worker for its weight, where the queue gathers.
func (j *job) largestConsumer(worker int) (found *stage) {
	highest, weights := -1.0, instrumentation.Topology{Standing: j.processes[worker].stageWeights}
	for _, s := range j.stages {
		var used, threads float64
		for _, x := range s.executors[:s.active()] {
			if x.worker == worker {
				used, threads = used+s.rate*x.share*x.cpu, threads+1
			}
		}
		weight := cmp.Or(weights.Stands(instrumentation.Weight, s.Name), threads, 1)
		if usePerWeight := used / weight; usePerWeight > highest {
			found, highest = s, usePerWeight
		}
	}
	return found
}

// feeds reports whether a spout's tuples take any of a worker's CPU.
func (j *job) feeds(spout, worker int) bool {
	for _, s := range j.stages {
		for _, x := range s.executors[:s.active()] {
			if x.worker == worker && x.cpu > 0 && s.perSpout[spout] > 0 {
				return true
			}
		}
	}
	return false
}
