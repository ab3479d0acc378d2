package heron

import (
	"fmt"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/standin"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func overloaded(t *testing.T, settings map[string]any) *cluster {
	c := newCluster(t, standin.Options{Config: settings, Topologies: []sim.Topology{standin.WordCount(name, 3000)}})
	c.FailToActivate()
	return c
}

func withGoal(entry *config.Topology) { entry.Goal.Throughput = 3000 }

func TestObserveChangesNothing(t *testing.T) {
	c := overloaded(t, nil)
	c.after(0)
	c.send(grow("split", 2))
	c.Advance(time.Minute)
	c.awaitAnswer()
	for range 10 {
		same(t, "phase", c.after(time.Minute).Phase, instrumentation.Inactive)
	}
	same(t, "requests", len(c.API.Requests()), 2)
}

func TestTheSidecarActivatesWhatAnUpdateLeftDeactivated(t *testing.T) {
	c := overloaded(t, nil)
	got := c.manage(c.engine, withGoal, judged)
	same(t, "verdict and changes", fmt.Sprint(got.Actions[0].Verdict, c.Changes()),
		"helped[update "+name+" activate "+name+"]")
}

func TestATopologyIsNotActivatedWhileHeronDrainsIt(t *testing.T) {
	c := overloaded(t, map[string]any{"topology.update.deactivate.wait.secs": 600})
	got := c.manage(c.engine, withGoal, func(api.Topology) bool { return len(c.Changes()) == 2 })
	same(t, "whether the drain was over", c.Now().Sub(got.Actions[0].At) > 10*time.Minute, true)
}
