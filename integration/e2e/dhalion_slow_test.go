//go:build cluster && slow

package e2e

import (
	"slices"
	"testing"

	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestASlowWorkerIsRestarted(t *testing.T) {
	produce(t, "--topic slowed --rate 150")
	// With six tasks to an executor, the default shuffle feeds both workers.
	const flags = "--workers 2 --extract-wait 10ms --extract-executors 4 --extract-tasks 24"
	j := hashtags(t, startSidecar(t, quickDhalion("dhalion-reactive", "")), "slowed", flags)
	before := j.awaitNoBacklog()
	check(t, j.Slow(before.Workers[1].PID.Or(0), 5))

	a := j.awaitDone(1).Actions[0]
	if a.Reason != "slow_instance" ||
		!slices.Equal(a.Targets, []api.Target{{Knob: instrumentation.Restart, Subject: before.Workers[1].ID, To: 1}}) {
		t.Fatalf("%+v", a)
	}
	after := j.await("the verdict", func(t api.Topology) bool { return t.Actions[0].Verdict != "" })
	if after.Actions[0].Verdict != "helped" || after.Workers[0].PID != before.Workers[0].PID ||
		after.Workers[1].PID == before.Workers[1].PID {
		t.Errorf("workers %+v became %+v after %+v", before.Workers, after.Workers, after.Actions[0])
	}
	j.awaitNoBacklog()
}

func TestAHotKeyIsSeparatedAndThenReported(t *testing.T) {
	produce(t, "--topic heated --rate 200 --hot-key 0.6")
	j := hashtags(t, startSidecar(t, quickDhalion("dhalion-reactive", "")), "heated",
		"--extract-wait 1ms --count-wait 6ms --count-executors 2 --count-tasks 8")
	if grown := j.awaitDone(1); grown.Actions[0].Reason != "data_skew" || grown.Executors["count"] < 3 {
		t.Fatalf("executors %v after %+v", grown.Executors, grown.Actions[0])
	}
	stuck := j.await("the report", func(t api.Topology) bool {
		return rig.Reason(t) == "data_skew" && len(t.Decision.Targets) == 0 && t.Actions[0].Verdict != ""
	})
	wantText(t, stuck.Decision.Text, "In count, task ", "a task cannot be divided")
	if len(stuck.Actions) != 1 {
		t.Errorf("%+v", stuck.Actions)
	}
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
