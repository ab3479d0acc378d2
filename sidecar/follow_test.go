package sidecar

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/heron"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestATopologyKnownOnlyByItsNameKeepsItsPendingAction(t *testing.T) {
	b := newBench(t, config.Apply)
	b.wanted = 4
	b.expect("asked")
	b.edit = func(s *instrumentation.Snapshot) {
		s.Topologies[0] = instrumentation.Topology{ID: "job", Name: "job", Phase: instrumentation.Unreadable}
	}
	b.expect("unreadable")
	b.edit = nil
	b.restart(4, 0)
	if actions := b.run(time.Minute).Actions; len(actions) != 1 || actions[0].OutcomeReason != "observed" {
		t.Errorf("actions %+v", actions)
	}
}

// likeHeron has the fake engine start workers by Heron's rule.
func likeHeron(o *Options) {
	o.Engine.(*fakeEngine).capabilities.Fit = heron.Capabilities(heron.Options{}).Fit
}

func TestWorkersThatTheEngineAddsGoByTheFirstRatio(t *testing.T) {
	b := newBench(t, config.Apply, likeHeron)
	b.editEntry(func(e *config.Topology) { e.Limits.Workers.Max = 2 })
	b.executors, b.wanted = 5, 6
	b.edit = func(s *instrumentation.Snapshot) {
		s.Topologies[0].PerWorker = float64(b.executors) / float64((b.executors+4)/5)
	}
	b.expect("asked")
	b.restart(6, 0)
	b.wanted = 12
	b.run(10 * time.Minute)
	b.wantChanges(2)
	if b.changes[1].Targets[0].To != 10 {
		t.Errorf("two workers hold ten executors: %+v", b.changes[1])
	}
}

func TestANewLoopDoubtsAnEmptyClusterForAMinute(t *testing.T) {
	b := newBench(t, config.Apply)
	b.wanted = 4
	b.expect("asked")
	b.id = ""
	b.restartSidecar()
	action := b.sidecar.record("job").LastAction()
	b.run(time.Minute)
	if action.Result != instrumentation.Pending {
		t.Errorf("within the minute: %+v", action)
	}
	b.run(interval)
	if action.Outcome != "topology_gone" {
		t.Errorf("after it: %+v", action)
	}
}
