//go:build cluster

package e2e

import (
	"os"
	"syscall"
	"testing"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func spares(n int, named ...string) map[string]any {
	return map[string]any{"weir.spare.executors": n, "weir.spare.components": named}
}

func (j *job) awaitWidth(stage string, met func(int) bool) api.Topology {
	j.t.Helper()
	return j.await("the width of "+stage, func(t api.Topology) bool {
		return rig.Exact(t) && met(component(t, stage).Width)
	})
}

func TestDS2FollowsTheLoadByWidth(t *testing.T) {
	sidecar := startSidecar(t, realtime("policy: ds2, options: {confirm: 2s}"))
	j := submit(
		t,
		sidecar,
		rig.Sample{Name: "panes", Class: samples.Panes, Rate: 50, Settings: spares(12, "panes", "windows")},
		"--pane-wait 10ms --slide-seconds 2",
	)
	before := j.awaitWidth("panes", func(n int) bool { return n == 1 })
	if keyed := component(before, "windows"); keyed.Executors != 12 || keyed.Width != 0 {
		t.Errorf("%+v", keyed)
	}
	j.command(0, "status", "1 of 12")
	j.command(0, "explain panes", "width of panes")
	start := must(j.Read())(t)
	j.awaitFigures("parked executors' ticks", func(r samples.Reading) bool {
		ticks := r.Bolts["panes"].Ticks - start.Bolts["panes"].Ticks
		return ticks > 24 && float64(ticks) > 8*r.At.Sub(start.At).Seconds() && r.Bolts["windows"].Executed > 0
	})

	check(t, j.SetRate(400))
	j.awaitWidth("panes", func(n int) bool { return n >= 5 })
	j.awaitCaughtUp(400)
	check(t, j.SetRate(0))
	j.awaitFigures("each tuple to be done once", func(r samples.Reading) bool {
		return r.Failed == 0 && r.Acked == r.Offered && r.Bolts["panes"].Executed == r.Offered
	})
	if n := shared.Rebalances(before.ID); n > 0 {
		t.Errorf("%d rebalances", n)
	}
}

// mayCap reports whether caps are sure to work here.
func mayCap() bool {
	_, err := os.Stat("/sys/fs/cgroup/cpu/tasks")
	return err == nil && os.Geteuid() == 0 && syscall.Access("/sys/fs/cgroup/cpu", 2) == nil
}
