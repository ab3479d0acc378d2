package storm

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
)

func TestPhases(t *testing.T) {
	c := newCluster(t, nil)
	for status, want := range map[nimbus.Status]instrumentation.Phase{
		nimbus.Active:      instrumentation.Running,
		nimbus.Inactive:    instrumentation.Inactive,
		nimbus.Rebalancing: instrumentation.Restarting,
	} {
		c.change(func(top *nimbustest.Topology) { top.Info.Status = status })
		same(t, string(status), c.look().Phase, want)
	}
	c.change(func(top *nimbustest.Topology) {
		top.Info.Status = nimbus.Active
		top.Info.SchedulerStatus = "no slots"
		top.Info.Executors = top.Info.Executors[:2]
	})
	got := c.look()
	same(t, "partly placed", got.Phase, instrumentation.Restarting)
	same(t, "notes", got.Notes, []string{"Not all executors have a place. The scheduler says: no slots"})
}

func TestATopologyKilledInMidCycleIsForgotten(t *testing.T) {
	for name, kill := range map[string]func(*nimbustest.State){
		"killed":  func(s *nimbustest.State) { s.Topologies[0].Info.Status = nimbus.Killed },
		"removed": func(s *nimbustest.State) { s.Topologies = nil },
	} {
		c := newCluster(t, nil)
		c.look()
		listed := nimbus.Topology{ID: topologyID, Status: nimbus.Active}
		c.server.Update(kill)
		same(t, name+" after it was listed", c.own.cache.fetch(t.Context(), listed).gone(), true)
		if got := c.snapshot().Topologies; len(got) != 0 || len(c.own.topologies) != 0 {
			t.Errorf("%s: %d are shown and %d remembered", name, len(got), len(c.own.topologies))
		}
	}
}

func TestAnUnreadableTopologyIsKeptAndSparesTheOthers(t *testing.T) {
	for _, method := range []nimbustest.Method{
		nimbustest.MethodInfo, nimbustest.MethodDefinition, nimbustest.MethodTopologySettings,
	} {
		c := newCluster(t, nil)
		other := wordCount()
		other.Info.ID, other.Info.Name = "zebra-2", "zebra"
		c.server.Update(func(s *nimbustest.State) { s.Topologies = append(s.Topologies, other) })
		c.server.FailNext(method, nimbustest.Deny)
		got := c.snapshot().Topologies
		if got[0].ID != topologyID || got[0].Phase != instrumentation.Unreadable ||
			!strings.Contains(got[0].Notes[0], "not authorized") ||
			got[1].Phase != instrumentation.Running {
			t.Errorf("%s: got %+v", method, got)
		}
		same(t, "next cycle", c.look().Phase, instrumentation.Running)
	}
}

func TestTheDefinitionIsReadOnce(t *testing.T) {
	c := newCluster(t, nil)
	c.look()
	c.server.FailNext(nimbustest.MethodInfo, nimbustest.Deny)
	c.look()
	c.look()
	same(t, "reads", c.server.Calls(nimbustest.MethodDefinition), 1)
}

func TestAnUnreachableNimbusIsNotAnEmptyCluster(t *testing.T) {
	c := newCluster(t, nil)
	c.look()
	c.server.FailNext(nimbustest.MethodCluster, nimbustest.LoseRequest, nimbustest.LoseRequest)
	if snapshot, err := c.Observe(t.Context()); err == nil {
		t.Errorf("got %+v", snapshot)
	}
}

func TestNoSecretReachesASnapshot(t *testing.T) {
	const secret = "hunter2"
	c := newCluster(t, map[string]any{"ui.password": secret})
	c.change(func(top *nimbustest.Topology) {
		top.Settings["storm.zookeeper.topology.auth.payload"] = secret
		top.Settings["weir.notes"] = []string{"From submit."}
		top.Definition.Bolts["count"] = component(4, "jdbc:"+secret)
		top.Definition.Bolts["count"].Settings["db.password"] = secret
	})
	text, err := json.Marshal(c.snapshot())
	must(t, err)
	if strings.Contains(string(text), secret) || !strings.Contains(string(text), "From submit.") {
		t.Errorf("got %s", text)
	}
}
