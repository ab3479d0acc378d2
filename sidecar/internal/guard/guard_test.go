package guard

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

func stage(name string, role in.Role, executors, tasks int) in.Component {
	c := in.Component{Name: name, Role: role, Tasks: tasks}
	for range executors {
		c.Executors = append(c.Executors, in.Executor{Reading: &in.Reading{}})
	}
	return c
}

func newCase(targets ...in.Target) Case {
	knobs := []in.Knob{in.Executors, in.Workers}
	return Case{
		Targets: targets, PolicyKnobs: knobs, Nodes: []in.Node{{FreeSlots: 2}},
		Topology: &in.Topology{
			Components: []in.Component{stage("split", in.Bolt, 4, 12), stage("count", in.Bolt, 4, 12), stage("$own", in.System, 1, 2)},
			Workers:    make([]in.Worker, 2), Knobs: knobs,
			Limits: in.Limits{RestartsPerDay: 12, RestartsLeft: 1, ShrinkDelay: time.Minute},
		},
	}
}

func resize(name string, to float64) in.Target {
	return in.Target{Knob: in.Executors, Subject: name, From: 4, To: to}
}

func workers(to float64) in.Target { return in.Target{Knob: in.Workers, From: 2, To: to} }

func TestRefusals(t *testing.T) {
	grow := resize("split", 6)
	for name, c := range map[string]struct {
		target in.Target
		edit   func(*Case)
		reason plugins.Reason
		text   string
	}{
		"NaN":               {resize("split", math.NaN()), nil, InvalidProposal, "NaN"},
		"infinity":          {resize("split", math.Inf(1)), nil, InvalidProposal, "Inf"},
		"a fraction":        {resize("split", 4.5), nil, InvalidProposal, "4.5"},
		"negative":          {resize("split", -1), nil, InvalidProposal, "-1"},
		"unknown component": {resize("spilt", 6), nil, InvalidProposal, "spilt"},
		"the engine's own":  {in.Target{Knob: in.Executors, Subject: "$own", From: 1, To: 2}, nil, InvalidProposal, "engine's own"},
		"undeclared knob":   {workers(3), func(c *Case) { c.PolicyKnobs = c.PolicyKnobs[:1] }, InvalidProposal, "did not declare"},
		"absent knob":       {workers(3), func(c *Case) { c.Topology.Knobs = c.Topology.Knobs[:1] }, InvalidProposal, "no such knob"},
		"twice":             {grow, func(c *Case) { c.Targets = append(c.Targets, grow) }, InvalidProposal, "two targets"},
		"outdated":          {in.Target{Knob: in.Executors, Subject: "split", From: 3, To: 6}, nil, Outdated, "there are 4"},
		"unmeasurable":      {grow, func(c *Case) { c.Topology.Components[0].Unmeasurable = "why" }, plugins.Unmeasurable, "why"},
		"at the limit":      {grow, func(c *Case) { c.Topology.Limits.Executors.Max = 4 }, AtLimit, "limits.executors"},
		"lossy":             {grow, func(c *Case) { c.Topology.Restart.Loses = []string{"windows"} }, LossyRestart, "windows"},
		"no budget":         {grow, func(c *Case) { c.Topology.Limits.RestartsLeft = 0 }, plugins.RestartBudget, "12"},
		"shrinking at once": {resize("split", 2), nil, ShrinkDelay, "1m0s"},
		"shrinking on frozen readings": {resize("split", 2), func(c *Case) {
			*c.Topology.Components[1].Executors[0].Reading = in.Reading{Window: 10 * time.Second, Age: 20 * time.Second}
		}, plugins.NoData, "readings of count are 20s old"},
		"shrinking blind": {grow, func(c *Case) {
			c.Targets, c.Topology.Components[0].Executors[1].Reading = append(c.Targets, resize("count", 2)), nil
		}, plugins.NoData, "split"},
	} {
		t.Run(name, func(t *testing.T) {
			given := newCase(c.target)
			if c.edit != nil {
				c.edit(&given)
			}
			if v, _ := Review(given, Wishes{}); v.Reason != c.reason || len(v.Targets) > 0 || !strings.Contains(v.Text, c.text) {
				t.Errorf("got %+v", v)
			}
		})
	}
}

func TestClampsSayWhichRuleDidIt(t *testing.T) {
	c := newCase(resize("split", 99), resize("count", 0), workers(9))
	c.Topology.Limits.Executors.Min = 2
	c.Topology.Restart.Loses, c.AllowLossyRestart = []string{"windows"}, true
	v, _ := Review(c, Wishes{})
	want := Verdict{
		Targets: []in.Target{resize("split", 12), resize("count", 2), workers(4)},
		Text: "The executors of split are held to 12 by its tasks. The executors of count are held to 2 by limits.executors. " +
			"The workers are held to 4 by the free slots and executors.",
	}
	if diff := cmp.Diff(want, v); diff != "" {
		t.Error(diff)
	}
}

func TestShrinkingTakesTheLargestSizesOfAnUnbrokenDelay(t *testing.T) {
	var wishes Wishes
	for _, step := range []struct {
		second      int64
		asks, given []in.Target
	}{
		{0, []in.Target{resize("split", 1)}, nil},
		{30, nil, nil}, // the run is broken
		{40, []in.Target{resize("count", 1)}, nil},
		{50, []in.Target{resize("split", 3)}, nil}, // and again, as nothing is agreed
		{80, []in.Target{resize("split", 2), resize("count", 2)}, nil},
		{100, []in.Target{resize("split", 1), resize("count", 1)}, nil},
		{110, []in.Target{resize("split", 1), resize("count", 1)}, []in.Target{resize("split", 3)}},
		{140, []in.Target{resize("split", 1), resize("count", 1)}, []in.Target{resize("split", 2), resize("count", 2)}},
	} {
		c := newCase(step.asks...)
		c.Now = time.Unix(step.second, 0)
		var v Verdict
		if v, wishes = Review(c, wishes); !cmp.Equal(v.Targets, step.given) {
			t.Fatalf("at %ds: %+v", step.second, v)
		}
	}
}

func TestAckersThatCameAlongAreNoAgreement(t *testing.T) {
	var wishes Wishes
	for i, name := range []string{"split", "count"} {
		c := newCase(resize(name, 1), resize("acker", 1))
		c.Now, c.Topology.Components = time.Unix(int64(60*i), 0), append(c.Topology.Components, stage("acker", in.Acker, 4, 4))
		var v Verdict
		if v, wishes = Review(c, wishes); v.Reason != ShrinkDelay {
			t.Fatalf("%s: %+v", name, v)
		}
	}
}
