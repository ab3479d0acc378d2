package tuning

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

func TestItEndsWithTheOriginalOrTheWinner(t *testing.T) {
	for apply, want := range map[bool]int{false: 1, true: 3} {
		s := newStand(t, "bayes", instrumentation.Options{"apply": apply})
		r := s.reach(Finished)
		winner, _ := r.Winner()
		if s.size() != want || winner.Latency != 10 || r.Used() != 6 || len(r.Trials) != 7 ||
			r.Trials[0].Purpose != Baseline {
			t.Errorf("apply %v: %d executors, after %+v", apply, s.size(), r.Trials)
		}
		// 150/s would keep 1.5 executors busy, and 200/s are offered.
		if got := r.Trials[1].Values["executors.work"]; got != 2 && got != 3 || r.Start == nil {
			t.Errorf("it began at %v, not with DS2's %v", got, r.Start)
		}
		s.apply([]instrumentation.Target{{Knob: instrumentation.Executors, Subject: "work", To: 5}})
		s.step()
		if s.size() != 5 {
			t.Error("it undid a later change")
		}
	}
}

func TestWarmUpIsDiscardedAndClearTrialsEndEarly(t *testing.T) {
	s := newStand(t, "random", nil)
	changed, size := s.now, 1
	s.meddle = func(t *instrumentation.Topology) {
		if s.size() != size {
			changed, size = s.now, s.size()
		}
		if s.now.Sub(changed) <= 100*time.Second {
			t.Latency[0].Latency = time.Minute
		}
	}
	r := s.reach(Finished)
	repeat := r.Trials[len(r.Trials)-1]
	if best := s.trialAt(3); best.Latency != 10 || !strings.Contains(best.Remark, "steady") || best.Seconds > 170 ||
		repeat.Seconds < 200 {
		t.Errorf("got %+v, and then %+v", best, repeat)
	}
}

func TestCrashesStallsAndRefusalsAreInfeasible(t *testing.T) {
	s := newStand(t, "hc", nil)
	looks := 0
	s.meddle = func(t *instrumentation.Topology) {
		switch s.size() {
		case 2:
			t.Phase = instrumentation.WarmingUp
		case 3:
			looks++
			if looks == 5 {
				t.Components[1].Executors[0].Uptime = instrumentation.Known(time.Second)
			}
		}
	}
	s.refuse = func(target instrumentation.Target) instrumentation.Refusal {
		return map[float64]instrumentation.Refusal{6: {Reason: "no_room", Text: "It is full."}}[target.To]
	}
	winner, _ := s.reach(Finished).Winner()
	for size, want := range map[float64]string{2: "stalled", 3: "crashed", 6: "full"} {
		if got := s.trialAt(size).Failure; !strings.Contains(got, want) {
			t.Errorf("at %v: got %q, want %q", size, got, want)
		}
	}
	if winner.Values["executors.work"] != 4 || s.size() != 1 {
		t.Errorf("%v won, and it has %d executors", winner, s.size())
	}
}

func TestAPauseFailsNoTrial(t *testing.T) {
	s := newStand(t, "random",
		instrumentation.Options{"space": map[string]any{"max_pending": "10,20"}, "min_throughput": 1.0})
	resumes := s.now.Add(time.Hour)
	s.refuse = func(instrumentation.Target) instrumentation.Refusal {
		return map[bool]instrumentation.Refusal{true: {Reason: "paused"}}[s.now.Before(resumes)]
	}
	if r := s.reach(Finished); slices.ContainsFunc(r.Trials, func(t Trial) bool { return t.Failure != "" }) ||
		s.now.Before(resumes) {
		t.Errorf("got %+v", r.Trials)
	}
}

func TestABacklogIsWorkedOffBeforeMeasuring(t *testing.T) {
	s := newStand(t, "random", instrumentation.Options{"budget": 1.0})
	s.apply([]instrumentation.Target{{Knob: instrumentation.Executors, Subject: "work", To: 3}})
	backlog := 15_000.0
	s.meddle = func(t *instrumentation.Topology) {
		backlog -= 500
		if backlog > 0 {
			t.Components[0].Executors[0].Reading.Acked, t.Components[0].Source.Backlog, t.Latency[0].Latency = 250,
				instrumentation.Known(backlog), time.Second
		}
	}
	if got := s.reach(Finished).Trials[0]; got.Latency != 10 || got.Throughput != 200 {
		t.Errorf("got %+v", got)
	}
}

func TestPendingIsTriedLiveAndAppliedForGood(t *testing.T) {
	s := newStand(t, "random",
		instrumentation.Options{
			"space": map[string]any{"max_pending": "10,20,40"}, "min_throughput": 1.0, "apply": true,
		})
	s.meddle = func(t *instrumentation.Topology) {
		if t.Components[0].Intake.InFlight == 2*20 {
			t.Latency[0].Latency = time.Millisecond
		}
	}
	s.reach(Finished)
	s.step()
	if s.restarts != 1 || s.topology.Setting(pendingKey).Value != 20 || s.topology.Components[0].Intake.InFlight != 0 {
		t.Errorf("after %d restarts it has %+v and %+v", s.restarts, s.topology.Settings, s.topology.Standing)
	}
}

func TestTheLastRestartIsKeptForTheWayBack(t *testing.T) {
	s := newStand(t, "random", nil)
	s.topology.Limits.TrialsLeft = 3
	if r := s.reach(Suspended); r.Used() != 3 || s.size() != 1 || s.restarts != 3 {
		t.Errorf("%d trials and %d restarts left it with %d executors", r.Used(), s.restarts, s.size())
	}
	s.topology.Limits.TrialsLeft = 10
	if r := s.reach(Finished); r.Used() != 6 {
		t.Errorf("got %q", tried(r))
	}
}

func TestTrialsAndTheWayBackOutlastARestartAndOtherOptions(t *testing.T) {
	s := newStand(t, "random",
		instrumentation.Options{"space": map[string]any{"executors.work": "2..6", "app.batch": "1,2"}})
	s.until(func() bool { return len(s.progress.Run.Trials) == 3 })
	before := tried(s.progress.Run)
	state, _ := s.policy.ExportState(t.Context())
	s.policy = newStand(t, "random", nil).policy
	if err := s.policy.ImportState(t.Context(), state); err != nil {
		t.Fatal(err)
	}
	s.topology.Options["seed"] = 2.0
	s.until(func() bool { return len(s.progress.Run.Trials) == 2 })
	delete(s.topology.Options, "seed")
	s.topology.Options["stop"] = true
	if r := s.reach(Stopped); !slices.Equal(tried(r), before) || s.size() != 1 ||
		s.topology.Setting("app.batch").Value != 4 {
		t.Errorf("got %q, with %d executors and %v", tried(r), s.size(), s.topology.Settings)
	}
	s.topology.Options["stop"], s.topology.Options["fresh"] = false, "a"
	s.step()
	if len(s.progress.Run.Trials) != 0 {
		t.Error("it did not start afresh")
	}
}

func TestTheFirstVersionOfTheStateOpens(t *testing.T) {
	s := newStand(t, "random", nil)
	state, _ := os.ReadFile("testdata/version1.json")
	if err := s.policy.ImportState(t.Context(), state); err != nil {
		t.Fatal(err)
	}
	s.apply([]instrumentation.Target{{Knob: instrumentation.Executors, Subject: "work", To: 5}})
	s.topology.Options["stop"] = true
	if r := s.reach(Stopped); r == nil || len(r.Trials) != 3 || s.size() != 1 {
		t.Errorf("got %+v, with %d executors", r, s.size())
	}
	if s.policy.ImportState(t.Context(), []byte(`{"version":2}`)) == nil {
		t.Error("it took a later version")
	}
	for state, cause := range map[string]string{
		`{"version":2,"topologies":[]}`:                             "version 2",
		`{"version":1,"topologies":{"job":null}}`:                   "damaged",
		`{"version":1,"topologies":{"job":{"runs":[{"key":"a"}]}}}`: "damaged",
	} {
		if err := s.policy.ImportState(t.Context(), []byte(state)); err == nil ||
			!strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", state, err)
		}
	}
	if r := s.reach(Stopped); r == nil || len(r.Trials) != 3 {
		t.Errorf("a state that it refused cost it its trials: %+v", r)
	}
}

func TestTheSpaceKeepsWithinTheCeilings(t *testing.T) {
	s := newStand(t, "random", instrumentation.Options{"space": nil})
	s.topology.Limits.Executors.Max = 5
	s.step()
	want := map[string][]float64{"workers": {1, 2}, "executors.source": {1, 2}, "executors.work": {1, 2, 3, 4, 5}}
	for _, d := range s.progress.Run.Space {
		if !slices.Equal(d.Values, want[d.Name]) && d.Role != Pending {
			t.Errorf("%s has %v", d.Name, d.Values)
		}
	}
	for name, c := range map[string]struct{ given, want string }{
		"executors.work": {"7..9", "because of its tasks"}, "executors.wrk": {"auto", `did you mean "executors.work"`},
		"workers":        {"1.5,2", "whole numbers"},
		"topology.tasks": {"1,2", "cannot be tuned"}, "app.batch": {"true,false", "takes numbers"},
		pendingKey: {"1,2", "call it max_pending"},
	} {
		s := newStand(t, "random", instrumentation.Options{"space": map[string]any{name: c.given}})
		s.step()
		if s.progress.Stage != Refused || !strings.Contains(s.progress.Problem, c.want) ||
			!strings.Contains(s.progress.Problem, name) {
			t.Errorf("%s=%s: got %+v", name, c.given, s.progress)
		}
	}
}

func TestAJarIsSubmittedByTheCaller(t *testing.T) {
	s := newStand(t, "random",
		instrumentation.Options{
			"space": map[string]any{"executors.work": "2,3,9", "app.mode": "fast,broken"}, "apply": true,
		})
	submitted := Submission{Values: Values{}, ID: s.topology.ID}
	s.meddle = func(t *instrumentation.Topology) {
		if wanted := s.progress.Submit; wanted != nil {
			t.ID += "+"
			submitted = (Submission{Values: *wanted, ID: t.ID})
			if (*wanted)["app.mode"] == 1 {
				submitted.Failure = "It was rejected."
			}
			t.Components[1].Executors = slices.Repeat(t.Components[1].Executors[:1], int((*wanted)["executors.work"]))
		}
		t.Options["caller"] = Caller{Jar: "digest", Submitted: &submitted}
	}
	r := s.reach(Finished)
	if winner, _ := r.Winner(); s.restarts != 0 || r.Used() != 7 ||
		r.Describe(winner.Values) != "executors.work=3, app.mode=fast" {
		t.Errorf("%d restarts, and %+v", s.restarts, r.Trials)
	}
}

func TestItGoesHomeForAFreezeAndForAnotherLoad(t *testing.T) {
	for want, obstruct := range map[string]func(*instrumentation.Topology, bool){
		"limits.freeze": func(t *instrumentation.Topology, on bool) { t.Limits.FreezeNear = on },
		"the load is 900/s": func(t *instrumentation.Topology, on bool) {
			if on {
				t.Components[0].Source.Offered = instrumentation.Known(900.0)
			}
		},
	} {
		s, on := newStand(t, "random", nil), false
		s.meddle = func(t *instrumentation.Topology) { obstruct(t, on) }
		s.until(func() bool { return s.size() > 1 })
		on = true
		if r := s.reach(Suspended); s.size() != 1 || r.Used() != 1 || !strings.Contains(s.progress.Problem, want) {
			t.Errorf("%d executors after %q: %s", s.size(), tried(r), s.progress.Problem)
		}
		on = false
		if r := s.reach(Finished); r.Used() != 6 {
			t.Errorf("%s: got %q", want, tried(r))
		}
	}
}

func TestWhatCouldNotBePutBackIsNotTuned(t *testing.T) {
	for _, space := range []any{nil, map[string]any{"executors.work": "2,3"}} {
		s := newStand(t, "random", instrumentation.Options{"space": space})
		s.topology.Limits.Executors.Min = 2
		s.until(func() bool { return s.progress.Stage == Refused || s.progress.Stage == Finished })
		if said := string(s.last.Details); s.size() != 1 || !strings.Contains(said, "could not be put back") ||
			(s.progress.Stage == Refused) != (space != nil) {
			t.Errorf("%d executors, and %s", s.size(), said)
		}
	}
}

func TestAFastTrialsSettingsWorkOffWhatASlowOneCannot(t *testing.T) {
	s := newStand(t, "random", instrumentation.Options{"space": map[string]any{"executors.work": "2"}})
	s.apply([]instrumentation.Target{{Knob: instrumentation.Executors, Subject: "work", To: 6}})
	backlog, left := 1000.0, false
	s.meddle = func(t *instrumentation.Topology) {
		if s.size() == 2 && !left {
			backlog, left = 50_000, true
		}
		if capacity := 105 * float64(s.size()); backlog > 0 {
			backlog = max(0, backlog-10*(capacity-200))
			t.Components[0].Executors[0].Reading.Acked, t.Components[0].Source.Backlog, t.Latency[0].Latency = capacity,
				instrumentation.Known(backlog), time.Second
		}
	}
	s.reach(Finished)
	if s.trialAt(2).Latency != 11 || s.trialAt(2).Seconds > 1000 {
		t.Errorf("got %+v", s.progress.Run.Trials)
	}
}

func TestAStartIsNoCrash(t *testing.T) {
	s := newStand(t, "random", instrumentation.Options{"space": map[string]any{"executors.work": "2"}})
	looks := 0
	s.meddle = func(t *instrumentation.Topology) {
		looks += s.size() - 1
		switch looks {
		case 1:
			t.Components[0].Executors[0].Reading = nil
		case 2:
			t.Phase = instrumentation.WarmingUp
		}
	}
	s.reach(Finished)
	if s.trialAt(2).Failure != "" {
		t.Errorf("got %+v", s.trialAt(2))
	}
}

func TestTheLastOfABacklogIsNotMeasured(t *testing.T) {
	s := newStand(t, "random", instrumentation.Options{"budget": 1.0, "percentile": 99.0})
	s.apply([]instrumentation.Target{{Knob: instrumentation.Executors, Subject: "work", To: 3}})
	// Its last two readings have less than a second's input waiting, and only a fifth more throughput.
	backlog := 6100.0
	s.meddle = func(t *instrumentation.Topology) {
		drained := min(backlog, 400)
		backlog -= drained
		if drained > 0 {
			source := &t.Components[0]
			source.Executors[0].Reading.Acked, source.Source.Backlog = 200+drained/10, instrumentation.Known(backlog)
			t.Latency[0].Latency = time.Second
		}
	}
	if got := s.reach(Finished).Trials[0]; got.Latency != 10 || got.Throughput != 200 || got.Backlogged {
		t.Errorf("got %+v", got)
	}
}

func TestALatencyMeasuredWithABacklogIsNotPooledWithOneWithout(t *testing.T) {
	for _, c := range []struct {
		first, repeat bool
		want          float64
	}{{false, false, 52}, {false, true, 4}, {true, false, 100}, {true, true, 52}} {
		r := Run{Trials: []Trial{
			{Purpose: Baseline, Throughput: 50, Latency: 4, Backlogged: c.first},
			{Purpose: Repeat, Throughput: 60, Latency: 100, Backlogged: c.repeat},
		}}
		if winner, found := r.Winner(); !found || winner.Latency != c.want || winner.Throughput != 50 {
			t.Errorf("%+v: got %+v", c, winner)
		}
	}
}

func TestARunThatPushesOutAnOlderOneSaysSo(t *testing.T) {
	s := newStand(t, "random", instrumentation.Options{"budget": 1.0})
	for seed := range runsKept + 1 {
		s.topology.Options["seed"] = float64(seed)
		notes := strings.Join(s.reach(Finished).Notes, " ")
		if strings.Contains(notes, "was dropped") != (seed == runsKept) {
			t.Errorf("run %d has the notes %q", seed, notes)
		}
	}
	state, _ := s.policy.ExportState(t.Context())
	runs, err := ReadRuns("random", state)
	if err != nil || len(runs) != runsKept || !runs[0].Latest || runs[0].Run.Seed != runsKept || runs[3].Run.Seed != 1 {
		t.Errorf("got %+v, %v", runs, err)
	}
}
