package sidecar

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
)

// attachable has a second topology like the first, which never has the probe.
type attachable struct {
	*bench
	attachment engine.Attachment
	loses      []string
	// placeless names the one that the resource-aware scheduler has no place for.
	placeless string
}

func (a *attachable) Attachment(id string) engine.Attachment {
	if id != a.id {
		return engine.Attachment{}
	}
	return a.attachment
}

func (a *attachable) Observe(ctx context.Context) (instrumentation.Snapshot, error) {
	snapshot, err := a.fakeEngine.Observe(ctx)
	snapshot.Topologies[0].Restart.Loses = a.loses
	twin := snapshot.Topologies[0]
	twin.ID, twin.Name = "twin-1", "twin"
	snapshot.Topologies = append(snapshot.Topologies, twin)
	for i := range snapshot.Topologies {
		if t := &snapshot.Topologies[i]; t.Name == a.placeless {
			t.Unscheduled, t.Phase, snapshot.Topologies[0].WorkerHeapMB = true, instrumentation.Restarting, 768
		}
	}
	return snapshot, err
}

func newAttachable(t *testing.T, mode config.Mode, edits ...func(*Options)) *attachable {
	a := &attachable{bench: &bench{fakeEngine: newFakeEngine(), t: t}}
	options := testOptions(t, a, mode)
	options.Config.Topologies[0].Match = "*"
	a.start(options, edits...)
	a.expect("steady")
	return a
}

func (a *attachable) ask(request api.Attach, reason string) {
	a.t.Helper()
	answer := must(a.sidecar.Attach(a.t.Context(), request))(a.t)
	if answer.Reason != reason || answer.Sent != (reason == "manual" && !request.DryRun) {
		a.t.Fatalf("%+v: %+v, want %s", request, answer, reason)
	}
}

var attachJob, detachJob = api.Attach{Topology: "job"}, api.Attach{Topology: "job", Detach: true}

func TestAnAttachmentIsDoneOnceTheWorkersHaveRestarted(t *testing.T) {
	a := newAttachable(t, config.Advise)
	a.ask(detachJob, "steady")
	a.ask(api.Attach{Topology: "job", DryRun: true}, "manual")
	a.wantChanges(0)
	a.ask(attachJob, "manual")
	a.ask(attachJob, "settling")

	a.attachment.Attached = true
	if job := a.run(time.Minute); results(job) != "[pending]" {
		t.Fatalf("with the settings stored and the old workers: %s", results(job))
	}
	a.ask(api.Attach{Topology: "twin"}, "restarts_at_once")
	a.restart(2, 0)
	if job := a.run(interval); results(job) != "[done]" {
		t.Fatalf("with new workers: %s", results(job))
	}
	a.ask(attachJob, "steady")
	a.ask(detachJob, "settling")
	a.ask(api.Attach{Topology: "twin", DryRun: true}, "manual")
	a.wantChanges(1)
	if a.changes[0].Drain != 5*time.Second || len(a.sidecar.record("job").Restarts) != 1 {
		t.Errorf("it was not drained and charged as a restart: %+v", a.changes)
	}
}

func TestTheGuardHoldsAnAttachmentBack(t *testing.T) {
	newAttachable(
		t,
		config.Apply,
		func(o *Options) { o.Config.Topologies[0].Match = "job" },
	).ask(api.Attach{Topology: "twin"}, "advise_only")
	newAttachable(
		t,
		config.Apply,
		func(o *Options) { o.Config.Topologies[0].Limits.RestartsPerDay = 1 },
	).ask(attachJob, "restart_budget")
	a := newAttachable(t, config.Apply)
	a.loses = []string{"the open windows"}
	a.run(interval)
	a.ask(attachJob, "lossy_restart")
	a.sidecar.setPaused("", true)
	a.ask(attachJob, "paused")
	a.attachment.Obstacle = "blob ACLs are on"
	a.ask(attachJob, "not_possible")
	a.wantChanges(0)
}

func TestWorkersThatCannotStartWithTheProbeHaveAWayBack(t *testing.T) {
	for wait, outcome := range map[time.Duration]string{
		time.Minute:     "took the probe out of its workers instead",
		6 * time.Minute: "weir detach",
	} {
		a := newAttachable(t, config.Apply)
		a.ask(attachJob, "manual")
		a.attachment.Attached, a.started = true, time.Time{}
		a.run(wait)
		a.ask(detachJob, "manual")
		a.attachment.Attached = false
		a.restart(2, time.Second)
		job := a.run(interval)
		if results(job) != "[failed done]" || !strings.Contains(job.Actions[0].Outcome, outcome) {
			t.Errorf("after %s: %+v", wait, job.Actions)
		}
	}
}

func TestTheWayBackDoesNotWaitItsTurnBehindTheAttachment(t *testing.T) {
	a := newAttachable(t, config.Apply, func(o *Options) { o.Config.RestartsAtOnce = 1 })
	a.ask(attachJob, "manual")
	a.attachment.Attached, a.started = true, time.Time{}
	a.run(time.Minute)
	a.ask(detachJob, "manual")
}

func TestTheNextLeaderKnowsThatAnAttachmentWasWithdrawn(t *testing.T) {
	store := &memoryStore{values: map[string][]byte{}}
	a := newAttachable(t, config.Apply, func(o *Options) { o.Store = store })
	wantStored := func(want string) {
		t.Helper()
		stored := must(journal.OpenShared(t.TempDir(), store))(t)
		var outcomes []string
		for _, action := range stored.Records.Of("job").Actions {
			outcomes = append(outcomes, string(action.Result)+":"+string(action.Outcome))
		}
		if got := strings.Join(outcomes, " "); got != want {
			t.Errorf("the store has %s, want %s", got, want)
		}
	}
	a.ask(attachJob, "manual")
	a.attachment.Attached, a.started = true, time.Time{}
	a.run(time.Minute)
	a.applyErr = engine.ErrOutdated
	a.ask(detachJob, "outdated")
	wantStored("pending:accepted")
	a.applyErr = nil
	a.ask(detachJob, "manual")
	wantStored("failed:withdrawn pending:accepted")
}

func TestAnAttachmentThatWasNeverStoredCostsNoBudget(t *testing.T) {
	a := newAttachable(t, config.Apply)
	a.ask(attachJob, "manual")
	if job := a.run(time.Minute); results(job) != "[failed]" || len(a.sidecar.record("job").Restarts) != 0 {
		t.Errorf("%+v", job.Actions)
	}
}

func TestATenantCannotShedTheProbeThatCapsIt(t *testing.T) {
	l := newLive(t).start("tenants: [{name: blue, match: other}]\ntopologies: [{match: '*', policy: ds2, mode: apply}]")
	l.awaitDecision("other", "steady")
	status, answer := l.request(l.as("blue"), http.MethodPost, api.AttachPath, `{"topology": "other", "detach": true}`)
	if status != http.StatusForbidden {
		t.Errorf("%d %s", status, answer)
	}
}

func TestNoProbeIsAttachedJustBeforeAFreeze(t *testing.T) {
	from := newFakeEngine().now.UTC().Add(8 * time.Minute)
	newAttachable(t, config.Apply, func(o *Options) {
		o.Config.Topologies[0].Limits.Freeze = []config.Window{
			{From: from.Format("15:04"), To: from.Add(time.Hour).Format("15:04")},
		}
	}).ask(attachJob, "frozen")
}

func TestAnEngineThatCannotDetachSaysSo(t *testing.T) {
	b := newBench(t, config.Apply)
	b.expect("steady")
	if answer := must(b.sidecar.Attach(t.Context(), detachJob))(t); answer.Reason != "not_possible" {
		t.Errorf("got %+v", answer)
	}
}

func TestAnAttachmentThatCostsAPlaceFails(t *testing.T) {
	for placeless, cause := range map[string]string{"job": "no place for it", "twin": "left twin without a place"} {
		a := newAttachable(t, config.Apply)
		a.ask(attachJob, "manual")
		a.attachment.Attached, a.started, a.placeless = true, time.Time{}, placeless
		if job := a.run(interval); results(job) != "[failed]" || !strings.Contains(job.Actions[0].Outcome, cause) {
			t.Errorf("got %+v", job.Actions)
		}
		a.wantChanges(1)
	}
}
