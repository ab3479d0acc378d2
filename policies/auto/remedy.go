package auto

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// confirmFault is how long a fault must show before its remedy is proposed.
const confirmFault = 20 * time.Second

// straggler is an executor that takes factor times as long per tuple as its peers.
type straggler struct {
	stage    int
	executor instrumentation.Executor
	factor   float64
}

// remedy answers the faults that more executors would not fix: a foreign CPU cap, and a slow executor.
type remedy struct {
	*observation
	demand    *demand
	capacity  *capacity
	straggler *straggler
}

// propose returns the answer to a fault, if there is one. It keeps faultSince up to date.
func (r remedy) propose(faultSince *time.Time) (_ plugins.Proposal, found bool) {
	throttled := slices.IndexFunc(r.flow.Activity,
		func(a instrumentation.Activity) bool { return a.Throttled.Or(0) > instrumentation.MuchThrottled })
	slow := r.onlyStragglerIsShort()
	hurts := r.demand.queued() && !r.demand.draining()
	confirmed := lasted(faultSince, hurts && (slow || throttled >= 0), r.now) >= confirmFault
	switch {
	case throttled >= 0 && (hurts || r.demand.load.level > r.capacity.present()):
		return r.spreadOverWorkers(throttled, confirmed), true
	case slow && hurts:
		return r.restartStraggler(confirmed), true
	}
	return plugins.Proposal{}, false
}

// onlyStragglerIsShort reports whether there is a straggler whose stage would keep up if it were healthy.
// If the stage is too small anyway, growth comes first.
func (r remedy) onlyStragglerIsShort() bool {
	if r.straggler == nil {
		return false
	}
	i := r.straggler.stage
	return r.demand.load.level <= r.capacity.carries(i, r.capacity.started(i))/r.capacity.stages[i].utilization
}

// spreadOverWorkers answers a cap that is not Weir's. Such a cap is for each worker or each node.
func (r remedy) spreadOverWorkers(stage int, confirmed bool) plugins.Proposal {
	flow, present := r.flow, len(r.flow.Workers)
	p := plugins.Hold(flow.ID, plugins.Throttled,
		"A CPU cap that is not Weir's holds %s back for %.0f%% of the time, which more executors would not fix.",
		flow.Components[stage].Name, 100*flow.Activity[stage].Throttled.Or(0))
	factor := min(max(r.demand.offered/max(r.demand.emitted, 1), 1.1), 4)
	wanted := int(math.Ceil(float64(present) * factor))
	wanted = min(flow.Limits.Workers.Clamp(wanted), present+flow.FreeSlots, r.capacity.plannedExecutors())
	if h := flow.Hosting; h != nil && r.atNodeLimit {
		wanted = min(wanted, h.WorkersOn(h.Present+h.OtherMachines()))
	}
	var targets []instrumentation.Target
	if wanted > present && slices.Contains(flow.Knobs, instrumentation.Workers) {
		targets, _ = sizing.Safe(flow.Widths.Whole(), []instrumentation.Target{sizing.Workers(flow.Topology, wanted)})
	}
	if len(targets) == 0 {
		p.Text = strings.TrimSpace(p.Text + " Raise the cap. " + flow.SlotsUnused)
	} else if confirmed {
		p.Targets = targets
		p.Text += fmt.Sprintf(" Go from %d to %d workers, each with a cap of its own.",
			present, flow.WorkersAfter(targets))
	}
	return p
}

func (r remedy) restartStraggler(confirmed bool) plugins.Proposal {
	s := r.straggler
	p := plugins.Hold(r.flow.ID, plugins.SlowInstance,
		"The executor of task %d of %s takes %.1f times as long over a tuple as its peers, and sets the pace.",
		s.executor.FirstTask, r.flow.Components[s.stage].Name, s.factor)
	restart := instrumentation.Target{Knob: instrumentation.Restart, Subject: s.executor.Worker, To: 1}
	barred := slices.ContainsFunc(r.flow.Bars,
		func(b instrumentation.Bar) bool { return b.Bound(restart) != restart.To })
	switch {
	case barred:
		p.Text += fmt.Sprintf(" Restarting worker %s did not help, so look at its machine.", restart.Subject)
	case !sizing.CanRestart(r.flow.Topology, restart.Subject):
		p.Text += fmt.Sprintf(" Worker %s cannot be restarted from here.", restart.Subject)
	case confirmed:
		p.Targets = []instrumentation.Target{restart}
		p.Text += fmt.Sprintf(" Restart worker %s.", restart.Subject)
	}
	return p
}
