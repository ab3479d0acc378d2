package auto_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestAHotKeyIsNamedAndGetsNoExecutorsThatAddLittle(t *testing.T) {
	w := newWorld(2*time.Hour, steps(0, 2000, 80, 8000), 4)
	w.work().Grouping, w.work().HotKey = "fields", 0.4
	for _, tasks := range []int{0, 32} {
		w.work().Tasks, w.work().Executors = tasks, 16
		s := w.run(t)
		s.endsWith(plugins.DataSkew, "cannot be divided")
		within(s, "executors", s.widest, 16, 16)
		if slices.ContainsFunc(s.restarts, func(d api.Decision) bool { return d.At.Sub(monday) > 80*time.Minute }) {
			t.Errorf("it restarted for the hot key: %+v", s.restarts)
		}
	}
}

func TestItGrowsBesideAHotKeyWhileThatHelps(t *testing.T) {
	w := newWorld(time.Hour, steps(0, 9000), 2)
	w.work().Grouping, w.work().HotKey = "fields", 0.15
	s := w.run(t)
	s.endsWith(plugins.DataSkew, "cannot be divided")
	within(s, "executors", s.Executors["work"], 16, 64)
}

func TestAnOutsideLimitGetsOneStepWhichIsUndone(t *testing.T) {
	for _, load := range []sim.Load{steps(0, 3000, 8, 9000), steps(0, 9000)} {
		w := newWorld(3*time.Hour, load, 8)
		w.work().RateLimit, w.work().CPU = 5000, 0.1
		s := w.run(t)
		s.endsWith(plugins.ExternalLimit, "outside")
		within(s, "restarts", s.Restarts, 2, 2)
		within(s, "the most executors", s.widest, 16, 16)
		within(s, "executors", s.Executors["work"], 8, 8)
	}
}

func withASlowExecutor(fault sim.Fault) *world {
	w := newWorld(time.Hour, steps(0, 6000), 8)
	w.jobs[0].Workers, w.entry.Limits.ShrinkDelay = 2, 2*time.Hour
	fault.At, fault.Kind, fault.Component, fault.Factor = 10*time.Minute, sim.SlowExecutor, "work", 3
	w.Faults = []sim.Fault{fault}
	return w
}

func TestASlowExecutorGetsItsWorkerRestarted(t *testing.T) {
	s := withASlowExecutor(sim.Fault{UntilRestart: true}).run(t)
	within(s, "executors", s.widest, 8, 8)
	within(s, "restarts", s.Restarts, 1, 1)
	within(s, "the knob", s.restarts[0].Targets[0].Knob, "restart", "restart")
	s.endsWith(plugins.Steady, "")
}

func TestItGrowsBesideASlowMachineAndNamesIt(t *testing.T) {
	s := withASlowExecutor(sim.Fault{For: time.Hour}).run(t)
	within(s, "the first knob", s.restarts[0].Targets[0].Knob, "restart", "restart")
	within(s, "executors", s.Executors["work"], 18, 36)
	within(s, "violation", s.Violation, 0, 6*time.Minute)
	if !strings.Contains(s.last.Decision.Text, "look at its machine") || s.reasons["external_limit"] {
		t.Errorf("it ends with %q, and the reasons were %v", s.last.Decision.Text, s.reasons)
	}
}

func TestAStageThatOnlyGetsSlowerDoesGrow(t *testing.T) {
	w := newWorld(time.Hour, steps(0, 800), 1)
	w.Faults = []sim.Fault{{At: 10 * time.Minute, For: time.Hour, Kind: sim.SlowExecutor, Component: "work", Factor: 3}}
	w.work().CPU = 0
	within(t, "executors", w.run(t).Executors["work"], 3, 4)
}

func TestLostReadingsShrinkNothing(t *testing.T) {
	w := newWorld(2*time.Hour, steps(0, 6000), 8)
	w.Faults = []sim.Fault{{At: 5 * time.Minute, For: 2 * time.Hour, Kind: sim.MetricsLost}}
	s := w.run(t)
	within(s, "restarts", s.Restarts, 0, 0)
	within(s, "the reason", s.last.Decision.Reason, "no_data", "no_data")
}

func TestANeighbourWithTimeToSpareIsCappedFirst(t *testing.T) {
	w := newWorld(40*time.Minute, steps(0, 2500), 4)
	w.LiveKnobs, w.Nodes, w.work().Tasks = true, &sim.Nodes{Count: 1, Cores: 6}, 4
	w.entry.Limits.Workers.Max = 1
	// After its burst, the neighbour's many threads would take most of the cores.
	neighbour := newWorld(0, steps(0, 1000, 10, 60_000, 10.5, 1000), 1).jobs[0]
	neighbour.Name, neighbour.Goal.BacklogAge = "neighbour", 2*time.Hour
	neighbour.Components[1].Grouping, neighbour.Components[1].Tasks = "fields", 32
	w.jobs = append(w.jobs, neighbour)
	s := w.run(t)
	within(s, "violation", s.Violation, 0, 0)
	within(s, "restarts", s.Restarts+s.scores["neighbour"].Restarts, 0, 0)
	if !s.reasons["crowded"] {
		t.Errorf("the reasons were %v", s.reasons)
	}
}
