package storm

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
	"github.com/weir-sidecar/weir/plugins/engine"
)

var (
	attach = instrumentation.Target{Knob: instrumentation.Probe, To: 1}
	detach = instrumentation.Target{Knob: instrumentation.Probe, From: 1}
)

func installed(more map[string]any) map[string]any {
	all := map[string]any{"nimbus.topology.validator": installerClass, "weir.probe.ships": true}
	maps.Copy(all, more)
	return all
}

// store does what Nimbus does with the latest rebalance's settings, and returns the topology's then.
func (c *cluster) store() (stored settings) {
	sent := c.server.Rebalances()
	c.change(func(t *nimbustest.Topology) {
		maps.Copy(t.Settings, sent[len(sent)-1].Settings)
		stored = maps.Clone(t.Settings)
	})
	return stored
}

func (c *cluster) dependents() Dependents {
	d, err := c.Dependents(c.t.Context())
	must(c.t, err)
	return d
}

func TestTheProbeGoesInAndOutAroundTheTopologysOwnClasses(t *testing.T) {
	c := newAttachable(t, nil)
	c.change(func(t *nimbustest.Topology) {
		t.Settings = installed(map[string]any{
			hooksKey:            []string{"own.Hook"},
			spoutWaitKey:        "own.Wait",
			"weir.probe.socket": "/chosen/by/submitter",
		})
	})
	c.look()
	same(t, "dependents before", c.dependents(), Dependents{Nimbus: true})
	c.wantRefused("as asked already", detach)

	must(t, c.apply(attach))
	stored := c.store()
	same(
		t,
		"attached",
		[]any{
			stored[hooksKey],
			stored[spoutWaitKey],
			stored["weir.delegate."+spoutWaitKey],
			stored["weir.probe.socket"],
		},
		[]any{[]any{"own.Hook", hookClass}, timedWait, "own.Wait", defaultSocket},
	)
	same(t, "until its probes are heard", c.look().Phase, instrumentation.Restarting)
	same(t, "attachment", c.Attachment(topologyID), engine.Attachment{Attached: true})
	same(t, "dependents", c.dependents().Topologies, nil)

	must(t, c.apply(detach))
	stored = c.store()
	same(t, "detached", []any{stored[hooksKey], stored[spoutWaitKey], stored["topology.bolt.wait.strategy"]},
		[]any{[]any{"own.Hook"}, "own.Wait", usualWait})
	same(t, "with no probe heard", c.look().Phase, instrumentation.Running)
}

func TestOnlyAProbeFromTheHostsKeepsTheJar(t *testing.T) {
	c := newCluster(t, installed(map[string]any{"weir.probe.ships": nil}))
	c.change(func(t *nimbustest.Topology) { t.Settings[hooksKey] = []string{hookClass} })
	same(t, "from extlib", c.dependents(), Dependents{Nimbus: true, Supervisors: true, Topologies: []string{"words"}})
	c.change(func(t *nimbustest.Topology) { t.Settings[sourceKey] = "weir-storm-0123456789abcdef.jar" })
	same(t, "from a blob", c.dependents().Topologies, nil)
}

func TestTheProbeIsNotAttachedWhereThatCouldDoHarm(t *testing.T) {
	for cause, nimbus := range map[string]map[string]any{
		"does not run the probe's installer": {"weir.probe.socket": "/left/over"},
		"blob ACLs":                          installed(map[string]any{"storm.blobstore.acl.validation.enabled": true}),
		"another Storm version": installed(map[string]any{
			"supervisor.worker.version.classpath.map": map[string]any{"1.2.4": "/old/*"},
		}),
	} {
		newCluster(t, nimbus).wantRefused(cause, attach)
	}
	c := newCluster(t, installed(nil))
	c.wantRefused("no other target", attach, workersTo(3))
	c.change(func(t *nimbustest.Topology) { t.Definition.Spouts["words"].Settings[spoutWaitKey] = "own.Wait" })
	c.wantRefused("its spout words has a wait strategy of its own", attach)
}

func TestWhatADefinitionNamesKeepsTheJar(t *testing.T) {
	for name, edit := range map[string]func(*nimbustest.Topology){
		"a spout's strategy": func(t *nimbustest.Topology) {
			t.Definition.Spouts["words"].Settings[spoutWaitKey] = timedWait
		},
		"a real-time bolt": func(t *nimbustest.Topology) {
			t.Definition.Bolts["count"] = component(4, "Count weir.rt.RealtimeBolt")
		},
	} {
		c := newCluster(t, nil)
		c.change(edit)
		same(t, name, c.dependents(), Dependents{Topologies: []string{"words"}})
	}
}

func TestAStandbyThatCouldHandOutTheProbeKeepsTheJar(t *testing.T) {
	c, standby := newCluster(t, nil), nimbustest.Start(t)
	standby.SetLeader(c.server)
	var members []nimbus.Nimbus
	standby.Update(func(s *nimbustest.State) { members = slices.Clone(s.Nimbuses) })
	c.server.Update(func(s *nimbustest.State) { s.Nimbuses = append(s.Nimbuses, members[0]) })
	same(t, "with a stock standby", c.dependents(), Dependents{})

	standby.Update(func(s *nimbustest.State) { s.Settings = installed(nil) })
	same(t, "with one that has the installer", c.dependents(), Dependents{Nimbus: true})

	standby.FailNext(nimbustest.MethodSettings, nimbustest.Deny)
	if _, err := c.Dependents(t.Context()); err == nil || !strings.Contains(err.Error(), standby.Addr()) {
		t.Errorf("with one that does not say: %v", err)
	}
}
