//go:build cluster && slow

package e2e

import (
	"syscall"
	"testing"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// With this drain, a test would time out if a resize waited for all of it.
const byHand = "interval: 2s\nwarm_up: 1s\n" +
	"topologies: [{match: '*', mode: apply, drain: 10m, allow_lossy_restart: true}]\n"

func TestADrainEndsOnceNothingIsInFlight(t *testing.T) {
	sidecar := startSidecar(t, byHand)
	for _, test := range []struct{ name, flags string }{
		{"plain", "--stage work:wait:10ms:2:4"},
		{"checkpointed", "--stage work:wait:1ms:2:4 --stage keep:state:1ms"},
		{"backpressured", "--stage work:wait:50ms:2:4 --receive-buffer 16"},
	} {
		t.Run(test.name, func(t *testing.T) {
			j := submit(t, sidecar, rig.Sample{Name: test.name, Class: samples.Pipeline, Rate: 100}, test.flags)
			j.await("exact readings", rig.Exact)
			j.command(0, "scale "+test.name+" work=4", "Sent")
			j.awaitDone(1)
			j.wantEachTupleEmittedOnce()
		})
	}
}

func TestATridentTopologyIsDrained(t *testing.T) {
	j := submit(t, startSidecar(t, byHand), rig.Sample{Name: "batches", Class: samples.Trident}, "")
	j.await("exact readings", rig.Exact)
	j.command(0, "scale batches --workers 2 --force", "Sent")
	j.awaitDone(1)
}

func TestAWorkerThatARebalanceLeavesRunningLosesNoTuple(t *testing.T) {
	sample := rig.Sample{Name: "survivor", Class: samples.Pipeline, Rate: 50}
	j := submit(t, startSidecar(t, byHand), sample, "--stage work:wait:1ms:1:2 --workers 3")
	before := j.await("exact readings", rig.Exact)
	j.command(0, "scale survivor work=2", "Sent")
	j.awaitDone(1)
	survivors := 0
	for _, w := range j.await("exact readings", rig.Exact).Workers {
		for _, old := range before.Workers {
			if w.PID == old.PID {
				survivors++
			}
		}
	}
	if survivors != 1 {
		t.Errorf("%d workers went on running, want the spout's", survivors)
	}
	j.wantEachTupleEmittedOnce()
}

func TestTheSpoutsOpenIfADrainIsInterrupted(t *testing.T) {
	sidecar := startSidecar(t, byHand)
	sample := rig.Sample{Name: "interrupted", Class: samples.Pipeline, Rate: 50, Settings: ticksEvery(300)}
	j := submit(t, sidecar, sample, "--stage work:wait:1ms:2:4")
	id := j.await("exact readings", rig.Exact).ID
	for _, interrupt := range []func(){
		func() {
			j.command(0, "pause")
			j.await("the action to end", func(t api.Topology) bool { return t.Actions[0].Result == "failed" })
		},
		func() { check(t, sidecar.Stop(syscall.SIGKILL)) },
	} {
		j.command(0, "resume")
		j.await("exact readings", rig.Exact)
		j.command(0, "scale interrupted work=4", "Sent")
		j.awaitFigures("the spout to close", func(r samples.Reading) bool { return r.Backlog() > 100 })
		interrupt()
		j.awaitFigures("the spout to open", func(r samples.Reading) bool { return r.Backlog() < 25 })
	}
	if n := shared.Rebalances(id); n != 0 {
		t.Errorf("%d rebalances", n)
	}
	j.wantEachTupleEmittedOnce()
	check(t, sidecar.Start(bounded(t)))
}
