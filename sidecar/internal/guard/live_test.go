package guard

import (
	"math"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

func liveCase(target instrumentation.Target) trial {
	c := newCase(target)
	c.Knobs = append(c.Knobs, instrumentation.Width, instrumentation.Rate, instrumentation.InFlight,
		instrumentation.Cap, instrumentation.Weight)
	c.Topology.Knobs, c.Topology.Workers[0].ID, c.Topology.Components[0].Narrowable = c.Knobs, "a:1", true
	c.Topology.Components = append(c.Topology.Components, stage("in", instrumentation.Spout, 3, 3))
	return c
}

func TestLiveKnobsAreCheckedAndClamped(t *testing.T) {
	silent := func(c *trial) { c.Topology.Components[1].Executors[0].Reading = nil }
	for _, c := range []struct {
		knob     instrumentation.Knob
		subject  string
		from, to float64
		edit     func(*trial)
		want     float64
		reason   plugins.Reason
	}{
		{knob: instrumentation.Width, subject: "split", to: 2, want: 2},
		{knob: instrumentation.Width, subject: "split", to: 50, want: 12},
		{knob: instrumentation.Width, subject: "split", to: 1, edit: func(c *trial) {
			c.Entry.Limits.Executors.Min = 3
		}, want: 3},
		{knob: instrumentation.Width, subject: "split", to: 1, edit: func(c *trial) {
			c.Entry.Limits.Exclude = []string{"split"}
		}, reason: plugins.Excluded},
		{knob: instrumentation.Width, subject: "split", to: 1, edit: func(c *trial) {
			c.Paused = true
		}, reason: plugins.Paused},
		{knob: instrumentation.Width, subject: "split", to: 1, edit: silent, reason: plugins.NoData},
		{knob: instrumentation.Width, subject: "split", from: 1, to: 3, edit: silent, want: 3},
		{knob: instrumentation.Width, subject: "split", to: 1.5, reason: plugins.InvalidProposal},
		{knob: instrumentation.Width, subject: "count", to: 1, reason: plugins.InvalidProposal},
		{knob: instrumentation.Width, subject: "split", from: 2, to: 1, edit: func(c *trial) {
			c.Topology.Standing = nil
		}, reason: plugins.Outdated},
		{knob: instrumentation.Rate, subject: "in", to: 0.01, want: 1},
		{knob: instrumentation.Rate, subject: "split", to: 5, reason: plugins.InvalidProposal},
		{knob: instrumentation.Rate, subject: "in", to: math.NaN(), reason: plugins.InvalidProposal},
		{knob: instrumentation.Rate, subject: "in", from: 5, edit: silent},
		{knob: instrumentation.InFlight, subject: "in", to: 1, want: 3},
		{knob: instrumentation.Cap, subject: "a:1", to: 0.001, want: instrumentation.MinCap},
		{knob: instrumentation.Cap, subject: "a:1", to: 1, edit: func(c *trial) { silent(c); c.Local = true }, want: 1},
		{knob: instrumentation.Cap, subject: "a:1", to: 1, edit: func(c *trial) {
			c.Topology.Phase = instrumentation.WarmingUp
		}, reason: plugins.NoData},
		{knob: instrumentation.Cap, subject: "a:1/split", to: 1, reason: plugins.InvalidProposal},
		{knob: instrumentation.Cap, subject: "b:1", to: 1, reason: plugins.InvalidProposal},
		{knob: instrumentation.Cap, subject: "a:1", to: -1, reason: plugins.InvalidProposal},
		{knob: instrumentation.Weight, subject: "a:1/split", to: 1e6, want: instrumentation.MaxWeight},
	} {
		trial := liveCase(instrumentation.Target{Knob: c.knob, Subject: c.subject, From: c.from, To: c.to})
		trial.Topology.Standing = []instrumentation.Target{
			{Knob: c.knob, Subject: c.subject, To: c.from},
		}
		if c.edit != nil {
			c.edit(&trial)
		}
		trial.Trend.Observe(trial.Topology, trial.Now)
		v, _ := Review(trial.Situation, trial.Request, state.ShrinkWindow{})
		if v.Reason != c.reason || c.reason == "" && v.Targets[0].To != c.want {
			t.Errorf("%s of %s to %v: %+v", c.knob, c.subject, c.to, v)
		}
	}
}

func TestMoreWorkersMendOnlyAnothersCap(t *testing.T) {
	for own, want := range map[float64]bool{0: false, 0.5: true} {
		c := newCase(resize("count", 8))
		for _, e := range c.Topology.Components[0].Executors {
			e.Reading.Throttled = instrumentation.Known(0.4)
		}
		workers := float64(len(c.Topology.Workers))
		c.Targets = []instrumentation.Target{{Knob: instrumentation.Workers, From: workers, To: workers + 1}}
		c.Topology.Workers[0].Allotment.Cap = own
		if v, _ := c.review(state.ShrinkWindow{}); (v.Reason == plugins.Throttled) != want {
			t.Errorf("%v: %+v", own, v)
		}
	}
}

func TestNoPolicyScalesOutWhatIsCapped(t *testing.T) {
	for by, want := range map[state.Author]plugins.Reason{state.Policy: plugins.Throttled, state.Operator: ""} {
		c := newCase(resize("count", 8))
		for _, e := range c.Topology.Components[0].Executors {
			e.Reading.Throttled = instrumentation.Known(0.4)
		}
		c.By = by
		if v, _ := c.review(state.ShrinkWindow{}); v.Reason != want {
			t.Errorf("%s: %+v", by, v)
		}
	}
}
