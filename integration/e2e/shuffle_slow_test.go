//go:build cluster && slow

package e2e

import (
	"fmt"
	"math"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// twoWorkers has one spout, and a shuffled bolt of 12 tasks with three executors' worth of work.
func twoWorkers(t *testing.T, name, configuration string) *job {
	t.Helper()
	sample := rig.Sample{Name: name, Class: samples.Pipeline, Rate: 150}
	const flags = "--workers 2 --stage work:wait:20ms:1:12 --max-pending 100"
	return submit(t, startSidecar(t, configuration), sample, flags)
}

// executorsAtWork returns how many times the busiest executor's useful time the whole stage has.
func executorsAtWork(c api.Component) float64 {
	return c.Busy.Or(0) * float64(c.Executors) / c.Busiest.Or(1)
}

// The policies' model of Storm's default shuffle rests on this.
func TestTheDefaultShuffleLeavesItsWorkerOnlyForExecutorsWithManyTasks(t *testing.T) {
	// Without a goal, this policy changes nothing.
	j := twoWorkers(t, "local", "interval: 2s\nwarm_up: 3s\n"+
		"topologies: [{match: '*', mode: apply, policy: dhalion-slo, drain: 1s, limits: {settle: 1s}}]\n")
	// It is always behind, so each executor that gets tuples is saturated.
	check(t, j.SetRate(1000))
	j.await("readings", measured(instrumentation.Exact))
	for i, size := range []struct{ workers, executors, atWork int }{{2, 2, 2}, {2, 4, 2}, {1, 5, 5}} {
		j.command(0, fmt.Sprintf("scale local work=%d --workers %d", size.executors, size.workers))
		j.awaitDone(i + 1)
		j.await(fmt.Sprintf("%d executors at work", size.atWork), func(topology api.Topology) bool {
			work := component(topology, "work")
			t.Logf("%+v: %.0f/s, %.2f at work", size, work.In.Or(0), executorsAtWork(work))
			return measured(instrumentation.Exact)(topology) && work.Busiest.Or(0) > 0.9 &&
				math.Abs(executorsAtWork(work)-float64(size.atWork)) < 0.4
		})
	}
}

func TestEachPolicySizesForTheDefaultShuffleOnTwoWorkers(t *testing.T) {
	const twoAtLeast = "workers: {min: 2}"
	for policy, configuration := range map[string]string{
		"auto": "interval: 2s\nwarm_up: 3s\n" +
			"topologies: [{match: '*', mode: apply, drain: 1s, limits: {settle: 12s, " + twoAtLeast + "}}]\n",
		"ds2":     quick("mode: apply", twoAtLeast),
		"dhalion": quick("mode: apply, policy: dhalion", twoAtLeast),
	} {
		t.Run(policy, func(t *testing.T) {
			j := twoWorkers(t, "shuffled-"+policy, configuration)
			j.awaitDone(1)
			// A lull clears the restart's backlog sooner.
			check(t, j.SetRate(20))
			j.awaitCaughtUp(20)
			check(t, j.SetRate(150))
			settled := j.await("headroom", func(t api.Topology) bool {
				work := component(t, "work")
				return measured(instrumentation.Exact)(t) && work.In.Or(0) > 140 &&
					work.Busiest.Or(1) < instrumentation.MaxBusy &&
					t.Actions[0].Verdict != ""
			})
			work := component(settled, "work")
			t.Logf("%d executors, of which %.1f work", work.Executors, executorsAtWork(work))
			if len(settled.Actions) != 1 || settled.Actions[0].Verdict != "helped" || len(settled.Workers) != 2 {
				t.Errorf("%d workers after %+v", len(settled.Workers), settled.Actions)
			}
			// Only those beside the spout get tuples, so it takes twice the four that an even shuffle would.
			if work.Executors < 8 || executorsAtWork(work) > float64(work.Executors)/2+1 {
				t.Errorf("work: %+v", work)
			}
		})
	}
}
