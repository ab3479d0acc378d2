package storm

import (
	"testing"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
)

func TestNimbussQuotasAreCountedAsAtSubmit(t *testing.T) {
	limits := func(c *cluster) []int {
		topology := c.look()
		return []int{topology.MaxWorkers, topology.MaxExecutors}
	}
	same(t, "without quotas", limits(newCluster(t, nil)), []int{0, 0})

	quotas := map[string]any{"nimbus.slots.perTopology": 3, "nimbus.executors.perTopology": 10}
	same(t, "with an acker, which is free", limits(newCluster(t, quotas)), []int{3, 10})

	quotas["storm.scheduler"] = "org.apache.storm.scheduler.resource.ResourceAwareScheduler"
	c := newCluster(t, quotas)
	c.change(func(t *nimbustest.Topology) {
		t.Definition.Spouts["$checkpointspout"] = component(1, "Checkpoints")
		checkpoints := nimbus.Executor{Component: "$checkpointspout", FirstTask: 7, LastTask: 7, Host: host, Port: 6700}
		t.Info.Executors = append(t.Info.Executors, checkpoints)
	})
	same(t, "resource-aware, with a spout that Storm's client added", limits(c), []int{0, 9})
}
