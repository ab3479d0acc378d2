package mpc

import (
	"slices"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

func TestMemoryPressureChangesNoWidthAndTeachesNoCost(t *testing.T) {
	p := &policy{}
	propose := func(job *instrumentation.Topology, second int64) plugins.Proposal {
		job.Workers[0].CPU = instrumentation.Known(1.0)
		nodes := []instrumentation.Node{{ID: "a", Cores: instrumentation.Known(64.0)}}
		snapshot := instrumentation.Snapshot{
			TakenAt: time.Unix(second, 0), Nodes: nodes, Topologies: []instrumentation.Topology{*job},
		}
		proposals, err := p.Propose(t.Context(), snapshot)
		if err != nil {
			t.Fatal(err)
		}
		return proposals[0]
	}
	isWidth := func(t instrumentation.Target) bool { return t.Knob == instrumentation.Width }
	before := propose(chain(time.Second, 0.01), 1)

	slowed := chain(time.Second, 0.05)
	slowed.Standing = []instrumentation.Target{before.Targets[slices.IndexFunc(before.Targets, isWidth)]}
	slowed.Workers[0].Memory = instrumentation.Memory{
		LiveMB: instrumentation.Known(240.0), LimitMB: instrumentation.Known(256.0), GC: instrumentation.Known(0.4),
	}
	if got := propose(slowed, 2); got.Reason != plugins.MemoryPressure || slices.ContainsFunc(got.Targets, isWidth) {
		t.Errorf("[%s] %v", got.Reason, got.Targets)
	}
	near(t, "the cost of a tuple", p.models["job"].stages[1].service(), 0.01, 1e-9)
}
