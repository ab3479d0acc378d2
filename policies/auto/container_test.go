package auto_test

import (
	"context"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// inPods shows a policy its worker in a container that is at its limit, beside some that are empty.
type inPods struct {
	plugins.Policy
	empty []string
}

func (p inPods) Propose(ctx context.Context, s instrumentation.Snapshot) ([]plugins.Proposal, error) {
	pod := func(id string, used float64) instrumentation.Node {
		return instrumentation.Node{
			ID: id, Machine: "m", Cores: instrumentation.Known(2.0), MachineCores: instrumentation.Known(32.0),
			FreeSlots: 3,
			WorkerCPU: instrumentation.Known(used), IdleCPU: instrumentation.Known(2 - used),
		}
	}
	s.Nodes = []instrumentation.Node{pod("own", 2)}
	for _, id := range p.empty {
		s.Nodes = append(s.Nodes, pod(id, 0))
	}
	t := &s.Topologies[0]
	t.Limits.AdviseOnly, t.Workers[0].Node, t.Workers[0].CPU = true, "own", instrumentation.Known(2.0)
	for _, e := range t.Component("work").Executors {
		e.Reading.Useful, e.Reading.Throttled = instrumentation.Known(0.5), instrumentation.Known(0.5)
	}
	return p.Policy.Propose(ctx, s)
}

func TestAContainersLimitGetsWorkersOnlyForOtherContainers(t *testing.T) {
	for _, empty := range [][]string{nil, {"other"}} {
		d := newDirect(t, newWorld(0, steps(0, 12_000), 4))
		d.Policy = inPods{d.Policy, empty}
		d.until(2 * time.Minute)
		workers := (&instrumentation.Topology{Workers: make([]instrumentation.Worker, 1)}).WorkersAfter(d.last.Targets)
		if d.last.Reason != plugins.Throttled || workers != 1+len(empty) {
			t.Errorf("with the empty containers %v: got %+v", empty, d.last)
		}
	}
}
