package sidecar

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// resubmitting is an engine whose one topology, and the progress of its resubmit, are as the test sets them.
type resubmitting struct {
	t       *testing.T
	config  config.Config
	sidecar *stepped
	now     time.Time
	// id is empty while no topology runs.
	id       string
	progress engine.Progress
	options  engine.ResubmitOptions
	applied  int
	adopted  engine.PendingResubmit
}

func newResubmitting(t *testing.T, edit func(*config.Config)) *resubmitting {
	e := &resubmitting{t: t, config: config.Default(), now: epoch, id: "job-1"}
	e.progress = engine.Progress{Outcome: engine.NoReport, Text: "Not back.", Timeout: time.Hour}
	e.config.StateDir, e.config.Recording.MaxMB = t.TempDir(), 0
	e.config.Topologies = []config.Topology{config.DefaultTopology("job")}
	edit(&e.config)
	e.restart()
	return e
}

func (e *resubmitting) restart() {
	if e.sidecar != nil {
		e.sidecar.stop()
	}
	e.sidecar = start(e.t, e.config, e)
	e.t.Cleanup(e.sidecar.stop)
	e.pass(time.Second)
}

func (e *resubmitting) pass(d time.Duration) {
	e.now = e.now.Add(d)
	check(e.t, e.sidecar.cycle())
}

func (e *resubmitting) Observe(context.Context) (instrumentation.Snapshot, error) {
	snapshot := instrumentation.Snapshot{TakenAt: e.now}
	if e.id == "" {
		return snapshot, nil
	}
	one := []instrumentation.Executor{{Worker: "a:1", Uptime: instrumentation.Known(time.Hour)}}
	snapshot.Topologies = []instrumentation.Topology{{
		ID: e.id, Name: "job", Phase: instrumentation.Running, Workers: []instrumentation.Worker{{ID: "a:1"}},
		Components: []instrumentation.Component{
			{Name: "source", Role: instrumentation.Spout, Tasks: 1, Executors: one},
			{Name: "work", Role: instrumentation.Bolt, Tasks: 1, Executors: slices.Clone(one)},
		},
	}}
	return snapshot, nil
}

func (e *resubmitting) Apply(context.Context, engine.Change) error {
	e.applied++
	return nil
}

func (e *resubmitting) Submission(string) (engine.Submission, bool) {
	return engine.Submission{}, false
}

func (e *resubmitting) PlanResubmit(_ string, options engine.ResubmitOptions) (engine.ResubmitPlan, error) {
	e.options = options
	if options.Executors < 0 {
		return engine.ResubmitPlan{}, errors.New("too few")
	}
	return engine.ResubmitPlan{
		Targets: []instrumentation.Target{
			{Knob: instrumentation.Resubmit, Subject: "work", From: 1, To: 12}, {Knob: instrumentation.Resubmit, To: 2},
		},
		Preview: []string{"work gets 12."}, UnknownSpouts: []string{"source"},
	}, nil
}

func (e *resubmitting) ResubmitProgress(engine.PendingResubmit) engine.Progress { return e.progress }

func (e *resubmitting) AdoptResubmit(pending engine.PendingResubmit) { e.adopted = pending }

func (e *resubmitting) enable(request api.Enable) api.Enabled {
	e.t.Helper()
	request.Topology = "job"
	answer, err := e.sidecar.Enable(e.t.Context(), request)
	check(e.t, err)
	return answer
}

func (e *resubmitting) want(result instrumentation.Result, restartsUsed int) {
	e.t.Helper()
	r := e.sidecar.record("job")
	if len(r.Actions) != 1 || r.Actions[0].Result != result || len(r.Restarts) != restartsUsed || e.applied != 1 {
		e.t.Fatalf("sent %d times, with %d restarts used: %+v", e.applied, len(r.Restarts), r.LastAction())
	}
}

var vouchedFor = api.Enable{Resumes: []string{"source"}}

func TestAResubmitOutlastsItsDeploymentAndTheSidecar(t *testing.T) {
	e := newResubmitting(t, func(*config.Config) {})
	if answer := e.enable(vouchedFor); !answer.Sent || len(answer.Targets) != 2 {
		t.Fatalf("in mode advise: %+v", answer)
	}
	e.id = ""
	e.pass(time.Second)
	e.adopted = engine.PendingResubmit{}
	e.restart()
	e.pass(10 * time.Minute)
	e.want(instrumentation.Pending, 1)
	if a := e.adopted; a.ID != "job-1" || len(a.Targets) != 2 || a.Sizes.Workers != 1 ||
		a.Sizes.Executors["work"] != 1 {
		t.Errorf("the engine is told of %+v", a)
	}

	e.id = "job-2"
	e.pass(10 * time.Minute)
	e.want(instrumentation.Pending, 1)
	if answer := e.enable(vouchedFor); answer.Reason != "settling" {
		t.Errorf("a second time: %+v", answer)
	}
	answer, err := e.sidecar.Scale(
		t.Context(),
		api.Scale{Topology: "job", Executors: map[string]int{"work": 2}, Force: true},
	)
	if err != nil || answer.Reason != "restarting" {
		t.Errorf("a resize in its place: %+v, %v", answer, err)
	}
	e.progress = engine.Progress{Outcome: engine.Observed, Text: "It is back.", Uptime: time.Minute}
	e.pass(time.Second)
	e.restart()
	e.want(instrumentation.Done, 1)
}

func TestAResubmitThatFailsCostsBudgetOnlyIfItStoppedTheTopology(t *testing.T) {
	for restartsUsed, progress := range []engine.Progress{
		{Outcome: engine.NotReceived, Text: "Never killed.", Timeout: time.Minute, Harmless: true},
		{Outcome: engine.NotCarriedOut, Text: "Restored.", Timeout: time.Minute},
	} {
		e := newResubmitting(t, func(*config.Config) {})
		e.enable(vouchedFor)
		e.progress = progress
		e.pass(30 * time.Second)
		e.want(instrumentation.Pending, 1)
		e.pass(2 * time.Minute)
		e.want(instrumentation.Failed, restartsUsed)
	}
}

func TestAResubmitPassesTheGuardAndGoesByItsPreview(t *testing.T) {
	e := newResubmitting(t, func(c *config.Config) { c.Topologies[0].Limits.Exclude = []string{"work", "gone"} })
	answer := e.enable(api.Enable{Force: true})
	if answer.Reason != "not_possible" || !strings.Contains(answer.Text, "--resumes source") ||
		len(answer.Preview) != 1 {
		t.Errorf("with an unknown spout: %+v", answer)
	}
	if !slices.Equal(e.options.Exclude, []string{"work"}) {
		t.Errorf("excluded: %v", e.options.Exclude)
	}

	e = newResubmitting(t, func(*config.Config) {})
	for says, request := range map[string]api.Enable{
		"too few":               {Topology: "job", Executors: -1},
		`did you mean "source"`: {Topology: "job", Resumes: []string{"sorce"}},
	} {
		if _, err := e.sidecar.Enable(t.Context(), request); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%+v: %v", request, err)
		}
	}
	request := vouchedFor
	request.DryRun = true
	request.Targets = e.enable(request).Targets[:1]
	request.DryRun = false
	if answer := e.enable(request); answer.Reason != "outdated" {
		t.Errorf("after another preview: %+v", answer)
	}
	e.sidecar.setPaused("job", true)
	if answer := e.enable(vouchedFor); answer.Reason != "paused" || e.applied > 0 {
		t.Errorf("in a pause, and sent %d times: %+v", e.applied, answer)
	}

	e = newResubmitting(t, func(c *config.Config) {
		c.Tenants = []config.Tenant{{Name: "small", Match: []string{"job"}, Quota: config.Quota{Executors: 8}}}
	})
	if answer := e.enable(vouchedFor); answer.Reason != "quota" {
		t.Errorf("over a tenant's quota: %+v", answer)
	}
}
