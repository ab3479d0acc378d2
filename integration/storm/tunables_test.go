package storm

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const batchKey = "topology.producer.batch.size"

func setting(key string, from, to float64) instrumentation.Target {
	return instrumentation.Target{Knob: instrumentation.Setting, Subject: key, From: from, To: to}
}

func tunableCluster(t *testing.T, blobACLs bool) *cluster {
	c := newCluster(t, map[string]any{
		batchKey:                                 1,
		"topology.executor.receive.buffer.size":  64,
		"topology.workers":                       1,
		"topology.acker.executors":               1,
		"topology.eventlogger.executors":         0,
		"nimbus.thrift.port":                     6627,
		"storm.messaging.netty.authentication":   false,
		"storm.blobstore.acl.validation.enabled": blobACLs,
	})
	c.change(func(t *nimbustest.Topology) {
		t.Settings = map[string]any{
			"topology.auto.task.hooks": []string{hookClass},
			"app.cached":               true,
			"app.pin":                  1234,
			"app.name":                 "a",
			"app.own":                  1,
			"topology.tasks":           4,
		}
		t.Definition.Bolts["count"].Settings["app.own"] = 2
	})
	return c
}

func TestOnlyHarmlessSettingsAreOffered(t *testing.T) {
	var keys []string
	for _, s := range tunableCluster(t, false).look().Settings {
		keys = append(keys, s.Key)
	}
	same(t, "keys", keys, []string{"app.cached", "topology.executor.receive.buffer.size", pendingKey, batchKey})
}

func TestSettingsAreCheckedBeforeNimbusStoresThem(t *testing.T) {
	c := tunableCluster(t, false)
	c.wantRefused("cannot be set", setting("topology.workers", 1, 2))
	c.wantRefused("cannot be set", setting(batchKey, 1, 0))
	c.wantRefused("cannot be set", setting(batchKey, 1, 1.5))
	c.wantRefused("at most half", setting(batchKey, 1, 33))
	if err := c.apply(setting(batchKey, 2, 4)); !errors.Is(err, engine.ErrOutdated) {
		t.Errorf("got %v", err)
	}
	must(t, c.apply(executors("count", 1, 2), setting(batchKey, 1, 32), setting("app.cached", 1, 0)))
	same(t, "overrides", c.server.Rebalances()[0].Settings, map[string]any{
		batchKey: 32.0, "app.cached": false, revisionKey: float64(c.clock.UnixMilli()),
	})
}

func TestADoubleIsTunedAsADouble(t *testing.T) {
	c := tunableCluster(t, false)
	c.change(func(t *nimbustest.Topology) {
		t.Settings["app.ratio"], t.Settings["app.size"] = json.RawMessage("2.0"), json.RawMessage("2")
		t.Settings["app.seed"] = json.RawMessage("9007199254740993")
	})
	got := c.look()
	same(t, "whole", []bool{got.Setting("app.ratio").Whole, got.Setting("app.size").Whole}, []bool{false, true})
	same(t, "an integer that would come back rounded", got.Setting("app.seed"), nil)

	targets := []instrumentation.Target{setting("app.ratio", 2, 1), setting("app.size", 2, 1)}
	change := engine.Change{Topology: topologyID, Targets: targets}
	overrides, err := c.own.overrides(t.Context(), c.own.cluster, wordCount().Definition, change)
	must(t, err)
	delete(overrides, revisionKey)
	text, err := json.Marshal(overrides)
	must(t, err)
	same(t, "overrides", string(text), `{"app.ratio":1.0,"app.size":1}`)
}

func TestNoSettingIsSentUnderBlobACLs(t *testing.T) {
	c := tunableCluster(t, true)
	same(t, "offered", slices.Contains(c.look().Knobs, instrumentation.Setting), false)
	c.wantRefused("blob ACLs", setting(batchKey, 1, 2))
}

func TestItRestartsUntilTheWorkersHaveTheSettings(t *testing.T) {
	c := tunableCluster(t, false)
	c.look()
	must(t, c.apply(setting(batchKey, 1, 2)))
	same(t, "before Nimbus stores it", c.look().Setting(batchKey).Value, 1)
	// No look falls into the rebalance.
	c.change(func(t *nimbustest.Topology) { t.Settings[batchKey], t.Settings[revisionKey] = 2, c.clock.UnixMilli() })
	after := c.look()
	same(t, "after", after.Setting(batchKey).Value, 2)
	same(t, "with no worker heard", after.Phase, instrumentation.Restarting)
	c.clock = c.clock.Add(6 * time.Minute)
	same(t, "when the change has timed out", c.look().Phase, instrumentation.Restarting)
	c.clock = c.clock.Add(revisionTimeout)
	same(t, "in the end", c.look().Phase, instrumentation.Running)
}
