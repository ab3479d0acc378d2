package storm

import (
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
			top.Definition.Bolts["count"] = component(4, "Count", input("words", "other", nimbus.GroupingShuffle), c.input)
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
		b := readBlueprint(nimbus.Definition{Bolts: bolts}, c.own, readClusterSettings(c.cluster))
		same(t, name, b.edges[0].LoadAware, c.want)
	}
}
