package storm

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
	"github.com/weir-sidecar/weir/plugins/engine"
)

func TestNoPriorityIsGrantedUntilNimbusNamesTheHost(t *testing.T) {
	for cause, fault := range map[string]func(*cluster){
		"asking Nimbus failed": func(c *cluster) { c.server.FailNext(nimbustest.MethodInfo, nimbustest.Deny) },
		"not assigned": func(c *cluster) {
			c.change(func(t *nimbustest.Topology) { t.Info.Executors = nil })
		},
	} {
		c := newCluster(t, nil)
		info, err := c.nimbus.Info(t.Context(), topologyID)
		must(t, err)
		e := info.Executors[0]
		folder, err := os.OpenRoot(t.TempDir())
		must(t, err)
		defer folder.Close()
		worker := collector.LocalWorker{
			Slot: collector.Slot{Topology: topologyID, Port: e.Port}, Owner: collector.Owner{Privileged: true},
			Folder: folder, Threads: []collector.Thread{{FirstTask: e.FirstTask}},
		}
		priority := instrumentation.Target{
			Knob:    instrumentation.Priority,
			Subject: instrumentation.ExecutorName("x", e.FirstTask),
			To:      1,
			Node:    e.Host,
		}
		c.Hold([]engine.Holding{{Topology: topologyID, Targets: []instrumentation.Target{priority}}})

		fault(c)
		steering := c.agent.Steer(worker)
		if got := steering.InForce[e.FirstTask].Cause; len(steering.Grants) > 0 || !strings.Contains(got, cause) {
			t.Errorf("%s: it is granted %v, with the cause %q", cause, steering.Grants, got)
		}

		c.change(func(t *nimbustest.Topology) { t.Info.Executors = info.Executors })
		c.clock = c.clock.Add(10 * time.Second)
		same(t, "grants once Nimbus answers", len(c.agent.Steer(worker).Grants), 1)
	}
}
