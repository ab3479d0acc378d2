//go:build cluster

package e2e

import (
	"fmt"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// awaitWorkers waits until so many get tuples, and the last change is done.
func (j *job) awaitWorkers(count int) api.Topology {
	j.t.Helper()
	return j.await(fmt.Sprintf("%d workers", count), func(t api.Topology) bool {
		isDone := len(t.Actions) == 0 || t.Actions[len(t.Actions)-1].Result == instrumentation.Done
		return len(t.Workers) == count && isDone && rig.Exact(t)
	})
}

func TestExtraWorkersFollowTheLoadWithNoRestart(t *testing.T) {
	sidecar := startSidecar(t, "interval: 1s\nwarm_up: 1s\ntopologies: [{match: elastic, mode: apply, policy: ds2, "+
		"options: {confirm: 1s, catch_up: 20s}, limits: {shrink_delay: 2s, settle: 1s}}]\n")
	settings := map[string]any{"weir.elastic.workers": 2}
	sample := rig.Sample{Name: "elastic", Class: samples.WordCount, Rate: 100, Settings: settings}
	j := submit(t, sidecar, sample, "--split-wait 12ms --count-wait 100us")
	before := j.awaitWorkers(1)

	check(t, j.SetRate(400))
	j.await("an extra worker", func(t api.Topology) bool { return t.ExtraWorkers() > 0 })
	j.awaitFigures("it to keep up", func(r samples.Reading) bool { return r.Backlog() < 100 })
	j.command(0, "status", "of 2 extra)")
	check(t, j.SetRate(100))
	after := j.awaitWorkers(1)

	if after.Workers[0].PID != before.Workers[0].PID || shared.Rebalances(after.ID) != 0 {
		t.Errorf("the base worker was restarted: %+v", after.Actions)
	}
	j.wantEachTupleEmittedOnce()
	if end := must(j.Read())(t); end.Bolts["count"].Executed != 4*end.Offered {
		t.Errorf("%d words were counted in %d sentences", end.Bolts["count"].Executed, end.Offered)
	}
}

func (j *job) wantEachTupleEmittedOnce() {
	j.t.Helper()
	j.awaitMoreAcks()
	check(j.t, j.SetRate(0))
	j.awaitFigures("every tuple to be acked", func(r samples.Reading) bool {
		return r.Completed == r.Offered && r.Acked >= r.Offered
	})
	if end := must(j.Read())(j.t); end.Emitted != end.Offered {
		j.t.Errorf("%d tuples were emitted for %d, and %d failed", end.Emitted, end.Offered, end.Failed)
	}
}
