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

func TestAWordCountGrowsKeepsUpAndShrinks(t *testing.T) {
	sidecar := startSidecar(t, quick("mode: apply, stateless: [count]", "shrink_delay: 6s"))
	j := submit(t, sidecar, rig.Sample{Name: "spare-wordcount", Class: samples.WordCount, Rate: 300},
		"--workers 2 --split-wait 10ms --count-wait 1ms --max-pending 100")

	before := j.await("the overload to show", func(t api.Topology) bool {
		return measured(instrumentation.Exact)(t) && component(t, "split").Busy.Or(0) > 0.9 &&
			component(t, "sentences").Blocked.Or(0) > 0.5
	})
	check(t, shared.Cluster.CheckConfined())
	if before.Backlog.Or(0) == 0 || before.P99.Or(0) < before.P50.Or(1) || before.P50.Or(0) < 10 ||
		component(before, "split").Queue.Or(0) == 0 {
		t.Errorf("backlog, latency or queue are missing: %+v", before)
	}
	for _, w := range before.Workers {
		if w.PID.Or(0) == 0 || w.CPU.Or(0) == 0 || w.Deserializing.Or(0) == 0 {
			t.Errorf("worker %+v", w)
		}
	}
	for name, tasks := range map[string]int{"sentences": 1, "split": 12, "count": 12, "__acker": 3} {
		if got := component(before, name).Tasks; got != tasks {
			t.Errorf("%s has %d tasks, want %d", name, got, tasks)
		}
	}

	grown := j.awaitDone(1)
	// Only the executors of split beside the spout get tuples, and the merge waits for the shrink delay.
	if e := grown.Executors; e["split"] < 8 || e["count"] < 2 || len(grown.Workers) != 2 {
		t.Errorf("executors %v on %d workers", e, len(grown.Workers))
	}
	if pause := grown.Actions[0].Pause.Or(0); pause < 1 {
		t.Errorf("a pause of %vs cannot hold a worker's start", pause)
	}
	j.awaitCaughtUp(300)

	check(t, j.SetRate(40))
	j.await("the shrink", func(t api.Topology) bool {
		e := t.Executors
		return e["split"] == 1 && e["count"] == 1 && e["__acker"] == 1 && len(t.Workers) == 1 &&
			rig.Reason(t) == "steady"
	})
	j.awaitCaughtUp(40)
	// Ticks come on top of the words, and are no input.
	check(t, j.SetRate(0))
	ticks := must(j.Read())(t).Bolts["count"].Ticks
	j.awaitFigures("ticks", func(r samples.Reading) bool { return r.Bolts["count"].Ticks > ticks })
	j.await("no input", func(t api.Topology) bool { return component(t, "count").In.Or(1) == 0 })

	status := must(weirJSON(t, "status", "-c", sidecar.Config))(t).Topologies[j.name]
	if status.Policy != "ds2" || status.Mode != "apply" || status.Executors["split"] != 1 {
		t.Errorf("status %+v", status)
	}
	text, _ := weir(t, "status", "-c", sidecar.Config)
	wantText(t, text, j.name+": running, mode apply, policy ds2", "exact",
		"done: split 1 -> ", "At submit, split got 12 tasks")
}

func TestACPUBoundTopologyGrowsOnlyAsFarAsItsCores(t *testing.T) {
	sidecar := startSidecar(t, quick("mode: apply"))
	j := submit(t, sidecar, rig.Sample{
		Name: "cpu", Class: samples.Pipeline, Rate: 5000,
		// The outcome must not depend on the size of this machine.
		Settings: map[string]any{"topology.worker.childopts": "-XX:ActiveProcessorCount=2"},
	}, "--stage work:cpu:2ms:1:24")

	if grown := j.awaitDone(1); grown.Actions[0].Reason != "cpu_ceiling" || grown.Executors["work"] < 2 {
		t.Errorf("executors %v after %+v", grown.Executors, grown.Actions[0])
	}
	// The demand is ten executors' worth, and there are tasks for that.
	full := j.await("a hold at the ceiling", func(t api.Topology) bool {
		return rig.Reason(t) == "cpu_ceiling" && len(t.Decision.Targets) == 0
	})
	if full.Executors["work"] > 6 || len(full.Workers) != 1 {
		t.Errorf("executors %v on %d workers", full.Executors, len(full.Workers))
	}
	wantText(t, full.Decision.Text, "more threads would gain nothing")
}

func TestAFluxTopologyIsScaledLikeAnyOther(t *testing.T) {
	sidecar := startSidecar(t, quick("mode: apply, stateless: [count]"))
	j := submit(t, sidecar, rig.Sample{Name: "spare-flux", Class: samples.Flux, Rate: 350}, "")
	if grown := j.awaitDone(1); grown.Executors["split"] < 2 {
		t.Errorf("executors %v", grown.Executors)
	}
	j.awaitCaughtUp(350)
}

func TestWithoutAProbeAdviceComesFromNimbus(t *testing.T) {
	sidecar := startSidecar(t, quick("mode: advise, stateless: [count]"))
	j := submit(
		t,
		sidecar,
		rig.Sample{
			Name:     "stock",
			Class:    samples.WordCount,
			Rate:     1000,
			Settings: map[string]any{"weir.probe.enabled": false},
		},
		"--split-tasks 12 --count-tasks 12 --max-pending 50",
	)

	advice := must(rig.Await(bounded(t), "advice to grow", func() (api.Status, error) {
		return weirJSON(t, "advise", "--nimbus", shared.Cluster.Nimbus, j.name)
	}, func(s api.Status) bool {
		return rig.Reason(s.Topologies[j.name]) == "demand_lower_bound"
	}))(t).Topologies[j.name]
	split := component(advice, "split")
	if split.Origin != instrumentation.Coarse || split.Busy.Or(0) < 0.9 || split.Advised.Or(0) < 2 || split.Text == "" {
		t.Errorf("split: %+v", split)
	}
	text, status := weir(t, "advise", "--nimbus", shared.Cluster.Nimbus)
	wantText(
		t,
		text,
		"ADVISED",
		"executors' worth of work",
		"coarse",
		"It has no probe",
		"Preview: split would get no spare tasks",
	)
	if status != 0 {
		t.Errorf("exit status %d", status)
	}

	watched := j.await("the sidecar's advice", func(t api.Topology) bool {
		return measured(instrumentation.Coarse)(t) && len(t.Decision.Targets) > 0
	})
	if len(watched.Actions) > 0 || watched.Executors["split"] != 1 {
		t.Errorf("mode advise changed something: %+v", watched)
	}
	if _, known := watched.P99.Get(); known || !strings.Contains(watched.Decision.Text, "lower bound") {
		t.Errorf("claims more than Nimbus can tell: %+v", watched)
	}
}
