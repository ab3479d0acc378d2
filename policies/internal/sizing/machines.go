package sizing

import (
	"cmp"
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
)

// UsableCPU is the share of a machine that workers can count on getting.
const UsableCPU = 0.9

// Cluster is the nodes, grouped by the machines whose cores they share.
type Cluster struct {
	machines  []machine
	machineOf map[string]int
	FreeSlots int
}

type machine struct {
	// cores is zero if no probe has run there.
	cores, used float64
	freeSlots   int
	// full is set if processes of any kind leave no core idle.
	full bool
}

// Survey groups the nodes.
func Survey(nodes []in.Node) Cluster {
	c := Cluster{machineOf: make(map[string]int, len(nodes))}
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
		c.FreeSlots += node.FreeSlots
		if idle, known := node.IdleCPU.Get(); known && idle < (1-UsableCPU)*m.cores {
			m.full = true
		}
		c.machineOf[node.ID] = index[name]
	}
	return c
}

// Cores returns those of all machines, as far as they are known.
func (c Cluster) Cores() (total float64) {
	for _, m := range c.machines {
		total += m.cores
	}
	return total
}

// Hosting is the CPU that a topology has, and could have.
type Hosting struct {
	// room is the cores open to it on each machine: those it is on, then those
	// with a free slot.
	room []float64
	// Whole is all the cores of those machines.
	Whole float64
	// Present is how many of those it is on, through so many nodes and workers.
	Present, Nodes, workers int
	// mostWorkers is what the free slots and the limits allow.
	mostWorkers int
	// Network is CPU outside the executors that grows with the load, and Fixed the rest.
	Network, Fixed float64
}

// FindHosting returns nil unless all of the topology's CPU is measured, and its machines are a
// bound. A topology that is slowed on a full machine has all that it will get there.
func FindHosting(t *in.Topology, c Cluster, slowed bool) *Hosting {
	if t.OnDemand {
		return nil
	}
	h := &Hosting{workers: len(t.Workers), mostWorkers: min(len(t.Workers)+c.FreeSlots, t.Limits.Workers.Clamp(Unbounded))}
	own, nodes := map[int]float64{}, map[string]bool{}
	for _, w := range t.Workers {
		cpu, measured := w.CPU.Get()
		m, listed := c.machineOf[w.Node]
		if !measured || !listed || c.machines[m].cores == 0 {
			return nil
		}
		own[m] += cpu
		nodes[w.Node] = true
		h.Fixed += cpu
		h.Network += w.Deserializing.Or(0)
	}
	for _, component := range t.Components {
		if component.Unmeasurable != "" || h.workers == 0 {
			return nil
		}
		for _, e := range component.Executors {
			if e.Reading != nil {
				h.Fixed -= e.Reading.CPU.Or(0)
			}
		}
	}
	h.Fixed = max(0, h.Fixed-h.Network)
	h.Present, h.Nodes = len(own), len(nodes)

	var typical float64
	for i, m := range c.machines {
		if cpu, here := own[i]; here {
			room := max(m.cores-(m.used-cpu), cpu)
			if slowed && m.full {
				room = cpu
			}
			h.room, h.Whole = append(h.room, room), h.Whole+m.cores
			typical += m.cores / float64(h.Present)
		}
	}
	for i, m := range c.machines {
		_, here := own[i]
		room := cmp.Or(m.cores, typical) - m.used
		if !here && m.freeSlots > 0 && room > 0 && slices.Contains(t.Knobs, in.Workers) &&
			h.workers+len(h.room)-h.Present < h.mostWorkers {
			h.room, h.Whole = append(h.room, room), h.Whole+cmp.Or(m.cores, typical)
		}
	}
	// The engine's scheduler picks the machines, so count on the smallest first.
	slices.Sort(h.room[:h.Present])
	slices.Sort(h.room[h.Present:])
	return h
}

// Cores returns all the CPU that the topology could get.
func (h *Hosting) Cores() (total float64) {
	for _, room := range h.room {
		total += room
	}
	return total
}

// Fit returns the fewest machines with that many cores, or all there are.
func (h *Hosting) Fit(cores float64) int {
	for n, room := range h.room {
		if cores -= room; cores <= 1e-9 {
			return n + 1
		}
	}
	return len(h.room)
}

// WorkersOn keeps the number of workers per node that the topology has now,
// which its owner may have chosen for the heap's sake.
func (h *Hosting) WorkersOn(machines int) int {
	workers := (machines*h.workers + h.Nodes - 1) / h.Nodes
	if machines > h.Present {
		workers = max(workers, h.workers+machines-h.Present)
	}
	return min(workers, h.mostWorkers)
}
