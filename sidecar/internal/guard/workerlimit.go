package guard

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// maxWorkers is the entry's limit, or else the one that the sidecar has put in its place. Zero is for none.
func (r *review) maxWorkers() int {
	return cmp.Or(r.Entry.Limits.Workers.Max, r.Topology.Limits.Workers.Max)
}

// workerLimit describes that limit in a clause.
func (r *review) workerLimit() string {
	if r.Entry.Limits.Workers.Max > 0 {
		return fmt.Sprintf("limits.workers.max is %d", r.maxWorkers())
	}
	return fmt.Sprintf("the most workers known to fit is %d (set limits.workers.max to what the cluster holds)",
		r.maxWorkers())
}

// fitWorkers holds to that limit an engine that adds workers by itself.
func (r *review) fitWorkers(v Verdict) Verdict {
	each, most := r.Topology.PerWorker, r.maxWorkers()
	if each == 0 || most == 0 || r.By == Undo || r.By == Revert {
		return v
	}
	asked, workersGiven := targets.Find(v.Targets, in.Target{Knob: in.Workers})
	if workersGiven && targets.Grows(asked) && int(asked.To) > most {
		return refuse(plugins.AtLimit, "It cannot have %v workers, as %s.", asked.To, r.workerLimit())
	}
	admits := func(list []in.Target) bool {
		executors := 0
		for i := range r.Topology.Components {
			executors += targets.SizeAfter(list, &r.Topology.Components[i])
		}
		workers := int(math.Ceil(float64(executors)/each - slack))
		if slices.ContainsFunc(list, addsExecutors) {
			return workers <= most
		}
		// Even a shrink returns to the engine's ratio, which may take more workers than someone has chosen.
		resizes := slices.ContainsFunc(list, func(t in.Target) bool { return t.Knob == in.Executors })
		return workersGiven || !resizes || workers <= max(most, len(r.Topology.Workers))
	}
	if admits(v.Targets) {
		return v
	}
	why := fmt.Sprintf("The engine starts a worker for every %.3g executors, and %s", each, r.workerLimit())
	fitting, grows := cutGrowth(v.Targets, admits)
	if !grows {
		return refuse(plugins.AtLimit, "%s.", why)
	}
	allowed := fmt.Sprintf("%s, which allows only %s.", why, targets.Describe(fitting))
	return Verdict{Targets: fitting, Text: sentences(v.Text, allowed)}
}
