package auto_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/sim"
)

func TestOneSpikeIsNotRemembered(t *testing.T) {
	s := runLong(newWorld(210*time.Minute, steps(0, 4000, 60, 14_000, 90, 4000), 5), t)
	within(s, "executors two hours after it", s.Executors["work"], 5, 6)
	within(s, "restarts", s.Restarts, 2, 3)
}

func TestACostThatRoseForAWhileIsNotRemembered(t *testing.T) {
	w := newWorld(210*time.Minute, steps(0, 8000), 9)
	w.Faults = []sim.Fault{{At: time.Hour, For: 30 * time.Minute, Kind: sim.CostChange, Component: "work", Factor: 3}}
	within(t, "executors two hours after it", runLong(w, t).Executors["work"], 9, 11)
}

func TestABlipThatTheGoalAbsorbsCausesNoRestart(t *testing.T) {
	w := newWorld(time.Hour, steps(0, 4000, 30, 12_000, 30.5, 4000), 5)
	w.entry.Goal.BacklogAge = 3 * time.Minute
	s := runLong(w, t)
	within(s, "restarts", s.Restarts, 0, 0)
	within(s, "violation", s.Violation, 0, 0)
}

func TestNoRestartIsSpentOnTwoExecutors(t *testing.T) {
	within(t, "restarts", runLong(newWorld(6*time.Hour, steps(0, 4000), 7), t).Restarts, 0, 0)
}

func TestNoRestartIsSpentOnExecutorsThatFreeNoWorker(t *testing.T) {
	w := newWorld(3*time.Hour, steps(0, 1000), 30)
	w.Nodes = &sim.Nodes{Count: 4, Cores: 4}
	within(t, "restarts", w.run(t).Restarts, 0, 0)
}

func TestAHistoryInTheWrongUnitIsReportedAndNotUsed(t *testing.T) {
	load, past := office(1)
	w := newWorld(12*time.Hour, load, 2)
	w.Interval, w.entry.Past = 30*time.Second, instrumentation.History{Start: past.Start, Step: past.Step}
	for _, rate := range past.Rates {
		w.entry.Past.Rates = append(w.entry.Past.Rates, 60*rate)
	}
	s := w.run(t)
	within(s, "the most executors", s.widest, 16, 24)
	if text := s.last.Decision.Text; !strings.Contains(text, "Its history is not used") {
		t.Errorf("it ends with %q", text)
	}
}

func TestTheLimitOfExtraWorkersIsNamed(t *testing.T) {
	w := newWorld(10*time.Minute, steps(0, 20_000), 16)
	w.Nodes, w.Elastic, w.LiveKnobs, w.work().Tasks = &sim.Nodes{Count: 12, Cores: 4}, true, true, 48
	w.run(t).endsWith("cpu_ceiling", "It was submitted for at most 2 extra workers.")
}

func TestALoadThatWandersDoesNotPutAShrinkOffForEver(t *testing.T) {
	load := sim.Load{Interpolate: true}
	for at := time.Duration(0); at <= time.Hour; at += 10 * time.Second {
		load.Points = append(load.Points, sim.Point{At: at, Rate: 6000 + 900*math.Sin(at.Minutes())})
	}
	within(t, "executors", newWorld(30*time.Minute, load, 40).run(t).Executors["work"], 7, 14)
}

func TestExecutorsThatWaitForACoreAreNotCalledSlow(t *testing.T) {
	// Its executors do not divide evenly, so one machine is full before the others.
	load := steps(0, 24_000, 30, 28_000)
	load.Interpolate = true
	w := newWorld(30*time.Minute, load, 72)
	w.Nodes, w.work().Tasks = &sim.Nodes{Count: 12, Cores: 4}, 72
	w.jobs[0].Workers, w.entry.Goal.BacklogAge = 7, 10*time.Minute
	if s := w.run(t); s.reasons["slow_instance"] || !s.reasons["within_goal"] {
		t.Errorf("the reasons were %v", s.reasons)
	}
}
