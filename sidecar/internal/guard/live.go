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

// leastRate keeps a spout polling, and its readings meaningful.
const leastRate, mostRate = 1, 1e12

func (r *review) validateLive(t in.Target) Verdict {
	_, _, exists := targets.Owner(r.Topology, t)
	whole := t.Knob == in.Width || t.Knob == in.InFlight
	switch {
	case !exists || !slices.Contains(r.Topology.Knobs, t.Knob):
		return refuse(plugins.InvalidProposal, "The topology has no such knob as %.200s.", targets.Label(t))
	case !(t.To > 0 && t.To <= mostRate) || whole && t.To != math.Trunc(t.To):
		return refuse(plugins.InvalidProposal, "%v is no value for the %.200s.", t.To, targets.Label(t))
	}
	return Verdict{}
}

// boundLive clamps a valid target that lapses. A withdrawal always passes.
func (r *review) boundLive(t in.Target) bounded {
	b := bounded{Target: t}
	if t.To == 0 {
		return b
	}
	hold := func(value float64, reason plugins.Reason, rule string) {
		if value != b.To {
			b.To, b.reason = value, reason
			b.remark = fmt.Sprintf("The %s is held to %s by %s.", targets.Label(t), targets.Setting(value), rule)
		}
	}
	_, c, _ := targets.Owner(r.Topology, t)
	unrestricted := math.Inf(1)
	switch t.Knob {
	case in.Width:
		for _, lesson := range r.bindingLessons() {
			present := cmp.Or(b.From, float64(len(c.Executors)))
			allowed := lesson.Bound(in.Target{Knob: in.Width, Subject: c.Name, From: present, To: b.To})
			hold(allowed, lesson.Reason, "an earlier attempt")
		}
		hold(float64(in.Range(r.Entry.Limits.Executors).Clamp(int(b.To))), plugins.AtLimit, "limits.executors")
		hold(min(b.To, float64(cmp.Or(c.Tasks, absurd))), plugins.AtLimit, "its tasks")
		if unrestricted = float64(len(c.Executors)); slices.Contains(r.Entry.Limits.Exclude, c.Name) {
			hold(0, plugins.Excluded, "limits.exclude")
		}
	case in.Rate:
		hold(max(b.To, leastRate), plugins.AtLimit, "the least rate")
	case in.InFlight:
		hold(min(max(b.To, float64(len(c.Executors))), absurd), plugins.AtLimit, "its executors, and a million")
	case in.Cap:
		hold(max(b.To, in.LeastCap), plugins.AtLimit, "the floor that keeps heartbeats alive")
	default:
		hold(min(max(b.To, in.LeastWeight), in.MostWeight), plugins.AtLimit, "the range of weights")
		return b
	}
	if doubt := r.doubt(); doubt != "" && b.To > 0 && b.To < cmp.Or(b.From, unrestricted) {
		hold(b.From, plugins.NoData, "a faulty reading: "+doubt)
	}
	return b
}

// doubt says why nothing may be tightened. One host's part of a topology always lacks readings of the rest.
func (r *review) doubt() string {
	if r.Topology.Phase != in.Running {
		return "the topology is not running"
	} else if r.Local {
		return ""
	}
	return r.Trend.Doubt()
}

func (r *review) throttled() string {
	if !r.grows || r.ofOneWorker() || r.Kind == plugins.Trial || slices.ContainsFunc(r.Targets, targets.OfPlacement) {
		return ""
	}
	// Another's cap is for each worker or host, so more workers do get more.
	if why := r.Topology.HeldBack(); why != "" || slices.ContainsFunc(r.Targets, func(t in.Target) bool { return targets.OfWorkers(t) && targets.Grows(t) }) {
		return why
	}
	for i := range r.Topology.Components {
		c := &r.Topology.Components[i]
		if share := c.Activity().Throttled.Or(0); share > in.MuchThrottled {
			return fmt.Sprintf("A CPU cap holds %s back for %.0f%% of the time, which more executors would not mend.", c.Name, 100*share)
		}
	}
	return ""
}
