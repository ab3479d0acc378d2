package storm

import (
	"maps"
	"net"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

// reportingHosts holds a worker of each host that is heard now, which shows what Storm does not know
// of its machine. They are not remembered: for a moment, a worker that was moved to another
// host can pass for its successor.
type reportingHosts map[string]*collector.Worker

func (h reportingHosts) learn(heard map[slot]*collector.Worker) {
	for s, worker := range heard {
		if known := h[s.host]; known == nil || known.UsableCores() < worker.UsableCores() {
			h[s.host] = worker
		}
	}
}

// describeNodes makes one node of each host, as Nimbus says no more of where a worker is.
func (h reportingHosts) describeNodes(
	supervisors []nimbus.Supervisor,
	topologies []instrumentation.Topology,
	reader *collector.Reader,
	resourceAware bool,
) []instrumentation.Node {
	byHost := map[string]instrumentation.Node{}
	blacklisted := blacklistedHosts(supervisors)
	for _, s := range supervisors {
		node := byHost[s.Host]
		node.ID, node.Host, node.Machine = s.Host, s.Host, s.Host
		if worker := h[s.Host]; worker != nil {
			node.Machine = worker.Machine
		} else if s.Host == "localhost" || net.ParseIP(s.Host).IsLoopback() {
			node.Machine = collector.ThisMachine
		}
		node.Slots += s.Slots
		if !blacklisted[s.Host] {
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
				node.WorkerCPU = instrumentation.Known(node.WorkerCPU.Or(0) + cpu)
				byHost[w.Node] = node
			}
		}
	}
	var nodes []instrumentation.Node
	for _, host := range slices.Sorted(maps.Keys(byHost)) {
		nodes = append(nodes, byHost[host])
	}
	reader.DescribeCores(nodes, h)
	return nodes
}

// blacklistedHosts are those that get no new workers. One blacklisted supervisor bars all of its host.
func blacklistedHosts(supervisors []nimbus.Supervisor) map[string]bool {
	hosts := map[string]bool{}
	for _, s := range supervisors {
		if s.Blacklisted {
			hosts[s.Host] = true
		}
	}
	return hosts
}
