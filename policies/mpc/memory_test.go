package mpc

import (
	"slices"
	"testing"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

func TestMemoryPressureChangesNoWidthAndTeachesNoCost(t *testing.T) {
	p := &policy{}
	propose := func(job *in.Topology, second int64) plugins.Proposal {
		job.Workers[0].CPU = in.Known(1.0)
		nodes := []in.Node{{ID: "a", Cores: in.Known(64.0)}}
		snapshot := in.Snapshot{TakenAt: time.Unix(second, 0), Nodes: nodes, Topologies: []in.Topology{*job}}
		proposals, err := p.Propose(t.Context(), snapshot)
		if err != nil {
			t.Fatal(err)
		}
		return proposals[0]
	}
	isWidth := func(t in.Target) bool { return t.Knob == in.Width }
	before := propose(chain(time.Second, 0.01), 1)

	slowed := chain(time.Second, 0.05)
	slowed.Standing = []in.Target{before.Targets[slices.IndexFunc(before.Targets, isWidth)]}
	slowed.Workers[0].Memory = in.Memory{LiveMB: in.Known(240.0), LimitMB: in.Known(256.0), GC: in.Known(0.4)}
	if got := propose(slowed, 2); got.Reason != plugins.MemoryPressure || slices.ContainsFunc(got.Targets, isWidth) {
		t.Errorf("[%s] %v", got.Reason, got.Targets)
	}
	near(t, "the cost of a tuple", p.models["job"].stages[1].service(), 0.01, 1e-9)
}
