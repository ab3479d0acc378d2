package health

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// pipeline is a spout that is offered some rate, and a bolt that gets through some of it.
func pipeline(offered, done, backlog float64) *instrumentation.Topology {
	stage := func(name string, role instrumentation.Role, r instrumentation.Reading) instrumentation.Component {
		r.Window, r.Useful = 10*time.Second, instrumentation.Known(0.5)
		return instrumentation.Component{Name: name, Role: role, Executors: []instrumentation.Executor{{Reading: &r}}}
	}
	flow := []instrumentation.Flow{{Rate: done}}
	spout := stage("source", instrumentation.Spout, instrumentation.Reading{Out: flow, Acked: done})
	spout.Source = instrumentation.Source{
		Offered: instrumentation.Known(offered), Backlog: instrumentation.Known(backlog),
	}
	return &instrumentation.Topology{
		Phase: instrumentation.Running,
		Components: []instrumentation.Component{
			spout, stage("work", instrumentation.Bolt, instrumentation.Reading{In: flow}),
		},
	}
}

func readingOf(t *instrumentation.Topology, component string) *instrumentation.Reading {
	return t.Component(component).Executors[0].Reading
}

// clockedTrend shows a trend one view every ten seconds.
type clockedTrend struct {
	Trend
	clock time.Time
}

func newClockedTrend() *clockedTrend { return &clockedTrend{clock: time.Unix(1e9, 0)} }

func (c *clockedTrend) see(t *instrumentation.Topology, times int) {
	for range times {
		c.clock = c.clock.Add(10 * time.Second)
		c.Observe(t, c.clock)
	}
}

func TestASampleIsBehindByWhateverCanBeSeen(t *testing.T) {
	unknownSource := func(t *instrumentation.Topology) { t.Component("source").Source = instrumentation.Source{} }
	saturate := func(t *instrumentation.Topology) { readingOf(t, "work").Useful = instrumentation.Known(Saturated) }
	block := func(share float64) func(*instrumentation.Topology) {
		return func(t *instrumentation.Topology) { readingOf(t, "source").Blocked = instrumentation.Known(share) }
	}
	backlog := func(t *instrumentation.Topology) { t.Component("source").Source.Backlog = instrumentation.Known(101.0) }
	queue := func(t *instrumentation.Topology) { readingOf(t, "work").Queue = instrumentation.Known(101.0) }
	onlyOffered := func(rate float64) func(*instrumentation.Topology) {
		return func(t *instrumentation.Topology) {
			t.Component("source").Source = instrumentation.Source{Offered: instrumentation.Known(rate)}
		}
	}
	stall := func(t *instrumentation.Topology) {
		readingOf(t, "source").Acked, readingOf(t, "source").Out = 0, nil
		readingOf(t, "work").Useful = instrumentation.Known(0.0)
	}
	type edits = []func(*instrumentation.Topology)
	for name, c := range map[string]struct {
		edits edits
		want  bool
	}{
		"a batch in transit":                 {nil, false},
		"a backlog":                          {edits{backlog}, true},
		"blocked, with no backlog":           {edits{block(0.5)}, false},
		"blocked, with an unknown backlog":   {edits{unknownSource, block(0.5)}, true},
		"saturated, with a free spout":       {edits{unknownSource, block(0), saturate}, false},
		"saturated, with an unseen spout":    {edits{unknownSource, saturate}, true},
		"offered more, with room for it":     {edits{onlyOffered(190)}, false},
		"offered more than it could do":      {edits{onlyOffered(210)}, true},
		"offered input, and stalled":         {edits{onlyOffered(100), stall}, true},
		"offered a trickle, and idle":        {edits{onlyOffered(0.5), stall}, false},
		"a queue at a bolt with room":        {edits{queue}, false},
		"a queue at a bolt that's saturated": {edits{queue, saturate}, true},
	} {
		topology := pipeline(100, 100, 100)
		for _, edit := range c.edits {
			edit(topology)
		}
		if s, fault := Take(topology, time.Unix(0, 0)); fault != "" || s.Behind != c.want {
			t.Errorf("%s: got %+v, %q", name, s, fault)
		}
	}
}

func TestUnsoundReadingsGiveNoSample(t *testing.T) {
	for want, edit := range map[string]func(*instrumentation.Component){
		"work has no readings": func(c *instrumentation.Component) {
			c.Executors[0].Reading = nil
		},
		"work has readings for only 1 of 2 executors": func(c *instrumentation.Component) {
			c.Executors = append(c.Executors, instrumentation.Executor{})
		},
		"the readings of work are 16s old": func(c *instrumentation.Component) {
			c.Executors[0].Reading.Age = 16 * time.Second
		},
		"work has the impossible reading -1": func(c *instrumentation.Component) {
			c.Executors[0].Reading.Acked = -1
		},
	} {
		topology := pipeline(100, 100, 0)
		edit(topology.Component("work"))
		if _, fault := Take(topology, time.Unix(0, 0)); fault != want {
			t.Errorf("got %q, want %q", fault, want)
		}
	}
}

func TestReadingsThatAreLostDuringAWarmUpAreAtFault(t *testing.T) {
	trend := newClockedTrend()
	for i, step := range []struct {
		phase instrumentation.Phase
		read  bool
		want  string
	}{
		{instrumentation.Running, true, ""},
		{instrumentation.Restarting, false, ""},
		{instrumentation.WarmingUp, false, ""},
		{instrumentation.WarmingUp, true, ""},
		{instrumentation.WarmingUp, false, "work has no readings"},
		{instrumentation.WarmingUp, false, "work has no readings"},
		{instrumentation.WarmingUp, true, ""},
	} {
		topology := pipeline(100, 100, 0)
		topology.Phase = step.phase
		if !step.read {
			topology.Component("work").Executors[0].Reading = nil
		}
		trend.see(topology, 1)
		if got := trend.Doubt(); got != step.want {
			t.Errorf("step %d: got %q, want %q", i, got, step.want)
		}
	}
}

func TestASpoutThatEmitsMoreThanArrivesMayHaveABacklogThatNothingShows(t *testing.T) {
	for offered, want := range map[float64]bool{0: true, 95: false} {
		trend, topology := newClockedTrend(), pipeline(offered, 100, 0)
		spout := &topology.Components[0]
		spout.Source.Backlog = instrumentation.Maybe[float64]{}
		spout.Executors[0].Reading.Blocked = instrumentation.Maybe[float64]{}
		trend.see(topology, 1)
		if doubt := trend.Doubt(); (doubt != "") != want {
			t.Errorf("at %v/s offered: got %q", offered, doubt)
		}
	}
}

func TestABacklogRecoversOnceItIsWithinTheGoal(t *testing.T) {
	// The backlog is a minute's worth, and falls by 100 a second.
	s, _ := Take(pipeline(100, 200, 12_000), time.Unix(0, 0))
	goal := instrumentation.Goal{BacklogAge: 45 * time.Second}
	drain, _ := s.DrainTime()
	recovery, draining := s.RecoversIn(goal)
	if !draining || drain != 2*time.Minute || recovery != 30*time.Second {
		t.Errorf("it drains in %s, and recovers in %s", drain, recovery)
	}
	meets := func(goal instrumentation.Goal) bool { return s.Shortfall(goal, false) == "" }
	if meets(goal) || !meets(instrumentation.Goal{BacklogAge: time.Minute}) || meets(instrumentation.Goal{}) {
		t.Errorf("it should meet only a goal of a minute: %+v", s)
	}
}

func TestRecentIsTheMedianSinceTheConditionChanged(t *testing.T) {
	trend := newClockedTrend()
	var got []float64
	for _, topology := range []*instrumentation.Topology{
		pipeline(100, 100, 0), pipeline(900, 900, 0), pipeline(110, 110, 0), pipeline(300, 50, 1e4),
	} {
		trend.see(topology, 1)
		// The same reading again counts for nothing.
		trend.Observe(topology, trend.clock)
		s, _ := trend.Recent()
		got = append(got, s.Throughput)
	}
	if want := []float64{100, 500, 110, 50}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	trend.Interrupt()
	if _, known := trend.Recent(); known || trend.LastLoad() != 300 {
		t.Errorf("after an interruption: known is %v, and the last load %v", known, trend.LastLoad())
	}
}

func TestASlowdownIsDegradedUntilItIsTheNorm(t *testing.T) {
	trend := newClockedTrend()
	trend.see(pipeline(100, 100, 0), 40)
	trend.see(pipeline(100, 60, 1e4), 1)
	if !trend.Degraded(trend.clock) {
		t.Error("a fall to 60% is not degraded")
	}
	trend.see(pipeline(100, 60, 1e4), 31)
	if trend.Degraded(trend.clock) {
		t.Error("it is still degraded after five minutes")
	}
}

func TestFailuresAreAnOutageWhileTheyAreNew(t *testing.T) {
	failing := pipeline(100, 100, 0)
	readingOf(failing, "source").Failed = 30
	trend := newClockedTrend()
	trend.see(pipeline(100, 100, 0), 40)
	trend.see(failing, 6)
	if got := trend.Outage(); !strings.HasPrefix(got, "30% of the tuples failed") {
		t.Errorf("at first: got %q", got)
	}
	trend.see(failing, 30)
	if got := trend.Outage(); got != "" {
		t.Errorf("after six minutes: got %q", got)
	}
}
