package dataflow

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/prose"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// The reasons that come of this model.
const (
	reasonLowerBound     plugins.Reason = "demand_lower_bound"
	reasonCPUCeiling     plugins.Reason = "cpu_ceiling"
	reasonUnboundedCycle plugins.Reason = "unbounded_cycle"
	reasonTuplesFailing  plugins.Reason = "tuples_failing"
)

// overloaded is the least share of an executor's time that is shown as more than 100%.
const overloaded = 1.005

// Explain turns the plan into a proposal. The remarks follow the changes, if there are any.
func (p *Plan) Explain(remarks ...string) plugins.Proposal {
	proposal := plugins.Proposal{Topology: p.ID, Kind: plugins.Corrective, Targets: p.targets()}
	var changes []string
	for i, stage := range p.Stages {
		name := p.Components[i].Name
		if p.Components[i].Role != instrumentation.System {
			proposal.Findings = append(proposal.Findings, p.finding(i))
		}
		if stage.Size != stage.Present {
			changes = append(changes,
				fmt.Sprintf("%s from %d to %s", name, stage.Present, prose.Plural(stage.Size, "executor")))
		}
	}
	if present := len(p.Workers); p.ToWorkers != present {
		change := fmt.Sprintf("workers from %d to %d", present, p.ToWorkers)
		if p.Hosting != nil {
			change += fmt.Sprintf(" for %.1f cores of work", p.CPU)
		}
		changes = append(changes, change)
	}

	var throughput float64
	for _, s := range p.Sources {
		throughput += s.Demand * p.Passes[s.Stage]
	}
	sentences := []string{p.DescribeDemand()}
	if len(changes) > 0 {
		proposal.Expect.Throughput = instrumentation.Known(throughput)
		sentences = append(sentences, "Resize "+strings.Join(changes, ", ")+".")
		if p.Direction == Stay {
			sentences = append(sentences, "That takes no restart.")
		}
		sentences = append(sentences, remarks...)
	}
	reason, remark := p.verdict(proposal.Findings)
	sentences = slices.DeleteFunc(append(sentences, remark, p.held), func(s string) bool { return s == "" })
	proposal.Reason = reason
	proposal.Text = strings.Join(sentences, " ")
	return proposal
}

// DescribeDemand says, in a sentence, what is asked of each spout.
func (p *Plan) DescribeDemand() string {
	clauses := make([]string, len(p.Sources))
	for i, s := range p.Sources {
		clauses[i] = p.describeSource(s)
	}
	return strings.Join(clauses, "; ") + "."
}

func (p *Plan) describeSource(s Source) string {
	// The rates are those that the status shows, and not the averages.
	c := &p.Components[s.Stage]
	name, emitted := c.Name, prose.Rate(p.Activity[s.Stage].Out)
	offered := prose.RateAndAverage(c.Source.Offered.Or(0), s.Demand)
	switch {
	case s.Basis == Gauged && s.behind && s.Backlog == 0:
		return fmt.Sprintf("%s is offered %s, and is held back at %s with an unknown backlog", name, offered, emitted)
	case s.Basis == Gauged && s.behind:
		return fmt.Sprintf("%s is offered %s, emits %s and has a backlog of %.0f", name, offered, emitted, s.Backlog)
	case s.Basis == Gauged:
		return fmt.Sprintf("%s is offered %s", name, offered)
	case s.Basis == BeforeRestart:
		return fmt.Sprintf("%s emits %s to work off a restart, before which its demand was %s", name, emitted,
			prose.Rate(s.Demand))
	case s.Basis == FromGoal:
		return fmt.Sprintf("%s is held back at %s, and the goal asks %s of it", name, emitted, prose.Rate(s.Demand))
	case s.Basis == LowerBound:
		return fmt.Sprintf("%s is held back at %s, which is only a lower bound on its demand, so the next step is %s",
			name, emitted, prose.Rate(s.Demand))
	case s.Basis == Stuck:
		return fmt.Sprintf("%s is held back at %s", name, emitted)
	default:
		return fmt.Sprintf(
			"%s emits %s",
			name,
			prose.RateAndAverage(p.Activity[s.Stage].Out, p.Mean.Stages[s.Stage].Input),
		)
	}
}

// verdict picks the one reason that the operator most needs, with what there is to add.
func (p *Plan) verdict(findings []plugins.Finding) (plugins.Reason, string) {
	if p.growthHeld {
		return plugins.UnsafeResize, "It should grow."
	}
	if p.CPUShort {
		return reasonCPUCeiling, fmt.Sprintf(
			"That takes %.1f cores, and the machines within reach have %.1f to give: "+
				"more threads would gain nothing. %s",
			p.CPU, p.Hosting.Cores(), cmp.Or(p.SlotsUnused, "Add machines or free slots."))
	}
	first := func(reasons ...plugins.Reason) (plugins.Reason, string, bool) {
		i := slices.IndexFunc(findings, func(f plugins.Finding) bool { return slices.Contains(reasons, f.Reason) })
		if i < 0 {
			return "", "", false
		}
		return findings[i].Reason, findings[i].Component + ": " + findings[i].Text, true
	}
	ceilings := []plugins.Reason{plugins.TaskCeiling, plugins.DataSkew, plugins.ExternalLimit, plugins.ExecutorLimit}
	if reason, text, ok := first(ceilings...); ok {
		return reason, text
	}
	switch {
	case p.OverallDirection() == Grow &&
		slices.ContainsFunc(p.Sources, func(s Source) bool { return s.Basis == LowerBound }):
		return reasonLowerBound, "A backlog gauge or goal.throughput would give the size in one step."
	case p.OverallDirection() == Grow:
		return plugins.Underprovisioned, ""
	case p.OverallDirection() == Shrink:
		return plugins.Overprovisioned, ""
	}

	for i, stage := range p.Stages {
		if busy := stage.busiest(); busy >= overloaded && stage.LeftAlone == "" && !p.WaitsInside(i) {
			return plugins.FallingBehind, fmt.Sprintf("That is too much for %s: with %s, the busiest is at %.0f%%.",
				p.Components[i].Name, prose.Plural(stage.Size, "executor"), 100*busy)
		}
	}
	for _, s := range p.Sources {
		if !s.behind || (s.Basis == Gauged || s.Basis == BeforeRestart) &&
			p.Mean.Stages[s.Stage].Input > 1.01*s.Demand {
			continue
		}
		if reason, text, ok := first(plugins.UnevenLoad, plugins.SlowInstance, plugins.Unmeasurable); ok {
			return reason, text
		}
		if p.Activity[s.Stage].AtPendingLimit.Or(0) > 0.5 && findBottleneck(p.Graph, s.Reaches, p.margins) < 0 {
			return plugins.PendingLimit, "No stage is saturated: topology.max.spout.pending sets the pace."
		}
		return plugins.FallingBehind, "It is not catching up, although by the measured work the sizes fit."
	}
	for _, s := range p.Sources {
		if c := p.Components[s.Stage]; c.Source.Fault != "" {
			return plugins.NoData,
				fmt.Sprintf("Nothing shrinks while the input of %s is unknown: %s.", c.Name, c.Source.Fault)
		}
	}
	if p.Behind() || p.QueuesInside() {
		return plugins.CatchingUp, "The present sizes are enough to catch up."
	}
	return plugins.Steady, "The present sizes fit."
}

func (p *Plan) finding(i int) plugins.Finding {
	c, stage := p.Components[i], p.Stages[i]
	f := plugins.Finding{Component: c.Name, Executors: stage.Size, Reason: plugins.Steady}
	if stage.LeftAlone != "" {
		f.Text = "Left alone: " + stage.LeftAlone + "."
		if p.blind(i) {
			f.Reason = plugins.NoData
		} else if c.Unmeasurable != "" || c.Role != instrumentation.Spout {
			f.Reason = plugins.Unmeasurable
		}
		return f
	}

	busy := stage.busiest()
	f.Text = fmt.Sprintf("%s is %.2f executors' worth of work", prose.Rate(stage.Input), stage.Work)
	nearBest := stage.Split.Busiest(stage.Size) <= stage.Split.Best()*max(1.05, stage.Split.Tolerance)*(1+Rounding)
	if busy > p.margins.High+Rounding && !p.CPUShort && (nearBest || stage.hasTooHotAKey()) {
		reason, advice := p.ceiling(i)
		f.Reason, f.Text = reason, f.Text+", "+advice
		return f
	}
	f.Text += fmt.Sprintf("; with %d, the busiest is at %.0f%%.", stage.Size, 100*busy)
	switch {
	case stage.Size > stage.Present:
		f.Reason = plugins.Underprovisioned
	case stage.Size < stage.Present:
		f.Reason = plugins.Overprovisioned
	case c.Role == instrumentation.Bolt && p.Behind() && !p.fillsAMachine() &&
		p.Activity[i].Busiest.Or(0) > max(health.Saturated, 1.25*busy, 1.1*p.Activity[i].Useful.Or(0)):
		f.Reason, f.Text = p.straggler(i)
	}
	return f
}

// fillsAMachine reports whether some of its executors wait for a core, and so only seem slower than their peers.
func (p *Plan) fillsAMachine() bool {
	return p.Hosting != nil && p.Hosting.Fullest(sizing.UsableCPU) >= 1
}

// hasTooHotAKey reports whether one key, or one task, is too much for an executor at any size.
func (s StagePlan) hasTooHotAKey() bool {
	return s.Work*s.Split.Hot > 1 || s.Split.Uneven() && s.Work*s.Split.Share(s.Split.Tasks) > 1
}

// ceiling says what keeps a stage from growing further.
func (p *Plan) ceiling(i int) (plugins.Reason, string) {
	c, stage := p.Components[i], p.Stages[i]
	s := stage.Split
	wanted := int(math.Ceil(stage.Work/p.margins.Target - Rounding))
	switch {
	case s.Bound.Reason != "":
		return s.Bound.Reason, "but " + s.Bound.Text
	case slices.Contains(p.Limits.Excluded, c.Name):
		return plugins.ExecutorLimit, "but " + sizing.WhyExcluded(&c) + "."
	case stage.Work*s.Hot*s.Tolerance > p.margins.High:
		return plugins.DataSkew, fmt.Sprintf("but one key has %.0f%% of it, and a key cannot be divided.", 100*s.Hot)
	case s.Max == c.Source.Partitions.Or(0):
		return plugins.ExternalLimit, fmt.Sprintf("but its source has only %s.", prose.Plural(s.Max, "partition"))
	case s.Max < s.Tasks || s.Tasks == 0:
		return plugins.ExecutorLimit, fmt.Sprintf("but limits.executors.max is %d.", s.Max)
	case s.Confined(s.Max):
		bound := keptLocal(c.Name)
		return bound.Reason, "but " + bound.Text
	case p.fedOnlyBy(i, instrumentation.Global), p.fedOnlyBy(i, instrumentation.All):
		return plugins.DataSkew, "but its grouping sends every tuple to the same task, so more tasks would not help."
	case s.Uneven() && wanted <= s.Tasks:
		return plugins.DataSkew,
			fmt.Sprintf("but one task gets %.0f%% of it, and a task cannot be divided.", 100*s.Share(s.Max))
	}
	setting := fmt.Sprintf("setNumTasks(%d), or weir.spare.tasks with it among weir.spare.components", wanted)
	if c.Role == instrumentation.Acker {
		setting = fmt.Sprintf("topology.acker.executors: %d", wanted)
	}
	advice := fmt.Sprintf("but it has only %s. Resubmit with at least %d: %s.", prose.Plural(s.Tasks, "task"), wanted,
		setting)
	if s.Uneven() {
		advice += fmt.Sprintf(" One task gets %.0f%% of the input; if that is one key, it will stay so.",
			100*s.Share(s.Max))
	}
	if p.StateByTask {
		advice += " Migrate the topology's stored state first: any new task count orphans it."
	}
	return plugins.TaskCeiling, advice
}

// straggler explains an executor that is saturated although its stage has room.
func (p *Plan) straggler(i int) (plugins.Reason, string) {
	c, a := p.Components[i], p.Activity[i]
	e := c.Executors[health.PacesOf(&c).Busiest()]
	text := fmt.Sprintf("The executor of task %d on %s is saturated while the stage is %.0f%% busy", e.FirstTask,
		e.Worker, 100*a.Useful.Or(0))
	split, n := p.Stages[i].Split, len(c.Executors)
	if sizing.Input(e.Reading) < 1.15*a.In*split.Busiest(n) && !split.Confined(n) {
		return plugins.SlowInstance, text + ": it takes longer over a tuple than the others."
	}
	if p.FedByLoadAwareShuffle(&c) {
		return plugins.UnevenLoad, text + ": " + sizing.KeptLocal(c.Name) + " until their queues are nearly full."
	}
	return plugins.UnevenLoad, text + ": its grouping sends it more than its share."
}
