//go:build cluster && slow

package rollback

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/sidecar/api"
)

var shared *rig.Rig

func TestMain(m *testing.M) {
	rig.ServeSizer()
	var err error
	shared, err = rig.Start(
		context.Background(),
		"../../..",
		devcluster.Options{Stock: true, Kafka: true, Progress: os.Stderr},
	)
	if err == nil {
		if m.Run() != 0 {
			err = errors.New("tests failed")
		}
		err = shared.Stop(err)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// job is a topology under a policy that asks for what its options say.
type job struct {
	t       *testing.T
	ctx     context.Context
	name    string
	sidecar *rig.Sidecar
}

// newJob starts a sidecar for a topology that is yet to be submitted.
func newJob(t *testing.T, name string) *job {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 8*time.Minute)
	t.Cleanup(cancel)
	policies := filepath.Join(t.TempDir(), "plugins")
	check(t, rig.InstallPolicies(policies))
	sidecar, err := shared.StartSidecar(
		ctx,
		fmt.Sprintf("plugin_dir: %q\ntopologies: [{match: '*', policy: sizer}]\n", policies),
	)
	check(t, err)
	t.Cleanup(func() {
		if err := errors.Join(sidecar.Stop(syscall.SIGTERM), shared.Cluster.Kill(ctx, name)); err != nil {
			t.Error(err)
		}
		if log, _ := os.ReadFile(sidecar.Log); t.Failed() || testing.Verbose() {
			t.Logf("the sidecar's log:\n%s", log)
		}
	})
	return &job{t, ctx, name, sidecar}
}

// start runs the enrichment sample at 30 tuples a second.
func start(t *testing.T, name, flags string) *job {
	producer, err := shared.Produce("--rate 30 --topic " + name)
	check(t, err)
	t.Cleanup(func() {
		_, err := producer.Stop()
		check(t, err)
	})
	j := newJob(t, name)
	check(t, shared.SubmitEnrichment(j.ctx, name, flags))
	j.awaitFlow()
	return j
}

func (j *job) await(what string, met func(api.Topology) bool) api.Topology {
	j.t.Helper()
	topology, err := j.sidecar.Await(j.ctx, j.name, what, met)
	check(j.t, err)
	return topology
}

func (j *job) awaitFlow() {
	j.t.Helper()
	j.await("tuples to flow", func(t api.Topology) bool {
		return t.Phase == instrumentation.Running && t.Acked.Or(0) > 25 && t.Workers[0].HeapLiveMB.Or(0) > 0
	})
}

// ask has the policy ask for some sizes, with no delay before a shrink.
func (j *job) ask(options string) {
	j.t.Helper()
	const entry = "[{match: '*', mode: apply, policy: sizer, stateless: [enrich], " +
		"limits: {shrink_delay: 0s}, options: {%s}}]"
	check(j.t, j.sidecar.Rewrite(j.ctx, fmt.Sprintf(entry, options)))
}

func (j *job) awaitRollback() api.Topology {
	j.t.Helper()
	return j.await("the rollback", func(t api.Topology) bool {
		return len(t.Actions) == 2 && t.Actions[1].Result == instrumentation.Done
	})
}

func (j *job) awaitRefusal(reason, text string) {
	j.t.Helper()
	held := j.await("the refusal "+reason, func(t api.Topology) bool { return rig.Reason(t) == reason })
	if n := shared.Rebalances(held.ID); n > 0 || !strings.Contains(held.Decision.Text, text) {
		j.t.Errorf("after %d rebalances: %s", n, held.Decision.Text)
	}
}

func (j *job) command(status int, line string, parts ...string) {
	j.t.Helper()
	output, got := j.sidecar.Command(j.ctx, strings.Fields(line)...)
	j.t.Logf("weir %s\n%s", line, output)
	for _, part := range parts {
		if got != status || !strings.Contains(output, part) {
			j.t.Fatalf("it exited %d; want %d and %q", got, status, part)
		}
	}
}

func TestABadMergeIsRefusedAndAnOperatorCanRepairAForcedOne(t *testing.T) {
	j := start(t, "merged", "--workers 2")
	j.ask("workers: 1")
	j.awaitRefusal("no_memory", "MB of live heap")
	j.ask("")
	j.command(3, "scale merged --workers 1", "no_memory")

	_, err := j.sidecar.Client.Scale(j.ctx, api.Scale{Topology: j.name, Workers: 1, Force: true})
	check(t, err)
	j.await("the crash loop", func(t api.Topology) bool { return t.Phase == instrumentation.CrashLoop })
	j.command(0, "status merged", "crash_loop", "OutOfMemoryError")
	j.command(1, "doctor", "merged crash_loop", "OutOfMemoryError")
	j.command(0, "scale merged --workers 2", "workers")
	j.awaitFlow()
}

func TestASecondWorkerIsRefusedForTuplesThatDoNotSerialize(t *testing.T) {
	j := start(t, "unregistered", "--cache-mb 1 --unregistered")
	j.ask("workers: 2")
	j.awaitRefusal("unserializable", "Class is not registered")
}

// Three executors put three of the four caches into one worker, which no rule foresees.
func TestGrowthThatRunsOutOfMemoryIsRolledBack(t *testing.T) {
	j := start(t, "uneven", "--workers 2 --heap-mb 384 --cache-mb 125")
	j.ask("stage: enrich, size: 3")
	back := j.awaitRollback()
	growth, rollback := back.Actions[0], back.Actions[1]
	if growth.Verdict != "rolled_back" || !strings.Contains(growth.VerdictText, "OutOfMemoryError") ||
		back.Executors["enrich"] != 2 {
		t.Fatalf("%v after %+v", back.Executors, back.Actions)
	}
	crashes := shared.WorkerCrashes(back.ID)
	if len(crashes) < 2 {
		t.Fatalf("the supervisors know of these crashes: %v", crashes)
	}
	sent := rollback.At.Sub(crashes[1])
	running := sent + time.Duration(rollback.Pause.Or(0)*float64(time.Second))
	t.Logf(
		"the rollback was sent %.0f s after the second crash, and all executors ran after %.0f s",
		sent.Seconds(),
		running.Seconds(),
	)
	if sent > time.Minute {
		t.Error("that is over a minute")
	}
	j.awaitFlow()
	j.await(
		"the bar",
		func(t api.Topology) bool { return rig.Reason(t) == "rolled_back" && len(t.Decision.Targets) == 0 },
	)
	if n := shared.Rebalances(back.ID); n != 2 {
		t.Errorf("%d rebalances", n)
	}
}
