package storm

import (
	"maps"
	"net"
	"slices"

	"github.com/prometheus/procfs"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/storm/internal/nimbus"
)

// thisMachine is the Machine of every node that shares the sidecar's cores.
const thisMachine = "local"

// localMachine is what the probes have shown of the machine that they share
// with the sidecar. Storm itself knows only what supervisors declare.
type localMachine struct {
	// hosts have a worker that is heard now. They are not remembered: for a moment,
	// a worker that was moved to another host can pass for its successor.
	hosts map[string]bool
	cores in.Maybe[float64]
	// proc is where the kernel keeps its account of all cores, and spent is that
	// account at the previous look.
	proc  string
	spent procfs.CPUStat
}

// idleCores returns how many cores stood idle since the previous call.
func (l *localMachine) idleCores() (idle in.Maybe[float64]) {
	fs, err := procfs.NewFS(l.proc)
	if err != nil {
		return idle
	}
	stat, err := fs.Stat()
	if err != nil {
		return idle
	}
	unused := func(c procfs.CPUStat) float64 { return c.Idle + c.Iowait }
	all := func(c procfs.CPUStat) float64 {
		return unused(c) + c.User + c.Nice + c.System + c.IRQ + c.SoftIRQ + c.Steal
	}
	before, now := l.spent, stat.CPUTotal
	l.spent = now
	if all(before) == 0 || all(now) <= all(before) {
		return idle
	}
	return in.Known(float64(len(stat.CPU)) * max(0, unused(now)-unused(before)) / (all(now) - all(before)))
}

func (l *localMachine) learn(heard map[slot]collector.Worker) {
	for s, worker := range heard {
		l.hosts[s.host] = true
		if worker.Cores > 0 {
			l.cores = in.Known(float64(worker.Cores))
		}
	}
}

// describeNodes makes one node of each host, as Nimbus says no more of where a worker is.
func (l *localMachine) describeNodes(supervisors []nimbus.Supervisor, topologies []in.Topology, resourceAware bool) []in.Node {
	byHost, idle := map[string]in.Node{}, l.idleCores()
	for _, s := range supervisors {
		node := byHost[s.Host]
		node.ID, node.Host, node.Machine = s.Host, s.Host, s.Host
		if l.hosts[s.Host] || s.Host == "localhost" || net.ParseIP(s.Host).IsLoopback() {
			node.Machine, node.Cores, node.IdleCPU = thisMachine, l.cores, idle
		}
		node.Slots += s.Slots
		if !s.Blacklisted {
			node.FreeSlots += max(0, s.Slots-s.UsedSlots)
			if resourceAware {
				node.Unreserved = addUnreserved(node.Unreserved, s)
			}
		}
		byHost[s.Host] = node
	}
	for _, t := range topologies {
		for _, w := range t.Workers {
			cpu, measured := w.CPU.Get()
			if node, listed := byHost[w.Node]; listed && measured {
				node.WorkerCPU = in.Known(node.WorkerCPU.Or(0) + cpu)
				byHost[w.Node] = node
			}
		}
	}
	var nodes []in.Node
	for _, host := range slices.Sorted(maps.Keys(byHost)) {
		nodes = append(nodes, byHost[host])
	}
	return nodes
}
