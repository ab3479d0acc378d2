package guard

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/integration/heron"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

type targetList = []instrumentation.Target

func stage(name string, role instrumentation.Role, executors, tasks int) instrumentation.Component {
	c := instrumentation.Component{Name: name, Role: role, Tasks: tasks}
	for range executors {
		c.Executors = append(c.Executors, instrumentation.Executor{Reading: &instrumentation.Reading{}})
	}
	return c
}

// trial is a request in its situation.
type trial struct {
	Situation
	Request
}

func newCase(targets ...instrumentation.Target) trial {
	knobs := []instrumentation.Knob{instrumentation.Executors, instrumentation.Workers}
	entry := config.DefaultTopology("*")
	entry.Mode, entry.Limits.ShrinkDelay = config.Apply, time.Minute
	return trial{
		Situation{
			Now:       time.Unix(0, 0),
			Nodes:     []instrumentation.Node{{FreeSlots: 2}},
			Entry:     &entry,
			Trend:     &health.Trend{},
			Allowance: func() *Allowance { return nil },
			Engine:    engine.Capabilities{}.WithDefaults(),
			Record:    &state.Record{},
			Topology: &instrumentation.Topology{
				Components: []instrumentation.Component{
					stage("split", instrumentation.Bolt, 4, 12),
					stage("count", instrumentation.Bolt, 4, 12),
					stage("$own", instrumentation.System, 1, 2),
				},
				Workers: make([]instrumentation.Worker, 2),
				Knobs:   knobs,
				Phase:   instrumentation.Running,
			},
		},
		Request{By: state.Policy, Kind: plugins.Corrective, Targets: targets, Knobs: knobs},
	}
}

func (c trial) review(window state.ShrinkWindow) (Verdict, state.ShrinkWindow) {
	c.Trend.Observe(c.Topology, c.Now)
	return Review(c.Situation, c.Request, window)
}

func resize(name string, to float64) instrumentation.Target {
	return instrumentation.Target{Knob: instrumentation.Executors, Subject: name, From: 4, To: to}
}

func workers(to float64) instrumentation.Target {
	return instrumentation.Target{Knob: instrumentation.Workers, From: 2, To: to}
}

func TestTrialsPassWhatWouldKeepThemAtBadSettings(t *testing.T) {
	batch := instrumentation.Target{Knob: instrumentation.Setting, Subject: "batch", From: 4, To: 0.5}
	c := newCase(resize("split", 2), batch)
	c.Knobs = append(c.Knobs, instrumentation.Setting)
	c.Topology.Knobs = c.Knobs
	c.Topology.Settings, c.Entry.Limits.TrialsPerDay = []instrumentation.Tunable{{Key: "batch", Value: 4, Max: 8}}, 5
	c.Record.Deployment.Resized, c.Topology.Components[0].Executors[1].Reading = c.Now, nil
	c.Kind = plugins.Trial
	if v, _ := c.review(state.ShrinkWindow{}); v.Reason != plugins.Settling {
		t.Errorf("the first: got %+v", v)
	}
	c.Record.Trials = make([]time.Time, 1)
	reasons := map[plugins.Kind]plugins.Reason{plugins.Trial: "", plugins.Corrective: plugins.InvalidProposal}
	for kind, want := range reasons {
		c.Kind = kind
		if v, _ := c.review(state.ShrinkWindow{}); v.Reason != want || want == "" && len(v.Targets) != 2 {
			t.Errorf("%s: got %+v", kind, v)
		}
	}
	c.Kind, c.Targets[1].To = plugins.Trial, 9
	if v, _ := c.review(state.ShrinkWindow{}); v.Reason != plugins.InvalidProposal {
		t.Errorf("beyond its range: got %+v", v)
	}
}

func restartable(c *trial) {
	c.Knobs = append(c.Knobs, instrumentation.Restart)
	c.Topology.Knobs, c.Topology.Workers[0] = c.Knobs, instrumentation.Worker{ID: "a:1", Restartable: true}
}

func TestRefusals(t *testing.T) {
	grow, restart := resize("split", 6), instrumentation.Target{Knob: instrumentation.Restart, Subject: "a:1", To: 1}
	for name, c := range map[string]struct {
		target instrumentation.Target
		edit   func(*trial)
		reason plugins.Reason
		text   string
	}{
		"NaN":               {resize("split", math.NaN()), nil, plugins.InvalidProposal, "NaN"},
		"infinity":          {resize("split", math.Inf(1)), nil, plugins.InvalidProposal, "Inf"},
		"a fraction":        {resize("split", 4.5), nil, plugins.InvalidProposal, "4.5"},
		"negative":          {resize("split", -1), nil, plugins.InvalidProposal, "-1"},
		"unknown component": {resize("spilt", 6), nil, plugins.InvalidProposal, "spilt"},
		"the engine's own": {
			instrumentation.Target{Knob: instrumentation.Executors, Subject: "$own", From: 1, To: 2}, nil,
			plugins.InvalidProposal, "engine's own",
		},
		"undeclared knob": {workers(3), func(c *trial) {
			c.Knobs = c.Knobs[:1]
		}, plugins.InvalidProposal, "did not declare"},
		"absent knob": {workers(3), func(c *trial) {
			c.Topology.Knobs = c.Topology.Knobs[:1]
		}, plugins.InvalidProposal, "no such knob"},
		"twice": {grow, func(c *trial) {
			c.Targets = append(c.Targets, grow)
		}, plugins.InvalidProposal, "two targets"},
		"outdated": {
			instrumentation.Target{Knob: instrumentation.Executors, Subject: "split", From: 3, To: 6}, nil,
			plugins.Outdated, "there are 4",
		},
		"unmeasurable": {grow, func(c *trial) {
			c.Topology.Components[0].Unmeasurable = "why"
		}, plugins.Unmeasurable, "why"},
		"at the limit": {grow, func(c *trial) {
			c.Entry.Limits.Executors.Max = 4
		}, plugins.AtLimit, "limits.executors"},
		"lossy": {grow, func(c *trial) {
			c.Topology.Restart.Loses = []string{"windows"}
		}, plugins.LossyRestart, "windows"},
		"past its partitions": {grow, func(c *trial) {
			c.Topology.Components[0].Source.Partitions = instrumentation.Known(3)
		}, plugins.AtLimit, "partitions"},
		"unknown partitions": {grow, func(c *trial) {
			c.Topology.Components[0].Source.Fault = "it is down"
		}, plugins.NoData, "partitions"},
		"a silent source": {resize("split", 2), func(c *trial) {
			c.Topology.Components[0].Source.Fault = "it is down"
		}, plugins.NoData, "it is down"},
		"a restart without a probe": {restart, func(c *trial) {
			restartable(c)
			c.Topology.Workers[0].Restartable = false
		}, plugins.InvalidProposal, "no such knob"},
		"a restart and more": {restart, func(c *trial) {
			restartable(c)
			c.Targets = append(c.Targets, grow)
		}, plugins.InvalidProposal, "no other target"},
		"a lossy restart": {restart, func(c *trial) {
			restartable(c)
			c.Topology.Restart.Loses = []string{"windows"}
		}, plugins.LossyRestart, "windows"},
		"a restart too many": {restart, func(c *trial) {
			restartable(c)
			c.Record.Restarts = make([]time.Time, 11)
		}, plugins.RestartBudget, "12"},
		"no budget": {grow, func(c *trial) {
			c.Record.Restarts = make([]time.Time, 12)
		}, plugins.RestartBudget, "12"},
		"shrinking at once": {resize("split", 2), nil, plugins.ShrinkDelay, "1m0s"},
		"shrinking on frozen readings": {resize("split", 2), func(c *trial) {
			frozen := instrumentation.Reading{Window: 10 * time.Second, Age: 20 * time.Second}
			c.Topology.Components[1].Executors[0].Reading = &frozen
		}, plugins.NoData, "readings of count are 20s old"},
		"shrinking blind": {resize("count", 2), func(c *trial) {
			c.Topology.Components[0].Executors[1].Reading = nil
		}, plugins.NoData, "split has readings for only 3 of 4"},
		"shrinking on a reset counter": {resize("count", 2), func(c *trial) {
			c.Topology.Components[0].Executors[1].Reading.In = []instrumentation.Flow{{Rate: -50}}
		}, plugins.NoData, "split has the impossible reading -50"},
		"no restart to reverse a shrink": {resize("count", 2), func(c *trial) {
			c.Entry.Limits.ShrinkDelay, c.Entry.Limits.RestartsPerDay = 0, 1
		}, plugins.RestartBudget, "undo"},
		"shrinking with half the budget gone": {resize("count", 2), func(c *trial) {
			c.Record.Restarts, c.Entry.Limits.ShrinkDelay = make([]time.Time, 6), 0
		}, plugins.RestartBudget, "kept for growth"},
		"room that another may take": {grow, func(c *trial) {
			c.Topology.WorkerHeapMB, c.Cluster.Restarting = 768, 1
		}, plugins.RestartsAtOnce, "free room"},
		"slots that another will take": {workers(4), func(c *trial) {
			c.Cluster.SlotsPromised = 2
		}, plugins.AtLimit, "free slots"},
	} {
		t.Run(name, func(t *testing.T) {
			given := newCase(c.target)
			if c.edit != nil {
				c.edit(&given)
			}
			v, _ := given.review(state.ShrinkWindow{})
			if v.Reason != c.reason || len(v.Targets) > 0 || !strings.Contains(v.Text, c.text) {
				t.Errorf("got %+v", v)
			}
		})
	}
}

func TestClampsSayWhichRuleDidIt(t *testing.T) {
	c := newCase(resize("split", 99), resize("count", 0), workers(9))
	c.Entry.Limits.Executors.Min, c.Entry.Limits.ShrinkDelay = 2, 0
	c.Topology.Restart.Loses, c.Entry.AllowLossyRestart = []string{"windows"}, true
	v, _ := c.review(state.ShrinkWindow{})
	want := Verdict{
		Targets: targetList{resize("split", 12), resize("count", 2), workers(4)},
		Text: "The executors of split are held to 12 by its tasks. " +
			"The executors of count are held to 2 by limits.executors. " +
			"The workers are held to 4 by the free slots and executors.",
	}
	if diff := cmp.Diff(want, v, cmpopts.EquateComparable(instrumentation.Grant{})); diff != "" {
		t.Error(diff)
	}
}

func TestShrinkingTakesTheLargestSizesOfAnUnbrokenDelay(t *testing.T) {
	var window state.ShrinkWindow
	for _, step := range []struct {
		second      int64
		asks, given []instrumentation.Target
	}{
		{0, targetList{resize("split", 1)}, nil},
		{30, nil, nil}, // the run is broken
		{40, targetList{resize("count", 1)}, nil},
		{50, targetList{resize("split", 3)}, nil}, // and again, as nothing is agreed
		{80, targetList{resize("split", 2), resize("count", 2)}, nil},
		{100, targetList{resize("split", 1), resize("count", 1)}, nil},
		{110, targetList{resize("split", 1), resize("count", 1)}, targetList{resize("split", 3)}},
		{140, targetList{resize("split", 1), resize("count", 1)}, targetList{resize("split", 2), resize("count", 2)}},
	} {
		c := newCase(step.asks...)
		c.Now = time.Unix(step.second, 0)
		var v Verdict
		v, window = c.review(window)
		if !slices.Equal(v.Targets, step.given) {
			t.Fatalf("at %ds: %+v", step.second, v)
		}
	}
}

func TestAckersThatCameAlongAreNoAgreement(t *testing.T) {
	var window state.ShrinkWindow
	for i, name := range []string{"split", "count"} {
		c := newCase(resize(name, 1), resize("acker", 1))
		c.Now = time.Unix(int64(60*i), 0)
		c.Topology.Components = append(c.Topology.Components, stage("acker", instrumentation.Acker, 4, 4))
		var v Verdict
		v, window = c.review(window)
		if v.Reason != plugins.ShrinkDelay {
			t.Fatalf("%s: %+v", name, v)
		}
	}
}

func TestEachAuthorIsBoundByItsOwnRules(t *testing.T) {
	for reason, rule := range map[plugins.Reason]struct {
		edit  func(*trial)
		binds []state.Author
	}{
		plugins.Paused: {func(c *trial) {
			c.Paused = true
		}, []state.Author{state.Policy, state.Operator, state.Undo, state.Revert}},
		plugins.Frozen: {func(c *trial) {
			c.Entry.Limits.Freeze = []config.Window{{Days: []string{"thu"}}}
		}, []state.Author{state.Policy, state.Operator, state.Undo}},
		plugins.RestartBudget: {func(c *trial) {
			c.Record.Restarts = make([]time.Time, 12)
		}, []state.Author{state.Policy, state.Operator, state.Undo}},
		plugins.RestartsAtOnce: {func(c *trial) {
			c.Cluster = Cluster{Topologies: 50, Restarting: 5}
		}, []state.Author{state.Policy, state.Operator, state.Undo}},
		plugins.Excluded: {func(c *trial) {
			c.Entry.Limits.Exclude = []string{"split"}
		}, []state.Author{state.Policy, state.Operator, state.Undo}},
		plugins.Settling: {func(c *trial) {
			c.Record.Deployment.Resized = c.Now
		}, []state.Author{state.Policy, state.Operator}},
		plugins.Outage: {func(c *trial) {
			c.Cluster = Cluster{Topologies: 12, Degraded: 3}
		}, []state.Author{state.Policy}},
		plugins.HandsOff: {func(c *trial) {
			c.Record.Deployment.Adopted = []state.Adoption{{At: c.Now, Target: resize("split", 1)}}
		}, []state.Author{state.Policy}},
	} {
		for _, by := range []state.Author{state.Policy, state.Operator, state.Undo, state.Revert} {
			c := newCase(resize("split", 6))
			c.By = by
			rule.edit(&c)
			v, _ := c.review(state.ShrinkWindow{})
			if (v.Reason == reason) != slices.Contains(rule.binds, by) || (v.Reason == "") != (len(v.Targets) == 1) {
				t.Errorf("%s, by %s: %+v", reason, by, v)
			}
		}
	}
}

func TestOnlyWhatTakesMoreRoomMustFitTheCluster(t *testing.T) {
	for size, want := range map[float64]plugins.Reason{6: plugins.NoRoom, 2: ""} {
		c := newCase(resize("split", size))
		c.Entry.Limits.ShrinkDelay = 0
		c.Engine.Fit = func(*instrumentation.Topology, []instrumentation.Node, []instrumentation.Target) engine.Fit {
			return engine.Fit{Shortage: "It is full."}
		}
		if v, _ := c.review(state.ShrinkWindow{}); v.Reason != want {
			t.Errorf("to %v: %+v", size, v)
		}
	}
}

func TestAStepIsOneAtWhichWholeTasksGain(t *testing.T) {
	for factor, want := range map[float64]float64{1.1: 6, 1.5: 6, 2.9: 6, 3: 12} {
		c := newCase(resize("split", 12))
		c.Entry.Limits.Step.Grow = factor
		if v, _ := c.review(state.ShrinkWindow{}); len(v.Targets) != 1 || v.Targets[0].To != want {
			t.Errorf("by %v: %+v", factor, v)
		}
	}
}

func TestAQuotaCutsAllGrowthAlike(t *testing.T) {
	for _, test := range []struct {
		quota config.Quota
		want  []instrumentation.Target
	}{
		{config.Quota{}, targetList{resize("split", 12), resize("count", 8)}},
		{config.Quota{Executors: 26}, targetList{resize("split", 8), resize("count", 6)}},
		{config.Quota{Executors: 26, Cores: 5}, targetList{resize("split", 5)}},
		{config.Quota{Executors: 10}, nil},
	} {
		c := newCase(resize("split", 12), resize("count", 8))
		c.Allowance = func() *Allowance {
			return &Allowance{
				Quota:     test.quota,
				Executors: 20,
				Cores:     4,
				CoresEach: map[string]float64{"split": 0.9, "count": 0.5},
			}
		}
		v, _ := c.review(state.ShrinkWindow{})
		if !slices.Equal(v.Targets, test.want) || (v.Reason == plugins.Quota) != (test.want == nil) {
			t.Errorf("%+v: %+v", test.quota, v)
		}
	}
}

func TestAnEngineThatAddsTasksAndWorkersIsHeldToTheLimits(t *testing.T) {
	c := newCase(resize("split", 12), resize("count", 8))
	c.Engine.Fit = heron.Capabilities(heron.Options{}).Fit
	c.Topology.PerWorker, c.Entry.Limits.Workers.Max = 5, 3
	want := targetList{resize("split", 8), resize("count", 6)}
	if v, _ := c.review(state.ShrinkWindow{}); !slices.Equal(v.Targets, want) {
		t.Errorf("within three workers: got %+v", v)
	}
	c.Topology.Components[0].Role, c.Entry.Limits.ShrinkDelay = instrumentation.Spout, 0
	c.Topology.Components[0].Single = "it may repeat its input"
	for _, size := range []float64{5, 2} {
		for allowed, want := range map[bool]plugins.Reason{false: plugins.Excluded, true: ""} {
			c.Targets, c.Entry.AllowSpoutGrowth = targetList{resize("split", size)}, allowed
			if v, _ := c.review(state.ShrinkWindow{}); v.Reason != want {
				t.Errorf("a spout to %v, allowed %v: got %+v", size, allowed, v)
			}
		}
	}
}
