//go:build cluster && slow

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/integration/storm"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestNimbusRestartsInMidRebalance(t *testing.T) {
	// Without the probe, it is Nimbus that waits for the drain.
	unprobed := map[string]any{"weir.probe.enabled": false}
	j := submit(t, startSidecar(t, slowDrain(quick("mode: apply"))),
		rig.Sample{Name: "leaderless", Class: samples.Pipeline, Rate: 20, Settings: unprobed},
		"--stage work:wait:10ms:1:12")
	j.awaitReason("steady")
	j.command(0, "scale leaderless work=3", "Sent")
	if during := j.awaitReason("restarting"); during.Executors["work"] != 1 {
		t.Fatalf("the rebalance is already over: %v", during.Executors)
	}
	check(t, shared.Cluster.RestartNimbus(bounded(t)))
	if end := j.awaitDone(1); end.Executors["work"] != 3 || shared.Rebalances(end.ID) != 1 {
		t.Errorf("executors %v after %+v", end.Executors, end.Actions)
	}
	j.awaitMoreAcks()
}

func TestAWorkerIsKilledBeforeTheGrowthIsJudged(t *testing.T) {
	j := submitOverloaded(t, startSidecar(t, quick("mode: apply")), "killed")
	j.awaitDone(1)
	grown := j.await("the new worker's process", func(t api.Topology) bool { return t.Workers[0].PID.Or(0) > 0 })
	check(t, syscall.Kill(grown.Workers[0].PID.Or(0), syscall.SIGKILL))
	j.await("its successor", func(t api.Topology) bool {
		pid := t.Workers[0].PID.Or(0)
		return pid > 0 && pid != grown.Workers[0].PID.Or(0)
	})
	j.endsWithOneRebalance()
}

func TestTheReplyToARebalanceIsLost(t *testing.T) {
	address := closedPort(t)
	var lost atomic.Int32
	relay(t, address, func(request []byte) bool {
		return bytes.Contains(request, []byte("\x09rebalance")) && lost.Add(1) > 0
	})
	sidecar := stopAtEnd(t,
		must(shared.StartSidecarFor(bounded(t), fmt.Sprintf("{nimbus: %q}", address), quick("mode: apply")))(t))
	j := submitOverloaded(t, sidecar, "unanswered")
	j.await("the lost reply", func(t api.Topology) bool {
		return len(t.Actions) > 0 && t.Actions[0].OutcomeReason == "outcome_unknown"
	})
	j.endsWithOneRebalance()
	if lost.Load() != 1 {
		t.Errorf("%d requests", lost.Load())
	}
}

func TestSomeoneElsesRebalanceIsAdopted(t *testing.T) {
	j := submit(
		t,
		startSidecar(t, quick("mode: apply", "shrink_delay: 0s")),
		rig.Sample{Name: "shared", Class: samples.Pipeline, Rate: 20},
		"--stage work:wait:10ms:1:12",
	)
	before := j.awaitReason("steady")
	other := storm.New(storm.Options{Nimbus: []string{shared.Cluster.Nimbus}})
	defer other.Close()
	check(
		t,
		other.Apply(bounded(t), engine.Change{
			Topology: before.ID,
			Drain:    time.Second,
			Targets:  []instrumentation.Target{{Knob: instrumentation.Executors, Subject: "work", From: 1, To: 6}},
		}),
	)
	held := j.awaitReason("hands_off")
	if len(held.Actions) != 1 || held.Actions[0].By != "outside" || shared.Rebalances(held.ID) != 1 {
		t.Errorf("actions %+v", held.Actions)
	}
}

func TestGrowthAgainstAnOutsideLimitIsUndone(t *testing.T) {
	// n executors each take n times as long, as they would behind one lock.
	sidecar := startSidecar(t, quick("mode: apply, stateless: [count]"))
	j := submit(t, sidecar, rig.Sample{Name: "locked", Class: samples.WordCount, Rate: 150},
		"--split-wait 10ms --count-wait 0ms --split-tasks 12 --contention 1 --max-pending 50")
	undone := j.awaitDone(2)
	if undone.Actions[0].Verdict != "external_limit" || undone.Actions[1].By != "undo" ||
		undone.Executors["split"] != 1 {
		t.Errorf("executors %v after %+v", undone.Executors, undone.Actions)
	}
	if held := j.awaitReason("external_limit"); shared.Rebalances(held.ID) != 2 {
		t.Errorf("actions %+v", held.Actions)
	}
}

func TestUnderTheResourceAwareSchedulerNothingIsLeftWithoutAPlace(t *testing.T) {
	usual := shared
	shared = must(rig.Start(bounded(t), "../..", devcluster.Options{Progress: os.Stderr, Settings: map[string]any{
		"storm.scheduler": "org.apache.storm.scheduler.resource.ResourceAwareScheduler", "supervisor.cpu.capacity": 100,
	}}))(t)
	t.Cleanup(func() {
		var failure error
		if t.Failed() {
			failure = errors.New("it failed")
		}
		err := shared.Stop(failure)
		shared = usual
		check(t, err)
	})
	sidecar := startSidecar(t, quick("mode: apply"))
	running := func(j *job) { j.await("it to run", measured(instrumentation.Exact)) }
	settled := func(j *job, line string) {
		must(rig.Await(bounded(t), "the settling time", func() (int, error) {
			_, status := weir(t, "scale", "-c", sidecar.Config, j.name, line, "--dry-run")
			return status, nil
		}, func(status int) bool { return status == 0 }))(t)
		j.command(0, "scale "+j.name+" "+line)
	}

	// An executor reserves a tenth of a core, so the cluster holds twenty.
	grown := submit(
		t,
		sidecar,
		rig.Sample{Name: "fits", Class: samples.Pipeline, Rate: 250, Settings: map[string]any{"topology.priority": 29}},
		"--stage work:wait:10ms:1:24 --max-pending 100 --ackers 1",
	)
	grown.await("the verdict", func(t api.Topology) bool {
		return len(t.Actions) == 1 && t.Actions[0].Verdict == "helped"
	})
	grown.command(3, "scale fits work=19 --dry-run", "[no_room]", "only 20 of its 21")
	grown.command(0, "scale fits work=18 --dry-run")
	grown.command(2, "scale fits --workers 2", "chooses the number of workers")

	// Weir does not know this rule, under which the six slots are soon used up.
	picky := submit(t, sidecar, rig.Sample{
		Name:     "picky",
		Class:    samples.Pipeline,
		Rate:     20,
		Settings: map[string]any{"topology.ras.one.executor.per.worker": true, "topology.priority": 0},
	}, "--stage work:wait:1ms:1:12 --ackers 1")
	for round, attempt := range []struct{ size, story string }{
		{"work=8", "no place for it"}, {"work=4", "left fits without a place"},
	} {
		running(picky)
		settled(picky, attempt.size)
		back := picky.awaitDone(2*round + 2)
		wantText(t, back.Actions[2*round].VerdictText,
			attempt.story)
		if back.Actions[2*round+1].By != "revert" ||
			back.Executors["work"] != 1 {
			t.Errorf("executors %v after %+v", back.Executors, back.Actions)
		}
		running(grown)
		picky.awaitMoreAcks()
	}
	picky.command(0, "explain picky", "2 are used")
}
