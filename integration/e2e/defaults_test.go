//go:build cluster

package e2e

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// wantAdviceForTheOffer asks "weir advise" about a job that carries less than Kafka offers it.
func wantAdviceForTheOffer(t *testing.T, name string, rate float64) {
	advice := must(rig.Await(bounded(t), "advice", func() (api.Status, error) {
		return weirJSON(t, "advise", "--nimbus", shared.Cluster.Nimbus, name)
	}, func(s api.Status) bool {
		// Nimbus's first statistics are mostly of the job's start.
		job := s.Topologies[name]
		return component(job, "enrich").Advised.Or(0) > 0 && job.Behind.Or(false)
	}))(t).Topologies[name]
	offered := advice.Offered.Or(0)
	if math.Abs(offered-rate) > 0.15*rate {
		t.Errorf("%.0f/s are offered, want %.0f/s", offered, rate)
	}
	wantText(t, advice.Decision.Text, fmt.Sprintf("is offered %.0f/s, ", offered))
}

// The job has two workers of 256 MB, each with two caches of 70 MB, and two executors that carry
// 50 of its 65 tuples a second.
func TestWithDefaultsAJobWithLargeCachesIsGrownAndNeverMerged(t *testing.T) {
	produce(t, "--topic enrichment --rate 65")
	sidecar := startSidecar(t, "topologies: [{match: '*', mode: apply}]\n")
	j := &job{t: t, name: "enrichment", sidecar: sidecar}
	t.Cleanup(j.kill)
	check(t, shared.SubmitEnrichment(bounded(t), j.name, "--workers 2"))

	const line = "stateless: [enrich]"
	held := j.awaitReason("lossy_restart")
	for _, w := range held.Workers {
		if live, limit := w.HeapLiveMB.Or(0), w.HeapLimitMB.Or(0); live < 140 || live > limit || limit > 256 {
			t.Errorf("worker %s has %v of %v MB live", w.ID, live, limit)
		}
	}
	j.command(0, "status enrichment", line, "LIVE HEAP")
	wantAdviceForTheOffer(t, j.name, 65)
	check(t, sidecar.Rewrite(bounded(t), "[{match: '*', mode: apply, "+line+"}]"))

	j.awaitDone(1)
	j.awaitNoBacklog()
	end := j.await("the verdict", func(t api.Topology) bool { return t.Actions[0].Verdict != "" })
	rolledBack := slices.ContainsFunc(end.Actions, func(a api.Action) bool { return a.By != "policy" })
	if end.Executors["enrich"] != 4 || len(end.Workers) != 2 || end.Crashes > 0 || rolledBack ||
		end.Actions[0].Verdict != "helped" {
		t.Errorf(
			"it ends with %v on %d workers, after %d crashes and %+v",
			end.Executors,
			len(end.Workers),
			end.Crashes,
			end.Actions,
		)
	}
	if n := shared.WorkerLogsWith(end.ID, "OutOfMemoryError"); n != 0 {
		t.Errorf("%d of its workers ran out of memory", n)
	}
	j.dashboardShows("topology?name=enrichment", "Live heap", " MB")
}
