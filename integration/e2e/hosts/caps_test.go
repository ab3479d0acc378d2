//go:build cluster && slow

package hosts

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// isCappedOnEachHost also holds where the hosts have said why they cannot cap.
func isCappedOnEachHost(j api.Topology) bool {
	return len(j.Hosts) == 3 && !slices.ContainsFunc(j.Workers, func(w api.Worker) bool {
		return w.Cap == 0 && (w.Cause == "" || strings.Contains(w.Cause, "starting"))
	})
}

func TestEachHostMovesItsCapsWithNoLeader(t *testing.T) {
	f := must(prepare(t).StartFleet(bounded(t), 6*time.Second, time.Second))(t)
	line, _, err := f.AwaitWhole(bounded(t))
	check(t, err)
	command(t, line[1].Sidecar, 0, "policy set job mpc --set always_cap=true")
	job := awaitJob(t, line[2].Sidecar, "each host's cap", isCappedOnEachHost)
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
	quotas := func() (each [3]float64, _ error) {
		for i, w := range job.Workers {
			each[i] = rig.Quota(w.PID.Or(0))
		}
		return each, nil
	}
	before := must(quotas())(t)
	// Storm's shuffle keeps the tuples in the spout's worker, whose one executor takes about 880 a second.
	const rate = 750
	check(t, f.Driver.SetRate(rate))
	// Most of a cap is for what an idle JVM uses, and only the spout's worker gains much.
	must(rig.Await(
		bounded(t),
		fmt.Sprint("each cap to move, and all to rise from ", before),
		quotas,
		func(now [3]float64) bool {
			return now[0] != before[0] && now[1] != before[1] && now[2] != before[2] &&
				now[0]+now[1]+now[2] > 1.2*(before[0]+before[1]+before[2])
		},
	))(t)
	must(rig.AwaitFigures(
		bounded(t), f.Driver, "it to keep up", func(r samples.Reading) bool {
			return r.Acked > 20_000 && r.Backlog() < rate
		},
	))(t)
	if after := must(quotas())(t); slices.Contains(before[:], 0) || slices.Contains(after[:], 0) {
		t.Errorf("the quotas went from %v to %v", before, after)
	}
}
