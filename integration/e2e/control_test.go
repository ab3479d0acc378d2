//go:build cluster

package e2e

import (
	"strings"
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
