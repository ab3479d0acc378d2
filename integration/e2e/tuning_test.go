//go:build cluster

package e2e

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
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
	if last := j.await(
		"its actions",
		rig.Exact,
	).Actions; last[len(last)-1].Targets[0].Subject != "topology.max.spout.pending" {
		t.Errorf("got %+v", last)
	}
}
