package guard

import (
	"cmp"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// wholePlacement returns the placement that stands once some targets are in force.
func (s *Situation) wholePlacement(list []instrumentation.Target) []instrumentation.Target {
	return targets.Only(targets.Merge(s.Topology.Standing, list), targets.Of(instrumentation.Placement))
}

// isInPlace reports whether some targets have a placement that moves no running executor.
// One on a lost node does not run.
func (s *Situation) isInPlace(list []instrumentation.Target) bool {
	if !targets.Has(list, instrumentation.Placement) || s.Record.Pending() != nil {
		return false
	}
	workerOn := map[string]string{}
	for _, t := range s.wholePlacement(list) {
		worker := s.Topology.WorkerOf(t.Subject)
		if s.node(worker.Node) == nil {
			continue
		}
		if worker.Node != t.Node || cmp.Or(workerOn[worker.Node], worker.ID) != worker.ID {
			return false
		}
		workerOn[worker.Node] = worker.ID
	}
	return true
}

func (s *Situation) node(id string) *instrumentation.Node {
	if i := slices.IndexFunc(s.Nodes, func(n instrumentation.Node) bool { return n.ID == id }); i >= 0 {
		return &s.Nodes[i]
	}
	return nil
}

// checkPlacement passes a move whole or not at all, and completes it with the executors that stay.
func checkPlacement(r *review, v Verdict) Verdict {
	if !targets.Has(v.Targets, instrumentation.Placement) {
		return v
	}
	whole, hosts := r.wholePlacement(v.Targets), map[string]bool{}
	for _, t := range whole {
		hosts[t.Node] = true
		isThere := func(w instrumentation.Worker) bool { return w.Node == t.Node }
		hasWorker := slices.ContainsFunc(r.Topology.Workers, isThere)
		switch node := r.node(t.Node); {
		case r.Topology.Executor(t.Subject) == nil || node == nil:
			const text = "It counts on the executor %.200s and the host %.200s, and one is not there."
			return Refuse(plugins.Outdated, text, t.Subject, t.Node)
		case node.FreeSlots == 0 && !hasWorker:
			return Refuse(plugins.NoRoom, "%s has no free slot.", t.Node)
		}
	}
	if limit := r.Entry.Limits.Workers.Max; limit > 0 && len(hosts) > limit {
		return Refuse(plugins.AtLimit, "It takes %d workers, and limits.workers allows %d.", len(hosts), limit)
	}
	resize := []instrumentation.Target{
		{Knob: instrumentation.Workers, From: float64(r.Topology.BaseWorkers()), To: float64(len(hosts))},
	}
	for _, hazard := range crashHazards {
		if risk := hazard.risk(r.Topology, resize); risk != "" {
			return Refuse(hazard.reason, "The move could crash its workers: %s.", risk)
		}
	}
	return Verdict{Targets: whole}
}
