package sidecar

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// scale asks for a size at the time of the last cycle.
func (b *bench) scale(work int, force bool) api.Scaled {
	b.t.Helper()
	request := api.Scale{Topology: "job", Executors: map[string]int{"work": work}, Force: force}
	return must(b.sidecar.Scale(b.t.Context(), request))(b.t)
}

func (b *bench) record() *state.Record { return b.sidecar.record("job") }

func TestAnOperatorNeedsNoReadingsToGrowOrShrink(t *testing.T) {
	for name, trouble := range map[string]func(*bench){
		"warming up":       func(b *bench) { b.started = b.now.Add(interval - time.Second) },
		"silent executors": func(b *bench) { b.started = time.Time{} },
		"never up":         func(b *bench) { b.phase, b.started = instrumentation.Restarting, time.Time{} },
		"crash loop":       func(b *bench) { b.phase, b.started = instrumentation.CrashLoop, time.Time{} },
	} {
		for _, size := range []int{1, 4} {
			b := newBench(t, config.Apply)
			trouble(b)
			b.run(interval)
			if answer := b.scale(size, false); !answer.Sent || answer.Targets[0].To != float64(size) {
				t.Errorf("%s, to %d: %+v", name, size, answer)
			}
		}
	}
}

func TestForcePassesEachRuleThatSaysSo(t *testing.T) {
	now := newFakeEngine().now.UTC()
	freeze := config.Window{From: now.Format("15:04"), To: now.Add(time.Hour).Format("15:04")}
	for reason, obstruct := range map[string]func(*bench){
		"paused": func(b *bench) { b.sidecar.setPaused("", true) },
		"frozen": func(b *bench) {
			b.editEntry(func(e *config.Topology) { e.Limits.Freeze = []config.Window{freeze} })
		},
		"restart_budget": func(b *bench) { b.editEntry(func(e *config.Topology) { e.Limits.RestartsPerDay = 0 }) },
		"settling":       func(b *bench) { b.restart(3, 0); b.wanted = 3 },
		"restarts_at_once": func(b *bench) {
			b.sidecar.reconfigure(func(c *config.Config) { c.RestartsAtOnce = 1 })
			b.edit = func(s *instrumentation.Snapshot) {
				other := instrumentation.Topology{ID: "other-1", Name: "other", Phase: instrumentation.Restarting}
				s.Topologies = append(s.Topologies, other)
			}
		},
	} {
		b := newBench(t, config.Apply)
		b.run(interval)
		obstruct(b)
		b.run(interval)
		answer := b.scale(5, false)
		if answer.Reason != reason || !answer.Forceable || !strings.Contains(answer.Text, "--force") {
			t.Errorf("%s without force: %+v", reason, answer)
		}
		b.wantChanges(0)
		if answer := b.scale(5, true); !answer.Sent || !strings.Contains(b.record().LastAction().Text, "forced") {
			t.Errorf("%s with force: %+v", reason, answer)
		}
		b.wantChanges(1)
	}
}

func TestForceLosesNoDataWithoutConsent(t *testing.T) {
	b := newBench(t, config.Apply)
	b.edit = func(s *instrumentation.Snapshot) {
		s.Topologies[0].Restart.Loses = []string{"the open windows of work"}
	}
	b.run(interval)
	if answer := b.scale(5, true); answer.Reason != "lossy_restart" || answer.Forceable {
		t.Errorf("got %+v", answer)
	}
}

// stuckAtSix has the policy's growth leave executors that never report.
func stuckAtSix(t *testing.T) *bench {
	b := newBench(t, config.Apply)
	b.sidecar.reconfigure(func(c *config.Config) { c.RestartsAtOnce = 1 })
	b.wanted = 6
	b.expect("asked")
	if answer := b.scale(2, true); answer.Reason != "restarting" {
		t.Errorf("during the drain: %+v", answer)
	}
	b.executors, b.started = 6, time.Time{}
	b.run(interval)
	return b
}

func TestAnOperatorsChangeTakesThePlaceOfOneThatIsStuck(t *testing.T) {
	b := stuckAtSix(t)
	if answer := b.scale(3, false); answer.Reason != "settling" || !answer.Forceable {
		t.Errorf("while it may yet come up: %+v", answer)
	}
	b.run(3 * interval)
	b.applyErr = engine.ErrOutdated
	if answer := b.scale(3, false); answer.Sent || results(b.run(0)) != "[pending]" {
		t.Errorf("a change that was not sent ends the last: %+v", answer)
	}
	b.applyErr = nil
	if answer := b.scale(3, false); !answer.Sent {
		t.Fatalf("got %+v", answer)
	}
	b.restart(3, 5*time.Second)
	b.wanted = 3
	if job := b.run(10 * time.Minute); results(job) != "[failed done]" || job.Actions[1].By != "operator" {
		t.Errorf("got %+v", job.Actions)
	}
}

func TestAForcedChangeLetsTheLastOnesWorkersStart(t *testing.T) {
	b := stuckAtSix(t)
	// The drain of 5 s ended 5 s ago.
	if answer := b.scale(3, true); !answer.Sent || b.changes[1].Drain != 25*time.Second {
		t.Errorf("got %+v and %+v", answer, b.changes)
	}
}

func TestAnOperatorsChangeTakesThePlaceOfARollback(t *testing.T) {
	for _, size := range []int{2, 3} {
		b := newBench(t, config.Apply)
		b.run(interval)
		back := []instrumentation.Target{{Knob: instrumentation.Executors, Subject: "work", To: 1}}
		b.record().Deployment.PendingUndo = &state.PendingUndo{By: state.Revert, Targets: back}
		b.scale(size, false)
		// The engine never carries it out, and the rollback is not taken up again.
		b.run(time.Hour)
		for _, change := range b.changes {
			if change.Targets[0].To == 1 {
				t.Errorf("after a command for %d: %+v", size, b.changes)
			}
		}
	}
}

func TestOnlyTheOperatorForcesAndDoesSoThroughAFollower(t *testing.T) {
	g := newGroup(t)
	const body = inCluster + managed + "tenants: [{name: acme, match: acme}]"
	g.start(g.host(), body).awaitCalls("acme", "v1")
	l := g.start(g.host(), body)
	must(l.Pause(t.Context(), ""))(t)
	request := api.Scale{Topology: "acme", Executors: map[string]int{"work": 3}}
	if answer := must(l.as("acme").Scale(t.Context(), request))(t); answer.Reason != "paused" || answer.Forceable {
		t.Errorf("a tenant is told %+v", answer)
	}
	request.Force = true
	_, err := l.as("acme").Scale(t.Context(), request)
	wantRefusal(t, err, http.StatusForbidden, "operator")
	_, err = l.as("acme").Reset(t.Context(), api.Reset{Topology: "acme"})
	wantRefusal(t, err, http.StatusForbidden, "operator")
	if answer := must(l.Scale(t.Context(), request))(t); !answer.Sent || g.engine.changes() != 1 {
		t.Errorf("got %+v", answer)
	}
	l.awaitStatus("the change", isDone)

	must(l.Resume(t.Context(), ""))(t)
	if answer := must(l.Reset(t.Context(), api.Reset{Topology: "acme"}))(t); !answer.Sent || answer.Targets[0].To != 2 {
		t.Errorf("got %+v", answer)
	}
	if paused := must(l.Status(t.Context()))(t).Paused; len(paused.Topologies) != 1 {
		t.Errorf("after a reset: %+v", paused)
	}
}
