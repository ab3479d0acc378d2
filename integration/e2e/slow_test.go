//go:build cluster && slow

package e2e

import (
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestAHeldBackSpoutIsSizedForTheGoal(t *testing.T) {
	j := submit(
		t,
		startSidecar(t, quick("mode: apply, goal: {throughput: 300}")),
		rig.Sample{Name: "goal", Class: samples.Pipeline},
		"--unlimited --stage work:wait:10ms:1:24 --max-pending 100",
	)
	wantText(t, j.awaitDone(1).Actions[0].Text, "the goal asks 300/s")
	met := j.await("the goal", func(t api.Topology) bool { return rig.Reason(t) == "steady" && t.Acked.Or(0) >= 300 })
	if n := met.Executors["work"]; n < 4 || n > 6 {
		t.Errorf("%d executors for three executors' worth of work", n)
	}
}

func TestWithNeitherGaugeNorGoalGrowthIsBounded(t *testing.T) {
	j := submit(t, startSidecar(t, quick("mode: apply")), rig.Sample{Name: "blind", Class: samples.Pipeline},
		"--unlimited --stage work:wait:10ms:1:6 --max-pending 100")
	if first := j.awaitDone(1); first.Actions[0].Reason != "demand_lower_bound" || first.Executors["work"] != 3 {
		t.Errorf("executors %v after %+v", first.Executors, first.Actions[0])
	}
	if second := j.awaitDone(2); second.Actions[1].Reason != "task_ceiling" || second.Executors["work"] != 6 {
		t.Errorf("executors %v after %+v", second.Executors, second.Actions[1])
	}
}

func TestATopologyWithoutAProbeIsScaledToo(t *testing.T) {
	j := submit(
		t,
		startSidecar(t, quick("mode: apply, goal: {throughput: 200}")),
		rig.Sample{
			Name:     "coarse",
			Class:    samples.Pipeline,
			Rate:     200,
			Settings: map[string]any{"weir.probe.enabled": false},
		},
		"--stage work:wait:10ms:1:12 --max-pending 100",
	)
	if grown := j.awaitDone(1); grown.Executors["work"] < 3 {
		t.Errorf("executors %v", grown.Executors)
	}
	j.awaitCaughtUp(200)
}

func TestALossyRestartNeedsConsent(t *testing.T) {
	for name, c := range map[string]struct{ flags, loses, note string }{
		"state":    {"--stage keep:state:0ms", "in-memory state of keep", "would orphan its stored state"},
		"window":   {"--stage pane:window:1s", "open windows of pane", "its windows would be split"},
		"no-acker": {"--stage end:noop:0 --ackers 0", "no ackers", "__acker got no spare tasks"},
	} {
		t.Run(name, func(t *testing.T) {
			j := submit(
				t,
				startSidecar(t, quick("mode: apply")),
				rig.Sample{Name: "spare-" + name, Class: samples.Pipeline, Rate: 150},
				"--stage work:wait:10ms:1:4 "+c.flags,
			)
			held := j.awaitReason("lossy_restart")
			wantText(t, held.Decision.Text, c.loses, "allow_lossy_restart")
			wantText(t, strings.Join(held.Notes, "\n"), c.note)
			if len(held.Actions) > 0 {
				t.Errorf("actions %+v", held.Actions)
			}
		})
	}
}

func TestATopologyKilledInMidRebalanceIsForgotten(t *testing.T) {
	sidecar := startSidecar(t, slowDrain(quick("mode: apply")))
	sample := rig.Sample{Name: "redeployed", Class: samples.Pipeline, Rate: 300, Settings: ticksEvery(9)}
	first := submit(t, sidecar, sample, "--stage work:wait:10ms:1:12 --max-pending 100")
	old := first.awaitReason("restarting")
	first.kill()

	sample.Rate = 20
	second := submit(t, sidecar, sample, "--stage work:wait:10ms:1:12")
	fresh := second.await("the new deployment", func(t api.Topology) bool {
		return t.ID != old.ID && rig.Reason(t) == "steady"
	})
	if fresh.Executors["work"] != 1 || len(fresh.Actions) != 1 || fresh.Actions[0].Result != instrumentation.Failed {
		t.Errorf("executors %v, actions %+v", fresh.Executors, fresh.Actions)
	}
}
