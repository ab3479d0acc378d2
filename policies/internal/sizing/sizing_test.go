package sizing

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// withBolt returns a topology of the bolt "work", whose executors are all saturated and share a rate.
func withBolt(
	executors, tasks int,
	rate float64,
	grouping instrumentation.Grouping,
) (*instrumentation.Topology, *instrumentation.Component) {
	work := instrumentation.Component{Name: "work", Role: instrumentation.Bolt, Tasks: tasks}
	for range executors {
		r := &instrumentation.Reading{
			Origin: instrumentation.Exact, Useful: instrumentation.Known(1.0),
			In: []instrumentation.Flow{{Rate: rate / float64(executors)}},
		}
		work.Executors = append(work.Executors, instrumentation.Executor{Worker: "w", Reading: r})
	}
	t := &instrumentation.Topology{
		Phase: instrumentation.Running, Components: []instrumentation.Component{work},
		Workers: []instrumentation.Worker{{ID: "w"}},
		Knobs:   []instrumentation.Knob{instrumentation.Executors, instrumentation.Workers, instrumentation.Width},
		Edges:   []instrumentation.Edge{{From: "source", To: "work", Grouping: grouping}},
	}
	return t, &t.Components[0]
}

func TestBoundsAreTheTightestOfTheLimitsTasksAndPartitions(t *testing.T) {
	for name, c := range map[string]struct {
		edit      func(*instrumentation.Topology, *instrumentation.Component)
		low, high int
	}{
		"tasks":    {func(*instrumentation.Topology, *instrumentation.Component) {}, 1, 8},
		"no tasks": {func(_ *instrumentation.Topology, c *instrumentation.Component) { c.Tasks = 0 }, 1, Unbounded},
		"partitions": {
			func(_ *instrumentation.Topology, c *instrumentation.Component) {
				c.Source.Partitions = instrumentation.Known(6)
			}, 1, 6,
		},
		"limits": {
			func(t *instrumentation.Topology, _ *instrumentation.Component) {
				t.Limits.Executors = instrumentation.Range{Min: 2, Max: 5}
			}, 2, 5,
		},
		"excluded": {
			func(t *instrumentation.Topology, _ *instrumentation.Component) { t.Limits.Excluded = []string{"work"} }, 4,
			4,
		},
		"spares": {func(_ *instrumentation.Topology, c *instrumentation.Component) { c.Spare = true }, 4, 8},
	} {
		topology, work := withBolt(4, 8, 100, instrumentation.Shuffle)
		c.edit(topology, work)
		if low, high := Bounds(topology, work); low != c.low || high != c.high {
			t.Errorf("%s: got %d to %d, want %d to %d", name, low, high, c.low, c.high)
		}
	}
}

func TestTheBusiestExecutorsShareAtEachSize(t *testing.T) {
	skewed := []float64{700, 100, 100, 100}
	for name, c := range map[string]struct {
		tasks    int
		grouping instrumentation.Grouping
		taskIn   []float64
		want     []float64
	}{
		"no tasks":                 {0, instrumentation.Shuffle, nil, []float64{1, 0.5, 1.0 / 3, 0.25}},
		"whole tasks":              {4, instrumentation.Shuffle, skewed, []float64{1, 0.5, 0.5, 0.25}},
		"a hot task":               {4, instrumentation.Fields, skewed, []float64{1, 0.8, 0.8, 0.7}},
		"a hot key, with no tasks": {0, instrumentation.Fields, skewed, []float64{1, 0.8, 0.6 + 0.4/3, 0.7}},
		"chance": {
			4, instrumentation.Fields, []float64{0.2, 0.1, 0.1, 0.1}, []float64{1, 0.5, 0.5, 0.25},
		},
		"a global grouping": {4, instrumentation.Global, nil, []float64{1, 1, 1, 1}},
	} {
		topology, work := withBolt(4, c.tasks, 1000, c.grouping)
		split := NewSplit(topology, work, c.taskIn, time.Minute)
		for i, want := range c.want {
			if got := split.Share(i + 1); !(math.Abs(got-want) < 1e-9) {
				t.Errorf("%s, %d executors: got %v, want %v", name, i+1, got, want)
			}
		}
	}
}

func TestASizeBecomesAWidthWithinTheExecutorsStarted(t *testing.T) {
	topology, work := withBolt(8, 8, 800, instrumentation.Shuffle)
	work.Narrowable = true
	topology.Standing = []instrumentation.Target{{Knob: instrumentation.Width, Subject: "work", To: 2}}
	view, widths := Narrowed(topology)
	if narrowed := view.Component("work"); len(narrowed.Executors) != 2 || narrowed.Activity().In != 800 {
		t.Fatalf("the view has %d executors, which take %v", len(narrowed.Executors), narrowed.Activity().In)
	}
	for size, want := range map[float64][]instrumentation.Target{
		6: {{Knob: instrumentation.Width, Subject: "work", From: 2, To: 6}},
		12: {
			{Knob: instrumentation.Width, Subject: "work", From: 2, To: 12},
			{Knob: instrumentation.Executors, Subject: "work", From: 8, To: 12},
		},
	} {
		sizes := []instrumentation.Target{{Knob: instrumentation.Executors, Subject: "work", From: 2, To: size}}
		got := widths.Translate(view, sizes)
		if back := widths.Untranslate(view, got); !slices.Equal(got, want) || !slices.Equal(back, sizes) {
			t.Errorf("%v: got %v, and back %v", size, got, back)
		}
	}
}

func TestAWideningThatBuysNothingIsTakenBack(t *testing.T) {
	// A stage that takes 400 a second at a width of 4 is widened to 8.
	for rate, want := range map[float64]float64{400: 4, 490: 5, 510: 16} {
		var limiter widthLimiter
		var p plugins.Proposal
		for i, width := range []int{4, 8, 8} {
			topology, work := withBolt(width, 32, []float64{400, rate, rate}[i], instrumentation.Shuffle)
			work.Narrowable = true
			p = plugins.Proposal{
				Targets: []instrumentation.Target{{Knob: instrumentation.Width, Subject: "work", To: 16}},
			}
			limiter.Limit(topology, time.Unix(int64(10*i), 0), &p)
		}
		if len(p.Targets) != 1 || p.Targets[0].To != want || (p.Reason == plugins.ExternalLimit) != (want < 16) {
			t.Errorf("at %v a second: got %+v, want a width of %v", rate, p, want)
		}
	}
}

func TestSafeKeepsGrowthAndHoldsWorkersWhoseTuplesMayNotSerialize(t *testing.T) {
	topology, _ := withBolt(2, 8, 100, instrumentation.Shuffle)
	topology.Components = append(topology.Components,
		instrumentation.Component{
			Name: "source", Role: instrumentation.Spout, Executors: make([]instrumentation.Executor, 1),
		})
	grow := instrumentation.Target{Knob: instrumentation.Executors, Subject: "work", From: 2, To: 4}
	wanted := []instrumentation.Target{grow, Workers(topology, 2)}
	if safe, held := Safe(topology, wanted); !slices.Equal(safe, wanted) || held != "" {
		t.Errorf("with sound tuples: got %v, %q", safe, held)
	}
	topology.Edges[0].LocalOnly = "Order is not registered with Kryo"
	if safe, held := Safe(topology, wanted); !slices.Equal(safe, []instrumentation.Target{grow}) ||
		!strings.HasPrefix(held, "It holds at 1 worker") {
		t.Errorf("got %v, %q", safe, held)
	}
}

func TestMemoryPressureGetsWorkersOnceItLasts(t *testing.T) {
	topology, _ := withBolt(4, 4, 100, instrumentation.Shuffle)
	var watch MemoryWatch
	for _, step := range []struct {
		second  int64
		liveMB  float64
		pressed bool
		workers int
	}{{0, 240, true, 1}, {19, 240, true, 1}, {20, 240, true, 2}, {79, 50, true, 1}, {80, 50, false, 1}} {
		topology.Workers[0].Memory = instrumentation.Memory{
			LiveMB: instrumentation.Known(step.liveMB), LimitMB: instrumentation.Known(256.0),
			GC: instrumentation.Known(step.liveMB / 600),
		}
		p, pressed := watch.Check(topology, Cluster{FreeSlots: 8}, time.Unix(step.second, 0))
		if pressed != step.pressed || topology.WorkersAfter(p.Targets) != step.workers {
			t.Errorf("%+v: got %v, %+v", step, pressed, p)
		}
	}
}
