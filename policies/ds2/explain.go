package ds2

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/prose"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// explain turns the plan into a proposal.
func (p *plan) explain() plugins.Proposal {
	proposal := plugins.Proposal{Topology: p.ID, Kind: plugins.Corrective}
	var changes []string
	for i, stage := range p.stages {
		name := p.Components[i].Name
		if p.Components[i].Role != in.System {
			proposal.Findings = append(proposal.Findings, p.finding(i))
		}
		if stage.size != stage.present {
			proposal.Targets = append(proposal.Targets, in.Target{Knob: in.Executors, Subject: name, From: float64(stage.present), To: float64(stage.size)})
			changes = append(changes, fmt.Sprintf("%s from %d to %s", name, stage.present, prose.Plural(stage.size, "executor")))
		}
	}
	if present := len(p.Workers); p.workers != present {
		proposal.Targets = append(proposal.Targets, in.Target{Knob: in.Workers, From: float64(present), To: float64(p.workers)})
		change := fmt.Sprintf("workers from %d to %d", present, p.workers)
		if p.hosting != nil {
			change += fmt.Sprintf(" for %.1f cores of work", p.cpu)
		}
		changes = append(changes, change)
	}

	proposal.Targets = p.widths.Translate(p.Topology, proposal.Targets)

	var throughput float64
	var demands []string
	for _, s := range p.sources {
		throughput += s.demand * p.passes[s.stage]
		demands = append(demands, p.describeDemand(s))
	}
	sentences := []string{strings.Join(demands, "; ") + "."}
	if len(changes) > 0 {
		proposal.Expect.Throughput = in.Known(throughput)
		sentences = append(sentences, "Resize "+strings.Join(changes, ", ")+".")
		if p.direction == stay {
			sentences = append(sentences, "That takes no restart.")
		}
		if p.ahead > 1 && p.direction == grow {
			sentences = append(sentences, fmt.Sprintf("That is for %.1f times the load, with %s left.", p.ahead, prose.Plural(p.Limits.RestartsLeft, "restart")))
		}
	}
	proposal.Outlook = p.outlook()
	reason, remark := p.verdict(proposal.Findings)
	proposal.Reason, proposal.Text = reason, strings.TrimSpace(strings.Join(append(sentences, remark), " "))
	return proposal
}

func (p *plan) describeDemand(s source) string {
	name, emitted := p.Components[s.stage].Name, prose.Rate(p.avg.stages[s.stage].input)
	switch {
	case s.basis == gauged && s.behind && s.backlog == 0:
		return fmt.Sprintf("%s is offered %s, and is held back at %s with an unknown backlog", name, prose.Rate(s.demand), emitted)
	case s.basis == gauged && s.behind:
		return fmt.Sprintf("%s is offered %s, emits %s and has a backlog of %.0f", name, prose.Rate(s.demand), emitted, s.backlog)
	case s.basis == gauged:
		return fmt.Sprintf("%s is offered %s", name, prose.Rate(s.demand))
	case s.basis == recalled:
		return fmt.Sprintf("%s emits %s to work off a restart, before which its demand was %s", name, emitted, prose.Rate(s.demand))
	case s.basis == fromGoal:
		return fmt.Sprintf("%s is held back at %s, and the goal asks %s of it", name, emitted, prose.Rate(s.demand))
	case s.basis == lowerBound:
		return fmt.Sprintf("%s is held back at %s, which is only a lower bound on its demand, so the next step is %s", name, emitted, prose.Rate(s.demand))
	case s.basis == stuck:
		return fmt.Sprintf("%s is held back at %s", name, emitted)
	default:
		return fmt.Sprintf("%s emits %s", name, emitted)
	}
}

// verdict picks the one reason that the operator most needs, with what there is to add.
func (p *plan) verdict(findings []plugins.Finding) (plugins.Reason, string) {
	if p.cpuShort {
		return reasonCPUCeiling, fmt.Sprintf("That takes %.1f cores, and the machines within reach have %.1f to give: more threads would gain nothing. Add machines or free slots.",
			p.cpu, p.hosting.Cores())
	}
	first := func(reasons ...plugins.Reason) (plugins.Reason, string, bool) {
		i := slices.IndexFunc(findings, func(f plugins.Finding) bool { return slices.Contains(reasons, f.Reason) })
		if i < 0 {
			return "", "", false
		}
		return findings[i].Reason, findings[i].Component + ": " + findings[i].Text, true
	}
	if reason, text, ok := first(plugins.TaskCeiling, plugins.DataSkew, plugins.ExternalLimit, sizing.ExecutorLimit); ok {
		return reason, text
	}
	switch {
	case p.course() == grow && slices.ContainsFunc(p.sources, func(s source) bool { return s.basis == lowerBound }):
		return reasonLowerBound, "A backlog gauge or goal.throughput would give the size in one step."
	case p.course() == grow:
		return plugins.Underprovisioned, ""
	case p.course() == shrink:
		return plugins.Overprovisioned, ""
	}

	for _, s := range p.sources {
		if !s.behind || (s.basis == gauged || s.basis == recalled) && p.avg.stages[s.stage].input > 1.01*s.demand {
			continue
		}
		if reason, text, ok := first(reasonUnevenLoad, plugins.SlowInstance, plugins.Unmeasurable); ok {
			return reason, text
		}
		if p.activity[s.stage].AtPendingLimit.Or(0) > 0.5 && findBottleneck(p.graph, s.reaches, p.options) < 0 {
			return sizing.PendingLimit, "No stage is saturated: topology.max.spout.pending sets the pace."
		}
		return sizing.FallingBehind, "It is not catching up, although by the measured work the sizes fit."
	}
	for _, s := range p.sources {
		if c := p.Components[s.stage]; c.Source.Fault != "" {
			return plugins.NoData, fmt.Sprintf("Nothing shrinks while the input of %s is unknown: %s.", c.Name, c.Source.Fault)
		}
	}
	if p.behind() || p.queuesInside() {
		return sizing.CatchingUp, "The present sizes are enough to catch up."
	}
	return plugins.Steady, "The present sizes fit."
}

func (p *plan) finding(i int) plugins.Finding {
	c, stage := p.Components[i], p.stages[i]
	f := plugins.Finding{Component: c.Name, Executors: stage.size, Reason: plugins.Steady}
	if stage.leftAlone != "" {
		f.Text = "Left alone: " + stage.leftAlone + "."
		if p.blind(i) {
			f.Reason = plugins.NoData
		} else if c.Unmeasurable != "" || c.Role != in.Spout {
			f.Reason = plugins.Unmeasurable
		}
		return f
	}

	busy := stage.work * stage.split.busiest(stage.size)
	f.Text = fmt.Sprintf("%s is %.2f executors' worth of work", prose.Rate(stage.input), stage.work)
	if busy > p.options.high+rounding && !p.waitsInside(i) && !p.cpuShort && stage.split.busiest(stage.size) <= stage.split.best()*max(1.05, stage.split.tolerance)*(1+rounding) {
		reason, advice := p.ceiling(i)
		f.Reason, f.Text = reason, f.Text+", "+advice
		return f
	}
	f.Text += fmt.Sprintf("; with %d, the busiest is at %.0f%%.", stage.size, 100*busy)
	switch {
	case stage.size > stage.present:
		f.Reason = plugins.Underprovisioned
	case stage.size < stage.present:
		f.Reason = plugins.Overprovisioned
	case c.Role == in.Bolt && p.behind() && p.activity[i].Busiest.Or(0) > max(saturated, 1.25*busy):
		f.Reason, f.Text = p.straggler(i)
	}
	return f
}

// ceiling says what keeps a stage from growing further.
func (p *plan) ceiling(i int) (plugins.Reason, string) {
	c, stage := p.Components[i], p.stages[i]
	s := stage.split
	wanted := int(math.Ceil(stage.work/p.options.target - rounding))
	switch {
	case slices.Contains(p.Limits.Excluded, c.Name):
		return sizing.ExecutorLimit, "but it is in limits.exclude."
	case stage.work*s.Hot*s.tolerance > p.options.high:
		return plugins.DataSkew, fmt.Sprintf("but one key has %.0f%% of it, and a key cannot be divided.", 100*s.Hot)
	case s.most == c.Source.Partitions.Or(0):
		return plugins.ExternalLimit, fmt.Sprintf("but its source has only %s.", prose.Plural(s.most, "partition"))
	case s.most < s.Tasks || s.Tasks == 0:
		return sizing.ExecutorLimit, fmt.Sprintf("but limits.executors.max is %d.", s.most)
	case p.fedOnlyBy(i, in.Global), p.fedOnlyBy(i, in.All):
		return plugins.DataSkew, "but its grouping sends every tuple to the same task, so more tasks would not help."
	case s.Uneven() && wanted <= s.Tasks:
		return plugins.DataSkew, fmt.Sprintf("but one task gets %.0f%% of it, and a task cannot be divided.", 100*s.Share(s.most))
	}
	setting := fmt.Sprintf("setNumTasks(%d), or weir.spare.tasks with it among weir.spare.components", wanted)
	if c.Role == in.Acker {
		setting = fmt.Sprintf("topology.acker.executors: %d", wanted)
	}
	advice := fmt.Sprintf("but it has only %s. Resubmit with at least %d: %s.", prose.Plural(s.Tasks, "task"), wanted, setting)
	if s.Uneven() {
		advice += fmt.Sprintf(" One task gets %.0f%% of the input; if that is one key, it will stay so.", 100*s.Share(s.most))
	}
	if p.StateByTask {
		advice += " Migrate the topology's stored state first: any new task count orphans it."
	}
	return plugins.TaskCeiling, advice
}

// straggler explains an executor that is saturated although its stage has room.
func (p *plan) straggler(i int) (plugins.Reason, string) {
	c, a := p.Components[i], p.activity[i]
	e := slices.MaxFunc(c.Executors, func(x, y in.Executor) int { return cmp.Compare(x.Reading.Useful.Or(0), y.Reading.Useful.Or(0)) })
	text := fmt.Sprintf("The executor of task %d on %s is saturated while the stage is %.0f%% busy", e.FirstTask, e.Worker, 100*a.Useful.Or(0))
	if sizing.Input(e.Reading) < 1.15*a.In*p.stages[i].split.busiest(len(c.Executors)) {
		return plugins.SlowInstance, text + ": it takes longer over a tuple than the others."
	}
	if p.fedOnlyBy(i, in.Shuffle) {
		return reasonUnevenLoad, text + ": the shuffle favours it. On Storm, set topology.disable.loadaware.messaging: true."
	}
	return reasonUnevenLoad, text + ": its grouping sends it more than its share."
}
