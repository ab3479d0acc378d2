package collector

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

func TestOnlyTheFirstMomentsOfFallingBehindAreASurge(t *testing.T) {
	for _, hasSpares := range []bool{true, false} {
		var s surge
		var before *totals
		// It executes 100 tuples a second.
		for second, step := range []struct {
			queue int64
			want  bool
		}{
			{0, false}, {20, false}, {30, true}, {200, true}, {200, true}, {200, true},
			{200, false}, {0, false}, {99, true},
		} {
			at := time.Duration(second) * time.Second
			executor := executorTotals{queue: instrumentation.Known(step.queue), taskIn: []int64{100 * int64(second)}}
			latest := &totals{clock: int64(at), hasSpares: hasSpares, executors: []executorTotals{executor}}
			if got := s.observe(before, latest, time.Unix(1e9, 0).Add(at)); got != (step.want && hasSpares) {
				t.Errorf("second %d, with spares %v: got %v", second, hasSpares, got)
			}
			before = latest
		}
	}
}
