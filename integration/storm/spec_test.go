package storm

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
)

func TestTheGraphRunsFromTheSpoutsDownWithoutTicksOrVerdicts(t *testing.T) {
	c := newCluster(t, nil)
	c.change(func(top *nimbustest.Topology) {
		top.Definition.Bolts["archive"] = component(2, "Archive",
			input("archive", "retry", nimbus.GroupingGlobal), input("count", "default", nimbus.GroupingCustom))
		top.Definition.Spouts["$checkpointspout"] = component(1, "Checkpoint")
	})
	got := c.look()
	var components []string
	for _, c := range got.Components {
		components = append(components, fmt.Sprintf("%s %s %d", c.Name, c.Role, c.Tasks))
	}
	same(t, "components", components, []string{
		"words spout 1", "count bolt 4", "archive bolt 2", "$checkpointspout system 1", "__acker acker 1",
	})
	same(t, "edges", got.Edges, []instrumentation.Edge{
		{From: "words", Stream: "default", To: "count", Grouping: instrumentation.Shuffle},
		{From: "archive", Stream: "retry", To: "archive", Grouping: instrumentation.Global},
		{From: "count", Stream: "default", To: "archive", Grouping: instrumentation.Custom},
		{From: "words", Stream: "__ack_init", To: "__acker", Grouping: instrumentation.Shuffle, LoadAware: true},
	})
	same(t, "drain", got.Restart.Drain, 12*time.Second)
}

func TestWhatCannotBeMeasuredAndWhatARestartLoses(t *testing.T) {
	const stateful = "org.apache.storm.topology.StatefulBoltExecutor"
	for name, want := range map[string]struct {
		code                string
		settings            map[string]any
		unmeasurable, loses string
	}{
		"plain":        {code: "Count"},
		"shell":        {code: "org.apache.storm.task.ShellBolt", unmeasurable: "subprocess"},
		"trident":      {code: "org.apache.storm.trident.topology.TridentBoltExecutor", unmeasurable: "Trident"},
		"count window": {code: "WindowedBoltExecutor", loses: "the open windows of count"},
		"time window": {
			code:         "WindowedBoltExecutor",
			settings:     map[string]any{"topology.bolts.window.sliding.interval.duration.ms": 5},
			unmeasurable: "timer", loses: "the open windows of count",
		},
		"state in memory": {code: stateful, loses: "the in-memory state of count"},
		"state in Redis": {
			code: stateful, settings: map[string]any{"topology.state.provider": "RedisKeyValueStateProvider"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, nil)
			bolt := component(4, want.code)
			maps.Copy(bolt.Settings, want.settings)
			c.change(func(top *nimbustest.Topology) { top.Definition.Bolts["count"] = bolt })
			got := c.look()
			why := got.Component("count").Unmeasurable
			if (why == "") != (want.unmeasurable == "") || !strings.Contains(why, want.unmeasurable) {
				t.Errorf("unmeasurable: %q, want %q", why, want.unmeasurable)
			}
			same(t, "losses", strings.Join(got.Restart.Loses, ";"), want.loses)
			same(t, "state by task", got.StateByTask, want.code == stateful)
		})
	}
}

func TestARestartLosesTuplesThatNobodyTracks(t *testing.T) {
	c := newCluster(t, nil)
	c.change(func(top *nimbustest.Topology) { top.Definition.Bolts["__acker"] = component(0, "Acker") })
	same(t, "without ackers", c.look().Restart.Loses, []string{"the tuples in flight, as the topology has no ackers"})

	c = newCluster(t, nil)
	for tracked, want := range map[int64]string{0: "the tuples in flight from words, " +
		"which emits without message ids", 100: ""} {
		c.change(func(top *nimbustest.Topology) {
			spout := &top.Info.Executors[2]
			spout.Uptime = time.Minute
			spout.Stats = &nimbus.Stats{
				Spout:   &nimbus.SpoutStats{},
				Emitted: map[nimbus.Window]map[string]int64{nimbus.AllTime: {"default": 100, ackInitStream: tracked}},
			}
		})
		same(t, "with ackers", strings.Join(c.look().Restart.Loses, ";"), want)
	}
}

func TestTheFingerprintFollowsCodeAndNotSize(t *testing.T) {
	fingerprint := func(tasks int, code string) string {
		c := newCluster(t, nil)
		c.change(func(top *nimbustest.Topology) { top.Definition.Bolts["count"] = component(tasks, code) })
		return c.look().Fingerprint
	}
	first, resized, edited := fingerprint(4, "v1"), fingerprint(8, "v1"), fingerprint(4, "v2")
	if first != resized || first == edited {
		t.Errorf("%s became %s when resized, and %s when edited", first, resized, edited)
	}
}
