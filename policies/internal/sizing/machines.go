package sizing

import (
	"cmp"
	"math"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
)

// UsableCPU is the share of a machine that workers can count on getting.
const UsableCPU = 0.9

// Cluster is the nodes, grouped by the cores that they share. A node with a CPU limit of its own
// counts as a machine, and is also bound by the host that it is on.
type Cluster struct {
	machines  []machine
	hosts     []host
	machineOf map[string]int
	FreeSlots int
}

type machine struct {
	// cores is zero if no probe has run there.
	cores, used float64
	freeSlots   int
	// full is set if processes of any kind leave no core idle.
	full bool
	host int
}

// host is one kernel. Its cores are infinite if they are unknown.
type host struct{ cores, used float64 }

// NewCluster groups the nodes.
func NewCluster(nodes []instrumentation.Node) Cluster {
	c := Cluster{machineOf: make(map[string]int, len(nodes))}
	machines, hosts := map[string]int{}, map[string]int{}
	for _, node := range nodes {
		kernel, name := cmp.Or(node.Machine, node.ID), node.Pool()
		if _, seen := hosts[kernel]; !seen {
			hosts[kernel] = len(c.hosts)
			c.hosts = append(c.hosts, host{cores: node.MachineCores.Or(math.Inf(1))})
		}
		c.hosts[hosts[kernel]].used += node.WorkerCPU.Or(0)
		if _, seen := machines[name]; !seen {
			machines[name] = len(c.machines)
			c.machines = append(c.machines, machine{host: hosts[kernel]})
		}
		m := &c.machines[machines[name]]
		m.cores = max(m.cores, node.Cores.Or(0))
		m.used += node.WorkerCPU.Or(0)
		m.freeSlots += node.FreeSlots
		c.FreeSlots += node.FreeSlots
		if health.IsFull(node) {
			m.full = true
		}
		c.machineOf[node.ID] = machines[name]
	}
	return c
}

// budget is cores of each host that are yet to be counted.
type budget []float64

// budgets returns all of each host's cores, and those that no worker uses.
func (c Cluster) budgets() (all, unused budget) {
	for _, h := range c.hosts {
		all = append(all, h.cores)
		unused = append(unused, max(0, h.cores-h.used))
	}
	return all, unused
}

// take returns as many of some cores as a machine's host has left.
func (b budget) take(m machine, cores float64) float64 {
	cores = max(0, min(cores, b[m.host]))
	b[m.host] -= cores
	return cores
}

// Cores returns those of all machines, as far as they are known.
func (c Cluster) Cores() (total float64) {
	all, _ := c.budgets()
	for _, m := range c.machines {
		total += all.take(m, m.cores)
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
	// maxWorkers is what the free slots and the limits allow.
	maxWorkers int
	// Network is CPU outside the executors that grows with the load, and Fixed the rest.
	Network, Fixed float64
	// own is its use of each machine that it is on.
	own []machineUse
}

// machineUse is the cores open to a topology on one machine, and those that it takes in all, and for its tuples.
type machineUse struct{ room, total, busy float64 }

// Fullest returns how much of its usable cores the topology's tuples take on the machine where that is most.
func (h *Hosting) Fullest(usable float64) (share float64) {
	for _, m := range h.own {
		share = max(share, m.busy/max(usable*m.room-(m.total-m.busy), 1e-9))
	}
	return share
}

// CoresOf returns the CPU that the topology could get of so many machines.
func (h *Hosting) CoresOf(machines int) (total float64) {
	for _, room := range h.room[:min(machines, len(h.room))] {
		total += room
	}
	return total
}

// CoresAt returns the cores that a topology takes at so many times its present rate.
func (h *Hosting) CoresAt(t *instrumentation.Topology, factor float64) float64 {
	cores := h.Network
	for i := range t.Components {
		cores += busyCPU(&t.Components[i])
	}
	return h.Fixed + cores*factor
}

// FindHosting returns nil unless all of the topology's CPU is measured, and its machines are a
// bound. A topology that is slowed on a full machine has all that it will get there.
func FindHosting(t *instrumentation.Topology, c Cluster, slowed bool) *Hosting {
	if t.OnDemand {
		return nil
	}
	h := &Hosting{
		workers: len(t.Workers), maxWorkers: min(len(t.Workers)+c.FreeSlots, t.Limits.Workers.Clamp(Unbounded)),
	}
	isElastic := slices.Contains(t.Knobs, instrumentation.ExtraWorkers) && t.HasSpreadStage()
	if isElastic {
		h.maxWorkers = min(h.maxWorkers, t.BaseWorkers()+t.Elastic.Max)
	}
	// Polling gives way to work, and so counts as neither.
	own, busy, polling := map[int]float64{}, map[int]float64{}, map[int]float64{}
	nodes, machineOf := map[string]bool{}, make(map[string]int, len(t.Workers))
	for _, w := range t.Workers {
		cpu, measured := w.CPU.Get()
		m, listed := c.machineOf[w.Node]
		if !measured || !listed || c.machines[m].cores == 0 {
			return nil
		}
		own[m] += cpu
		busy[m] += w.Deserializing.Or(0)
		nodes[w.Node], machineOf[w.ID] = true, m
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
				polled := min(e.Reading.PollingCPU.Or(0), e.Reading.CPU.Or(0))
				busy[machineOf[e.Worker]] += e.Reading.CPU.Or(0) - polled
				polling[machineOf[e.Worker]] += polled
			}
		}
	}
	h.Fixed = max(0, h.Fixed-h.Network)
	h.Present, h.Nodes = len(own), len(nodes)

	var typical float64
	all, unused := c.budgets()
	for i, m := range c.machines {
		if cpu, here := own[i]; here {
			room := cpu
			if !slowed || !m.full {
				room += unused.take(m, m.cores-m.used)
			}
			h.room = append(h.room, room)
			h.own = append(h.own, machineUse{room, max(cpu-polling[i], busy[i]), busy[i]})
			h.Whole += all.take(m, m.cores)
			typical += m.cores / float64(h.Present)
		}
	}
	for i, m := range c.machines {
		_, here := own[i]
		mayAdd := (isElastic || slices.Contains(t.Knobs, instrumentation.Workers)) &&
			h.workers+len(h.room)-h.Present < h.maxWorkers
		if here || m.freeSlots == 0 || !mayAdd {
			continue
		}
		cores := cmp.Or(m.cores, typical)
		if room := unused.take(m, cores-m.used); room > 0 {
			h.room = append(h.room, room)
			h.Whole += all.take(m, cores)
		}
	}
	// The engine's scheduler picks the machines, so count on the smallest first.
	slices.Sort(h.room[:h.Present])
	slices.Sort(h.room[h.Present:])
	return h
}

// Cores returns all the CPU that the topology could get.
func (h *Hosting) Cores() float64 { return h.CoresOf(len(h.room)) }

// Fit returns the fewest machines with that many cores, or all there are.
func (h *Hosting) Fit(cores float64) int {
	for n, room := range h.room {
		cores -= room
		if cores <= 1e-9 {
			return n + 1
		}
	}
	return len(h.room)
}

// OtherMachines returns how many machines with room the topology could spread to.
func (h *Hosting) OtherMachines() int { return len(h.room) - h.Present }

// WorkersOn keeps the number of workers per node that the topology has now,
// which its owner may have chosen for the heap's sake.
func (h *Hosting) WorkersOn(machines int) int {
	workers := (machines*h.workers + h.Nodes - 1) / h.Nodes
	if machines > h.Present {
		workers = max(workers, h.workers+machines-h.Present)
	}
	return min(workers, h.maxWorkers)
}
