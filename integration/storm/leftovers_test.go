package storm

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
)

func TestAnEndedWorkersHeartbeatIsNotItsSuccessors(t *testing.T) {
	c := newCluster(t, nil)
	moveTo := func(port int, uptimeFound time.Duration) {
		c.change(func(top *nimbustest.Topology) { top.Info.Executors[1].Port = port })
		c.beat(10*time.Second, uptimeFound, 1000, 2, 2)
	}
	moveTo(6701, time.Hour)
	same(t, "at first", c.bolt().Uptime, instrumentation.Known(time.Hour))
	moveTo(6702, time.Second)
	same(t, "in a slot that it never had", c.bolt().Uptime, instrumentation.Known(time.Second))

	moveTo(6701, time.Hour)
	for range 2 {
		same(t, "back in the first slot", c.bolt().Uptime, instrumentation.Maybe[time.Duration]{})
		same(t, "its reading", c.bolt().Reading, nil)
		c.clock = c.clock.Add(10 * time.Second)
	}
	c.beat(0, 2*time.Second, 10, 2, 2)
	same(t, "after the new worker's heartbeat", c.bolt().Uptime, instrumentation.Known(2*time.Second))
}
