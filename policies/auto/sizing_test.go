package auto_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/auto"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestASteadyLoadEndsWithAThinMarginAndStaysThere(t *testing.T) {
	for _, noise := range []float64{0, 0.05} {
		w := newWorld(36*time.Hour, steps(0, 20_000), 2)
		w.Noise, w.Interval, w.WarmUp = noise, 30*time.Second, 12*time.Hour
		s := runLong(w, t)
		within(s, "executors", s.Executors["work"], 21, 24)
		within(s, "restarts in all", len(s.restarts), 1, 4)
		within(s, "restarts in the last day", s.Restarts, 0, 1)
		within(s, "violation", s.Violation, 0, 0)
	}
}

func TestAHundredfoldBurstAfterAnIdleNightTakesTwoStepsAtMost(t *testing.T) {
	for _, night := range []float64{0, 200} {
		for _, contention := range []float64{0, 0.01} {
			w := newWorld(6*time.Hour+15*time.Minute, steps(0, night, 360.1, 20_000), 1)
			w.work().Contention = contention
			s := runLong(w, t)
			within(s, "restarts", s.Restarts, 1, 2)
			within(s, "violation", s.Violation, 0, 30*time.Second)
			within(s, "executors", s.Executors["work"], 25, 30)
		}
	}
}

// office is idle but from 9:00 to 17:00 each day.
func office(days int) (l sim.Load, past instrumentation.History) {
	for day := range days {
		at := float64(day * 24 * 60)
		l.Points = append(l.Points, steps(at, 1000, at+9*60, 15_000, at+17*60, 1000).Points...)
	}
	past = instrumentation.History{Start: monday.AddDate(0, 0, -14), Step: 10 * time.Minute}
	for at := time.Duration(0); at < 14*24*time.Hour; at += past.Step {
		past.Rates = append(past.Rates, l.Rate(at%(24*time.Hour)))
	}
	return l, past
}

func TestItGrowsBeforeARiseThatItHasSeenBefore(t *testing.T) {
	load, past := office(3)
	seeded, learning := newWorld(24*time.Hour, load, 2), newWorld(72*time.Hour, load, 2)
	seeded.entry.Past, learning.WarmUp = past, 48*time.Hour
	for _, w := range []*world{seeded, learning} {
		w.Interval = 30 * time.Second
		s := runLong(w, t)
		i := slices.IndexFunc(s.restarts, func(d api.Decision) bool { return d.At.Sub(monday) > w.WarmUp+8*time.Hour })
		within(s, "the morning's growth", s.restarts[i].At.Sub(monday)-w.WarmUp, 8*time.Hour+40*time.Minute,
			9*time.Hour-30*time.Second)
		within(s, "its reason", s.restarts[i].Reason, "rise_ahead", "rise_ahead")
		within(s, "violation", s.Violation, 0, 0)
		within(s, "restarts", s.Restarts, 2, 4)
		// The work itself is 160, with the source's executor.
		within(s, "executor-hours", s.ExecutorHours, 180, 200)
		var details struct {
			Forecast struct{ Load []float64 }
			Plan     []struct{ Executors map[string]int }
		}
		if err := json.Unmarshal(s.last.Details, &details); err != nil || len(details.Plan) == 0 ||
			slices.Max(details.Forecast.Load) < 12_000 {
			t.Errorf("at midnight the next morning should show: %s, %v", s.last.Details, err)
		}
	}
}

func TestAHistoryThatComesLateIsUsedAtOnce(t *testing.T) {
	load, past := office(1)
	past.Rates[300] = math.NaN()
	w := newWorld(time.Hour, load, 2)
	simulator, policy, guard := sim.New(w.Cluster, w.jobs, monday), auto.New(), &simpleGuard{entry: &w.entry}
	for cycle := range 20 {
		snapshot, err := simulator.Observe(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		guard.configure(&snapshot.Topologies[0], snapshot.TakenAt)
		if cycle == 15 {
			snapshot.Topologies[0].History = past
		}
		proposals, err := policy.Propose(t.Context(), snapshot)
		if err != nil || strings.Contains(proposals[0].Outlook, "daily cycle") != (cycle >= 15) {
			t.Fatalf("cycle %d: %+v, %v", cycle, proposals, err)
		}
	}
}

func TestOnAHolidayItFollowsTheLoad(t *testing.T) {
	_, past := office(1)
	w := newWorld(24*time.Hour, steps(0, 1000, 20*60, 9000), 2)
	w.Interval, w.entry.Past = 30*time.Second, past
	s := runLong(w, t)
	within(s, "executor-hours", s.ExecutorHours, 105, 120)
	within(s, "violation", s.Violation, 0, 3*time.Minute)
}

func TestItKeepsRestartsInHandOnAnyBudget(t *testing.T) {
	load := sim.Load{Interpolate: true}
	for at := time.Duration(0); at <= 48*time.Hour; at += 30 * time.Minute {
		load.Points = append(load.Points, sim.Point{At: at, Rate: 12_000 - 9000*math.Cos(2*math.Pi*at.Hours()/24)})
	}
	for budget, hours := range map[int]float64{3: 1235, 12: 815} {
		w := newWorld(48*time.Hour, load, 5)
		w.Interval, w.entry.Limits.RestartsPerDay = time.Minute, budget
		w.entry.Goal.BacklogAge = 3 * time.Minute
		s := runLong(w, t)
		within(s, "violation", s.Violation, 0, 0)
		within(s, "executor-hours", s.ExecutorHours, 0.95*hours, 1.05*hours)
	}
}

func TestWidthsTakeThePlaceOfRestarts(t *testing.T) {
	w := newWorld(2*time.Hour, steps(0, 2000, 30, 12_000, 90, 2000), 1)
	w.LiveKnobs = true
	s := w.run(t)
	within(s, "restarts", s.Restarts, 0, 0)
	within(s, "violation", s.Violation, 0, 0)
	within(s, "executor-hours", s.ExecutorHours, 16, 19.5)

	// Only a load beyond all of its 32 executors takes one.
	w = newWorld(time.Hour, steps(0, 2000, 30, 40_000), 1)
	w.LiveKnobs = true
	s = w.run(t)
	within(s, "restarts", s.Restarts, 1, 1)
	within(s, "width", s.Executors["work"], 41, 44)
}

func TestATighterLatencyGoalBuysMoreExecutors(t *testing.T) {
	for milliseconds, want := range map[time.Duration]int{400: 12, 60: 19, 30: 32} {
		bound := milliseconds * time.Millisecond
		w := newWorld(time.Hour, steps(0, 1000), 1)
		w.LiveKnobs, w.WarmUp, w.jobs[0].Load.Poisson, w.work().Cost = true, 20*time.Minute, true, 10*time.Millisecond
		w.entry.Goal = config.Goal{Latency: map[string]time.Duration{"p99": bound}}
		s := w.run(t)
		within(s, fmt.Sprint("executors for ", bound), s.Executors["work"], want-1, want+1)
		within(s, "violation", s.Violation, 0, 24*time.Second)
	}
	w := newWorld(20*time.Minute, steps(0, 1000), 14)
	w.work().Cost, w.entry.Goal = 10*time.Millisecond,
		config.Goal{Latency: map[string]time.Duration{"p99": 5 * time.Millisecond}}
	s := w.run(t)
	s.endsWith("latency_floor", "no size meets the goal")
	within(s, "executors", s.widest, 14, 14)
}

func TestAThroughputGoalBuysNoMoreThanThat(t *testing.T) {
	w := newWorld(time.Hour, steps(0, 50_000), 1)
	w.entry.Goal = config.Goal{Throughput: 8000}
	s := w.run(t)
	within(s, "executors", s.Executors["work"], 8, 10)
	within(s, "restarts", s.Restarts, 1, 1)
	s.endsWith(plugins.Steady, "meets goal.throughput")
}

func TestItIsLargeEnoughBeforeAFreeze(t *testing.T) {
	load, past := office(1)
	w := newWorld(12*time.Hour, load, 2)
	w.Interval, w.entry.Past = 30*time.Second, past
	w.entry.Limits.Freeze = []config.Window{{From: "06:00", To: "11:00"}}
	s := w.run(t)
	within(s, "violation", s.Violation, 0, 0)
}

func TestABurstThatRepeatsDoesNotUseUpTheBudget(t *testing.T) {
	var load sim.Load
	for hour := range 8 {
		load.Points = append(load.Points, steps(float64(60*hour), 1000, float64(60*hour+30), 6000).Points...)
	}
	w := newWorld(8*time.Hour, load, 2)
	w.Interval = 30 * time.Second
	within(t, "restarts", runLong(w, t).Restarts, 3, 6)
}

func TestALongPauseDoesNotKeepItLarge(t *testing.T) {
	w := newWorld(12*time.Hour, steps(0, 8000), 30)
	w.Interval, w.RestartPause, w.entry.Drain = time.Minute, 3*time.Minute, new(3*time.Minute)
	within(t, "executors", runLong(w, t).Executors["work"], 10, 12)
}

func TestASpoutThatMostlyWaitsShrinksToo(t *testing.T) {
	w := newWorld(time.Hour, steps(0, 200), 1)
	w.jobs[0].Components[0].Executors, w.jobs[0].Components[0].CPU = 20, 0.1
	within(t, "executors", w.run(t).Executors["source"], 1, 1)
}

func TestAShortShrinkDelayIsNotOutlastedByTheForecast(t *testing.T) {
	w := newWorld(13*time.Minute, steps(0, 9000, 10, 600), 12)
	w.entry.Limits.ShrinkDelay = 20 * time.Second
	within(t, "executors three minutes after the fall", w.run(t).last.Executors["work"], 1, 1)
}

func TestWithoutAGoalItKeepsUpWithHeadroom(t *testing.T) {
	w := newWorld(6*time.Hour, steps(0, 20_000, 180, 22_500), 2)
	w.Interval, w.WarmUp, w.entry.Goal = 30*time.Second, time.Hour, config.Goal{}
	s := runLong(w, t)
	within(s, "executors", s.Executors["work"], int(math.Ceil(22.5/instrumentation.MaxBusy)), 32)
	// With no goal, the backlog of each restart counts until it is worked off.
	within(s, "restarts", s.Restarts, 0, 3)
	within(s, "violation", s.Violation, 0, time.Duration(s.Restarts)*3*time.Minute)
}

func TestAForeseenShrinkWaitsForTheGuardAndStaysWithinItsBudget(t *testing.T) {
	load, past := office(1)
	w := newWorld(24*time.Hour, load, 2)
	w.Interval, w.entry.Past = 30*time.Second, past
	s := w.run(t)
	i := slices.IndexFunc(s.restarts, func(d api.Decision) bool { return d.At.Sub(monday) > 12*time.Hour })
	within(s, "the evening's shrink", s.restarts[i].At.Sub(monday)-17*time.Hour, 10*time.Minute, 25*time.Minute)
	if !s.reasons["shrink_delay"] || s.reasons["restart_budget"] {
		t.Errorf("the reasons were %v", s.reasons)
	}
}

func TestTheOutlookOfAnotherLoadIsNotShown(t *testing.T) {
	d := newDirect(t, newWorld(0, steps(0, 500, 30, 4000), 1))
	d.until(30*time.Minute + d.interval)
	if !strings.HasPrefix(d.last.Outlook, "The load has gone from ") {
		t.Errorf("got %s: %s", d.last.Reason, d.last.Outlook)
	}
}
