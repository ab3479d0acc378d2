package storm

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
	"github.com/weir-sidecar/weir/plugins/engine"
)

func executors(component string, from, to float64) instrumentation.Target {
	return instrumentation.Target{Knob: instrumentation.Executors, Subject: component, From: from, To: to}
}

func workersTo(to float64) instrumentation.Target {
	return instrumentation.Target{Knob: instrumentation.Workers, From: 2, To: to}
}

func (c *cluster) apply(targets ...instrumentation.Target) error {
	return c.Apply(c.t.Context(), engine.Change{Topology: topologyID, Targets: targets, Drain: 2 * time.Second})
}

func (c *cluster) wantRefused(cause string, targets ...instrumentation.Target) {
	c.t.Helper()
	if err := c.apply(targets...); err == nil || !strings.Contains(err.Error(), cause) {
		c.t.Errorf("%v: got %v, want %q", targets, err, cause)
	}
	same(c.t, "rebalances sent", c.server.Calls(nimbustest.MethodRebalance), 0)
}

func TestTargetsGoInOneRebalance(t *testing.T) {
	c := newCluster(t, nil)
	must(t, c.apply(executors("count", 1, 4), workersTo(3)))
	same(t, "rebalances", c.server.Rebalances(), []nimbustest.Rebalance{
		{
			Name:      "words",
			Rebalance: nimbus.Rebalance{Wait: 2 * time.Second, Workers: 3, Executors: map[string]int{"count": 4}},
		},
	})
}

func TestATopologyThatChangedIsLeftAlone(t *testing.T) {
	for name, test := range map[string]struct {
		edit func(*nimbus.Info)
		want error
	}{
		"redeployed":  {func(i *nimbus.Info) { i.ID = "words-2" }, engine.ErrGone},
		"killed":      {func(i *nimbus.Info) { i.Status = nimbus.Killed }, engine.ErrGone},
		"rebalancing": {func(i *nimbus.Info) { i.Status = nimbus.Rebalancing }, engine.ErrOutdated},
		"deactivated": {func(i *nimbus.Info) { i.Status = nimbus.Inactive }, engine.ErrOutdated},
		"one worker":  {func(i *nimbus.Info) { i.Executors[1].Port = 6700 }, engine.ErrOutdated},
		"rescaled":    {splitBolt, engine.ErrOutdated},
	} {
		c := newCluster(t, nil)
		c.look()
		c.change(func(top *nimbustest.Topology) { test.edit(&top.Info) })
		if err := c.apply(executors("count", 1, 4), workersTo(3)); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v", name, err)
		}
		same(t, name+": rebalances sent", c.server.Calls(nimbustest.MethodRebalance), 0)
	}
}

func splitBolt(info *nimbus.Info) {
	second := info.Executors[1]
	info.Executors[1].LastTask, second.FirstTask = 3, 4
	info.Executors = append(info.Executors, second)
}

func TestWhatNimbusWouldAcceptAndNotDoIsRefused(t *testing.T) {
	c := newCluster(t, nil)
	c.wantRefused("4 tasks, too few for 5 executors", executors("count", 1, 5))
	c.wantRefused("__akcer has 0 tasks", executors("__akcer", 0, 1))
	c.wantRefused("0 is not a number of workers", workersTo(0))
	c.wantRefused("1.5 is not a number of executors", executors("count", 1, 1.5))
	c.wantRefused(`no knob "width"`, instrumentation.Target{Knob: "width", To: 1})
	c.wantRefused("without targets")
}

func TestARebalanceWhoseReplyIsLostIsNotSentAgain(t *testing.T) {
	c := newCluster(t, nil)
	c.server.FailNext(nimbustest.MethodRebalance, nimbustest.LoseReply)
	if err := c.apply(executors("count", 1, 2)); !errors.Is(err, engine.ErrOutcomeUnknown) {
		t.Errorf("got %v", err)
	}
	same(t, "rebalances sent", c.server.Calls(nimbustest.MethodRebalance), 1)
}

func resourceAware(t *testing.T) *cluster {
	return newCluster(t, map[string]any{
		"storm.scheduler": "org.apache.storm.scheduler.resource.ResourceAwareScheduler",
	})
}

func TestTheResourceAwareSchedulerHasReservationsAndNoWorkerKnob(t *testing.T) {
	c := resourceAware(t)
	c.server.Update(func(s *nimbustest.State) {
		s.Supervisors[0].Resources = map[string]float64{"cpu.pcore.percent": 400, "memory.mb": 4096}
		s.Supervisors[0].ReservedCPU, s.Supervisors[0].ReservedMemoryMB = 150, 1000
		top := &s.Topologies[0]
		top.Settings["topology.acker.cpu.pcore.percent"], top.Settings["topology.component.cpu.pcore.percent"] = 5, 20
		own := top.Definition.Bolts["count"].Settings
		own["topology.component.resources.onheap.memory.mb"] = 1
		own["topology.component.resources.offheap.memory.mb"] = 64
		own["topology.component.resources.map"] = map[string]any{"onheap.memory.mb": 256}
	})
	c.wantRefused("chooses the number of workers", workersTo(1))
	snapshot := c.snapshot()
	top := snapshot.Topologies[0]
	same(t, "knobs", top.Knobs, []instrumentation.Knob{instrumentation.Executors})
	same(t, "heaps", []float64{top.WorkerHeapMB, top.Component("count").HeapMB}, []float64{768, 256})
	same(t, "count", top.Component("count").Reserves, instrumentation.Resources{Cores: 0.2, MemoryMB: 320})
	same(t, "acker", top.Component("__acker").Reserves, instrumentation.Resources{Cores: 0.05, MemoryMB: 128})
	same(t, "nodes", []*instrumentation.Resources{snapshot.Nodes[0].Unreserved, snapshot.Nodes[1].Unreserved},
		[]*instrumentation.Resources{{Cores: 2.5, MemoryMB: 3096}, nil})
}

func TestATopologyWithoutAPlaceCanBeResized(t *testing.T) {
	c := resourceAware(t)
	c.change(func(top *nimbustest.Topology) { top.Info.Executors = nil })
	same(t, "unscheduled", c.look().Unscheduled, true)
	must(t, c.apply(executors("count", 0, 2)))
}

func TestNothingIsSentAfterTheLastWordRefuses(t *testing.T) {
	c, deposed := newCluster(t, nil), errors.New("deposed")
	err := c.Apply(t.Context(), engine.Change{
		Topology: topologyID,
		Targets:  []instrumentation.Target{executors("count", 1, 2)},
		Confirm: func(context.Context) error {
			same(t, "looks at the live state before it", c.server.Calls(nimbustest.MethodInfo), 1)
			return deposed
		},
	})
	if !errors.Is(err, deposed) || errors.Is(err, engine.ErrOutcomeUnknown) ||
		c.server.Calls(nimbustest.MethodRebalance) > 0 {
		t.Errorf("got %v", err)
	}
}
