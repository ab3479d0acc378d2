//go:build cluster && slow

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// The policy proposes nothing, as it has no goal to tune for.
const scaledByHand = "interval: 1s\nwarm_up: 1s\ntopologies: [{match: '*', mode: apply, policy: dhalion-slo}]\n"

const twoSpreadStages = "--stage parse:wait:2ms:2 --stage store:wait:2ms:2"

func TestUnackedTuplesSurviveTheRemovalOfExtraWorkers(t *testing.T) {
	sample := rig.Sample{
		Name: "unacked", Class: samples.Pipeline, Rate: 200,
		Settings: map[string]any{"weir.elastic.workers": 2, "topology.message.timeout.secs": 3},
	}
	const flags = "--stage parse:wait:2ms:2 --stage store:async:5ms:2 --ackers 0 --workers 2"
	j := submit(t, startSidecar(t, scaledByHand), sample, flags)
	j.awaitWorkers(2)
	j.command(0, "scale unacked --workers 4", "extra workers from 0 to 2")
	j.awaitWorkers(4)
	j.command(0, "reset unacked", "extra workers 2 -> 0")
	j.awaitWorkers(2)
	check(t, j.SetRate(0))
	j.awaitFigures("every tuple to be stored once", func(r samples.Reading) bool {
		return r.Unsent == 0 && r.Emitted == r.Offered && r.Bolts["store"].Executed == r.Offered
	})
}

func TestTuplesFlowWhenAnythingFailsAroundExtraWorkers(t *testing.T) {
	sidecar := startSidecar(t, scaledByHand)
	sample := rig.Sample{
		Name: "faulty", Class: samples.Pipeline, Rate: 100,
		Settings: map[string]any{"weir.elastic.workers": 2, "topology.message.timeout.secs": 5},
	}
	j := submit(t, sidecar, sample, twoSpreadStages)
	base := j.awaitWorkers(1).Workers[0].PID
	restartSidecar := func() {
		check(t, sidecar.Stop(syscall.SIGKILL))
		j.awaitMoreAcks()
		check(t, sidecar.Start(bounded(t)))
	}

	t.Log("The sidecar is killed while workers are added.")
	j.command(0, "scale faulty --workers 3")
	restartSidecar()
	extra := j.awaitWorkers(3).Workers[1]

	t.Log("The sidecar is killed while one is emptied.")
	j.command(0, "scale faulty --workers 2")
	restartSidecar()
	j.awaitWorkers(2)
	if failed := must(j.Read())(t).Failed; failed != 0 {
		t.Errorf("%d tuples failed", failed)
	}

	t.Log("The extra worker is killed.")
	check(t, syscall.Kill(extra.PID.Or(0), syscall.SIGKILL))
	j.awaitMoreAcks()
	j.await("it to be back", func(t api.Topology) bool {
		return rig.Exact(t) && len(t.Workers) == 2 && t.Workers[1].PID != extra.PID
	})

	t.Log("Nimbus is killed while a worker is added, and while two are removed.")
	for _, workers := range []int{3, 1} {
		scale := fmt.Sprint("scale faulty --workers ", workers)
		j.command(0, scale)
		check(t, shared.Cluster.RestartNimbus(bounded(t)))
		j.awaitMoreAcks()
		// A removal fails if Nimbus is away just when the workers are empty, and they open again.
		ended := j.await("the action to end", func(t api.Topology) bool {
			return rig.Exact(t) && t.Actions[len(t.Actions)-1].Result != instrumentation.Pending
		})
		if ended.Actions[len(ended.Actions)-1].Result == instrumentation.Failed {
			j.command(0, scale)
		}
		j.awaitWorkers(workers)
	}

	check(t, j.SetRate(0))
	j.awaitFigures("every tuple to be acked", func(r samples.Reading) bool { return r.Completed == r.Offered })
	end := must(j.Read())(t)
	// Only the tuples that were in the killed worker, or on their way to it, are lost.
	if end.Failed > 50 || j.awaitWorkers(1).Workers[0].PID != base {
		t.Errorf("%d tuples failed, or the base worker was restarted", end.Failed)
	}
}

func TestAnElasticJobOutlastsZooKeeperAndARebalance(t *testing.T) {
	sample := rig.Sample{
		Name: "lasting", Class: samples.Pipeline, Rate: 100,
		Settings: map[string]any{"weir.elastic.workers": 2, "topology.message.timeout.secs": 5},
	}
	j := submit(t, startSidecar(t, scaledByHand), sample, twoSpreadStages)
	base := j.awaitWorkers(1).Workers[0].PID
	j.command(0, "scale lasting --workers 2")
	j.awaitWorkers(2)

	t.Log("ZooKeeper hangs while a worker is added.")
	j.command(0, "scale lasting --workers 3")
	check(t, shared.Cluster.SignalDaemon("zookeeper", syscall.SIGSTOP))
	resume := sync.OnceFunc(func() { check(t, shared.Cluster.SignalDaemon("zookeeper", syscall.SIGCONT)) })
	defer resume()
	j.awaitMoreAcks()
	j.awaitMoreAcks()
	resume()
	if j.awaitWorkers(3).Workers[0].PID != base || must(j.Read())(t).Failed != 0 {
		t.Error("the base worker was restarted, or tuples failed")
	}

	t.Log("The base workers are rebalanced beside an extra one.")
	j.command(0, "scale lasting --workers 2")
	j.awaitWorkers(2)
	j.command(0, "scale lasting --workers 4 --force", "workers from 1 to 3")
	if after := j.awaitWorkers(4); after.ExtraWorkers() != 1 {
		t.Errorf("the workers are %+v", after.Workers)
	}
	j.awaitMoreAcks()
	check(t, j.SetRate(0))
	j.awaitFigures("every tuple to be acked", func(r samples.Reading) bool { return r.Completed == r.Offered })
}

func TestAnExtraWorkerIsKilledWhileItStartsAndWhileItIsEmptied(t *testing.T) {
	sample := rig.Sample{
		Name: "killed", Class: samples.Pipeline, Rate: 100,
		Settings: map[string]any{"weir.elastic.workers": 1, "topology.message.timeout.secs": 5},
	}
	j := submit(t, startSidecar(t, scaledByHand), sample, twoSpreadStages)
	first := j.awaitWorkers(1)
	base := first.Workers[0].PID

	j.command(0, "scale killed --workers 2")
	// A worker writes this file before it has any executor.
	files := filepath.Join(shared.Cluster.Dir, "supervisor-*", "workers-artifacts", first.ID, "*", "worker.pid")
	findNew := func() (int, error) {
		paths, err := filepath.Glob(files)
		for _, path := range paths {
			text, _ := os.ReadFile(path)
			if pid, _ := strconv.Atoi(string(text)); pid > 0 && pid != base.Or(0) {
				return pid, nil
			}
		}
		return 0, err
	}
	starting := must(rig.Await(bounded(t), "a new worker", findNew, func(pid int) bool { return pid > 0 }))(t)
	check(t, syscall.Kill(starting, syscall.SIGKILL))
	extra := j.awaitWorkers(2).Workers[1]

	j.command(0, "scale killed --workers 1")
	check(t, syscall.Kill(extra.PID.Or(0), syscall.SIGKILL))
	// The removal fails if the senders have not yet noticed, as the worker may then hold tuples.
	ended := j.await("the action to end", func(t api.Topology) bool {
		return rig.Exact(t) && t.Actions[len(t.Actions)-1].Result != instrumentation.Pending
	})
	t.Log(ended.Actions[len(ended.Actions)-1].Outcome)
	j.awaitMoreAcks()
	check(t, j.SetRate(0))
	j.awaitFigures("every tuple to be acked", func(r samples.Reading) bool { return r.Completed == r.Offered })
	if j.await("readings", rig.Exact).Workers[0].PID != base {
		t.Error("the base worker was restarted")
	}
}

func TestAnElasticJobRunsOnWithoutWeirsScheduler(t *testing.T) {
	sample := rig.Sample{
		Name: "orphan", Class: samples.Pipeline, Rate: 100,
		Settings: map[string]any{"weir.elastic.workers": 2, "topology.message.timeout.secs": 5},
	}
	j := submit(t, startSidecar(t, scaledByHand), sample, twoSpreadStages)
	j.awaitWorkers(1)
	j.command(0, "scale orphan --workers 2")
	j.awaitWorkers(2)

	restartNimbusWith := func(settings []byte) {
		check(t, os.WriteFile(shared.StormYAML(), settings, 0o600))
		check(t, shared.Cluster.RestartNimbus(bounded(t)))
	}
	original := must(os.ReadFile(shared.StormYAML()))(t)
	defer restartNimbusWith(original)
	restartNimbusWith(bytes.ReplaceAll(original, []byte(rig.Scheduler),
		[]byte("org.apache.storm.scheduler.DefaultScheduler")))

	j.await("all executors to run", func(t api.Topology) bool { return rig.Exact(t) && t.Executors["parse"] == 12 })
	j.awaitMoreAcks()
	check(t, j.SetRate(0))
	j.awaitFigures("every tuple to be acked", func(r samples.Reading) bool { return r.Completed == r.Offered })
}
