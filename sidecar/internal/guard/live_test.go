package guard

import (
	"math"
	"testing"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

func liveCase(target in.Target) trial {
	c := newCase(target)
	c.Knobs = append(c.Knobs, in.Width, in.Rate, in.InFlight, in.Cap, in.Weight)
	c.Topology.Knobs, c.Topology.Workers[0].ID, c.Topology.Components[0].Narrowable = c.Knobs, "a:1", true
	c.Topology.Components = append(c.Topology.Components, stage("in", in.Spout, 3, 3))
	return c
}

func TestLiveKnobsAreCheckedAndClamped(t *testing.T) {
	silent := func(c *trial) { c.Topology.Components[1].Executors[0].Reading = nil }
	for _, c := range []struct {
		knob     in.Knob
		subject  string
		from, to float64
		edit     func(*trial)
		want     float64
		reason   plugins.Reason
	}{
		{knob: in.Width, subject: "split", to: 2, want: 2},
		{knob: in.Width, subject: "split", to: 50, want: 12},
		{knob: in.Width, subject: "split", to: 1, edit: func(c *trial) { c.Entry.Limits.Executors.Min = 3 }, want: 3},
		{knob: in.Width, subject: "split", to: 1, edit: func(c *trial) { c.Entry.Limits.Exclude = []string{"split"} }, reason: plugins.Excluded},
		{knob: in.Width, subject: "split", to: 1, edit: func(c *trial) { c.Paused = true }, reason: plugins.Paused},
		{knob: in.Width, subject: "split", to: 1, edit: silent, reason: plugins.NoData},
		{knob: in.Width, subject: "split", from: 1, to: 3, edit: silent, want: 3},
		{knob: in.Width, subject: "split", to: 1.5, reason: plugins.InvalidProposal},
		{knob: in.Width, subject: "count", to: 1, reason: plugins.InvalidProposal},
		{knob: in.Width, subject: "split", from: 2, to: 1, edit: func(c *trial) { c.Topology.Standing = nil }, reason: plugins.Outdated},
		{knob: in.Rate, subject: "in", to: 0.01, want: 1},
		{knob: in.Rate, subject: "split", to: 5, reason: plugins.InvalidProposal},
		{knob: in.Rate, subject: "in", to: math.NaN(), reason: plugins.InvalidProposal},
		{knob: in.Rate, subject: "in", from: 5, edit: silent},
		{knob: in.InFlight, subject: "in", to: 1, want: 3},
		{knob: in.Cap, subject: "a:1", to: 0.001, want: in.LeastCap},
		{knob: in.Cap, subject: "a:1", to: 1, edit: func(c *trial) { silent(c); c.Local = true }, want: 1},
		{knob: in.Cap, subject: "a:1", to: 1, edit: func(c *trial) { c.Topology.Phase = in.WarmingUp }, reason: plugins.NoData},
		{knob: in.Cap, subject: "a:1/split", to: 1, reason: plugins.InvalidProposal},
		{knob: in.Cap, subject: "b:1", to: 1, reason: plugins.InvalidProposal},
		{knob: in.Cap, subject: "a:1", to: -1, reason: plugins.InvalidProposal},
		{knob: in.Weight, subject: "a:1/split", to: 1e6, want: in.MostWeight},
	} {
		trial := liveCase(in.Target{Knob: c.knob, Subject: c.subject, From: c.from, To: c.to})
		if trial.Topology.Standing = []in.Target{{Knob: c.knob, Subject: c.subject, To: c.from}}; c.edit != nil {
			c.edit(&trial)
		}
		trial.Trend.Observe(trial.Topology, trial.Now)
		if v, _ := Review(trial.Situation, trial.Request, state.ShrinkWindow{}); v.Reason != c.reason || c.reason == "" && v.Targets[0].To != c.want {
			t.Errorf("%s of %s to %v: %+v", c.knob, c.subject, c.to, v)
		}
	}
}

func TestMoreWorkersMendOnlyAnothersCap(t *testing.T) {
	for own, want := range map[float64]bool{0: false, 0.5: true} {
		c := newCase(resize("count", 8))
		for _, e := range c.Topology.Components[0].Executors {
			e.Reading.Throttled = in.Known(0.4)
		}
		workers := float64(len(c.Topology.Workers))
		c.Targets, c.Topology.Workers[0].Allotment.Cap = []in.Target{{Knob: in.Workers, From: workers, To: workers + 1}}, own
		if v, _ := c.review(state.ShrinkWindow{}); (v.Reason == plugins.Throttled) != want {
			t.Errorf("%v: %+v", own, v)
		}
	}
}

func TestNoPolicyScalesOutWhatIsCapped(t *testing.T) {
	for by, want := range map[state.Author]plugins.Reason{state.Policy: plugins.Throttled, state.Operator: ""} {
		c := newCase(resize("count", 8))
		for _, e := range c.Topology.Components[0].Executors {
			e.Reading.Throttled = in.Known(0.4)
		}
		c.By = by
		if v, _ := c.review(state.ShrinkWindow{}); v.Reason != want {
			t.Errorf("%s: %+v", by, v)
		}
	}
}
