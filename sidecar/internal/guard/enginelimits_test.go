package guard

import (
	"slices"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

func TestGrowthStaysWithinTheEnginesLimits(t *testing.T) {
	list := func(targets ...instrumentation.Target) []instrumentation.Target { return targets }
	// There are two workers, and 8 executors besides the engine's own.
	for name, c := range map[string]struct {
		workers, executors int
		asked, want        []instrumentation.Target
	}{
		"workers":           {3, 0, list(workers(4)), list(workers(3))},
		"workers over it":   {1, 0, list(workers(3)), nil},
		"executors":         {0, 10, list(resize("split", 8)), list(resize("split", 6))},
		"executors at it":   {0, 8, list(resize("split", 8)), nil},
		"executors over it": {0, 5, list(resize("split", 8)), nil},
		"two stages share": {
			0, 12, list(resize("split", 8), resize("count", 8)), list(resize("split", 6), resize("count", 6)),
		},
		"a shrink makes room": {
			0, 8, list(resize("split", 8), resize("count", 3)), list(resize("split", 5), resize("count", 3)),
		},
	} {
		trial := newCase(c.asked...)
		trial.Topology.MaxWorkers, trial.Topology.MaxExecutors = c.workers, c.executors
		trial.Entry.Limits.ShrinkDelay = 0
		v, _ := trial.review(state.ShrinkWindow{})
		if !slices.Equal(v.Targets, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, v, c.want)
		}
		if c.want == nil && v.Reason != plugins.AtLimit || !strings.Contains(v.Text, "the engine's limit") {
			t.Errorf("%s: got %+v", name, v)
		}
	}
}
