package sidecar

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// simCluster is a simulated cluster with live knobs under a real loop, which decides each second.
type simCluster struct {
	*sim.Engine
	t       *testing.T
	config  config.Config
	sidecar *stepped
	edit    func(*instrumentation.Snapshot) error
}

func (y *simCluster) Observe(ctx context.Context) (instrumentation.Snapshot, error) {
	snapshot, err := y.Engine.Observe(ctx)
	if y.edit != nil {
		err = y.edit(&snapshot)
	}
	return snapshot, err
}

// computing is named after its class. Its load is given as seconds and rates in turn.
func computing(class string, tasks int, cost time.Duration, load ...float64) sim.Topology {
	t := sim.Topology{
		Name:       class,
		Workers:    1,
		MaxPending: 1000,
		Class:      new(config.Config).ClassOf(config.Class(class)),
		Components: []sim.Component{
			{Name: "source", Executors: 1, Cost: time.Microsecond, Selectivity: 1},
			{
				Name:        "work",
				Inputs:      []string{"source"},
				Grouping:    "shuffle",
				Executors:   1,
				Tasks:       tasks,
				Cost:        cost,
				CPU:         1,
				Selectivity: 1,
			},
		},
	}
	for step := range slices.Chunk(load, 2) {
		t.Load.Points = append(t.Load.Points, sim.Point{At: time.Duration(step[0]) * time.Second, Rate: step[1]})
	}
	return t
}

func newSimCluster(
	t *testing.T,
	policy string,
	options instrumentation.Options,
	nodes *sim.Nodes,
	topologies ...sim.Topology,
) *simCluster {
	y := &simCluster{t: t, config: config.Default()}
	y.Engine = sim.New(
		sim.Cluster{
			Duration:     time.Hour,
			Interval:     time.Second,
			RestartPause: 5 * time.Second,
			LiveKnobs:    true,
			Nodes:        nodes,
			Seed:         1,
		},
		topologies,
		epoch,
	)
	y.config.Interval, y.config.WarmUp, y.config.StateDir, y.config.Recording.MaxMB = time.Second, 0, t.TempDir(), 0
	for _, topology := range topologies {
		entry := config.DefaultTopology(topology.Name)
		entry.Mode, entry.Policy, entry.Options = config.Apply, policy, options
		entry.Class = config.Class(topology.Class.Name)
		y.config.Topologies = append(y.config.Topologies, entry)
	}
	y.start(func(*Options) {})
	return y
}

// start replaces the sidecar, if there is one.
func (y *simCluster) start(edit func(*Options)) {
	if y.sidecar != nil {
		y.sidecar.stop()
	}
	options := Options{Config: y.config, Engine: y, Builtins: testPolicies()}
	edit(&options)
	y.sidecar = startStepped(y.t, options, launchInProcess)
	y.t.Cleanup(y.sidecar.stop)
}

func (y *simCluster) until(second time.Duration) map[string]api.Topology {
	y.t.Helper()
	for y.Elapsed() < second*time.Second {
		check(y.t, y.sidecar.cycle())
	}
	return y.sidecar.status().Topologies
}

func (y *simCluster) wantWidth(second time.Duration, want int) {
	y.t.Helper()
	job := y.until(second)["gold"]
	if got := job.Components[1].Width; got != want {
		y.t.Fatalf("the width after %d s is %d, want %d: %+v", second, got, want, job.Decision)
	}
}

func (y *simCluster) within(what string, got, lowest, highest float64) {
	y.t.Helper()
	if !(got >= lowest && got <= highest) {
		y.t.Errorf("%s is %v, want from %v to %v", what, got, lowest, highest)
	}
}

func TestPoliciesFollowALoadStepByWidth(t *testing.T) {
	for _, c := range []struct {
		policy       string
		options      instrumentation.Options
		narrow, wide int
	}{
		{"ds2", nil, 2, 8},
		{"mpc", nil, 2, 7},
		{"mpc", instrumentation.Options{"rule": "proportional"}, 2, 7},
	} {
		y := newSimCluster(t, c.policy, c.options, nil, computing("gold", 24, 10*time.Millisecond, 0, 100, 30, 600))
		y.wantWidth(30, c.narrow)
		y.within(c.policy+": the rate 3 s after the step", y.until(33)["gold"].Acked.Or(0), 600, 2400)
		y.wantWidth(150, c.wide)
		if score := y.Scores()["gold"]; score.Restarts > 0 || score.Violation > 0 {
			t.Errorf("%s: %+v", c.policy, score)
		}
	}
}

func TestDhalionWidensWithoutItsPause(t *testing.T) {
	y := newSimCluster(t, "dhalion-reactive", instrumentation.Options{"confirm": "3s"}, nil,
		computing("gold", 8, 10*time.Millisecond, 0, 100, 60, 600))
	y.wantWidth(60, 2)
	y.within("the rate", y.until(90)["gold"].Acked.Or(0), 600, 800)
	y.within("the restarts", float64(y.Scores()["gold"].Restarts), 0, 0)
}

func TestOnlyGrowthBeyondTheSparesRestarts(t *testing.T) {
	y := newSimCluster(t, "ds2", nil, nil, computing("gold", 0, 10*time.Millisecond, 0, 100, 30, 4000))
	y.wantWidth(33, 32)
	if job := y.until(90)["gold"]; len(job.Actions) != 1 || job.Executors["work"] < 50 || job.Components[1].Width < 50 {
		t.Errorf("%+v, %+v", job.Components, job.Actions)
	}
}

func TestRestrictionsEndWithWhoeverLooksAfterThem(t *testing.T) {
	narrowed := func() *simCluster {
		y := newSimCluster(t, "mpc", nil, nil, computing("gold", 8, time.Millisecond, 0, 100))
		y.wantWidth(5, 1)
		return y
	}
	y := narrowed()
	for i, want := range []int{8, 1} {
		y.sidecar.setPaused("", i == 0)
		y.wantWidth(time.Duration(6+i), want)
	}

	y = narrowed()
	y.edit = func(s *instrumentation.Snapshot) error {
		s.Topologies[0].Components[0].Executors[0].Reading = nil
		return nil
	}
	y.wantWidth(35, 1)
	y.wantWidth(40, 8)

	y = narrowed()
	y.edit = func(*instrumentation.Snapshot) error { return errors.New("no Nimbus") }
	y.sidecar.ahead.Add(int64(time.Minute))
	_ = y.sidecar.cycle()
	y.edit = nil
	y.wantWidth(7, 8)

	var refusal error
	y = newSimCluster(t, "mpc", nil, nil, computing("gold", 8, time.Millisecond, 0, 100))
	y.start(func(o *Options) { o.Approve = func(context.Context, api.Intent) error { return refusal } })
	y.wantWidth(5, 1)
	refusal = errors.New("no")
	y.edit = func(s *instrumentation.Snapshot) error {
		for _, e := range s.Topologies[0].Components[1].Executors {
			e.Reading.Useful, e.Reading.CPU = instrumentation.Known(1.0), instrumentation.Known(1.0)
		}
		return nil
	}
	y.wantWidth(20, 1)
	y.wantWidth(45, 8)

	y = narrowed()
	y.start(func(o *Options) { o.Config.Topologies[0].Policy = "ds2" })
	y.wantWidth(7, 8)
	history, _ := y.sidecar.History(context.Background(), "gold")
	if len(history.Actions) != 2 || history.Actions[0].Result != instrumentation.Done ||
		history.Actions[1].Reason != "lapsed" {
		t.Errorf("%+v", history)
	}
}

func TestNoKnobIsHeldBeforeItIsInTheJournal(t *testing.T) {
	y := newSimCluster(t, "mpc", nil, nil, computing("gold", 8, time.Millisecond, 0, 100))
	check(t, y.sidecar.sidecar.process.HostJournal.Load().Close())
	if job := y.until(1)["gold"]; job.Decision.Reason != "journal_failed" {
		t.Errorf("%+v", job.Decision)
	}
	y.wantWidth(3, 8)
}

// Each class takes 1.6 of the 4 cores for a minute.
func overloaded(t *testing.T, policy string, top float64) *simCluster {
	var all []sim.Topology
	for _, class := range []string{"gold", "silver", "bronze"} {
		rate := map[bool]float64{true: top, false: 1600}[class == "gold"]
		all = append(all, computing(class, 8, time.Millisecond, 0, 500, 20, rate, 80, 500))
	}
	return newSimCluster(t, policy, nil, &sim.Nodes{Count: 1, Cores: 4}, all...)
}

func TestMPCHasTheLowestClassPay(t *testing.T) {
	y := overloaded(t, "mpc", 1600)
	bronze := y.until(70)["bronze"]
	y.within("bronze's rate", bronze.Acked.Or(0), 500, 800)
	if bronze.Decision.Reason != "cpu_short" || bronze.Workers[0].Cap == 0 || bronze.Components[0].RateLimit == 0 {
		t.Errorf("%+v, %+v, %+v", bronze.Decision, bronze.Workers, bronze.Components[0])
	}
	bronze = y.until(130)["bronze"]
	if bronze.Backlog.Or(1) > 0 || bronze.Workers[0].Cap+bronze.Components[0].RateLimit > 0 {
		t.Errorf("afterwards: %+v", bronze)
	}
	scores := y.Scores()
	y.within("the top classes' violations", (scores["gold"].Violation + scores["silver"].Violation).Seconds(), 0, 0)
	y.within("what the sidecar counted of bronze's", bronze.Class.Violation/scores["bronze"].Violation.Seconds(), 0.9,
		1.1)
}

func TestTheLowestClassKeepsItsFloor(t *testing.T) {
	all := overloaded(t, "mpc", 5000).until(70)
	y := simCluster{t: t}
	y.within("bronze's rate", all["bronze"].Acked.Or(0), 100, 230)
	y.within("what it has in flight", float64(all["bronze"].Components[0].InFlightLimit), 350, 900)
	y.within("gold's rate", all["gold"].Acked.Or(0), 3300, 3800)
}

func TestTheBaselinesShareByWeight(t *testing.T) {
	// Only fair queuing hands on what gold leaves of its half.
	for policy, want := range map[string][2]float64{"wrr": {1333, 667}, "cbwfq": {1600, 800}} {
		y := overloaded(t, policy, 1600)
		all := y.until(70)
		y.within(policy+": gold", all["gold"].Acked.Or(0), 1590, 1610)
		y.within(policy+": silver", all["silver"].Acked.Or(0), 0.97*want[0], 1.03*want[0])
		y.within(policy+": bronze", all["bronze"].Acked.Or(0), 0.97*want[1], 1.03*want[1])
	}
}

func TestAHigherClassIsProtectedFromInterference(t *testing.T) {
	// Gold's one thread keeps up only while its neighbour takes under 40% of the machine.
	for interference, protects := range map[float64]bool{0: false, 1: true} {
		y := newSimCluster(t, "mpc", nil, &sim.Nodes{Count: 1, Cores: 8, Interference: interference},
			computing("gold", 1, time.Millisecond, 0, 700), computing("bronze", 8, time.Millisecond, 0, 500, 20, 5500))
		all := y.until(90)
		if (all["bronze"].Decision.Reason == "interference") != protects || all["gold"].Backlog.Or(1e9) > 700 {
			t.Errorf("%v: %+v; gold's backlog is %v", interference, all["bronze"].Decision, all["gold"].Backlog)
		}
		y.within("bronze's rate", all["bronze"].Acked.Or(0), map[bool]float64{true: 1900, false: 5400}[protects],
			map[bool]float64{true: 2400, false: 6500}[protects])
	}
}

func TestACappedTopologyIsNotScaledOut(t *testing.T) {
	y := newSimCluster(t, "wrr", nil, &sim.Nodes{Count: 1, Cores: 4}, computing("gold", 8, time.Millisecond, 0, 100),
		computing("bronze", 0, time.Millisecond, 0, 3000))
	y.config.Topologies[1].Also = []config.Delegate{{Policy: "ds2", Knobs: []string{"executors", "width"}}}
	y.start(func(*Options) {})
	if bronze := y.until(60)["bronze"]; bronze.Also[0].Decision.Reason != "throttled" || len(bronze.Actions) > 0 {
		t.Errorf("%+v", bronze.Also[0].Decision)
	}
}

func TestAHogDoesNotMakeItsClassLate(t *testing.T) {
	hog := computing("gold", 24, time.Millisecond, 0, 1000, 20, 4500)
	small := computing("gold", 24, time.Millisecond, 0, 100)
	small.Name = "small"
	y := newSimCluster(t, "mpc", nil, &sim.Nodes{Count: 1, Cores: 4}, hog, small)
	all := y.until(80)
	y.within("the small one's violations", y.Scores()["small"].Violation.Seconds(), 0, 0)
	y.within("the hog's rate", all["gold"].Acked.Or(0), 3500, 3900)
	y.within("the hog's width, which its cap can fill", float64(all["gold"].Components[1].Width), 4, 7)
}

func TestWhatIsHeldBackOnPurposeIsNotScaledOut(t *testing.T) {
	y := overloaded(t, "mpc", 1600)
	y.config.Topologies[2].Also = []config.Delegate{{Policy: "ds2", Knobs: []string{"executors", "workers"}}}
	y.start(func(*Options) {})
	if bronze := y.until(70)["bronze"]; bronze.Also[0].Decision.Reason != "throttled" ||
		bronze.Components[1].Width > 2 {
		t.Errorf("%+v, at a width of %d", bronze.Also[0].Decision, bronze.Components[1].Width)
	}
}

func TestACapGivesWayBeforeQueuedTuplesTimeOut(t *testing.T) {
	y := overloaded(t, "mpc", 5000)
	y.edit = func(s *instrumentation.Snapshot) error {
		for _, topology := range s.Topologies {
			if r := topology.Components[1].Executors[0].Reading; topology.Name == "bronze" && r != nil {
				r.Queue = instrumentation.Known(20_000.0)
			}
		}
		return nil
	}
	y.within("bronze's cap", y.until(50)["bronze"].Workers[0].Cap, 2, 3)
}

func TestALimitInFlightMakesRoomForABatch(t *testing.T) {
	y := overloaded(t, "mpc", 5000)
	if y.until(50)["bronze"].Components[0].InFlightLimit == 0 {
		t.Fatal("there is no limit")
	}
	y.edit = func(s *instrumentation.Snapshot) error {
		bronze := slices.IndexFunc(s.Topologies, func(t instrumentation.Topology) bool { return t.Name == "bronze" })
		for _, c := range s.Topologies[bronze].Components {
			for _, e := range c.Executors {
				e.Reading.Acked = 0
				e.Reading.AtPendingLimit, e.Reading.Queue = instrumentation.Known(1.0), instrumentation.Known(0.0)
			}
		}
		return nil
	}
	y.within("the limit", float64(y.until(53)["bronze"].Components[0].InFlightLimit), 0, 0)
}

func TestAWideningThatBuysNothingIsTakenBack(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"ds2", "dhalion"} {
		calling := computing("gold", 24, time.Millisecond, 0, 1000, 800, 3000)
		calling.Components[1].CPU, calling.Components[1].RateLimit = 0.1, 2000
		y := newSimCluster(t, policy, nil, nil, calling)
		var widths, limited float64
		for second := range time.Duration(300) {
			job := y.until(1000 + second)["gold"]
			widths += float64(job.Components[1].Width)
			if job.Decision.Reason == "external_limit" {
				limited++
			}
			y.within(policy+": the rate", job.Acked.Or(0), 1900, 2100)
		}
		y.within(policy+": the mean width", widths/300, 2, 7)
		y.within(policy+": the seconds of external_limit", limited, 150, 300)
	}
}
