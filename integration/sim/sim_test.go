package sim

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const ms = time.Millisecond

func bolt(name, input string, executors int, cost time.Duration) Component {
	return Component{
		Name:        name,
		Inputs:      []string{input},
		Grouping:    "shuffle",
		Executors:   executors,
		Cost:        cost,
		CPU:         1,
		Selectivity: 1,
	}
}

func chain(name string, rate float64, bolts ...Component) Topology {
	source := Component{Name: "source", Executors: 1, Cost: time.Microsecond, Selectivity: 1}
	return Topology{
		Name:       name,
		Workers:    1,
		MaxPending: 1000,
		Load:       Load{Points: []Point{{0, rate}}},
		Components: append([]Component{source}, bolts...),
	}
}

func start(edit func(*Cluster), topologies ...Topology) *Engine {
	c := Cluster{Duration: time.Hour, Interval: 10 * time.Second, RestartPause: 30 * time.Second}
	if edit != nil {
		edit(&c)
	}
	return New(c, topologies, time.Unix(0, 0))
}

// look observes until a second, and returns the last snapshot's first topology.
func look(t *testing.T, e *Engine, second time.Duration) *instrumentation.Topology {
	t.Helper()
	for {
		snapshot, err := e.Observe(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if e.Elapsed() >= second*time.Second {
			return &snapshot.Topologies[0]
		}
	}
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 0.005*want+1e-9) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func resize(e *Engine, from, to float64) error {
	return e.Apply(context.Background(), engine.Change{
		Topology: "job-0",
		Targets:  []instrumentation.Target{{Knob: instrumentation.Executors, Subject: "work", From: from, To: to}},
	})
}

func TestCapacity(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*Component)
		want float64
	}{
		"even":        {func(*Component) {}, 7000},
		"whole tasks": {func(c *Component) { c.Tasks = 12 }, 6000},
		"contention":  {func(c *Component) { c.Contention = 0.1 }, 7000 / 1.6},
		"a hot key":   {func(c *Component) { c.HotKey = 0.3 }, 1000 / 0.4},
		"a limit":     {func(c *Component) { c.RateLimit = 1234 }, 1234},
	} {
		work := bolt("work", "source", 7, ms)
		c.edit(&work)
		job := look(t, start(nil, chain("job", 10_000, work)), 20)
		near(t, name+": throughput", job.Component("source").Activity().Acked, c.want)
		near(t, name+": the busiest executor", job.Component("work").Activity().Busiest.Or(0), 1)
	}
}

func TestBackpressureHidesDemandFromAllButTheSource(t *testing.T) {
	split := bolt("split", "source", 1, ms/10)
	split.Selectivity = 10
	job := look(t, start(nil, chain("job", 300, split, bolt("work", "split", 1, ms))), 60)
	source := job.Component("source")
	near(t, "offered", source.Source.Offered.Or(0), 300)
	near(t, "emitted", source.Activity().Out, 100)
	near(t, "blocked", source.Activity().Blocked.Or(0), 1)
	near(t, "backlog", source.Source.Backlog.Or(0), 200*60-1000)
	// 7,000 were read, which had all come by 23.3 s.
	near(t, "backlog age", source.Source.BacklogAge.Or(0).Seconds(), 60-7000.0/300)
	near(t, "split's useful time", job.Component("split").Activity().Useful.Or(0), 0.01)
	near(t, "work's queue", job.Component("work").Activity().Queue.Or(0), 10_000)
	// Little's law, for 1,000 in flight.
	near(t, "latency", job.Latency.Quantile(0.5).Or(0).Seconds(), 10)
}

func TestOnlyTheSpoutsBehindABottleneckAreHeldBack(t *testing.T) {
	job := chain("job", 2000, bolt("slow", "source", 1, ms))
	job.Components = append(
		job.Components,
		Component{Name: "other", Executors: 1, Cost: time.Microsecond, Selectivity: 1},
		bolt("fast", "other", 4, ms),
	)
	seen := look(t, start(nil, job), 20)
	near(t, "the held spout", seen.Component("source").Activity().Out, 1000)
	near(t, "the free spout", seen.Component("other").Activity().Out, 2000)
}

func TestTopologiesShareANodesCores(t *testing.T) {
	e := start(func(c *Cluster) { c.Nodes = &Nodes{Count: 1, Cores: 2} },
		chain("job", 9000, bolt("work", "source", 4, ms)), chain("light", 200, bolt("work", "source", 1, ms)))
	work := look(t, e, 30).Component("work").Activity()
	// The light one needs less than its share, and gets all of that.
	near(t, "throughput", work.In, 1800)
	near(t, "useful time, which includes waiting for a core", work.Useful.Or(0), 1)
	near(t, "the light one's backlog", e.Scores()["light"].PeakBacklog, 0)
}

func TestARestartPausesAndIsScored(t *testing.T) {
	job := chain("job", 1000, bolt("work", "source", 2, ms))
	job.Goal.BacklogAge = 20 * time.Second
	e := start(func(c *Cluster) { c.WarmUp, c.Duration = 10*time.Second, 370*time.Second }, job)
	look(t, e, 10)
	if err := resize(e, 1, 4); !errors.Is(err, engine.ErrOutdated) {
		t.Errorf("a stale change: %v", err)
	}
	if err := resize(e, 2, 4); err != nil {
		t.Fatal(err)
	}
	down := look(t, e, 30)
	if down.Phase != instrumentation.Restarting || down.Component("work").Activity().Coverage != 0 {
		t.Errorf("during the pause: %+v", down)
	}
	near(t, "uptime", look(t, e, 50).Component("work").Executors[0].Uptime.Or(0).Seconds(), 10)
	look(t, e, 500)
	score := e.Scores()["job"]
	near(t, "restarts", float64(score.Restarts), 1)
	near(t, "executor-hours", score.ExecutorHours, 0.5)
	near(t, "core-hours", score.CoreHours, 0.1)
	near(t, "peak backlog", score.PeakBacklog, 30_000)
	// The oldest tuple is over 20 s old for the pause's last 10 s, and 2 s of catching up.
	near(t, "violation", score.Violation.Seconds(), 12)
}

func TestFaults(t *testing.T) {
	faulty := func(f Fault) *Engine {
		f.At, f.Factor = 20*time.Second, 3
		return start(func(c *Cluster) { c.Faults = []Fault{f} }, chain("job", 200, bolt("work", "source", 2, ms)))
	}
	work := func(e *Engine, second time.Duration) instrumentation.Activity {
		return look(t, e, second).Component("work").Activity()
	}

	for _, kind := range []FaultKind{MetricsLost, CountersReset, WorkerKilled} {
		e := faulty(Fault{Kind: kind, For: 20 * time.Second, Component: "work"})
		before, during, after := work(e, 20), work(e, 40), work(e, 60)
		if before.Coverage != 1 || during.Coverage != 0 || after.Coverage != 1 {
			t.Errorf("%s: coverage %v, %v, %v", kind, before.Coverage, during.Coverage, after.Coverage)
		}
		if stopped := e.Scores()["job"].PeakBacklog > 0; stopped != (kind == WorkerKilled) {
			t.Errorf("%s: %+v", kind, e.Scores())
		}
	}
	near(t, "a frozen reading's age", work(faulty(Fault{Kind: MetricsFrozen, For: time.Hour}), 60).Age.Seconds(), 40)
	near(t, "a slow executor",
		work(faulty(Fault{Kind: SlowExecutor, For: time.Hour, Component: "work"}), 60).Busiest.Or(0), 0.3)
	near(t, "another topology's fault",
		work(faulty(Fault{Kind: MetricsLost, For: time.Hour, Topology: "other"}), 60).Coverage, 1)

	e := faulty(Fault{Kind: ReplyLost})
	look(t, e, 100)
	err := resize(e, 2, 3)
	if !errors.Is(err, engine.ErrOutcomeUnknown) || len(look(t, e, 200).Component("work").Executors) != 3 ||
		resize(e, 3, 4) != nil {
		t.Errorf("a lost reply: %v", err)
	}
}

func TestASeedFixesTheLoadWhateverThePolicyDoes(t *testing.T) {
	offered := func(seed int64, meddle bool) float64 {
		job := chain("job", 20, bolt("work", "source", 2, ms))
		job.Load.Poisson = true
		e := start(func(c *Cluster) { c.Seed = seed }, job)
		look(t, e, 10)
		if meddle {
			_ = resize(e, 2, 5)
		}
		return look(t, e, 100).Component("source").Source.Offered.Or(0)
	}
	if a, b, c := offered(1, false), offered(1, true), offered(2, false); a != b || a == c {
		t.Errorf("offered %v, %v and %v", a, b, c)
	}
}

func TestATraceIsInterpolated(t *testing.T) {
	l := Load{Points: []Point{{-time.Minute, 0}, {time.Minute, 120}}, Interpolate: true}
	near(t, "between rows", l.Rate(15*time.Second), 75)
	near(t, "after the last", l.Rate(time.Hour), 120)
}

// Whatever the graph, load and noise: no tuple is lost or made, no node works
// beyond its cores, shares stay shares, and a second run is the same.
func TestRandomScenariosKeepTheirBooks(t *testing.T) {
	for seed := range uint64(40) {
		var runs [2][]instrumentation.Snapshot
		for run := range runs {
			random := rand.New(rand.NewPCG(seed, 0))
			job := chain("job", 5000*random.Float64())
			for i := range 1 + random.IntN(4) {
				b := bolt(string(rune('a'+i)), job.Components[random.IntN(i+1)].Name, 1+random.IntN(6),
					time.Duration(1+random.IntN(int(ms))))
				b.Selectivity, b.CPU, b.Tasks = 3*random.Float64(), random.Float64(), 12*random.IntN(2)
				b.HotKey = random.Float64() * float64(random.IntN(2))
				job.Components = append(job.Components, b)
			}
			e := start(func(c *Cluster) { c.Nodes, c.Noise = &Nodes{Count: 1, Cores: 1}, 0.05*float64(seed%2) }, job)
			var acked float64
			for range 12 {
				snapshot, _ := e.Observe(t.Context())
				runs[run] = append(runs[run], snapshot)
				acked += 10 * snapshot.Topologies[0].Components[0].Activity().Acked
				for _, c := range snapshot.Topologies[0].Components {
					if a := c.Activity(); !(math.Abs(a.Useful.Or(9)+a.Idle.Or(9)+a.Blocked.Or(9)-1) < 1e-9) {
						t.Fatalf("seed %d: %+v", seed, a)
					}
				}
			}
			// Noise is in the readings, and so in this sum: 5% in each of 12 windows makes 1.5%.
			if all, want := acked+e.jobs[0].spouts[0].queue.waiting, 120*job.Load.Points[0].Rate; seed%2 == 0 {
				near(t, "acked and waiting", all, want)
			} else if all == want || math.Abs(all-want) > 0.06*want {
				t.Errorf("seed %d: %v are acked and waiting, of %v", seed, all, want)
			}
			if cores := e.Scores()["job"].CoreHours * 30; cores > 1.01 {
				t.Fatalf("seed %d: %v cores of 1", seed, cores)
			}
		}
		if !reflect.DeepEqual(runs[0], runs[1]) {
			t.Fatalf("seed %d: two runs differ", seed)
		}
	}
}

func TestInRealTimeItCatchesUpWithTheClock(t *testing.T) {
	e := start(nil, chain("job", 100, bolt("work", "source", 1, ms)))
	var now time.Time
	e.FollowClock(func() time.Time { return now })
	// The caller starts late, looks on time, is stopped for two minutes, and looks on time again.
	for _, c := range []struct{ at, want int64 }{{47, 47}, {57, 57}, {184, 177}, {187, 187}} {
		now = time.Unix(c.at, 0)
		snapshot, err := e.Observe(t.Context())
		if err != nil || snapshot.TakenAt.Unix() != c.want {
			t.Errorf("at %d: taken at %d, want %d: %v", c.at, snapshot.TakenAt.Unix(), c.want, err)
		}
	}
	if e.Elapsed() != 150*time.Second {
		t.Errorf("the scenario is at %s", e.Elapsed())
	}
}

func TestAThroughputGoalIsMissedFromTheFirstSecond(t *testing.T) {
	job := chain("job", 1100, bolt("work", "source", 1, ms))
	job.Goal.Throughput = 1100
	e := start(nil, job)
	look(t, e, 100)
	if got := e.Scores()["job"].Violation; got != 100*time.Second {
		t.Errorf("it is missed for %s", got)
	}
}
