//go:build cluster && slow

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"os/exec"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/policies/tuning"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const forTuning = `interval: 1s
warm_up: 1s
topologies:
  - {match: '*', policy: ds2, mode: apply, drain: 1s, stateless: [count, shortlist, rank],
     limits: {trials_per_day: 40, restarts_per_day: 0}}
`

type tunedPoint struct {
	Settings            map[string]any
	Throughput, Latency float64
	Failure             string
}

type tuned struct {
	Trials, Repeats int
	Best, Original  tunedPoint
	History         []tunedPoint
}

func tuneCommand(t *testing.T, sidecar *rig.Sidecar, args string) *exec.Cmd {
	cmd := exec.CommandContext(
		bounded(t),
		shared.Weir,
		append([]string{"tune", "-c", sidecar.Config, "--json", "--trial", "4s"}, strings.Fields(args)...)...)
	cmd.Stderr = t.Output()
	return cmd
}

func tune(t *testing.T, sidecar *rig.Sidecar, args string) (result tuned) {
	t.Helper()
	check(t, json.Unmarshal(must(tuneCommand(t, sidecar, args).Output())(t), &result))
	return result
}

func TestTuningARunningTopology(t *testing.T) {
	sidecar := startSidecar(t, forTuning)
	j := submit(t, sidecar, rig.Sample{Name: "tuned", Class: samples.Sentiment},
		"--unlimited --log-wait 5ms --log-tasks 3")
	j.await("exact readings", rig.Exact)
	began := time.Now().Add(time.Second)
	result := tune(
		t,
		sidecar,
		"tuned --disrupt --apply --method random --min-throughput 250 --range executors.log=3..9 --range "+
			"max_pending=1,10,200",
	)
	// One executor does 200/s, and so does one tuple in flight.
	if best := result.Best; best.Settings["executors.log"] != 3.0 || best.Settings["max_pending"] != 10.0 ||
		result.Trials != 4 ||
		result.Repeats == 0 ||
		best.Latency > result.Original.Latency/5 {
		t.Fatalf("got %+v", result)
	}
	j.await("the winner, without a live knob", func(t api.Topology) bool {
		p50, known := t.P50.Get()
		return rig.Exact(t) && t.Executors["log"] == 3 && component(t, "sentences").InFlightLimit == 0 && known &&
			p50 < 200
	})
	// Only a stored setting outlasts the sidecar.
	last := j.await("its actions", rig.Exact).Actions
	if last[len(last)-1].Targets[0].Subject != "topology.max.spout.pending" {
		t.Errorf("got %+v", last)
	}

	actions := len(j.await("its actions", rig.Exact).Actions)
	check(t, sidecar.Stop(syscall.SIGKILL))
	check(t, sidecar.Start(bounded(t)))
	after := j.await("the tuner again", func(t api.Topology) bool {
		return rig.Exact(t) && rig.Reason(t) == "tuning_finished"
	})
	run := after.Tuning
	if run == nil || run.Winner == nil || run.Winner.Latency != result.Best.Latency || !run.InForce.Or(false) ||
		after.Executors["log"] != 3 || len(after.Actions) != actions {
		t.Errorf("after a restart it has %v and %+v, by %+v", after.Executors, run, after.Actions)
	}
	if past := must(sidecar.Client.Detail(bounded(t), "tuned"))(t).Past; past.At[0] > float64(began.Unix()) {
		t.Errorf("its charts begin at %v, after the search did at %v", past.At[0], began.Unix())
	}
	const winner = "The winner, executors.log=3, max_pending=10, "
	j.dashboardShows("tuning", "winner in force", winner+"is in force.", "p90")

	must(sidecar.Client.SetPolicy(bounded(t), api.SetPolicy{Topology: "tuned", Policy: "ds2"}))(t)
	j.await("the winner under another policy", func(t api.Topology) bool {
		return t.Policy == "ds2" && rig.Reason(t) != "tuning_finished" && t.Tuning != nil &&
			t.Tuning.State == "Finished. "+winner+"is in force."
	})
}

func TestTuningResumesAfterAKillAndRestoresOnAnInterrupt(t *testing.T) {
	sidecar := startSidecar(t, forTuning)
	j := submit(t, sidecar, rig.Sample{Name: "resumed", Class: samples.TopWords, Rate: 100}, "--split-tasks 4")
	j.await("exact readings", rig.Exact)
	const args = "resumed --disrupt --method random --range executors.split=2..4 --range " +
		"topology.producer.batch.size=2,4"
	var progress tuning.Progress
	trials := func(n int) func(api.Topology) bool {
		return func(t api.Topology) bool {
			return json.Unmarshal(t.Details, &progress) == nil && progress.Run != nil &&
				len(progress.Run.Trials) >= n &&
				rig.Reason(t) == "measuring"
		}
	}
	first := tuneCommand(t, sidecar, args)
	check(t, first.Start())
	j.await("two trials", trials(2))
	measured, request := progress.Run.Trials[1].Latency, progress.Request
	check(t, first.Process.Kill())
	_ = first.Wait()
	check(t, sidecar.Stop(syscall.SIGKILL))
	check(t, sidecar.Start(bounded(t)))
	j.await("exact readings", rig.Exact)

	second := tuneCommand(t, sidecar, args)
	check(t, second.Start())
	j.await("a third", func(t api.Topology) bool { return trials(3)(t) && progress.Request != request })
	check(t, second.Process.Signal(os.Interrupt))
	if _ = second.Wait(); second.ProcessState.ExitCode() != 1 || progress.Run.Trials[1].Latency != measured ||
		measured == 0 {
		t.Errorf("it ended with %v, after %+v", second.ProcessState, progress.Run.Trials)
	}
	after := must(sidecar.Status(bounded(t)))(t).Topologies["resumed"]
	last := after.Actions[len(after.Actions)-1].Targets
	if after.Policy != "ds2" || after.Executors["split"] != 1 || len(last) != 2 || last[0].To != 1 || last[1].To != 1 {
		t.Errorf("it has %s and %v, after %+v", after.Policy, after.Executors, last)
	}
}

func TestTuningAJar(t *testing.T) {
	sidecar := startSidecar(t, forTuning)
	must(rig.Await(
		bounded(t),
		"a first look",
		func() (api.Status, error) { return sidecar.Status(bounded(t)) },
		func(s api.Status) bool { return !s.TakenAt.Or(time.Time{}).IsZero() },
	))(t)
	jar := filepath.Join(filepath.Dir(shared.Weir), "..", "lib", "weir", samples.Jar)
	args := "rollingcount --method random --min-throughput 250 --range executors.split=3 --range " +
		"topology.max.task.parallelism=-1,50 --dir " + shared.Cluster.Dir +
		" --jar " + jar + " -- " + samples.Rolling + " --unlimited --split-wait 5ms"
	result := tune(t, sidecar, args)
	if result.Trials != 3 ||
		!slices.ContainsFunc(result.History, func(p tunedPoint) bool {
			return strings.Contains(p.Failure, "could not be submitted")
		}) ||
		result.Best.Settings["executors.split"] != 3.0 ||
		result.Original.Throughput > 250 {
		t.Errorf("got %+v", result)
	}
	must(sidecar.Await(
		bounded(t), "rollingcount", "it to be killed", func(t api.Topology) bool { return t.ID == "" },
	))(t)

	j := submit(t, sidecar, rig.Sample{Name: "rollingcount", Class: samples.Rolling, Rate: 100}, "")
	j.await("exact readings", rig.Exact)
	if tuneCommand(t, sidecar, args).Run() == nil {
		t.Error("it took over a topology that it had not submitted")
	}
	j.awaitMoreAcks()
}
