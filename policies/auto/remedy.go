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

// remedy answers the faults that have a cheaper cure than more executors: a foreign CPU cap, and a slow executor.
type remedy struct {
	*observation
	demand   *demand
	capacity *capacity
}

// propose returns the answer to a fault, if there is one. It keeps faultSince up to date.
func (r remedy) propose(faultSince *time.Time) (_ plugins.Proposal, found bool) {
	throttled := slices.IndexFunc(r.flow.Activity,
		func(a instrumentation.Activity) bool { return a.Throttled.Or(0) > instrumentation.MuchThrottled })
	s, isSlow := r.findStraggler()
	isCurable := isSlow && !r.cold && r.whyNoRestart(s) == "" && r.keepsUpIfCured(s)
	hurts := r.demand.queued() && !r.demand.draining()
	confirmed := lasted(faultSince, hurts && (isCurable || throttled >= 0), r.now) >= confirmFault
	switch {
	case throttled >= 0 && (hurts || r.demand.load.level > r.capacity.present()):
		return r.spreadOverWorkers(throttled, confirmed), true
	case isCurable && hurts:
		p := plugins.Hold(r.flow.ID, plugins.SlowInstance, "%s", r.describe(s))
		if confirmed {
			p.Targets = []instrumentation.Target{s.restart()}
			p.Text += fmt.Sprintf(" Restart worker %s.", s.executor.Worker)
		}
		return p, true
	}
	return plugins.Proposal{}, false
}

// findStraggler returns the slowest of the slow executors.
func (r remedy) findStraggler() (slowest straggler, found bool) {
	for i := range r.flow.Stages {
		if s, isSlow := r.stragglerOf(i); isSlow && r.capacity.isSized(i) && s.factor > slowest.factor {
			slowest, found = s, true
		}
	}
	return slowest, found
}

// keepsUpIfCured is false if the stage is too small anyway. Growth, which restarts that worker too, then comes first.
func (r remedy) keepsUpIfCured(s straggler) bool {
	c := r.capacity
	return r.demand.load.level <= s.factor*c.carries(s.stage, c.started(s.stage))/c.stages[s.stage].utilization
}

func (s straggler) restart() instrumentation.Target {
	return instrumentation.Target{Knob: instrumentation.Restart, Subject: s.executor.Worker, To: 1}
}

// whyNoRestart says in a sentence why its worker is not restarted, or returns "".
func (r remedy) whyNoRestart(s straggler) string {
	restart := s.restart()
	switch {
	case slices.ContainsFunc(r.flow.Bars, func(b instrumentation.Bar) bool { return b.Bound(restart) != restart.To }):
		return fmt.Sprintf("Restarting worker %s did not help, so look at its machine.", restart.Subject)
	case !sizing.CanRestart(r.flow.Topology, restart.Subject):
		return fmt.Sprintf("Worker %s cannot be restarted from here.", restart.Subject)
	}
	return ""
}

func (r remedy) describe(s straggler) string {
	const text = "The executor of task %d of %s takes %.1f times as long over a tuple as its peers, and sets the pace."
	return fmt.Sprintf(text, s.executor.FirstTask, r.flow.Components[s.stage].Name, s.factor)
}

// nameCause adds a slow executor to a proposal that sizes its stage around it.
func (r remedy) nameCause(p *plugins.Proposal) {
	if s, isSlow := r.findStraggler(); isSlow && r.flow.Activity[s.stage].Busiest.Or(0) > 0.5 {
		p.Text = strings.TrimSpace(fmt.Sprintf("%s %s %s", p.Text, r.describe(s), r.whyNoRestart(s)))
		if len(p.Targets) == 0 && p.Reason != plugins.Confirming && !r.cold {
			p.Reason = plugins.SlowInstance
		}
	}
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
