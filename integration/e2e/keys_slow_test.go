//go:build cluster && slow

package e2e

import (
	"slices"
	"syscall"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// awaitMovedKeys waits until a key is worked on by another task than before.
func (j *job) awaitMovedKeys(before samples.Reading) {
	j.t.Helper()
	j.awaitFigures("keys to move", func(r samples.Reading) bool {
		return r.Bolts["check"].Moved > before.Bolts["check"].Moved
	})
}

// wantKeysInOrder ends the load, and checks all tuples since a reading.
func (j *job) wantKeysInOrder(since samples.Reading) {
	j.t.Helper()
	end := j.awaitAllAcked()
	misordered := end.Bolts["check"].Misordered - since.Bolts["check"].Misordered
	if misordered != 0 || end.Failed != since.Failed {
		j.t.Errorf("%d tuples were out of order, and %d failed", misordered, end.Failed-since.Failed)
	}
}

func (j *job) awaitAllAcked() samples.Reading {
	j.t.Helper()
	check(j.t, j.SetRate(0))
	j.awaitFigures("every tuple to be acked", func(r samples.Reading) bool {
		return r.Completed == j.Offered(r.At.Add(timeout)) && r.Acked+r.Failed == r.Emitted
	})
	return must(j.Read())(j.t)
}

func TestKeysThatCollideAreMovedApartAndThenToAnExtraWorker(t *testing.T) {
	sidecar := startSidecar(t, "interval: 1s\nwarm_up: 1s\n"+
		"topologies: [{match: skewed, mode: apply, policy: ds2, stateless: [relay, work], limits: {settle: 1s}}]\n")
	sample := rig.Sample{
		Name: "skewed", Class: samples.KeyOrder, Rate: 80,
		Settings: map[string]any{"weir.elastic.workers": 1, "weir.spare.executors": 4},
	}
	// All keys are at one of the four executors, which carries 50 tuples a second.
	j := submit(t, sidecar, sample, "--key-step 4 --work-wait 20ms --max-pending 100")
	j.awaitMovedKeys(samples.Reading{})
	j.awaitCaughtUp(80)
	if first := j.awaitDone(1).Actions[0]; first.Targets[0].Knob != instrumentation.Keys {
		t.Errorf("the first action is %+v", first)
	}

	check(t, j.SetRate(240))
	grown := j.awaitWorkers(2)
	j.awaitCaughtUp(240)
	if component(grown, "work").Executors != 8 || component(grown, "check").Executors != 4 {
		t.Errorf("not just the stateless stages are spread: %+v", grown.Components)
	}
	j.wantKeysInOrder(samples.Reading{})
	if shared.Rebalances(grown.ID) != 0 {
		t.Error("it was restarted")
	}
}

func TestKeysKeepFlowingWhenTheirWorkerOrTheSidecarIsLost(t *testing.T) {
	sidecar := startSidecar(t, "interval: 1s\nwarm_up: 1s\n"+
		"topologies: [{match: keyed, mode: apply, policy: dhalion-slo, stateless: [relay, work]}]\n")
	sample := rig.Sample{
		Name: "keyed", Class: samples.KeyOrder, Rate: 100,
		Settings: map[string]any{"weir.elastic.workers": 1, "topology.message.timeout.secs": 5},
	}
	j := submit(t, sidecar, sample, "--workers 2")
	j.awaitWorkers(2)
	j.command(0, "scale keyed --workers 3")
	extra := j.awaitWorkers(3).Workers[2]
	j.awaitMovedKeys(samples.Reading{})

	t.Log("The sidecar is killed while it takes the keys back.")
	j.command(0, "scale keyed --workers 2")
	check(t, sidecar.Stop(syscall.SIGKILL))
	j.awaitMoreAcks()
	check(t, sidecar.Start(bounded(t)))
	j.awaitWorkers(2)
	j.awaitMoreAcks()
	j.wantKeysInOrder(samples.Reading{})

	t.Log("The extra worker is killed.")
	check(t, j.SetRate(100))
	before := must(j.Read())(t)
	j.command(0, "scale keyed --workers 3")
	extra = j.await("another extra worker", func(t api.Topology) bool {
		return rig.Exact(t) && len(t.Workers) == 3 && t.Workers[2].PID != extra.PID
	}).Workers[2]
	j.awaitMovedKeys(before)
	check(t, syscall.Kill(extra.PID.Or(0), syscall.SIGKILL))
	j.awaitMoreAcks()
	recovered := j.awaitAllAcked()

	t.Log("It comes back, and is removed, with each key in order again.")
	check(t, j.SetRate(100))
	j.await("it to be back", func(t api.Topology) bool {
		isOld := func(w api.Worker) bool { return w.PID == extra.PID }
		return rig.Exact(t) && len(t.Workers) == 3 && !slices.ContainsFunc(t.Workers, isOld)
	})
	j.command(0, "scale keyed --workers 2")
	j.awaitWorkers(2)
	j.wantKeysInOrder(recovered)
}

func TestKeysKeepTheirOrderWithoutAckers(t *testing.T) {
	sidecar := startSidecar(t, "interval: 1s\nwarm_up: 1s\n"+
		"topologies: [{match: untracked, mode: apply, policy: dhalion-slo, stateless: [relay, work]}]\n")
	sample := rig.Sample{
		Name:  "untracked",
		Class: samples.KeyOrder,
		Rate:  200,
		Settings: map[string]any{
			"weir.elastic.workers":          1,
			"topology.message.timeout.secs": 3,
			"samples.gaps":                  "source",
		},
	}
	j := submit(t, sidecar, sample, "--ackers 0 --keys 20")
	j.awaitWorkers(1)
	before := must(j.Read())(t)
	j.command(0, "scale untracked --workers 2")
	j.awaitWorkers(2)
	j.awaitMovedKeys(before)
	j.command(0, "scale untracked --workers 1")
	j.awaitWorkers(1)

	end := j.awaitAllAcked()
	j.awaitFigures("every tuple", func(r samples.Reading) bool { return r.Bolts["check"].Executed == end.Emitted })
	j.wantKeysInOrder(samples.Reading{})
	pause, _ := end.Since(before).Gaps.Quantile(1)
	t.Log("The spout's longest pause was", pause)
}
