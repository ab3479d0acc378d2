// Package status turns what the control core knows into the API's documents. Their lists are never null.
package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/optin"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// Empty returns the status from before the first cycle.
func Empty() api.Status {
	return api.Status{Paused: Pauses(state.Pauses{}), Warnings: []string{}, Topologies: map[string]api.Topology{}}
}

// Describer describes the topologies in each cycle. Its zero value is ready.
type Describer struct {
	// actions are by the topology's name.
	actions map[string]actionList
}

// Topologies returns them by name.
func (d *Describer) Topologies(all []*control.Topology) map[string]api.Topology {
	out, actions := make(map[string]api.Topology, len(all)), make(map[string]actionList, len(all))
	for _, t := range all {
		actions[t.Name] = d.actions[t.Name].update(t.Record)
		described := topology(t)
		described.Actions = actions[t.Name].actions
		out[t.Name] = described
	}
	d.actions = actions
	return out
}

// topology has all but the actions.
func topology(t *control.Topology) api.Topology {
	out := api.Topology{
		ID:              t.ID,
		Mode:            "watch",
		Phase:           t.Phase,
		FaultyReading:   t.Trend.Doubt(),
		ReadAt:          t.Trend.ReadAt,
		Notes:           notes(t),
		Decision:        Decision(t.Decision),
		Also:            delegates(t),
		Shadows:         shadows(t),
		P50:             inUnits(t.Latency.Quantile(0.5), time.Millisecond),
		P99:             inUnits(t.Latency.Quantile(0.99), time.Millisecond),
		Crashes:         t.Trend.Crashes.Total(),
		CrashLoop:       t.CrashLoop,
		MemoryPressure:  t.MemoryPressure(),
		RestartLoses:    append([]string{}, t.Restart.Loses...),
		RestartRemedy:   optin.RestartRemedy(t.Topology, &t.Entry),
		RestartRefused:  len(t.Restart.Loses) > 0 && !t.Entry.AllowLossyRestart,
		Realtime:        realtime(t),
		Class:           class(t),
		Workers:         workers(t),
		MaxExtraWorkers: t.Elastic.Max,
		Executors:       make(map[string]int, len(t.Components)),
		Components:      make([]api.Component, 0, len(t.Components)),
	}
	if t.Managed {
		out.Policy, out.Mode, out.Details = t.Policies.Main.Name, string(t.Entry.Mode), t.Details
	}
	if t.Tenant != nil {
		out.Tenant = t.Tenant.Name
	}
	addVerdicts(&out, t)
	spouts := 0
	for i := range t.Components {
		c := withoutStaleReadings(&t.Components[i])
		activity := c.Activity()
		out.Executors[c.Name] = len(c.Executors)
		out.Components = append(out.Components, component(t, c, activity))
		if c.Role == instrumentation.Spout {
			addSpout(&out, c, activity, spouts == 0)
			spouts++
		}
	}
	return out
}

// addSpout adds a spout's figures to the totals, each of which is known only if it is for every spout.
func addSpout(out *api.Topology, c *instrumentation.Component, a instrumentation.Activity, isFirst bool) {
	add := func(total *instrumentation.Maybe[float64], part instrumentation.Maybe[float64]) {
		sum, sumKnown := total.Get()
		value, known := part.Get()
		*total = knownIf(sum+value, known && (sumKnown || isFirst))
	}
	add(&out.Offered, c.Source.Offered)
	atMost := cmp.Or(out.BacklogAtMost, out.Backlog).Or(0) + cmp.Or(c.Source.BacklogAtMost, c.Source.Backlog).Or(0)
	add(&out.Backlog, c.Source.Backlog)
	backlog, counted := out.Backlog.Get()
	out.BacklogAtMost = knownIf(atMost, counted && atMost > backlog)
	add(&out.Emitted, knownIf(a.Out, a.Coverage == 1))
	add(&out.Acked, knownIf(a.Acked, a.Coverage == 1))
	add(&out.Processed, knownIf(health.Processed(a), a.Coverage == 1))
	add(&out.Failed, knownIf(a.Failed, a.Coverage == 1))
	age, known := inUnits(c.Source.BacklogAge, time.Second).Get()
	oldest, oldestKnown := out.BacklogAge.Get()
	out.BacklogAge = knownIf(max(age, oldest), known && (oldestKnown || isFirst))
}

func notes(t *control.Topology) []string {
	list := append([]string{}, t.Notes...)
	if note := optin.FixedNote(t.Topology, &t.Entry); note != "" {
		list = append(list, note)
	}
	list = append(list, optin.UnknownNames(t.Topology, &t.Entry)...)
	if offer := t.Restoration(); len(offer) > 0 {
		const text = `It kept up at another size before it was redeployed. "weir scale --restore" takes %s.`
		list = append(list, fmt.Sprintf(text, targets.Describe(offer)))
	}
	checkNames := func(key string, names []string) {
		for _, name := range names {
			if t.Phase != instrumentation.Unreadable && t.Component(name) == nil {
				list = append(list, fmt.Sprintf("%s names %q, and it has no such component.", key, name))
			}
		}
	}
	checkNames("limits.exclude", t.Entry.Limits.Exclude)
	checkNames("realtime", slices.Sorted(maps.Keys(t.Entry.Realtime)))
	return list
}

func workers(t *control.Topology) []api.Worker {
	list := make([]api.Worker, len(t.Workers))
	for i, w := range t.Workers {
		list[i] = api.Worker{
			ID: w.ID, Node: w.Node, Extra: w.Extra, PID: w.PID, CPU: w.CPU, Deserializing: w.Deserializing,
			Cap: w.Allotment.Cap, Weight: w.Allotment.Weight, Cause: w.Allotment.Cause,
			HeapLiveMB: w.Memory.LiveMB, HeapLimitMB: w.Memory.LimitMB, GC: w.Memory.GC,
		}
	}
	return list
}

func component(t *control.Topology, c *instrumentation.Component, a instrumentation.Activity) api.Component {
	out := api.Component{
		Name:          c.Name,
		Role:          c.Role,
		Executors:     len(c.Executors),
		Tasks:         c.Tasks,
		Partitions:    c.Source.Partitions,
		Origin:        a.Origin,
		Coverage:      a.Coverage,
		Unmeasurable:  c.Unmeasurable,
		In:            knownIf(a.In, a.Coverage == 1 && c.Role != instrumentation.Spout),
		Out:           knownIf(a.Out, a.Coverage == 1),
		Queue:         a.Queue,
		Throttled:     a.Throttled,
		RateLimit:     c.Intake.Rate,
		InFlightLimit: c.Intake.InFlight,
	}
	if c.Narrowable {
		out.Width = c.Active()
	}
	if c.Unmeasurable == "" {
		out.Busy, out.Busiest, out.Idle, out.Blocked = a.Useful, a.Busiest, a.Idle, a.Blocked
	}
	for _, f := range t.Proposal.Findings {
		if f.Component == c.Name {
			out.Advised, out.Reason, out.Text = instrumentation.Known(f.Executors), string(f.Reason), f.Text
		}
	}
	return out
}

func class(t *control.Topology) *api.Class {
	if t.Class.Name == "" {
		return nil
	}
	return &api.Class{
		Name: t.Class.Name, Delay: t.Class.Delay.Seconds(), Share: t.Class.Share,
		Measured: inUnits(t.ClassRecord.Delay, time.Second), Violation: t.ClassRecord.Violated.Seconds(),
	}
}

func knownIf(value float64, known bool) instrumentation.Maybe[float64] {
	if !known {
		return instrumentation.Maybe[float64]{}
	}
	return instrumentation.Known(value)
}

func inUnits(m instrumentation.Maybe[time.Duration], unit time.Duration) instrumentation.Maybe[float64] {
	d, known := m.Get()
	return knownIf(float64(d)/float64(unit), known)
}
