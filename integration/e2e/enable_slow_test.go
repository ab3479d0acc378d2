//go:build cluster && slow

package e2e

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// The policy proposes nothing, as it has no goal to tune for.
const enabledByHand = "interval: 1s\nwarm_up: 1s\ntopologies: [{match: '*', mode: apply, policy: dhalion-slo, " +
	"drain: 3s, allow_lossy_restart: true, limits: {settle: 1s}}]\n"

func emptyJar(t *testing.T) string {
	file := must(os.Create(filepath.Join(t.TempDir(), "library.jar")))(t)
	check(t, zip.NewWriter(file).Close())
	check(t, file.Close())
	return file.Name()
}

func localCopies(t *testing.T, sidecar *rig.Sidecar) []string {
	return must(filepath.Glob(filepath.Join(filepath.Dir(sidecar.Config), "state", "resubmit", "*", "*")))(t)
}

func isRunning(t api.Topology) bool { return t.Phase == instrumentation.Running }

func TestAnOrdinaryKafkaJobIsEnabledThoughTheSidecarDies(t *testing.T) {
	const batch = 200
	produceBatch := func() {
		produceAll(t, "--topic", "ordinary", "--partitions", "2", "--rate", fmt.Sprint(10*batch), "--for", "100ms")
	}
	produceBatch()
	sidecar := startSidecar(t, enabledByHand)
	sample := rig.Sample{
		Name: "ordinary", Class: samples.Hashtags, Dependencies: []string{emptyJar(t)},
		Settings: map[string]any{"weir.probe.enabled": false},
	}
	j := submit(t, sidecar, sample, "--topic ordinary")
	extracted := func(batches int64) func(samples.Reading) bool {
		return func(r samples.Reading) bool { return r.Bolts["extract"].Executed >= batches*batch }
	}
	j.awaitFigures("the first batch", extracted(1))
	before := j.await("it to run", isRunning)
	j.command(0, "advise --no-kafka", `"weir enable" would submit it again with the probe`)
	j.command(0, "enable ordinary --dry-run", "extract gets 12 executors in place of 1", "The guard would pass it.")

	if answer := must(sidecar.Client.Enable(bounded(t), api.Enable{Topology: j.name}))(t); !answer.Sent {
		t.Fatalf("%+v", answer)
	}
	check(t, sidecar.Stop(syscall.SIGKILL))
	wantText(t, strings.Join(localCopies(t, sidecar), " "), "record.json", "topology.jar", "dependency-1.jar")
	produceBatch()
	check(t, sidecar.Start(bounded(t)))

	after := j.awaitDone(1)
	t.Logf("%+v\n%s", after.Actions[0], strings.Join(after.Notes, "\n"))
	if after.ID == before.ID || len(localCopies(t, sidecar)) > 0 {
		t.Errorf("it runs as %s, and the copies are %v", after.ID, localCopies(t, sidecar))
	}
	wantText(t, strings.Join(after.Notes, " "), "extract has 4 executors in the base workers, and 4 in each extra one")

	produceBatch()
	j.awaitFigures("the third batch", extracted(3))
	base := j.awaitWorkers(1).Workers[0].PID
	wantText(t, string(must(os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", base.Or(0))))(t)), "dep-weir-")
	j.command(0, "scale ordinary --workers 2", "extra workers from 0 to 1")
	if grown := j.awaitWorkers(2); grown.Workers[0].PID != base {
		t.Errorf("the base worker was restarted: %+v", grown.Actions)
	}
	if end := must(j.Read())(t); end.Bolts["extract"].Executed != 3*batch {
		t.Errorf("%d records were read for %d", end.Bolts["extract"].Executed, 3*batch)
	}
	j.command(0, "enable ordinary --yes", "already")
}

func TestTheKeysOfAnEnabledJobMoveToAnExtraWorker(t *testing.T) {
	sidecar := startSidecar(t, strings.Replace(enabledByHand, "drain: 3s", "drain: 3s, stateless: [relay, work]", 1))
	j := submit(t, sidecar, rig.Sample{Name: "keyed", Class: samples.KeyOrder, Rate: 80}, "--max-pending 100")
	j.await("it to run", isRunning)
	j.command(0, "enable keyed --yes --resumes source --executors 4 --extra-workers 1", "its keys can move")
	j.awaitWorkers(1)
	before := must(j.Read())(t)
	j.command(0, "scale keyed --workers 2", "extra workers from 0 to 1")
	if grown := j.awaitWorkers(2); component(grown, "work").Executors != 8 {
		t.Errorf("work is not spread: %+v", grown.Components)
	}
	j.awaitMovedKeys(before)
	j.wantKeysInOrder(before)
}

func TestAJobThatDoesNotStartWithItsSparesIsRestored(t *testing.T) {
	sidecar := startSidecar(t, enabledByHand)
	// Each executor's queues take 16 MB of the heap.
	sample := rig.Sample{Name: "tight", Class: samples.Pipeline, Rate: 50, Settings: map[string]any{
		"weir.probe.enabled": false, "topology.worker.childopts": "-Xmx192m",
		"supervisor.worker.start.timeout.secs": 30,
	}}
	j := submit(t, sidecar, sample, "--stage parse:wait:1ms --stage store:wait:1ms --receive-buffer 2097152")
	before := j.await("it to run", isRunning)
	j.command(3, "enable tight --yes", "not_possible", "--resumes source")

	j.command(1, "enable tight --yes --resumes source --executors 24 --extra-workers 0",
		"[failed] The original runs again, because with the change")
	after := j.await("the original", isRunning)
	if after.ID == before.ID || component(after, "parse").Tasks != 1 || len(localCopies(t, sidecar)) > 0 {
		t.Errorf("it runs as %+v, and the copies are %v", after, localCopies(t, sidecar))
	}
	j.wantEachTupleEmittedOnce()
}

// A sidecar with the journal and no copy stands for a leader on another host.
func TestAResubmitIsFinishedFromWhatNimbusKeepsOfAKilledJob(t *testing.T) {
	sidecar := startSidecar(t, enabledByHand)
	j := submit(t, sidecar, rig.Sample{Name: "orphan", Class: samples.WordCount, Rate: 50}, "--split-wait 1ms")
	j.awaitWorkers(1)
	j.command(0, "scale orphan --workers 2 --force")
	j.awaitDone(1)
	j.awaitWorkers(2)
	preview, _ := sidecar.Command(bounded(t), "enable", j.name, "--resumes", "sentences", "--force", "--dry-run")
	t.Log(preview)

	request := api.Enable{Topology: j.name, Resumes: []string{"sentences"}, Force: true}
	if answer := must(sidecar.Client.Enable(bounded(t), request))(t); !answer.Sent {
		t.Fatalf("%+v", answer)
	}
	check(t, sidecar.Stop(syscall.SIGKILL))
	check(t, os.RemoveAll(filepath.Dir(localCopies(t, sidecar)[0])))
	nimbusLogHas := func(text string) (bool, error) {
		log, err := os.ReadFile(filepath.Join(shared.Cluster.Dir, "nimbus", "daemon.log"))
		return strings.Contains(string(log), text), err
	}
	// The checks of the submits got as far as the jar, and Nimbus has dropped the topology.
	for _, text := range []string{".absent-on-purpose (No such file", "Killing topology: orphan-"} {
		must(rig.Await(bounded(t), text, func() (bool, error) { return nimbusLogHas(text) },
			func(found bool) bool { return found }))(t)
	}
	check(t, sidecar.Start(bounded(t)))

	if after := j.awaitDone(2); len(after.Workers) != 2 || component(after, "split").Tasks != 16 {
		t.Errorf("it runs as %+v", after)
	}
	j.wantEachTupleEmittedOnce()
}
