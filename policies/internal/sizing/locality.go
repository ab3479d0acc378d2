package sizing

import (
	"cmp"
	"fmt"
	"math"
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
	targets = spreadSenders(t, targets, mayGrow && workers > len(t.Workers))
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
		targets = withExecutors(targets, c, size)
		if after.Share(size)*instrumentation.MaxBusy > allowed {
			starved = cmp.Or(starved, KeptLocal(c.Name)+", which would leave too few of its executors at work")
		}
	}
	return targets, starved
}

// spreadSenders keeps an executor of each load-aware sender in every worker, as far as it can have them.
// That matters only if some shuffle has work for more than one executor.
func spreadSenders(
	t *instrumentation.Topology,
	targets []instrumentation.Target,
	mayGrow bool,
) []instrumentation.Target {
	if !slices.ContainsFunc(t.Components, func(c instrumentation.Component) bool {
		return t.FedByLoadAwareShuffle(&c) && workAtDemand(t, &c) > instrumentation.MaxBusy
	}) {
		return targets
	}
	for _, e := range t.Edges {
		if sender := t.Component(e.From); e.LoadAware && sender != nil && !sender.Narrowable {
			least := min(t.WorkersAfter(targets), maxExecutors(t, sender, mayGrow))
			targets = withExecutors(targets, sender, max(sender.ExecutorsAfter(targets), least))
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

// withExecutors returns a copy of some targets in which a component has a size.
func withExecutors(targets []instrumentation.Target, c *instrumentation.Component, size int) []instrumentation.Target {
	if size == c.ExecutorsAfter(targets) {
		return targets
	}
	targets = slices.DeleteFunc(slices.Clone(targets), func(t instrumentation.Target) bool {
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
	var offered, emitted float64
	for i := range t.Components {
		if spout := &t.Components[i]; spout.Role == instrumentation.Spout {
			out := spout.Activity().Out
			offered += spout.Source.Offered.Or(out)
			emitted += out
		}
	}
	if emitted == 0 {
		return usefulTime(c)
	}
	return usefulTime(c) * max(1, offered/emitted)
}

// idleWorker says, in a clause, why the last of so many workers would take little CPU off the others.
// It returns "" if it would take at least half of an even share.
func idleWorker(t *instrumentation.Topology, workers int) string {
	var grown []instrumentation.Target
	for i := range t.Components {
		c := &t.Components[i]
		needed := min(int(math.Ceil(workAtDemand(t, c)/instrumentation.MaxBusy)), maxExecutors(t, c, true))
		grown = withExecutors(grown, c, max(needed, len(c.Executors)))
	}
	on := func(workers int) *layout {
		return newLayout(t, spreadSenders(t, append(slices.Clip(grown), Workers(t, workers)), true))
	}
	before, after := on(workers-1), on(workers)
	var total, stuck, most float64
	var stage string
	for i := range t.Components {
		c := &t.Components[i]
		cpu := busyCPU(c)
		total += cpu
		size := c.ExecutorsAfter(grown)
		if c.Narrowable || after.shuffleInto(c).workersFed(size) > before.shuffleInto(c).workersFed(size) {
			continue
		}
		stuck += cpu
		if cpu > most {
			stage, most = c.Name, cpu
		}
	}
	if stuck <= total/2 {
		return ""
	}
	return KeptLocal(stage)
}

func busyCPU(c *instrumentation.Component) (cores float64) {
	for _, e := range c.Executors {
		if e.Reading != nil {
			cores += max(e.Reading.CPU.Or(0)-e.Reading.PollingCPU.Or(0), 0)
		}
	}
	return cores
}

// SpreadByWidth gives a stage its full width as a target if the load-aware shuffle overloads some
// of its executors. While a width is in force, senders deal tuples to all active executors in turn.
func SpreadByWidth(t *instrumentation.Topology, p *plugins.Proposal) {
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
