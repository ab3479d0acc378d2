//go:build cluster && slow

package stock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAStockClusterGetsWeirAndIsRidOfIt(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
	defer cancel()
	r, err := rig.Start(ctx, "../../..", devcluster.Options{NoProbe: true})
	if r != nil {
		defer func() { check(t, r.Stop(map[bool]error{true: errors.New("the test failed")}[t.Failed()])) }()
	}
	check(t, err)
	weir := func(status int, line string, parts ...string) {
		t.Helper()
		cmd := exec.CommandContext(ctx, r.Weir, strings.Fields(line)...)
		output, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != status ||
			slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(string(output), part) }) {
			t.Fatalf("weir %s: %v, want %d and %q:\n%s", line, cmd.ProcessState, status, parts, output)
		}
		t.Logf("weir %s\n%s", line, output)
	}
	job, err := r.Submit(ctx, rig.Sample{
		Name:  "elder",
		Class: samples.Pipeline,
		Rate:  100,
		Flags: strings.Fields("--stage work:wait:1ms:2 --workers 2 --own-hooks"),
	})
	check(t, err)
	original, err := os.ReadFile(r.StormYAML())
	check(t, err)
	original = fmt.Appendf(
		original,
		"# The operator's own.\r\nnimbus.topology.validator: "+
			"org.apache.storm.nimbus.StrictTopologyValidator\r\nweir.probe.socket: %s/run/probe.sock",
		r.Dir,
	)
	original = append([]byte("\ufeff"), original...)
	check(t, os.WriteFile(r.StormYAML(), original, 0o600))
	home := filepath.Join(r.Cluster.Dir, "storm")
	setup := fmt.Sprintf("setup storm --home %s --conf %s", home, r.StormYAML())

	supervisorHome := filepath.Join(r.Cluster.Dir, "supervisor-storm")
	wantNoJar := func(home string) {
		t.Helper()
		if _, err := os.Stat(filepath.Join(home, "extlib", "weir-storm.jar")); !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("%s has Weir's jar: %v", home, err)
		}
	}
	awaitAcks := func(job *samples.Driver) {
		t.Helper()
		before, err := job.Read()
		check(t, err)
		more := func(now samples.Reading) bool { return now.Acked > before.Acked+100 }
		_, err = rig.AwaitFigures(ctx, job, "more acks", more)
		check(t, err)
	}

	weir(0, "doctor --nimbus "+r.Cluster.Nimbus, "weir setup storm")
	weir(0, setup+" --scheduler", "Done.")
	wantNoJar(supervisorHome)
	check(t, r.Cluster.RestartNimbus(ctx))
	// No sidecar runs yet, and the socket's folder does not exist.
	newer, err := r.Submit(ctx, rig.Sample{
		Name: "newer", Class: samples.Pipeline, Rate: 100, Flags: []string{"--stage", "work:wait:1ms:1:2"},
	})
	check(t, err)
	awaitAcks(newer)

	sidecar, err := r.StartSidecar(
		ctx,
		"interval: 1s\nwarm_up: 0s\ntopologies: [{match: '*', mode: apply, policy: ds2, drain: 1s, "+
			"limits: {settle: 1s}}]\n",
	)
	check(t, err)
	defer func() { check(t, sidecar.Stop(syscall.SIGTERM)) }()
	await := func(name, what string, met func(api.Topology) bool) {
		t.Helper()
		_, err := sidecar.Await(ctx, name, what, func(t api.Topology) bool {
			return t.Phase == instrumentation.Running && met(t)
		})
		check(t, err)
	}
	probed := func(t api.Topology) bool { return t.Acked.Or(0) > 0 && rig.Exact(t) }
	await("newer", "exact readings", probed)
	await("elder", "it to run", func(api.Topology) bool { return true })
	weir(0, "attach elder -c "+sidecar.Config, "[done]")
	await("elder", "exact readings", probed)
	weir(0, "doctor -c "+sidecar.Config,
		"elder probe: It has the probe.", "newer probe: It has the probe.", "passed   scheduler")

	undo := setup + " --undo --nimbus " + r.Cluster.Nimbus
	weir(3, undo, "Nimbus still gives each new topology the probe")
	check(t, r.Cluster.RestartNimbus(ctx))
	weir(0, undo, "Remove ")
	wantNoJar(home)
	if after, err := os.ReadFile(r.StormYAML()); string(after) != string(original) {
		t.Fatalf("storm.yaml is not as it was (%v):\n%s", err, after)
	}

	// No host has the jar now. New workers start with the probe all the same, on either supervisor.
	// A Nimbus that has just started shows no assignments.
	restarted := time.Now()
	await("newer", "a new look at it", func(t api.Topology) bool { return t.Decision.At.After(restarted) && probed(t) })
	_, err = rig.Await(ctx, "the guard to pass a resize", func() (api.Scaled, error) {
		return sidecar.Client.Scale(ctx, api.Scale{Topology: "newer", Workers: 2})
	}, func(answer api.Scaled) bool { return answer.Sent })
	check(t, err)
	await("newer", "two workers with the probe", func(t api.Topology) bool { return len(t.Workers) == 2 && probed(t) })
	awaitAcks(newer)
	weir(0, "detach elder -c "+sidecar.Config, "[done]")
	awaitAcks(job)
	check(t, r.Cluster.Kill(ctx, "elder"))
	check(t, r.Cluster.Kill(ctx, "newer"))
	wantNoMissingClass(t, r.Cluster.Dir)

	// A topology that names the probe and does not bring it keeps the jar on the supervisors.
	onSupervisors := "setup storm --jar-only --home " + supervisorHome
	weir(0, onSupervisors, "Done.")
	fromHosts, err := r.Submit(ctx, rig.Sample{
		Name: "hosted", Class: samples.Pipeline, Rate: 100, Flags: []string{"--stage", "work:wait:1ms"},
		Settings: map[string]any{"topology.auto.task.hooks": []string{"weir.storm.CountingHook"}},
	})
	check(t, err)
	undo = onSupervisors + " --undo --nimbus " + r.Cluster.Nimbus
	weir(3, undo, "need the jar: hosted.")
	await("hosted", "it to run", func(api.Topology) bool { return true })
	weir(0, "doctor -c "+sidecar.Config, "warning  hosted probe", "extlib")
	weir(0, "detach hosted -c "+sidecar.Config, "[done]")
	weir(0, undo, "Remove ")
	awaitAcks(fromHosts)
}

// wantNoMissingClass reads the logs, as a worker that crashes once is soon replaced.
func wantNoMissingClass(t *testing.T, cluster string) {
	t.Helper()
	logs, err := filepath.Glob(filepath.Join(cluster, "supervisor-?", "workers-artifacts", "*", "*", "worker.log"))
	if len(logs) == 0 {
		t.Fatalf("no worker left a log: %v", err)
	}
	for _, path := range logs {
		log, err := os.ReadFile(path)
		check(t, err)
		if strings.Contains(string(log), "ClassNotFoundException") {
			t.Errorf("a worker lacked a class: see %s", path)
		}
	}
}
