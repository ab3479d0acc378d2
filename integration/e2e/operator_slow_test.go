//go:build cluster && slow

package e2e

import (
	"fmt"
	"maps"
	"syscall"
	"testing"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestAResetFindsTheSubmittedSizesWithoutAJournal(t *testing.T) {
	first := startSidecar(t, quick("mode: apply", "restarts_per_day: 0"))
	// The reset merges two workers, which the local cluster's small heap would not leave room for.
	roomy := map[string]any{"topology.worker.childopts": "-Xmx256m"}
	sample := rig.Sample{Name: "reset", Class: samples.Pipeline, Rate: 50, Settings: roomy}
	j := submit(t, first, sample, "--stage work:wait:1ms:2:12")
	submitted := j.await("exact readings", rig.Exact)
	j.command(0, "pause")
	j.command(3, "scale reset work=5", "[paused]", "--force passes this")
	j.command(0, "scale reset work=5 --force", "Sent")
	j.awaitDone(1)
	// Its readings are still warming up.
	j.command(0, "scale reset work=1 --workers 2 --force", "Sent")
	j.awaitDone(2)
	check(t, first.Stop(syscall.SIGTERM))

	j.sidecar = startSidecar(t, quick("mode: advise"))
	j.await("exact readings", rig.Exact)
	j.command(0, "reset reset", "work 1 -> 2", "workers 2 -> 1", "It has its submitted sizes")
	after := j.await("exact readings", rig.Exact)
	if !maps.Equal(after.Executors, submitted.Executors) || len(after.Workers) != len(submitted.Workers) {
		t.Errorf("it has %v in %d workers, and was submitted with %v",
			after.Executors, len(after.Workers), submitted.Executors)
	}
	j.awaitMoreAcks()
}

func TestAnotherPolicyDuringTuningGetsTheOriginalSettings(t *testing.T) {
	const setting = "topology.producer.batch.size"
	sidecar := startSidecar(t, forTuning)
	j := submit(t, sidecar, rig.Sample{Name: "swapped", Class: samples.Pipeline, Rate: 50},
		"--stage work:wait:1ms:2:12")
	j.await("exact readings", rig.Exact)
	options := map[string]any{"trial": "4s", "space": map[string]any{setting: []any{2, 4, 8}}}
	request := api.SetPolicy{Topology: "swapped", Policy: "tune-random", Options: options}
	must(sidecar.Client.SetPolicy(bounded(t), request))(t)
	j.awaitDone(1)
	j.command(0, "policy set swapped ds2")
	after := j.await("the way back", func(t api.Topology) bool {
		last := t.Actions[len(t.Actions)-1]
		return last.Reason == "trials_abandoned" && last.Result != "pending"
	})
	last := after.Actions[len(after.Actions)-1]
	if last.Result != "done" || last.Targets[0].Subject != setting || last.Targets[0].To != 1 {
		t.Errorf("got %+v", last)
	}
}

func TestAPauseReachesTheLeaderThroughZooKeeperFromAHostWithoutASidecar(t *testing.T) {
	var hosts []*rig.Sidecar
	for i := range 2 {
		body := fmt.Sprintf("cluster: {name: p%d, zookeeper: {root: /weir/offline, %s}}\n%s",
			i, rig.Digest, quick("mode: advise"))
		engine := "{config: " + shared.StormYAML() + ", probe_socket: own.sock}"
		s := stopAtEnd(t, must(shared.StartSidecarFor(bounded(t), engine, body))(t))
		awaitStatus(t, s, "its place", func(s api.Status) bool { return len(s.Sidecars) > i })
		hosts = append(hosts, s)
	}
	check(t, hosts[1].Stop(syscall.SIGKILL))
	output, status := hosts[1].Command(bounded(t), "pause")
	wantText(t, output, "The other sidecars have it from ZooKeeper")
	if status != 0 {
		t.Errorf("it exits %d", status)
	}
	awaitStatus(t, hosts[0], "the pause", func(s api.Status) bool { return s.Paused.All })
}

func awaitStatus(t *testing.T, s *rig.Sidecar, what string, met func(api.Status) bool) {
	t.Helper()
	must(rig.Await(bounded(t), what, func() (api.Status, error) { return s.Status(t.Context()) }, met))(t)
}

func TestAPauseAndAnIntentOutliveAKilledSidecar(t *testing.T) {
	sidecar := startSidecar(t, slowDrain(quick("mode: apply")))
	crash := func() {
		check(t, sidecar.Stop(syscall.SIGKILL))
		check(t, sidecar.Start(bounded(t)))
	}
	must(sidecar.Client.Pause(bounded(t), ""))(t)
	crash()
	j := submitSlowToDrain(t, sidecar, "orphan")
	j.awaitReason("paused")
	j.command(3, "scale orphan work=2", "[paused]")
	j.command(1, "run", "another sidecar is using the state directory")
	j.command(0, "resume", "Nothing is paused")

	j.awaitReason("restarting")
	crash()
	j.endsWithOneRebalance()
	j.command(0, "history orphan", "by ds2: work 1 -> ", "[done]", "[helped]")
	j.command(0, "explain orphan", "action 1", "Of 12 restarts in 24 hours, 1 are used")

	j.command(0, "scale orphan work=99", "held to 12 by its tasks", "Sent")
	if manual := j.awaitDone(2); manual.Executors["work"] != 12 {
		t.Errorf("executors %v", manual.Executors)
	}
	j.awaitReason("hands_off")
}
