//go:build cluster && slow

package stock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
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
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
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
		if cmd.ProcessState.ExitCode() != status || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(string(output), part) }) {
			t.Fatalf("weir %s: %v, want %d and %q:\n%s", line, cmd.ProcessState, status, parts, output)
		}
		t.Logf("weir %s\n%s", line, output)
	}
	job, err := r.Submit(ctx, rig.Sample{Name: "elder", Class: samples.Pipeline, Rate: 100, Flags: strings.Fields("--stage work:wait:1ms:2 --workers 2 --own-hooks")})
	check(t, err)
	original, err := os.ReadFile(r.StormYAML())
	check(t, err)
	original = fmt.Appendf(original, "# The operator's own.\r\nnimbus.topology.validator: org.apache.storm.nimbus.StrictTopologyValidator\r\nweir.probe.socket: %s/run/probe.sock", r.Dir)
	original = append([]byte("\ufeff"), original...)
	check(t, os.WriteFile(r.StormYAML(), original, 0o600))
	home := filepath.Join(r.Cluster.Dir, "storm")
	setup := fmt.Sprintf("setup storm --home %s --conf %s", home, r.StormYAML())

	weir(0, "doctor --nimbus "+r.Cluster.Nimbus, "weir setup storm")
	weir(0, setup+" --scheduler", "Done.")
	check(t, r.Cluster.RestartNimbus(ctx))
	sidecar, err := r.StartSidecar(ctx, "interval: 1s\nwarm_up: 0s\ntopologies: [{match: '*', mode: apply, policy: ds2, drain: 1s, limits: {settle: 1s}}]\n")
	check(t, err)
	defer func() { check(t, sidecar.Stop(syscall.SIGTERM)) }()
	await := func(what string, met func(api.Topology) bool) {
		t.Helper()
		_, err := sidecar.Await(ctx, "elder", what, func(t api.Topology) bool { return t.Phase == in.Running && met(t) })
		check(t, err)
	}
	await("it to run", func(api.Topology) bool { return true })
	weir(0, "attach elder -c "+sidecar.Config, "[done]")
	await("exact readings", func(t api.Topology) bool {
		return t.Acked.Or(0) > 0 && !slices.ContainsFunc(t.Components, func(c api.Component) bool { return c.Origin != in.Exact })
	})
	weir(0, "doctor -c "+sidecar.Config, "elder probe: It has the probe.", "passed   scheduler")

	undo := setup + " --undo --nimbus " + r.Cluster.Nimbus
	weir(3, undo, "need the jar: elder.")
	check(t, r.Cluster.RestartNimbus(ctx))
	weir(3, undo, "need the jar: elder.")
	// A Nimbus that has just started shows no assignments.
	restarted := time.Now()
	await("a new look at it", func(t api.Topology) bool { return t.Decision.At.After(restarted) })
	weir(0, "detach elder -c "+sidecar.Config, "[done]")
	weir(0, undo, "Remove ")
	after, err := os.ReadFile(r.StormYAML())
	if _, gone := os.Stat(filepath.Join(home, "extlib", "weir-storm.jar")); gone == nil || string(after) != string(original) {
		t.Fatalf("the jar is there, or storm.yaml is not as it was (%v):\n%s", err, after)
	}

	// Only workers that start without the jar prove that nothing names it.
	_, err = rig.Await(ctx, "the guard to pass a resize", func() (api.Scaled, error) {
		return sidecar.Client.Scale(ctx, api.Scale{Topology: "elder", Workers: 1})
	}, func(answer api.Scaled) bool { return answer.Sent })
	check(t, err)
	await("one new worker", func(t api.Topology) bool { return len(t.Workers) == 1 && t.Actions[len(t.Actions)-1].Result == in.Done })
	before, err := job.Read()
	check(t, err)
	_, err = rig.AwaitFigures(ctx, job, "more acks", func(now samples.Reading) bool { return now.Acked > before.Acked+100 })
	check(t, err)
}
