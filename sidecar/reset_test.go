package sidecar

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// searcher tries 4 executors and a batch of 8, and then limits the tuples in flight. With "finish" it keeps them.
type searcher struct{}

func (searcher) Describe() plugins.Description {
	return plugins.Description{
		Name:    "searcher",
		Knobs:   []instrumentation.Knob{instrumentation.Executors, instrumentation.Setting, instrumentation.InFlight},
		Options: []plugins.Option{{Name: "finish", Kind: plugins.Text}},
	}
}

func (searcher) Propose(_ context.Context, s instrumentation.Snapshot) (proposals []plugins.Proposal, _ error) {
	for _, t := range s.Topologies {
		p := plugins.Proposal{Topology: t.ID, Kind: plugins.Trial, Reason: "trial"}
		switch {
		case t.Setting("batch").Value == 1:
			p.Targets = []instrumentation.Target{
				{Knob: instrumentation.Executors, Subject: "work", From: 2, To: 4},
				{Knob: instrumentation.Setting, Subject: "batch", From: 1, To: 8},
			}
		case len(t.Standing) == 0:
			p.Targets = []instrumentation.Target{{Knob: instrumentation.InFlight, Subject: "source", To: 50}}
		case t.Options.Text("finish") != "":
			p.Reason = plugins.TuningFinished
		}
		proposals = append(proposals, p)
	}
	return proposals, nil
}

// tunableEngine is one topology with a setting and a spout, in real time. A change takes effect at once.
type tunableEngine struct {
	mu      sync.Mutex
	work    int
	batch   float64
	started time.Time
	held    []instrumentation.Target
}

func (e *tunableEngine) Observe(context.Context) (instrumentation.Snapshot, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	executors := func(n int) []instrumentation.Executor {
		reading := &instrumentation.Reading{Origin: instrumentation.Exact, Window: time.Millisecond}
		return slices.Repeat(
			[]instrumentation.Executor{{Uptime: instrumentation.Known(time.Since(e.started)), Reading: reading}},
			n,
		)
	}
	return instrumentation.Snapshot{TakenAt: time.Now(), Topologies: []instrumentation.Topology{
		{
			ID:    "acme-1",
			Name:  "acme",
			Phase: instrumentation.Running,
			Knobs: []instrumentation.Knob{
				instrumentation.Executors,
				instrumentation.Setting,
				instrumentation.InFlight,
			},
			Settings: []instrumentation.Tunable{{Key: "batch", Value: e.batch, Min: 1, Max: 100, Whole: true}},
			Components: []instrumentation.Component{
				{Name: "source", Role: instrumentation.Spout, Tasks: 1, Executors: executors(1)},
				{Name: "work", Role: instrumentation.Bolt, Tasks: 12, Executors: executors(e.work)},
			},
		},
	}}, nil
}

func (e *tunableEngine) Apply(_ context.Context, change engine.Change) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, target := range change.Targets {
		if target.Knob == instrumentation.Setting {
			e.batch = target.To
		} else {
			e.work = int(target.To)
		}
	}
	e.started = time.Now()
	return nil
}

func (e *tunableEngine) Hold(all []engine.Holding) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.held = nil
	for _, h := range all {
		e.held = append(e.held, h.Targets...)
	}
}

func (e *tunableEngine) String() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return fmt.Sprintf("%d executors, batch %v, %d live knobs", e.work, e.batch, len(e.held))
}

const (
	tuned     = "4 executors, batch 8, 1 live knobs"
	submitted = "2 executors, batch 1, 0 live knobs"
	searching = "warm_up: 0s\ntopologies: [{match: acme, mode: apply, policy: searcher, " +
		"limits: {settle: 0s, trials_per_day: 9%s}}]\n"
)

func startSearch(t *testing.T) (*live, *tunableEngine, func(*Options)) {
	e := &tunableEngine{work: 2, batch: 1, started: time.Now().Add(-time.Hour)}
	useEngine := func(o *Options) { o.Engine = e }
	l := newGroup(t).host().start(fmt.Sprintf(searching, ""), useEngine)
	l.await(tuned, func() bool { return e.String() == tuned })
	return l, e, useEngine
}

func TestAResetBringsBackSizesSettingsAndLiveKnobsWhateverTheEntrySaysNow(t *testing.T) {
	l, e, useEngine := startSearch(t)
	l.stop()
	l.start(fmt.Sprintf(searching, ", executors: {min: 3}, exclude: [work]"), useEngine)
	answer := must(l.Reset(t.Context(), api.Reset{Topology: "acme", DryRun: true}))(t)
	if len(answer.Targets) != 2 || l.sidecar.process.Pauses().Covers("acme") {
		t.Errorf("a dry run: %+v", answer)
	}
	if answer := must(l.Reset(t.Context(), api.Reset{Topology: "acme"}))(t); !answer.Sent {
		t.Fatalf("got %+v", answer)
	}
	l.awaitDecision("acme", "hands_off")
	answer = must(l.Reset(t.Context(), api.Reset{Topology: "acme"}))(t)
	if e.String() != submitted || answer.Reason != "steady" || !l.sidecar.process.Pauses().Covers("acme") {
		t.Errorf("it has %s: %+v", e, answer)
	}
}

func TestAPolicyThatReplacesASearchStartsFromTheOriginalSettings(t *testing.T) {
	l, e, _ := startSearch(t)
	must(l.set("acme", "mine", map[string]any{"size": 6}))(t)
	l.await("the next policy's change", func() bool { return e.String() == "6 executors, batch 1, 0 live knobs" })
	actions := must(l.History(t.Context(), "acme"))(t).Actions
	if last := actions[len(actions)-1]; last.Targets[0].From != 2 {
		t.Errorf("it went on from the trial: %+v", actions)
	}
}

func TestTheWinnerOfAFinishedSearchOutlastsItsPolicyButNotAReset(t *testing.T) {
	l, e, _ := startSearch(t)
	must(l.set("acme", "searcher", map[string]any{"finish": "yes"}))(t)
	l.awaitDecision("acme", "tuning_finished")
	must(l.set("acme", "mine", nil))(t)
	l.awaitCalls("acme", "v1")
	if e.String() != "4 executors, batch 8, 0 live knobs" {
		t.Errorf("it has %s", e)
	}
	must(l.Reset(t.Context(), api.Reset{Topology: "acme"}))(t)
	if e.String() != submitted {
		t.Errorf("after a reset it has %s", e)
	}
}

// submittedWithThree knows what no journal does.
type submittedWithThree struct{ *fakeEngine }

func (submittedWithThree) Submission(string) (engine.Submission, bool) {
	return engine.Submission{Executors: map[string]int{"work": 3}}, true
}

func TestTheSubmittedSizesFollowTheDeployment(t *testing.T) {
	b := newBench(t, config.Apply)
	want := func(what string, work int) {
		t.Helper()
		b.run(interval)
		if got := b.record().Deployment.Submitted.Executors["work"]; got != work {
			t.Errorf("%s: %d", what, got)
		}
	}
	b.wanted = 6
	want("at first sight", 2)
	b.restart(6, 0)
	want("after a resize", 2)
	b.record().Deployment.Submitted = state.Sizes{}
	want("in a journal that has only the actions", 2)
	b.id = "job-2"
	want("after a redeploy", 6)
	b.id = "job-3"
	b.start(testOptions(t, submittedWithThree{b.fakeEngine}, config.Apply))
	want("where the engine knows", 3)
}
