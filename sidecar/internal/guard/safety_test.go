package guard

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

func TestNoLabelAndNoGrowthLetsAShrinkSkipItsRules(t *testing.T) {
	grow, shrink := resize("split", 6), resize("count", 2)
	for name, c := range map[string]struct {
		edit   func(*trial)
		reason plugins.Reason
	}{
		"the delay":           {func(c *trial) { c.Entry.Limits.ShrinkDelay = time.Minute }, plugins.ShrinkDelay},
		"half of the budget":  {func(c *trial) { c.Record.Restarts = make([]time.Time, 6) }, plugins.RestartBudget},
		"a restart to regrow": {func(c *trial) { c.Entry.Limits.RestartsPerDay = 2 }, plugins.RestartBudget},
	} {
		for _, kind := range []plugins.Kind{plugins.Corrective, plugins.Anticipatory} {
			given := newCase(shrink)
			given.Kind, given.Entry.Limits.ShrinkDelay = kind, 0
			c.edit(&given)
			if v, _ := given.review(state.ShrinkWindow{}); v.Reason != c.reason {
				t.Errorf("%s, %s, alone: got %+v", name, kind, v)
			}
			given.Targets = targetList{grow, shrink}
			if v, _ := given.review(state.ShrinkWindow{}); !slices.Equal(v.Targets, targetList{grow}) {
				t.Errorf("%s, %s, beside growth: got %+v", name, kind, v)
			}
		}
	}
}

func TestAShrinkThatHasWaitedGoesAlongWithGrowth(t *testing.T) {
	c := newCase(resize("count", 2))
	_, window := c.review(state.ShrinkWindow{})
	c.Now, c.Targets = c.Now.Add(time.Minute), targetList{resize("split", 6), resize("count", 2)}
	if v, _ := c.review(window); !slices.Equal(v.Targets, c.Targets) {
		t.Errorf("got %+v", v)
	}
}

func withHeaps(liveMB float64) func(*trial) {
	return func(c *trial) {
		for i := range c.Topology.Workers {
			c.Topology.Workers[i].Memory = instrumentation.Memory{
				LiveMB:  instrumentation.Known(liveMB),
				LimitMB: instrumentation.Known(256.0),
			}
		}
	}
}

func TestWhatCouldCrashTheWorkersIsLeftOut(t *testing.T) {
	grow, merge := resize("split", 6), workers(1)
	second := instrumentation.Target{Knob: instrumentation.Workers, From: 1, To: 2}
	unmeasured := func(*trial) {}
	localOnly := func(c *trial) {
		c.Topology.Workers = c.Topology.Workers[:1]
		c.Topology.Edges = []instrumentation.Edge{
			{From: "split", Stream: "words", To: "count", LocalOnly: "its tuples do not serialize"},
		}
	}
	for name, c := range map[string]struct {
		by          state.Author
		edit        func(*trial)
		asks, given []instrumentation.Target
		reason      plugins.Reason
		text        string
	}{
		"heaps that fit":    {state.Policy, withHeaps(50), targetList{merge}, targetList{merge}, "", ""},
		"heaps that do not": {state.Policy, withHeaps(150), targetList{merge}, nil, plugins.NoMemory, "300 MB"},
		"unknown heaps":     {state.Policy, unmeasured, targetList{merge}, nil, plugins.NoMemory, "not measured"},
		"a merge beside growth": {
			state.Policy, withHeaps(150), targetList{grow, merge}, targetList{grow}, "", "not take workers from 2 to 1",
		},
		"a stage in one worker": {
			state.Policy, withHeaps(150), targetList{resize("count", 1)}, nil, plugins.NoMemory, "300 MB",
		},
		"an operator's merge": {
			state.Operator, withHeaps(150), targetList{grow, merge}, nil, plugins.NoMemory, "300 MB",
		},
		"the same, unmeasured": {state.Operator, unmeasured, targetList{merge}, targetList{merge}, "", ""},
		"going back":           {state.Undo, withHeaps(150), targetList{merge}, targetList{merge}, "", ""},
		"a second worker": {
			state.Policy, localOnly, targetList{second}, nil, plugins.Unserializable, "words from split to count",
		},
		"the same beside growth": {
			state.Policy, localOnly, targetList{grow, second}, targetList{grow}, "", "do not serialize",
		},
	} {
		for _, kind := range []plugins.Kind{plugins.Corrective, plugins.Anticipatory, plugins.Trial} {
			if kind == plugins.Trial && c.by != state.Policy {
				continue
			}
			given := newCase(c.asks...)
			given.By, given.Kind, given.Entry.Limits.ShrinkDelay, given.Entry.Limits.TrialsPerDay = c.by, kind, 0, 5
			c.edit(&given)
			v, _ := given.review(state.ShrinkWindow{})
			if !slices.Equal(v.Targets, c.given) || v.Reason != c.reason || !strings.Contains(v.Text, c.text) {
				t.Errorf("%s, %s: got %+v", name, kind, v)
			}
		}
	}
}
