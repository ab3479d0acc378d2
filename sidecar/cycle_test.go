package sidecar

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestARebalanceIsDoneOnlyWhenTheNewExecutorsReport(t *testing.T) {
	b := newBench(t, config.Apply)
	b.expect("steady")
	b.wanted = 6
	b.expect("asked")
	if c := b.changes[0]; c.Topology != "job-1" || c.Drain != 5*time.Second || c.Targets[0].To != 6 {
		t.Errorf("change %+v", c)
	}
	// The engine still shows the old executors, and then new ones that are silent.
	b.expect("restarting")
	b.executors, b.started = 6, time.Time{}
	if job := b.expect("restarting"); results(job) != "[pending]" {
		t.Errorf("results %s", results(job))
	}

	b.restart(6, 3*time.Second)
	b.wanted = 9 // a cold JVM looks slow
	job := b.expect("warming_up", "warming_up")
	if results(job) != "[done]" || job.Actions[0].Pause.Or(0) != 23 {
		t.Errorf("actions %+v", job.Actions)
	}
	b.wanted = 6
	if text := b.expect("steady").Decision.Text; text != "1 restarts left, pause 23s." {
		t.Errorf("the policy saw: %s", text)
	}
	b.wantChanges(1)
}

func TestAdviseDiffersOnlyInTheLastWrite(t *testing.T) {
	b := newBench(t, config.Advise)
	b.wanted = 99
	job := b.expect("asked", "asked", "asked")
	if d := job.Decision; d.Targets[0].To != 12 || !strings.Contains(d.Text, "held to 12 by its tasks") ||
		len(job.Actions) > 0 {
		t.Errorf("decision %+v, actions %+v", d, job.Actions)
	}
	b.wantChanges(0)
}

func TestALostReplyIsSettledByLooking(t *testing.T) {
	b := newBench(t, config.Apply)
	b.wanted, b.applyErr = 6, engine.ErrOutcomeUnknown
	b.expect("asked", "restarting")
	b.restart(6, time.Second)
	if job := b.expect("warming_up", "warming_up", "steady"); results(job) != "[done]" {
		t.Errorf("results %s", results(job))
	}
	b.wantChanges(1)
}

func TestAChangeThatIsAcceptedButNotCarriedOutFails(t *testing.T) {
	b := newBench(t, config.Apply)
	b.wanted = 6
	job := b.expect("asked", "restarting", "restarting", "restarting", "warming_up", "apply_failed")
	if results(job) != "[failed]" || !strings.Contains(job.Actions[0].Outcome, "there are 2 executors of work, not 6") {
		t.Errorf("actions %+v", job.Actions)
	}
	b.wantChanges(1)
}

func TestARefusalIsRetriedLaterAndCostsNoBudget(t *testing.T) {
	b := newBench(t, config.Apply)
	b.wanted, b.applyErr = 6, errors.New("not allowed")
	for attempt := 1; attempt <= 3; attempt++ {
		for range retryDelay << (attempt - 1) / interval {
			if text := b.expect("apply_failed").Decision.Text; !strings.Contains(text, "not allowed") {
				t.Fatal(text)
			}
		}
		b.wantChanges(attempt)
	}
}

func TestTheBudgetFollowsTheNameAndAnActionTheID(t *testing.T) {
	b := newBench(t, config.Apply)
	b.wanted = 6
	b.expect("asked")
	b.id = "job-2"
	if job := b.expect("asked"); results(job) != "[failed pending]" || b.changes[1].Topology != "job-2" {
		t.Errorf("results %s, changes %+v", results(job), b.changes)
	}
	b.id = "job-3"
	b.expect("restart_budget")
	b.now = b.now.Add(budgetPeriod - 3*interval)
	b.expect("asked")
}

func TestAKilledTopologyIsForgotten(t *testing.T) {
	b := newBench(t, config.Apply)
	b.wanted, b.applyErr = 6, engine.ErrGone
	b.expect("outdated")
	b.id, b.now = "", b.now.Add(31*24*time.Hour)
	if err := b.sidecar.cycle(); err != nil {
		t.Fatal(err)
	}
	if shown, stored := b.sidecar.status().Topologies, b.sidecar.record("job"); len(shown) > 0 || stored != nil {
		t.Errorf("left: %v, %v", shown, stored)
	}
}

func TestReadingsThatCoverADeactivationAreDiscarded(t *testing.T) {
	b := newBench(t, config.Apply)
	b.phase, b.wanted = instrumentation.Inactive, 6
	b.expect("inactive")
	b.phase = instrumentation.Running
	b.expect("warming_up", "asked")
}

func TestAnOutageIsShownAndDoesNotCountTowardsShrinking(t *testing.T) {
	b := newBench(t, config.Apply)
	b.wanted = 1
	b.expect("shrink_delay")
	b.observeErr, b.now = errors.New("no route"), b.now.Add(time.Hour)
	if err := b.sidecar.cycle(); err == nil {
		t.Fatal("no error")
	}
	if s := b.sidecar.status(); s.EngineError != "no route" || len(s.Topologies) != 1 {
		t.Errorf("status %+v", s)
	}
	b.observeErr = nil
	b.expect("shrink_delay")
	if b.sidecar.status().EngineError != "" {
		t.Error("the error stays")
	}
}

func TestAPolicyThatDiesIsStartedAgain(t *testing.T) {
	b := &bench{fakeEngine: newFakeEngine(), t: t}
	b.sidecar = startStepped(t, testOptions(t, b.fakeEngine, config.Apply), nil)
	defer b.sidecar.stop()
	b.wanted = crash
	b.expect("policy_failed")
	b.wanted = 2
	b.expect("steady")
	b.wantChanges(0)
}

func TestTheDrainIsTheEntrysOrABoundedMessageTimeout(t *testing.T) {
	for _, c := range []struct {
		entry         *time.Duration
		timeout, want time.Duration
	}{
		{nil, 5 * time.Second, 5 * time.Second},
		{nil, time.Hour, 30 * time.Second},
		{new(time.Duration(0)), time.Minute, 0},
	} {
		b := newBench(t, config.Apply, func(o *Options) { o.Config.Topologies[0].Drain = c.entry })
		b.wanted, b.edit = 4, func(s *instrumentation.Snapshot) { s.Topologies[0].Restart.Drain = c.timeout }
		b.expect("asked")
		if got := b.changes[0].Drain; got != c.want {
			t.Errorf("with a message timeout of %s: %s, want %s", c.timeout, got, c.want)
		}
	}
}
