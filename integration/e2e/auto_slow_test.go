//go:build cluster && slow

package e2e

import (
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestAnEntryWithoutAPolicyMeetsItsGoal(t *testing.T) {
	sidecar := startSidecar(
		t,
		"interval: 2s\nwarm_up: 3s\ntopologies: [{match: '*', mode: apply, drain: 1s, goal: {backlog_age: 20s}, "+
			"limits: {settle: 6s, shrink_delay: 6s}}]\n",
	)
	j := submit(t, sidecar, rig.Sample{Name: "auto", Class: samples.Pipeline, Rate: 300},
		"--stage work:wait:10ms:1:24 --max-pending 100")
	grown := j.awaitDone(1)
	if n := grown.Executors["work"]; grown.Policy != "auto" || n < 4 || n > 12 {
		t.Errorf("%s gave it %d executors", grown.Policy, n)
	}
	j.awaitCaughtUp(300)
	j.await("its forecast", func(t api.Topology) bool { return strings.Contains(string(t.Details), `"forecast"`) })
	j.command(0, "explain auto", "the load is", "restart priced at")
	j.dashboardShows("topology?name=auto", "Goal: a backlog no older than 20s", "work 1 →", "restart priced at")

	check(t, j.SetRate(20))
	j.await("the shrink", func(t api.Topology) bool {
		return t.Executors["work"] < grown.Executors["work"] && t.Phase == instrumentation.Running
	})
	j.awaitCaughtUp(20)
}
