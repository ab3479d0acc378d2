//go:build cluster

package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func submitOverloaded(t *testing.T, sidecar *rig.Sidecar, name string) *job {
	return submit(t, sidecar, rig.Sample{Name: name, Class: samples.Pipeline, Rate: 250},
		"--stage work:wait:10ms:1:12 --max-pending 100")
}

// endsWithOneRebalance waits until the growth is judged and the source is empty.
func (j *job) endsWithOneRebalance() {
	j.t.Helper()
	end := j.await("the verdict", func(t api.Topology) bool {
		return len(t.Actions) > 0 && t.Actions[0].Verdict != "" && rig.Reason(t) == "steady"
	})
	check(j.t, j.SetRate(0))
	j.awaitFigures("every tuple to be acked", func(r samples.Reading) bool {
		return r.Offered > 0 && r.Completed == r.Offered
	})
	if n := shared.Rebalances(end.ID); n != 1 || len(end.Actions) != 1 || end.Actions[0].Verdict != "helped" {
		j.t.Errorf("%d rebalances: %+v", n, end.Actions)
	}
}

// command runs weir on the job's sidecar, and checks its exit status and output.
func (j *job) command(status int, line string, parts ...string) {
	j.t.Helper()
	output, got := weir(j.t, append(strings.Fields(line), "-c", j.sidecar.Config)...)
	wantText(j.t, output, parts...)
	if got != status {
		j.t.Errorf("weir %s exits %d:\n%s", line, got, output)
	}
}

func TestAPauseAndAnIntentOutliveAKilledSidecar(t *testing.T) {
	sidecar := startSidecar(t, slowDrain(quick("mode: apply")))
	crash := func() {
		check(t, sidecar.Stop(syscall.SIGKILL))
		check(t, sidecar.Start(bounded(t)))
	}
	must(sidecar.Client.Pause(bounded(t), ""))(t)
	crash()
	j := submitOverloaded(t, sidecar, "orphan")
	j.awaitReason("paused")
	j.command(3, "scale orphan work=2", "[paused]")
	j.command(1, "run", "another sidecar is using the state directory")
	j.command(0, "resume", "Nothing is paused")

	j.awaitReason("restarting")
	crash()
	j.endsWithOneRebalance()
	j.command(0, "history orphan", "by ds2: work 1 -> ", "[done]", "[helped]")
	j.command(0, "explain orphan", "action 1", "Of 12 restarts in 24 hours, 1 are used")

	j.command(0, "scale orphan work=99", "held to 12 by its tasks", "Sent")
	if manual := j.awaitDone(2); manual.Executors["work"] != 12 {
		t.Errorf("executors %v", manual.Executors)
	}
	j.awaitReason("hands_off")
}
