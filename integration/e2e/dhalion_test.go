//go:build cluster

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func quickDhalion(policy, more string) string {
	entry := fmt.Sprintf("mode: apply, policy: %s, stateless: [count, rank], %s", policy, more)
	return strings.Replace(quick(entry), "confirm: 6s", "confirm: 6s, pause: 10s", 1)
}

// hashtags submits the sample, which reads the topic of its own name unless the flags give a pattern.
func hashtags(t *testing.T, sidecar *rig.Sidecar, name, flags string) *job {
	t.Helper()
	if !strings.Contains(flags, "--pattern") {
		flags += " --topic " + name
	}
	return submit(t, sidecar, rig.Sample{Name: name, Class: samples.Hashtags}, "--max-pending 200 "+flags)
}

func (j *job) awaitNoBacklog() api.Topology {
	j.t.Helper()
	return j.await("the backlog to drain", func(t api.Topology) bool {
		return t.Offered.Or(0) > 0 && t.Backlog.Or(1e9) < t.Offered.Or(0)/2 && t.Acked.Or(0) > 0
	})
}

func TestDhalionScalesAKafkaTopologyForItsTrueDemand(t *testing.T) {
	produce(t, "--topic trending --partitions 3 --rate 200")
	sidecar := startSidecar(t, quickDhalion("dhalion-rapid", "shadow: [ds2]"))
	j := hashtags(t, sidecar, "trending", "--pattern trend.+ --extract-wait 10ms --extract-tasks 12 --count-tasks 12")

	held := j.await("demand beyond what gets through", func(t api.Topology) bool {
		return component(t, "tweets").Blocked.Or(0) > 0.5 && t.Offered.Or(0) > 180 && t.Offered.Or(0) < 220 &&
			t.Emitted.Or(999) < 120
	})
	if held.Backlog.Or(0) < 200 || held.BacklogAge.Or(0) < 1 || component(held, "tweets").Partitions.Or(0) != 3 {
		t.Errorf("%+v", held)
	}
	grown := j.awaitDone(1)
	if e := grown.Executors; grown.Actions[0].Reason != "underprovisioned" || e["extract"] < 3 || e["count"] < 2 ||
		e["rank"] != 1 {
		t.Errorf("executors %v after %+v", e, grown.Actions[0])
	}
	text, _ := weir(t, "explain", "-c", sidecar.Config, j.name)
	wantText(t, strings.Join(strings.Fields(text), " "), "symptom backpressure extract",
		"diagnosis underprovisioned extract", "action scale_downstream extract")
	j.awaitNoBacklog()
}
