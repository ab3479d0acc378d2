package sizing

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// KeptLocal says, in a clause, why some of a stage's executors get no work.
func KeptLocal(stage string) string {
	return "the shuffle into " + stage + " keeps tuples in its senders' workers"
}

// LocalityAdvice is what gets tuples to the executors in other workers.
const LocalityAdvice = "Resubmit with more tasks in that stage, or with a task for each worker in its senders."

// keepFed adds to some targets the executors that load-aware shuffles need under them. Policies
// size each stage for the present workers and senders, and a rebalance may change both.
// Unless mayGrow is set, no stage goes beyond its present size. If a stage would still
// be overloaded, a clause says so.
func keepFed(
	t *instrumentation.Topology,
	targets []instrumentation.Target,
	mayGrow bool,
) (_ []instrumentation.Target, starved string) {
	workers := t.WorkersAfter(targets)
	if workers <= 1 || !hasLoadAwareShuffle(t) || !slices.ContainsFunc(targets, resizes) {
		return targets, ""
	}
	targets = slices.Clone(targets)
	if hasBusyShuffle(t) {
		targets = spreadSenders(t, targets, mayGrow && workers > len(t.Workers))
	}
	for i := range t.Components {
		c := &t.Components[i]
		if c.Narrowable || !t.FedByLoadAwareShuffle(c) {
			continue
		}
		planned := c.ExecutorsAfter(targets)
		allowed := NewSplit(t, c, TaskInputs(c), 0).Share(planned)
		if planned <= len(c.Executors) {
			allowed = max(allowed, instrumentation.MaxBusy/workAtDemand(t, c))
		}
		after := Split{Tasks: c.Tasks, shuffle: newLayout(t, targets).shuffleInto(c)}
		size := planned
		for n, most := planned+1, maxExecutors(t, c, mayGrow); n <= most && after.Share(size) > allowed+1e-9; n++ {
			if after.Share(n) < after.Share(size) {
				size = n
			}
		}
		targets = setExecutors(targets, c, size)
		if after.Share(size)*instrumentation.MaxBusy > allowed {
			starved = cmp.Or(starved, KeptLocal(c.Name)+", which would leave too few of its executors at work")
		}
	}
	return targets, starved
}

// hasBusyShuffle reports whether a load-aware shuffle has work for more than one executor.
// Only then does it matter where its senders are.
func hasBusyShuffle(t *instrumentation.Topology) bool {
	for i := range t.Components {
		if c := &t.Components[i]; t.FedByLoadAwareShuffle(c) && workAtDemand(t, c) > instrumentation.MaxBusy {
			return true
		}
	}
	return false
}

// spreadSenders keeps an executor of each load-aware sender in every worker, as far as it can have them.
// It changes the targets in place.
func spreadSenders(
	t *instrumentation.Topology,
	targets []instrumentation.Target,
	mayGrow bool,
) []instrumentation.Target {
	for _, e := range t.Edges {
		if sender := t.Component(e.From); e.LoadAware && sender != nil && !sender.Narrowable {
			least := min(t.WorkersAfter(targets), maxExecutors(t, sender, mayGrow))
			targets = setExecutors(targets, sender, max(sender.ExecutorsAfter(targets), least))
		}
	}
	return targets
}

func maxExecutors(t *instrumentation.Topology, c *instrumentation.Component, mayGrow bool) int {
	if !mayGrow || c.Unmeasurable != "" || c.Source.Fault != "" {
		return len(c.Executors)
	}
	_, most := Bounds(t, c)
	return most
}

// setExecutors gives a component a size, and changes the targets in place.
func setExecutors(targets []instrumentation.Target, c *instrumentation.Component, size int) []instrumentation.Target {
	if size == c.ExecutorsAfter(targets) {
		return targets
	}
	targets = slices.DeleteFunc(targets, func(t instrumentation.Target) bool {
		return t.Knob == instrumentation.Executors && t.Subject == c.Name
	})
	if size == len(c.Executors) {
		return targets
	}
	from, to := float64(len(c.Executors)), float64(size)
	return append(targets, instrumentation.Target{Knob: instrumentation.Executors, Subject: c.Name, From: from, To: to})
}

// workAtDemand estimates the executors that a component would keep busy if all that is offered got through.
func workAtDemand(t *instrumentation.Topology, c *instrumentation.Component) float64 {
	return usefulTime(c) * max(1, demandFactor(t))
}

// demandFactor returns how many times its present rate a topology is offered.
func demandFactor(t *instrumentation.Topology) float64 {
	var offered, emitted float64
	for i := range t.Components {
		if spout := &t.Components[i]; spout.Role == instrumentation.Spout {
			out := spout.Activity().Out
			offered += spout.Source.Offered.Or(out)
			emitted += out
		}
	}
	if emitted == 0 {
		return 1
	}
	return offered / emitted
}

// spreadByWidth gives a stage its full width as a target if the load-aware shuffle overloads some
// of its executors. While a width is in force, senders deal tuples to all active executors in turn.
func spreadByWidth(t *instrumentation.Topology, p *plugins.Proposal) {
	if !slices.Contains(t.Knobs, instrumentation.Width) || len(t.Workers) <= 1 || t.UnsafeCrossing(nil) != "" ||
		p.Reason == plugins.MemoryPressure {
		return
	}
	for i := range t.Components {
		c := &t.Components[i]
		if !c.Narrowable || !t.FedByLoadAwareShuffle(c) || slices.Contains(t.Limits.Excluded, c.Name) {
			continue
		}
		proposed := slices.ContainsFunc(p.Targets,
			func(target instrumentation.Target) bool { return target.Subject == c.Name })
		a := c.Activity()
		if proposed || t.Stands(instrumentation.Width, c.Name) > 0 ||
			a.Busiest.Or(0) <= max(instrumentation.MaxBusy, standsOut*a.Useful.Or(0)) {
			continue
		}
		p.Targets = append(p.Targets,
			instrumentation.Target{Knob: instrumentation.Width, Subject: c.Name, To: float64(len(c.Executors))})
		p.Text += fmt.Sprintf(" Deal tuples to all executors of %s, because %s.", c.Name, KeptLocal(c.Name))
	}
}
