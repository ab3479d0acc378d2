package storm

import (
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
)

func TestABoltFedByKeyIsStateful(t *testing.T) {
	keyed := input("words", "default", nimbus.GroupingFields)
	keyed.Fields = []string{"word"}
	for _, c := range []struct {
		input nimbus.Input
		want  string
	}{
		{keyed, "it is fed by a fields grouping"},
		{input("words", "default", nimbus.GroupingPartialKey), "it is fed by a partial-key grouping"},
		{input("words", "default", nimbus.GroupingGlobal), "it is fed by a global grouping"},
		{input("words", "default", nimbus.GroupingAll), "it is fed by an all grouping"},
		{input("words", "default", nimbus.GroupingLocalOrShuffle), ""},
		{input("words", "default", nimbus.GroupingCustom), ""},
		{input("words", "$checkpoint", nimbus.GroupingAll), ""},
		{input("$mastercoord-bg0", "$commit", nimbus.GroupingAll), ""},
		{input("__system", "__tick", nimbus.GroupingAll), ""},
	} {
		cluster := newCluster(t, nil)
		cluster.change(func(top *nimbustest.Topology) {
			top.Definition.Bolts["count"] = component(4,
				"Count", input("words", "other", nimbus.GroupingShuffle), c.input)
			top.Definition.Bolts["__acker"] = component(1, "Acker", keyed)
		})
		got := cluster.look()
		same(t, string(c.input.Grouping)+" of "+c.input.Stream.Name, got.Component("count").Stateful, c.want)
		same(t, "the acker", got.Component("__acker").Stateful, "")
	}
}

func TestOnlyStormsTwoShufflesFollowTheLoad(t *testing.T) {
	const key = "topology.disable.loadaware.messaging"
	on, off := settings{key: false}, settings{key: true}
	for name, c := range map[string]struct {
		grouping     nimbus.Grouping
		cluster, own settings
		want         bool
	}{
		"by default":              {nimbus.GroupingShuffle, nil, nil, true},
		"a local shuffle":         {nimbus.GroupingLocalOrShuffle, on, nil, true},
		"none, which is random":   {nimbus.GroupingNone, on, nil, false},
		"global":                  {nimbus.GroupingGlobal, on, nil, false},
		"off in the cluster":      {nimbus.GroupingShuffle, off, nil, false},
		"off in the topology":     {nimbus.GroupingShuffle, on, off, false},
		"back on in the topology": {nimbus.GroupingShuffle, off, on, true},
	} {
		bolts := map[string]nimbus.Component{"count": component(4, "Count", input("words", "default", c.grouping))}
		bolts["count"].Settings["topology.tasks"] = "4"
		b := readSpec(nimbus.Definition{Bolts: bolts}, c.own, readClusterSettings(c.cluster))
		same(t, name, b.edges[0].LoadAware, c.want)
	}
}

func TestAKafkaSpoutThatCommitsEarlyOrSkipsAheadLosesRecords(t *testing.T) {
	const class = "org.apache.storm.kafka.spout.KafkaSpoutConfig"
	for code, want := range map[string]string{
		class + "t\x00\x14UNCOMMITTED_EARLIESTt\x00\rAT_LEAST_ONCE": "",
		class + "t\x00\x0dLATEST_ORDERS":                            "",
		"com.example.Spout t\x00\x06LATEST":                         "",

		class + "t\x00\x0cAT_MOST_ONCE": "the records that words has committed before they were processed " +
			"(AT_MOST_ONCE)",
		class + "t\x00\x0cNO_GUARANTEE": "the records that words has committed before they were processed " +
			"(NO_GUARANTEE)",
		class + "t\x00\x06LATEST": "the unread records of any partition that words has not committed " +
			"yet (LATEST)",
		class + "t\x00\x12UNCOMMITTED_LATEST": "the unread records of any partition that words has not committed yet " +
			"(UNCOMMITTED_LATEST)",
	} {
		c := newCluster(t, nil)
		c.change(func(top *nimbustest.Topology) { top.Definition.Spouts["words"] = component(1, code) })
		same(t, code, strings.Join(c.look().Restart.Loses, ";"), want)
	}
}
