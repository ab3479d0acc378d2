//go:build cluster && slow

package rollback

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// The greedy job has endless input, and a worker on each supervisor. The other needs half a core.
func TestGrowthThatStarvesANeighbourIsRolledBack(t *testing.T) {
	const rate = 250
	executors := 8 * runtime.NumCPU()
	greedy := newJob(t, "greedy")
	neighbour := *greedy
	neighbour.name = "neighbour"
	t.Cleanup(func() { check(t, shared.Cluster.Kill(greedy.ctx, neighbour.name)) })
	for _, s := range []rig.Sample{
		{Name: greedy.name, Rate: 1000 * float64(executors), Flags: strings.Fields(
			fmt.Sprintf("--workers 2 --max-pending 200 --stage work:cpu:2ms:1:%d", executors))},
		{Name: neighbour.name, Rate: rate, Flags: strings.Fields("--max-pending 200 --stage work:cpu:2ms:1:1")},
	} {
		s.Class = samples.Pipeline
		_, err := shared.Submit(greedy.ctx, s)
		check(t, err)
	}
	carriesItsLoad := func(t api.Topology) bool {
		return t.Phase == instrumentation.Running && t.Acked.Or(0) > 0.95*rate
	}
	neighbour.await("the neighbour to carry its load", carriesItsLoad)

	const entries = "[{match: greedy, mode: apply, policy: sizer, options: {size: %d}}, {match: '*', policy: sizer}]"
	check(t, greedy.sidecar.Rewrite(greedy.ctx, fmt.Sprintf(entries, executors)))
	back := greedy.awaitRollback()
	growth := back.Actions[0]
	if !strings.Contains(growth.VerdictText, "another topology waits for a core") || back.Executors["work"] != 1 {
		t.Fatalf("%v after %+v", back.Executors, back.Actions)
	}
	t.Logf("the rollback was sent %.0f s after the growth", back.Actions[1].At.Sub(growth.At).Seconds())
	neighbour.await("the neighbour to carry its load again", carriesItsLoad)
}
