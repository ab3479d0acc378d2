package heron

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/internal/agent"
)

const instanceClass = "org.apache.heron.instance.HeronInstance"

// identify reads what follows the last mention of the class, since a topology chooses the options
// before that. A slot's port is the number of the container.
func identify(args []string) (slot collector.Slot, found bool) {
	for at := len(args) - 1; at >= 0; at-- {
		if args[at] != instanceClass {
			continue
		}
		for pair := range slices.Chunk(args[at+1:], 2) {
			switch value := pair[len(pair)-1]; pair[0] {
			case "-topology_id":
				slot.Topology = value
			case "-stmgr_id":
				slot.Port, _ = strconv.Atoi(strings.TrimPrefix(value, managerPrefix))
			}
		}
		break
	}
	return slot, slot.Topology != "" && slot.Port > 0
}

// owner is what the probes' side needs to know of a topology.
type owner struct{ name, submitter string }

func (e *Engine) ownerOf(topology string) owner {
	entry, _ := e.owners.Load(topology)
	o, _ := entry.(owner)
	return o
}

func (e *Engine) trusts(topology string, user collector.Owner) bool {
	return agent.Trusts(user, e.options.WorkerUsers) || user.User != "" && user.User == e.ownerOf(topology).submitter
}

func (e *Engine) mayRun(process collector.LocalWorker) bool {
	return e.trusts(process.Topology, process.Owner)
}

func (e *Engine) nodeOf(process collector.LocalWorker, _ int) (string, error) {
	name := e.ownerOf(process.Topology).name
	if name == "" {
		return "", errors.New("the Tracker has not listed its topology")
	}
	return nodeID(name, process.Port), nil
}

func isOf(process collector.LocalWorker, worker string, _ int) bool {
	return worker == workerID(process.Port)
}

// reports are those of one topology's instances.
type reports map[instance]report

type report struct {
	*collector.Executor
	process *collector.Worker
}

// key is all that a probe says of its instance.
func (i instance) key() instance { return instance{task: i.task, container: i.container} }

// sortReports returns them by topology. Of two for one instance, the younger is its successor's.
func (e *Engine) sortReports(processes []collector.Worker) (_ map[string]reports, untrusted map[string]string) {
	all, untrusted := map[string]reports{}, map[string]string{}
	for n := range processes {
		p := &processes[n]
		if !e.trusts(p.Topology, p.Owner) {
			untrusted[p.Topology] = p.User
			continue
		} else if all[p.Topology] == nil {
			all[p.Topology] = reports{}
		}
		for x := range p.Executors {
			next := report{&p.Executors[x], p}
			key := instance{task: next.FirstTask, container: p.Port}
			if was, twice := all[p.Topology][key]; !twice || next.Uptime.Or(0) < was.Uptime.Or(0) {
				all[p.Topology][key] = next
			}
		}
	}
	return all, untrusted
}
