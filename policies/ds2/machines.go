package ds2

import (
	"cmp"
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
)

// usableCPU is the share of a machine that workers can count on getting.
const usableCPU = 0.9

// cluster is the nodes, grouped by the machines whose cores they share.
type cluster struct {
	machines  []machine
	machineOf map[string]int
	freeSlots int
}

type machine struct {
	// cores is zero if no probe has run there.
	cores, used float64
	freeSlots   int
	// full is set if processes of any kind leave no core idle.
	full bool
}

func surveyCluster(nodes []in.Node) cluster {
	c := cluster{machineOf: make(map[string]int, len(nodes))}
	index := map[string]int{}
	for _, node := range nodes {
		name := cmp.Or(node.Machine, node.ID)
		if _, seen := index[name]; !seen {
			index[name] = len(c.machines)
			c.machines = append(c.machines, machine{})
		}
		m := &c.machines[index[name]]
		m.cores = max(m.cores, node.Cores.Or(0))
		m.used += node.WorkerCPU.Or(0)
		m.freeSlots += node.FreeSlots
		c.freeSlots += node.FreeSlots
		if idle, known := node.IdleCPU.Get(); known && idle < (1-usableCPU)*m.cores {
			m.full = true
		}
		c.machineOf[node.ID] = index[name]
	}
	return c
}

// hosting is the CPU that a topology has, and could have.
type hosting struct {
	// room is the cores open to it on each machine: those it is on, then those
	// with a free slot.
	room []float64
	// whole is all the cores of those machines.
	whole float64
	// present is how many of those it is on, through so many nodes and workers.
	present, nodes, workers int
	// mostWorkers is what the free slots and the limits allow.
	mostWorkers int
	// network is CPU outside the executors that grows with the load, and fixed the rest.
	network, fixed float64
}

// findHosting returns nil unless all of the topology's CPU is measured. A
// topology that is slowed on a full machine has all that it will get there.
func findHosting(g *graph, c cluster, slowed bool) *hosting {
	h := &hosting{workers: len(g.Workers), mostWorkers: min(len(g.Workers)+c.freeSlots, g.Limits.Workers.Clamp(unbounded))}
	own, nodes := map[int]float64{}, map[string]bool{}
	for _, w := range g.Workers {
		cpu, measured := w.CPU.Get()
		m, listed := c.machineOf[w.Node]
		if !measured || !listed || c.machines[m].cores == 0 {
			return nil
		}
		own[m] += cpu
		nodes[w.Node] = true
		h.fixed += cpu
		h.network += w.Deserializing.Or(0)
	}
	for _, component := range g.Components {
		if component.Unmeasurable != "" || h.workers == 0 {
			return nil
		}
		for _, e := range component.Executors {
			if e.Reading != nil {
				h.fixed -= e.Reading.CPU.Or(0)
			}
		}
	}
	h.fixed = max(0, h.fixed-h.network)
	h.present, h.nodes = len(own), len(nodes)

	var typical float64
	for i, m := range c.machines {
		if cpu, here := own[i]; here {
			room := max(m.cores-(m.used-cpu), cpu)
			if slowed && m.full {
				room = cpu
			}
			h.room, h.whole = append(h.room, room), h.whole+m.cores
			typical += m.cores / float64(h.present)
		}
	}
	for i, m := range c.machines {
		_, here := own[i]
		room := cmp.Or(m.cores, typical) - m.used
		if !here && m.freeSlots > 0 && room > 0 && slices.Contains(g.Knobs, in.Workers) &&
			h.workers+len(h.room)-h.present < h.mostWorkers {
			h.room, h.whole = append(h.room, room), h.whole+cmp.Or(m.cores, typical)
		}
	}
	// The engine's scheduler picks the machines, so count on the smallest first.
	slices.Sort(h.room[:h.present])
	slices.Sort(h.room[h.present:])
	return h
}

// cores returns all the CPU that the topology could get.
func (h *hosting) cores() (total float64) {
	for _, room := range h.room {
		total += room
	}
	return total
}

// fit returns the fewest machines with that many cores, or all there are.
func (h *hosting) fit(cores float64) int {
	for n, room := range h.room {
		if cores -= room; cores <= rounding {
			return n + 1
		}
	}
	return len(h.room)
}

// workersOn keeps the number of workers per node that the topology has now,
// which its owner may have chosen for the heap's sake.
func (h *hosting) workersOn(machines int) int {
	workers := (machines*h.workers + h.nodes - 1) / h.nodes
	if machines > h.present {
		workers = max(workers, h.workers+machines-h.present)
	}
	return min(workers, h.mostWorkers)
}
