//go:build cluster && slow

package hosts

import (
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestEachHostMovesItsCapsWithNoLeader(t *testing.T) {
	f := must(prepare(t).StartFleet(bounded(t), 6*time.Second, time.Second))(t)
	line, _, err := f.AwaitWhole(bounded(t))
	check(t, err)
	command(t, line[1].Sidecar, 0, "policy set job mpc --set always_cap=true")
	job := awaitJob(t, line[2].Sidecar, "each host's cap", func(j api.Topology) bool {
		return len(j.Hosts) == 3 && !slices.ContainsFunc(j.Workers, func(w api.Worker) bool {
			return w.Cap == 0 && (w.Cause == "" || strings.Contains(w.Cause, "starting"))
		})
	})
	if job.Workers[0].Cap == 0 {
		t.Skip(job.Workers[0].Cause)
	}
	tap, _, _ := net.SplitHostPort(f.Tap.Address)
	for _, m := range line {
		must(m.Cut(tap))(t)
	}
	for _, m := range line {
		await(t, m.Sidecar, "no leader", func(s api.Status) bool { return s.EngineError != "" })
	}
	pid := job.Workers[0].PID.Or(0)
	before := rig.Quota(pid)
	check(t, f.Driver.SetRate(1200))
	must(rig.Await(bounded(t), "a higher cap", func() (float64, error) { return rig.Quota(pid), nil }, func(now float64) bool { return now > 1.5*before }))(t)
	must(rig.AwaitFigures(bounded(t), f.Driver, "it to keep up", func(r samples.Reading) bool { return r.Acked > 20_000 && r.Backlog() < 1200 }))(t)
	if before == 0 || rig.Quota(pid) == 0 {
		t.Errorf("the quota went from %v to %v", before, rig.Quota(pid))
	}
}
