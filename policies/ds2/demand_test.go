package ds2_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

func TestABacklogIsDrainedWithinCatchUp(t *testing.T) {
	w := wordCount(t, 1000)
	w.settle()
	w.stage("source").backlog = 30_000
	want(t, w.step(), "catching_up", nil)
	// 300,000 in five minutes is as much again.
	w.stage("source").backlog = 300_000
	want(t, w.step(), plugins.Underprovisioned, sizes{"split": 9, "count": 6})
	w.options["catch_up"] = "0s"
	want(t, w.step(), "catching_up", nil)
	w.stage("source").backlog = 0
	want(t, w.step(), plugins.Overprovisioned, sizes{"split": 5, "count": 4})
}

func TestTheBacklogOfTheRestartItselfCounts(t *testing.T) {
	w := wordCount(t, 1000)
	w.options["catch_up"] = "1m"
	w.edit = func(s *instrumentation.Snapshot) {
		s.Topologies[0].Restart.Pause = instrumentation.Known(30 * time.Second)
	}
	// 7,500 waiting and 30,000 more, in a minute, on top of 1000/s.
	want(t, w.step(), plugins.Underprovisioned, sizes{"split": 8, "count": 5})
}

func TestAHeldBackSpoutIsSizedForTheGoal(t *testing.T) {
	w := wordCount(t, 1e6)
	w.stage("source").noGauge = true
	w.edit = func(s *instrumentation.Snapshot) { s.Topologies[0].Goal.Throughput = 1000 }
	want(t, w.step(), plugins.Underprovisioned, sizes{"split": 5, "count": 4}, "the goal asks 1000/s")
	want(t, w.step(), plugins.Steady, nil)
	w.stage("source").offered = 200
	want(t, w.step(), plugins.Overprovisioned, sizes{"split": 1, "count": 1}, "emits 200/s")
}

func TestWithNeitherGaugeNorGoalItGrowsInBoundedSteps(t *testing.T) {
	w := wordCount(t, 1500)
	w.stage("source").noGauge, w.stage("count").executors = true, 9
	want(t, w.step(), "demand_lower_bound", sizes{"split": 3}, "only a lower bound", "500/s")
	want(t, w.step(), "demand_lower_bound", sizes{"split": 8})
	want(t, w.step(), plugins.Overprovisioned, sizes{"count": 5})
}

func TestTheBacklogOfARestartIsNotTakenForDemand(t *testing.T) {
	for _, goal := range []float64{0, 3000} {
		w := wordCount(t, 1000)
		w.options["confirm"] = "15s"
		w.stage("source").noGauge, w.stage("split").executors, w.stage("count").executors = true, 10, 10
		w.edit = func(s *instrumentation.Snapshot) { s.Topologies[0].Goal.Throughput = goal }
		if restarts := w.live(2 * time.Hour); restarts != 1 || w.stage("split").executors != 5 {
			t.Errorf("goal %v: %d restarts, to %+v", goal, restarts, w.stages)
		}
		// A real rise is still followed, overshoots, and settles.
		w.stage("source").offered = 2000
		w.live(time.Hour)
		if restarts := w.live(2 * time.Hour); restarts != 0 || w.stage("split").executors != 10 ||
			w.stage("source").backlog > 1 {
			t.Errorf("goal %v: %d restarts, to %+v", goal, restarts, w.stages)
		}
	}
}

func TestARiseDuringARestartIsFoundOnceTheRestartIsWorkedOff(t *testing.T) {
	w := wordCount(t, 1000)
	w.stage("source").noGauge, w.stage("split").executors, w.stage("count").executors = true, 10, 10
	if restarts := w.live(10 * time.Minute); restarts != 1 {
		t.Fatalf("%d restarts", restarts)
	}
	w.stage("source").offered = 2000
	want(t, w.ask(), "catching_up", nil, "work off a restart", "demand was 1000/s")
	w.live(5 * time.Minute)
	if w.stage("split").executors < 10 {
		t.Errorf("sizes %+v", w.stages)
	}
}

func TestARepeatedReadingConfirmsNothing(t *testing.T) {
	w := wordCount(t, 150)
	w.options["confirm"] = "15s"
	// Readings cover a minute, and each is shown six times.
	minute := func(offered float64, reason plugins.Reason, targets sizes) {
		t.Helper()
		w.stage("source").offered = offered
		for i := range time.Duration(6) {
			w.edit = func(s *instrumentation.Snapshot) {
				for _, c := range s.Topologies[0].Components {
					eachReading(c.Name, func(r *instrumentation.Reading) { r.Window, r.Age = time.Minute, i*window })(s)
				}
			}
			want(t, w.ask(), reason, targets)
		}
	}
	minute(150, plugins.Steady, nil)
	minute(600, "confirming", nil)
	minute(1000, plugins.Underprovisioned, sizes{"split": 5, "count": 4})
}

func TestASpoutAtItsPendingLimitGetsNoExecutors(t *testing.T) {
	w := wordCount(t, 100)
	w.stage("source").noGauge, w.stage("count").executors = true, 9
	w.edit = eachReading("source", func(r *instrumentation.Reading) {
		r.Idle, r.Blocked, r.AtPendingLimit = instrumentation.Known(0.0), instrumentation.Known(0.99),
			instrumentation.Known(0.99)
	})
	want(t, w.step(), "pending_limit", nil, "topology.max.spout.pending")
}

func TestCoarseReadingsTakeASaturatedBoltToHoldItsSpoutBack(t *testing.T) {
	w := wordCount(t, 1000)
	w.stage("source").noGauge = true
	coarse := func(r *instrumentation.Reading) {
		*r = instrumentation.Reading{Origin: instrumentation.Coarse, Window: r.Window, Out: r.Out}
	}
	w.edit = eachReading("source", coarse)
	want(t, w.ask(), "demand_lower_bound", sizes{"split": 3, "count": 2})

	// While the queue still fills, the spout's rate is the true demand.
	w.edit = eachReading("source", func(r *instrumentation.Reading) { coarse(r); r.Out[0].Rate = 1000 })
	want(t, w.ask(), plugins.Underprovisioned, sizes{"split": 5, "count": 4})
}

func TestASaturatedSpoutGrowsUpToItsPartitions(t *testing.T) {
	w := newWorld(t, stage{name: "source", executors: 1, tasks: 8, cost: ms, offered: 990},
		stage{name: "sink", executors: 1, cost: time.Microsecond, inputs: from("source")})
	want(t, w.step(), plugins.Underprovisioned, sizes{"source": 2})
	w.stage("source").offered = 3000
	want(t, w.step(), plugins.Underprovisioned, sizes{"source": 4})
	w.stage("source").offered = 9000
	w.edit = func(s *instrumentation.Snapshot) {
		s.Topologies[0].Components[0].Source.Partitions = instrumentation.Known(4)
	}
	want(t, w.step(), plugins.ExternalLimit, nil, "4 partitions")
}

func TestASpoutThatWaitsForItsSourceIsNeitherGrownNorShrunk(t *testing.T) {
	w := newWorld(t, stage{name: "source", executors: 3, tasks: 8, cost: 10 * time.Microsecond, offered: 1000},
		stage{name: "sink", executors: 1, cost: time.Microsecond, inputs: from("source")})
	w.edit = eachReading("source", func(r *instrumentation.Reading) { r.SourceWait = r.Idle })
	want(t, w.step(), plugins.Steady, nil)
}

func TestASlowSourceIsSizedByWhatItsBacklogShows(t *testing.T) {
	w := newWorld(t, stage{name: "source", executors: 1, tasks: 8, cost: ms, offered: 990},
		stage{name: "sink", executors: 1, cost: time.Microsecond, inputs: from("source")})
	w.edit = eachReading("source", func(r *instrumentation.Reading) {
		r.Useful, r.Idle = instrumentation.Known(0.01), instrumentation.Known(0.99)
		r.SourceWait = r.Idle
	})
	for range 6 {
		want(t, w.ask(), plugins.Steady, nil)
	}
	w.edit = nil
	want(t, w.ask(), plugins.Underprovisioned, sizes{"source": 2})
}

func TestMissingOrDoubtfulReadingsNeverShrink(t *testing.T) {
	for name, c := range map[string]struct {
		edit   func(*instrumentation.Snapshot)
		reason plugins.Reason
	}{
		"a silent executor": {
			func(s *instrumentation.Snapshot) { s.Topologies[0].Component("split").Executors[3].Reading = nil },
			plugins.NoData,
		},
		"not running": {
			func(s *instrumentation.Snapshot) { s.Topologies[0].Phase = instrumentation.WarmingUp }, plugins.NoData,
		},
		"failing tuples": {
			eachReading("source", func(r *instrumentation.Reading) { r.Failed = 50 }), plugins.Steady,
		},
		"a stuck bolt": {
			eachReading("count", func(r *instrumentation.Reading) { r.In, r.TaskIn = nil, nil }), plugins.Steady,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := wordCount(t, 100)
			w.stage("split").executors = 10
			w.edit = c.edit
			want(t, w.ask(), c.reason, nil)
		})
	}
}

func TestReplaysAreNotTakenForDemand(t *testing.T) {
	w := wordCount(t, 1000)
	w.stage("source").noGauge = true
	w.edit = eachReading("source", func(r *instrumentation.Reading) { r.Failed = 250 })
	want(t, w.step(), "tuples_failing", nil, "emits 250/s and 250/s fail")
}

func TestAnIdleTopologyShrinksToOne(t *testing.T) {
	w := wordCount(t, 0)
	w.stage("split").executors = 10
	want(t, w.step(), plugins.Overprovisioned, sizes{"split": 1})
}

func TestAnUnmeasurableStageIsLeftAloneButPassesItsLoadOn(t *testing.T) {
	w := wordCount(t, 1000)
	w.stage("split").executors = 30
	w.edit = func(s *instrumentation.Snapshot) {
		s.Topologies[0].Component("split").Unmeasurable = "it works in a subprocess"
	}
	p := w.step()
	want(t, p, plugins.Underprovisioned, sizes{"count": 4})
	if f := p.Findings[1]; f.Reason != plugins.Unmeasurable || f.Executors != 30 {
		t.Errorf("finding %+v", f)
	}
}

func TestAnExecutorThatGetsMoreThanItsShareIsNamed(t *testing.T) {
	w := wordCount(t, 250)
	w.stage("split").executors = 4
	w.edit = func(s *instrumentation.Snapshot) {
		s.Topologies[0].Components[0].Source = instrumentation.Source{
			Offered: instrumentation.Known(600.0), Backlog: instrumentation.Known(5000.0),
		}
		for i, e := range s.Topologies[0].Component("split").Executors {
			share := map[bool]float64{true: 1}[i == 0]
			e.Reading.Useful, e.Reading.In[0].Rate = instrumentation.Known(share), 250*share
		}
	}
	w.stage("count").executors = 2
	want(t, w.step(), "uneven_load", nil, "more than its share")
}

func TestAChangeWaitsForAWindowThatSawOnlyTheNewLoad(t *testing.T) {
	w := wordCount(t, 150)
	w.options["confirm"] = "15s"
	want(t, w.step(), plugins.Steady, nil)
	w.stage("source").offered = 900 // the step came a little into this window
	want(t, w.step(), "confirming", nil)
	w.stage("source").offered = 1000
	want(t, w.step(), plugins.Underprovisioned, sizes{"split": 5, "count": 4}, "offered 1000/s")
}

func TestGrowthThatIsNotUrgentWaitsForMoreReadings(t *testing.T) {
	w := wordCount(t, 1200)
	w.options["confirm"] = "15s"
	w.stage("split").executors, w.stage("count").executors = 5, 4
	for range 4 {
		want(t, w.step(), "confirming", nil)
	}
	want(t, w.step(), plugins.Underprovisioned, sizes{"split": 6})
}

func TestADayOfNoiseChangesNothing(t *testing.T) {
	w := wordCount(t, 1000)
	// Without a goal its band ends at 85%, which this noise reaches.
	w.edit = func(s *instrumentation.Snapshot) { s.Topologies[0].Goal.BacklogAge = time.Minute }
	w.settle()
	w.options["confirm"] = "15s"
	random := rand.New(rand.NewPCG(1, 2))
	noise := func() float64 { return 1 + 0.05*random.NormFloat64() }
	for cycle := range 8640 {
		w.stage("source").offered = 1000 * noise()
		w.stage("split").cost = time.Duration(float64(4*ms) * noise())
		if p := w.step(); len(p.Targets) > 0 {
			t.Fatalf("cycle %d: %s", cycle, p.Text)
		}
	}
}
