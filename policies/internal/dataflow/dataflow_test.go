package dataflow

import (
	"cmp"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

const window = 10 * time.Second

// chain is a spout that emits some rate, "split" that emits three tuples for each, and "count".
// A tuple costs each bolt a millisecond, and each has four executors.
func chain(rate float64) *instrumentation.Topology {
	t := &instrumentation.Topology{
		ID: "job-1", Phase: instrumentation.Running, Workers: []instrumentation.Worker{{ID: "w"}},
	}
	add := func(name, from string, input, output float64, executors int) {
		n := float64(executors)
		r := &instrumentation.Reading{
			Window: window, Useful: instrumentation.Known(input / 1000 / n), Blocked: instrumentation.Known(0.0),
			Out: []instrumentation.Flow{{Component: name, Rate: output / n}},
		}
		c := instrumentation.Component{
			Name: name, Role: instrumentation.Spout,
			Executors: slices.Repeat([]instrumentation.Executor{{Reading: r}}, executors),
		}
		if from != "" {
			c.Role, r.In = instrumentation.Bolt, []instrumentation.Flow{{Component: from, Rate: input / n}}
			t.Edges = append(t.Edges, instrumentation.Edge{From: from, To: name, Grouping: instrumentation.Shuffle})
		}
		t.Components = append(t.Components, c)
	}
	add("source", "", 0, rate, 1)
	add("split", "source", rate, 3*rate, 4)
	add("count", "split", 3*rate, 0, 4)
	return t
}

func spoutReading(t *instrumentation.Topology) *instrumentation.Reading {
	return t.Components[0].Executors[0].Reading
}

// clockedObserver shows an observer one view in each window.
type clockedObserver struct {
	Observer
	now time.Time
}

func (o *clockedObserver) plan(t *instrumentation.Topology) (*Plan, plugins.Proposal) {
	o.now = cmp.Or(o.now, time.Unix(1e9, 0)).Add(window)
	g, _, hold := o.Observe(t, sizing.Cluster{}, o.now)
	if g == nil {
		return nil, hold
	}
	return o.MakePlan(g, sizing.Cluster{}, Margins{Target: 0.8, High: 0.85, GrowthStep: 2}, func(*Plan) {})
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-6 }

func TestTheDemandAndTheWorkThatItMakes(t *testing.T) {
	block := func(t *instrumentation.Topology) { spoutReading(t).Blocked = instrumentation.Known(0.5) }
	for name, c := range map[string]struct {
		rate              float64
		edit              func(*instrumentation.Topology)
		basis             Basis
		demand            float64
		behind, mayShrink bool
	}{
		"a free spout": {1000, func(*instrumentation.Topology) {}, Emitting, 1000, false, true},
		"a known source": {1000, func(t *instrumentation.Topology) {
			t.Components[0].Source = instrumentation.Source{
				Offered: instrumentation.Known(5000.0), Backlog: instrumentation.Known(1e5),
			}
		}, Gauged, 5000, true, true},
		"held back, with a goal": {1000, func(t *instrumentation.Topology) {
			block(t)
			t.Goal.Throughput = 4000
		}, FromGoal, 4000, true, true},
		"held back by a saturated bolt": {1300, block, LowerBound, 2600, true, false},
		"held back by nothing in sight": {1000, block, Stuck, 1000, true, false},
	} {
		topology := chain(c.rate)
		c.edit(topology)
		p, hold := new(clockedObserver).plan(topology)
		if p == nil {
			t.Fatalf("%s: %s", name, hold.Text)
		}
		if s := p.Sources[0]; s.Basis != c.basis || !near(s.Demand, c.demand) || p.Behind() != c.behind ||
			p.MayShrink() != c.mayShrink {
			t.Errorf("%s: got %+v, and may shrink: %v", name, s, p.MayShrink())
		}
		if split, count := p.Stages[1].Work, p.Stages[2].Work; !near(split, c.demand/1000) ||
			!near(count, 3*c.demand/1000) {
			t.Errorf("%s: the work is %v and %v", name, split, count)
		}
	}
}

func TestThereIsNoPlanFromUnusableReadings(t *testing.T) {
	for want, edit := range map[plugins.Reason]func(*instrumentation.Topology){
		plugins.NoData:      func(t *instrumentation.Topology) { t.Components[2].Executors[3].Reading = nil },
		reasonTuplesFailing: func(t *instrumentation.Topology) { spoutReading(t).Failed = 600 },
		plugins.Unmeasurable: func(t *instrumentation.Topology) {
			for i := range t.Components {
				t.Components[i].Unmeasurable = "it has threads of its own"
			}
		},
		reasonUnboundedCycle: func(t *instrumentation.Topology) {
			t.Edges = append(t.Edges,
				instrumentation.Edge{From: "split", To: "split", Grouping: instrumentation.Shuffle})
		},
	} {
		topology := chain(1000)
		edit(topology)
		if p, hold := new(clockedObserver).plan(topology); p != nil || hold.Reason != want {
			t.Errorf("got [%s] %s, want %s", hold.Reason, hold.Text, want)
		}
	}
}

func TestTheAverageSmoothsNoiseAndFollowsAJump(t *testing.T) {
	var o clockedObserver
	for _, step := range []struct {
		rate, mean float64
		windows    time.Duration
		straddles  bool
	}{
		{1000, 1000, 1, false}, {1100, 1050, 2, false}, {960, 1020, 3, false}, {500, 500, 1, true}, {300, 300, 1, true},
		{310, 310, 1, false},
	} {
		o.plan(chain(step.rate))
		// The same reading again counts for nothing.
		o.Observe(chain(step.rate), sizing.Cluster{}, o.now)
		if a := o.Average; !near(a.Stages[0].Offered, step.mean) || a.Window != step.windows*window ||
			a.Straddles != step.straddles {
			t.Errorf("%+v: got %v over %s, and straddles: %v", step, a.Stages[0].Offered, a.Window, a.Straddles)
		}
	}
}

func TestTheBacklogOfARestartIsNotTakenForDemand(t *testing.T) {
	var o clockedObserver
	o.plan(chain(1000))
	o.plan(&instrumentation.Topology{Phase: instrumentation.Restarting})
	catchingUp := chain(1300)
	spoutReading(catchingUp).Blocked = instrumentation.Known(0.5)
	// The pause left 12,500 tuples with the margin, which take five windows at 300 a second.
	want := append(slices.Repeat([]Basis{BeforeRestart}, 5), LowerBound)
	var got []Basis
	for range want {
		p, _ := o.plan(catchingUp)
		got = append(got, p.Sources[0].Basis)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAStageAtItsTasksLetsThroughOnlyPartOfTheDemand(t *testing.T) {
	topology := chain(1000)
	topology.Components[0].Source = instrumentation.Source{
		Offered: instrumentation.Known(4000.0), Backlog: instrumentation.Known(1e5),
	}
	topology.Components[2].Tasks = 4
	p, _ := new(clockedObserver).plan(topology)
	if got := p.Explain(); !near(p.Passes[0], 1.0/3) || got.Reason != plugins.TaskCeiling || len(got.Targets) > 0 {
		t.Errorf("%v passes: %+v", p.Passes[0], got)
	}
}

func TestFitTakesTheFewestExecutorsThatDivideTheTasks(t *testing.T) {
	split := Split{
		Split: sizing.Split{Tasks: 12}, Tolerance: 1, Min: 1, Max: 12, Slowdown: func(int) float64 { return 1 },
	}
	for work, want := range map[float64]int{0.1: 1, 3: 3, 3.1: 4, 4.1: 6, 6.1: 12, 50: 12} {
		if got := split.Fit(work); got != want {
			t.Errorf("%v executors' worth: got %d, want %d", work, got, want)
		}
	}
}

func TestContentionIsFoundFromAResize(t *testing.T) {
	const c Contention = 0.1
	if got := c.Slowdown(1, 11); !near(got, 2) || !near(c.Marginal(11), 0.05) {
		t.Errorf("eleven executors pay %v times as much, and one more adds %v", got, c.Marginal(11))
	}
	for ratio, want := range map[float64]Contention{c.Slowdown(4, 8): c, 0.9: 0, 2: 0, 3: 0} {
		if got := FitContention(4, 8, ratio); !near(float64(got), float64(want)) {
			t.Errorf("%v times the cost: got %v, want %v", ratio, got, want)
		}
	}
}
