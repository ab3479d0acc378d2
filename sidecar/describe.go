package sidecar

import (
	"fmt"
	"maps"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/optin"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// describe returns the topology as the API shows it. Lists are never null.
func (t *subject) describe() api.Topology {
	out := api.Topology{
		ID: t.ID, Mode: "watch", Phase: t.Phase, Executors: map[string]int{}, Decision: t.decision, FaultyReading: t.trend.Doubt(),
		P50: inUnits(t.Latency.Quantile(0.5), time.Millisecond), P99: inUnits(t.Latency.Quantile(0.99), time.Millisecond),
		Workers: make([]api.Worker, 0, len(t.Workers)), Components: make([]api.Component, 0, len(t.Components)),
		Actions: t.describeActions(), Also: t.also, Realtime: t.describeRealtime(), Class: t.describeClass(), Shadows: append([]api.Shadow{}, t.shadows...),
		RestartLoses: append([]string{}, t.Restart.Loses...), Notes: append([]string{}, t.Notes...),
	}
	out.Crashes, out.CrashLoop, out.MemoryPressure = t.trend.Crashes.Total(), t.crashLoop, t.MemoryPressure()
	if t.Phase == in.CrashLoop {
		out.GoalMet = in.Known(false)
	}
	out.RestartRemedy = optin.RestartRemedy(t.Topology, &t.entry)
	out.RestartRefused = len(t.Restart.Loses) > 0 && !t.entry.AllowLossyRestart
	if note := optin.FixedNote(t.Topology, &t.entry); note != "" {
		out.Notes = append(out.Notes, note)
	}
	out.Notes = append(out.Notes, optin.UnknownNames(t.Topology, &t.entry)...)
	if t.managed {
		out.Policy, out.Mode, out.Details = t.cast.Name, string(t.entry.Mode), t.details
	}
	if sample, known := t.trend.Recent(); known && t.Phase == in.Running && out.FaultyReading == "" {
		met := sample.Meets(t.Goal) && (out.Class == nil || out.Class.Measured.Or(0) <= out.Class.Delay)
		if !t.HasGoal() {
			met = sample.KeepsUpWithHeadroom()
		}
		untimed := (len(t.Goal.Latency) > 0 || out.Class != nil) && t.Latency.Count() == 0 && (sample.Throughput > 0 || sample.Behind)
		if !met || !untimed {
			out.GoalMet = in.Known(met)
		}
	}
	if t.tenant != nil {
		out.Tenant = t.tenant.Name
	}
	for _, w := range t.Workers {
		out.Workers = append(out.Workers, api.Worker{
			ID: w.ID, Node: w.Node, PID: w.PID, CPU: w.CPU, Deserializing: w.Deserializing, Cap: w.Allotment.Cap, Weight: w.Allotment.Weight, Cause: w.Allotment.Cause,
			HeapLiveMB: w.Memory.LiveMB, HeapLimitMB: w.Memory.LimitMB, GC: w.Memory.GC,
		})
	}
	if offer := t.restoration(); len(offer) > 0 {
		out.Notes = append(out.Notes, fmt.Sprintf(`It kept up at another size before it was redeployed. "weir scale --restore" takes %s.`, targets.Describe(offer)))
	}
	for _, name := range t.entry.Limits.Exclude {
		if t.Phase != in.Unreadable && t.Component(name) == nil {
			out.Notes = append(out.Notes, fmt.Sprintf("limits.exclude names %q, and it has no such component.", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.entry.Realtime)) {
		if t.Phase != in.Unreadable && t.Component(name) == nil {
			out.Notes = append(out.Notes, fmt.Sprintf("realtime names %q, and it has no such component.", name))
		}
	}

	first := true
	for i := range t.Components {
		c := &t.Components[i]
		a := c.Activity()
		out.Executors[c.Name] = len(c.Executors)
		out.Components = append(out.Components, t.describeComponent(c, a))
		if c.Role != in.Spout {
			continue
		}
		add := func(total *in.Maybe[float64], part in.Maybe[float64]) {
			sum, sumKnown := total.Get()
			value, known := part.Get()
			*total = knownIf(sum+value, known && (sumKnown || first))
		}
		add(&out.Offered, c.Source.Offered)
		add(&out.Backlog, c.Source.Backlog)
		add(&out.Emitted, knownIf(a.Out, a.Coverage == 1))
		add(&out.Acked, knownIf(a.Acked, a.Coverage == 1))
		add(&out.Processed, knownIf(health.Processed(a), a.Coverage == 1))
		add(&out.Failed, knownIf(a.Failed, a.Coverage == 1))
		age, aged := inUnits(c.Source.BacklogAge, time.Second).Get()
		oldest, othersAged := out.BacklogAge.Get()
		out.BacklogAge, first = knownIf(max(age, oldest), aged && (othersAged || first)), false
	}
	return out
}

func (t *subject) describeComponent(c *in.Component, a in.Activity) api.Component {
	out := api.Component{
		Name: c.Name, Role: c.Role, Executors: len(c.Executors), Tasks: c.Tasks, Partitions: c.Source.Partitions,
		Origin: a.Origin, Coverage: a.Coverage, Unmeasurable: c.Unmeasurable,
		In: knownIf(a.In, a.Coverage == 1 && c.Role != in.Spout), Out: knownIf(a.Out, a.Coverage == 1), Queue: a.Queue,
		Throttled: a.Throttled, RateLimit: c.Intake.Rate, InFlightLimit: c.Intake.InFlight,
	}
	if c.Narrowable {
		out.Width = c.Active()
	}
	if c.Unmeasurable == "" {
		out.Busy, out.Busiest, out.Idle, out.Blocked = a.Useful, a.Busiest, a.Idle, a.Blocked
	}
	for _, f := range t.proposal.Findings {
		if f.Component == c.Name {
			out.Advised, out.Reason, out.Text = in.Known(f.Executors), string(f.Reason), f.Text
		}
	}
	return out
}

// describeActions makes a new list only if the last action has changed, as no other can.
func (t *subject) describeActions() []api.Action {
	latest, known := t.latestActions(), t.described
	if n := len(latest); n > 0 && n == len(known) {
		a, was := latest[n-1], known[n-1]
		if a.Number == was.Number && a.Outcome == was.OutcomeReason && string(a.Verdict) == was.Verdict {
			return known
		}
	}
	t.described = make([]api.Action, len(latest))
	for i, a := range latest {
		t.described[i] = describeAction(a)
	}
	return t.described
}

func describeAction(a *journal.Action) api.Action {
	return api.Action{
		Decision: api.Decision{At: a.At, Reason: string(a.Reason), Text: a.Text, Targets: describeTargets(a.Targets)},
		Number:   a.Number, TopologyID: a.Deployment, By: string(a.By), Policy: a.Policy, Kind: string(a.Kind), Chain: a.Chain,
		ExpectedThroughput: a.ExpectedThroughput, ExpectedP99: inUnits(a.ExpectedLatency, time.Millisecond),
		Result: a.Result, OutcomeReason: a.Outcome, Outcome: a.OutcomeText, Pause: inUnits(a.Pause, time.Second),
		Verdict: string(a.Verdict), VerdictText: a.VerdictText,
	}
}

// describeChain bounds what a policy can put into the journal. The last steps are the ones that conclude.
func describeChain(chain []plugins.Step) (steps []api.Step) {
	const mostSteps, longestName, longestStep = 32, 100, 400
	for _, s := range chain[max(0, len(chain)-mostSteps):] {
		steps = append(steps, api.Step{Kind: clip(s.Kind, longestName), Name: clip(s.Name, longestName), Component: clip(s.Component, longestName), Text: clip(s.Text, longestStep)})
	}
	return steps
}

func describeTargets(list []in.Target) []api.Target {
	out := make([]api.Target, len(list))
	for i, t := range list {
		out[i] = api.Target{Knob: t.Knob, Subject: t.Subject, From: t.From, To: t.To, Node: t.Node}
	}
	return out
}

func knownIf(value float64, known bool) in.Maybe[float64] {
	if !known {
		return in.Maybe[float64]{}
	}
	return in.Known(value)
}

func inUnits(m in.Maybe[time.Duration], unit time.Duration) in.Maybe[float64] {
	d, known := m.Get()
	return knownIf(float64(d)/float64(unit), known)
}
