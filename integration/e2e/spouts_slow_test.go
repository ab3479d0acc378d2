//go:build cluster && slow

package e2e

import (
	"context"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestSpoutsAndSinksShowWhatTheyDo(t *testing.T) {
	sidecar := startSidecar(t, "interval: 2s\nwarm_up: 3s\ntopologies: [{match: '*', mode: advise, policy: auto}]\n")
	for name, run := range map[string]func(*testing.T, *rig.Sidecar){
		"kafka": showsAKafkaSpout, "sleeping": showsASleepingSpout, "slow": showsASlowSource,
		"computing": showsAComputingSpout, "trident": showsTrident, "unprobed": showsWhatIsUnknownWithoutTheProbe,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, sidecar)
		})
	}
}

func showsAKafkaSpout(t *testing.T, sidecar *rig.Sidecar) {
	j := &job{t: t, name: "polling", sidecar: sidecar}
	produceAll(t, "--topic", j.name, "--partitions", "1", "--rate", "0", "--for", "1ms")
	t.Cleanup(j.kill)
	check(t, shared.SubmitEnrichment(bounded(t), j.name, "--cache-mb 0"))
	j.wantShown("an idle spout", func(s api.Topology) bool {
		return s.Emitted.Or(1) == 0 && isBusy(s, "events", 0, 0.15)
	})

	light := produce(t, "--topic polling --partitions 1 --rate 20")
	j.wantShown("a lightly loaded spout, and a sink that flushes on ticks", func(s api.Topology) bool {
		return near(s.Emitted, 20) && isBusy(s, "events", 0, 0.15) && isBusy(s, "sink", 0.02, 0.15)
	})
	j.wantExplained("events", 0, 0.15)
	must(light.Stop())(t)

	produce(t, "--topic polling --partitions 1 --rate 300")
	j.wantShown("a spout that its bolts hold back", func(s api.Topology) bool {
		return s.Backlog.Or(0) > 1000 && isBusy(s, "events", 0, 0.15) && component(s, "events").Blocked.Or(0) > 0.8
	})
	j.wantExplained("events", 0, 0.5)
}

func showsASleepingSpout(t *testing.T, sidecar *rig.Sidecar) {
	j := submit(
		t,
		sidecar,
		rig.Sample{Name: "sleeping", Class: samples.Pipeline},
		"--sleeping-source --stage end:noop:0",
	)
	j.wantShown("a sleeping spout", func(s api.Topology) bool {
		return near(s.Emitted, 10) && isBusy(s, "source", 0, 0.1) && component(s, "source").Idle.Or(0) > 0.9
	})
	j.command(0, "explain sleeping", "resized only when its demand is known")
}

func showsASlowSource(t *testing.T, sidecar *rig.Sidecar) {
	j := submit(t, sidecar, rig.Sample{Name: "slow-source", Class: samples.Pipeline, Rate: 25},
		"--source-wait 20ms --source-tasks 6 --stage sink:batch:100ms:1")
	j.wantShown("a spout that waits for each tuple, and a sink that flushes by count", func(s api.Topology) bool {
		return near(s.Emitted, 25) && isBusy(s, "source", 0.4, 0.7) && isBusy(s, "sink", 0.15, 0.4)
	})
	check(t, j.SetRate(100))
	j.wantShown("a saturated spout that is to grow", func(s api.Topology) bool {
		return isBusy(s, "source", 0.9, 1) && component(s, "source").Advised.Or(0) >= 3
	})
}

func showsAComputingSpout(t *testing.T, sidecar *rig.Sidecar) {
	j := submit(t, sidecar, rig.Sample{Name: "computing", Class: samples.Pipeline},
		"--unlimited --source-cpu 10ms --stage sink:timer:20ms")
	s := j.wantShown("a computing spout with no gauge", func(s api.Topology) bool {
		return isBusy(s, "source", 0.85, 1) && s.Acked.Or(0) > 0 && component(s, "sink").In.Or(0) > 0
	})
	wantText(t, component(s, "sink").Unmeasurable, "threads of its own")
	j.command(0, "explain computing", "threads of its own")
}

func showsTrident(t *testing.T, sidecar *rig.Sidecar) {
	j := submit(t, sidecar, rig.Sample{Name: "spare-trident", Class: samples.Trident}, "")
	s := j.wantShown("Trident's rates", func(s api.Topology) bool {
		// The coordinator hears twice of each batch of ten sentences.
		sentences := s.Emitted.Or(0)
		split, count := component(s, "b-1"), component(s, "b-0")
		if split.Out.Or(0) == 0 {
			// Trident numbers its bolts in no fixed order.
			split, count = count, split
		}
		return sentences > 30 && near(s.Acked, sentences) && s.Failed.Or(1) == 0 &&
			near(component(s, "$spoutcoord-spout-sentences").In, sentences/5) &&
			near(split.In, sentences) && split.Out.Or(0) > sentences && near(count.In, split.Out.Or(0)) &&
			count.Out.Or(1) == 0
	})
	wantText(t, strings.Join(s.Notes, "\n"), "no spare tasks: it is part of Trident")
	if lost := strings.Join(s.RestartLoses, "; "); strings.Contains(lost, "message ids") {
		t.Errorf("Trident replays its batches, but a restart is said to lose %s", lost)
	}
	j.command(0, "explain spare-trident", "[unmeasurable]", "Trident")
}

func showsWhatIsUnknownWithoutTheProbe(t *testing.T, sidecar *rig.Sidecar) {
	settings := map[string]any{"weir.probe.enabled": false, "topology.stats.sample.rate": 1}
	j := submit(t, sidecar, rig.Sample{Name: "unprobed", Class: samples.Pipeline, Rate: 20, Settings: settings},
		"--stage sink:batch:10ms")
	j.wantShown("a spout of unknown load, and why the sink is not measured", func(s api.Topology) bool {
		_, known := component(s, "source").Busy.Get()
		return s.Emitted.Or(0) > 0 && !known && strings.Contains(component(s, "sink").Unmeasurable, "without the probe")
	})
}

// wantShown waits until "weir status --json" meets a condition in three cycles.
func (j *job) wantShown(what string, met func(api.Topology) bool) api.Topology {
	j.t.Helper()
	var last api.Topology
	ctx, cancel := context.WithTimeout(j.t.Context(), timeout/2)
	defer cancel()
	for cycles := 0; cycles < 3; {
		_, err := j.sidecar.Await(ctx, j.name, what, func(s api.Topology) bool {
			return s.Decision != nil && met(s) && (last.Decision == nil || s.Decision.At.After(last.Decision.At))
		})
		if err != nil {
			status, _ := j.sidecar.Command(bounded(j.t), "status")
			j.t.Fatalf("%v\n%s", err, status)
		}
		last = must(weirJSON(j.t, "status", "-c", j.sidecar.Config))(j.t).Topologies[j.name]
		cycles++
		if !met(last) {
			cycles = 0
		}
	}
	for _, c := range last.Components {
		j.t.Logf(
			"%s: %s in %.1f, out %.1f, busy %.3f. %s",
			what,
			c.Name,
			c.In.Or(-1),
			c.Out.Or(-1),
			c.Busy.Or(-1),
			c.Text,
		)
	}
	return last
}

// wantExplained holds the work that "weir explain" gives a stage to some bounds.
func (j *job) wantExplained(stage string, least, most float64) {
	j.t.Helper()
	output, _ := j.sidecar.Command(bounded(j.t), "explain", j.name)
	match := regexp.MustCompile(`(?m)^ +` + stage + ` .* ([\d.]+) executors' worth`).FindStringSubmatch(output)
	if match == nil {
		j.t.Errorf("no work is given for %s:\n%s", stage, output)
		return
	}
	if work := must(strconv.ParseFloat(match[1], 64))(j.t); work < least || work > most {
		j.t.Errorf("the work of %s is not from %v to %v:\n%s", stage, least, most, output)
	}
}

func isBusy(s api.Topology, stage string, least, most float64) bool {
	busy, known := component(s, stage).Busy.Get()
	return known && busy >= least && busy <= most+1e-9
}

func near(got instrumentation.Maybe[float64], want float64) bool {
	return math.Abs(got.Or(0)-want) <= 0.2*want
}
