package heron

import (
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/standin"
	"github.com/weir-sidecar/weir/integration/sim"
)

func TestAPlacementGoesOnlyToASchedulerThatTheOperatorAllows(t *testing.T) {
	spread := standin.WordCount(name, 500)
	spread.Workers = 3
	c := newCluster(t, standin.Options{Topologies: []sim.Topology{spread}})
	move := instrumentation.Target{
		Knob:    instrumentation.Placement,
		Subject: "count#3",
		To:      1,
		Node:    c.after(0).WorkerOf("source#1").Node,
	}
	for _, hosts := range [][]string{{}, {"other"}} {
		c.engine.options.SchedulerHosts = hosts
		if err := c.apply(move); err == nil || !strings.Contains(err.Error(), `scheduler_hosts: ["127.0.0.1"]`) {
			t.Errorf("with %q: %v", hosts, err)
		}
	}
	same(t, "requests", len(c.Scheduler.Requests()), 0)
	c.engine.options.SchedulerHosts = []string{"127.*"}
	c.send(move)
	same(t, "changes", c.Changes(), []string{"repack " + name})
}
