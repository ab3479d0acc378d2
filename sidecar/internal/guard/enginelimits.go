package guard

import (
	"math"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// holdToEngineLimits keeps growth within the engine's own limits for a topology. It shrinks nothing, and
// lets an undo return to sizes that ran before.
func holdToEngineLimits(r *review, b *bounded) {
	if b.To <= b.From || r.By == state.Undo {
		return
	}
	switch {
	case targets.IsWorkers(b.Target) && r.Topology.MaxWorkers > 0:
		limit := max(b.From, float64(r.Topology.MaxWorkers-b.Knob.Spec().OtherWorkers(r.Topology)))
		b.holdTo(min(b.To, limit), plugins.AtLimit, "the engine's limit on a topology's workers")
	case r.Topology.MaxExecutors > 0 && r.countsForEngine(b.Target):
		limit := b.From + shareOfExecutors(r, b.Target, b.earlier)
		b.holdTo(min(b.To, limit), plugins.AtLimit, "the engine's limit on a topology's executors")
	}
}

func (r *review) countsForEngine(t instrumentation.Target) bool {
	return t.Knob == instrumentation.Executors && isSpoutOrBolt(r.Topology.Component(t.Subject))
}

func isSpoutOrBolt(c *instrumentation.Component) bool {
	return c.Role == instrumentation.Spout || c.Role == instrumentation.Bolt
}

// shareOfExecutors returns how many executors a target may add. It shares the room in proportion with
// the growing targets that come after it, since one stage alone would only move the bottleneck.
func shareOfExecutors(r *review, t instrumentation.Target, earlier []instrumentation.Target) float64 {
	room := float64(r.Topology.MaxExecutors)
	for i := range r.Topology.Components {
		if c := &r.Topology.Components[i]; isSpoutOrBolt(c) {
			room -= float64(c.ExecutorsAfter(earlier))
		}
	}
	asked := targets.Only(r.Targets, r.countsForEngine)
	position := slices.IndexFunc(asked, func(other instrumentation.Target) bool { return other.Subject == t.Subject })
	wanted := t.To - t.From
	for _, later := range asked[position+1:] {
		if later.To > later.From {
			wanted += later.To - later.From
		} else {
			room += later.From - bound(r, later, nil).To
		}
	}
	return max(0, math.Ceil(room*(t.To-t.From)/wanted))
}
