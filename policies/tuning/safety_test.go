package tuning

import (
	"slices"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
)

func TestATrialThatWouldOverfillAHeapIsNotMade(t *testing.T) {
	s := newStand(t, "random", instrumentation.Options{"space": map[string]any{"workers": []any{1.0, 2.0}}})
	heap := instrumentation.Memory{LiveMB: instrumentation.Known(170.0), LimitMB: instrumentation.Known(256.0)}
	s.topology.Workers = []instrumentation.Worker{{Memory: heap}, {Memory: heap}}
	run := s.reach(Finished)
	skipped := slices.ContainsFunc(run.Trials, func(t Trial) bool { return strings.Contains(t.Failure, "340 MB") })
	if s.restarts != 0 || !skipped {
		t.Errorf("%d restarts, in %+v", s.restarts, run.Trials)
	}
}

func TestNoTrialAddsAWorkerForTuplesThatDoNotSerialize(t *testing.T) {
	s := newStand(t, "random",
		instrumentation.Options{"space": map[string]any{"workers": "auto", "executors.work": "auto"}})
	s.topology.Edges[0].LocalOnly = "Order is not registered with Kryo"
	for _, trial := range s.reach(Finished).Trials {
		if trial.Values["workers"] > 1 {
			t.Errorf("it tried %+v", trial)
		}
	}
}
