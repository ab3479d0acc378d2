package guard

import (
	"fmt"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// checkRoom asks the engine whether the cluster has room. A shrink needs none, and a placement names its own.
func checkRoom(r *review, v Verdict) Verdict {
	if !r.takesNothingAway() || r.By == state.Revert || targets.Has(v.Targets, instrumentation.Placement) {
		return v
	}
	if shortage := r.Engine.Fit(r.Topology, r.Nodes, v.Targets).Shortage; shortage != "" {
		return Verdict{Reason: plugins.NoRoom, Text: shortage}
	}
	return v
}

// describeWorkerLimit words [Situation.maxWorkers] in a clause.
func (s *Situation) describeWorkerLimit() string {
	if s.Entry.Limits.Workers.Max > 0 {
		return fmt.Sprintf("limits.workers.max is %d", s.maxWorkers())
	}
	const text = "the most workers known to fit is %d (set limits.workers.max to what the cluster holds)"
	return fmt.Sprintf(text, s.maxWorkers())
}

// limitEngineWorkers holds an engine that adds workers by itself to the limit on workers.
func limitEngineWorkers(r *review, v Verdict) Verdict {
	limit := r.maxWorkers()
	if limit == 0 || r.By == state.Undo || r.By == state.Revert {
		return v
	}
	fit := r.Engine.Fit(r.Topology, r.Nodes, v.Targets)
	if fit.Workers == 0 {
		return v
	}
	asked, workersGiven := targets.Find(v.Targets, instrumentation.Target{Knob: instrumentation.Workers})
	if workersGiven && targets.Grows(asked) && int(asked.To) > limit {
		return Refuse(plugins.AtLimit, "It cannot have %v workers, as %s.", asked.To, r.describeWorkerLimit())
	}
	admits := func(list []instrumentation.Target) bool {
		workers := r.Engine.Fit(r.Topology, r.Nodes, list).Workers
		if len(targets.Only(list, addsExecutors)) > 0 {
			return workers <= limit
		}
		// Even a shrink returns to the engine's rule, which may take more workers than someone has chosen.
		return workersGiven || !targets.Has(list, instrumentation.Executors) ||
			workers <= max(limit, len(r.Topology.Workers))
	}
	if admits(v.Targets) {
		return v
	}
	why := fit.WorkersRule + ", and " + r.describeWorkerLimit()
	fitting, grows := cutGrowth(v.Targets, admits)
	if !grows {
		return Refuse(plugins.AtLimit, "%s.", why)
	}
	allowed := fmt.Sprintf("%s, which allows only %s.", why, targets.Describe(fitting))
	return Verdict{Targets: fitting, Text: sentences(v.Text, allowed)}
}
