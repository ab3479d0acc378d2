package heron

import (
	"testing"

	"github.com/weir-sidecar/weir/integration/heron/internal/service"
)

type settings = map[string]service.Setting

// between returns the plans of a spout, a bolt with some inputs and settings, and perhaps a bolt after it.
func between(inputs []service.Stream, own, ofTopology settings, isSink bool) service.Info {
	var info service.Info
	info.Logical.Spouts = map[string]service.Stage{"source": {}}
	info.Logical.Bolts = map[string]service.Stage{"work": {Inputs: inputs}}
	if !isSink {
		info.Logical.Bolts["next"] = service.Stage{Inputs: []service.Stream{{Component: "work", Grouping: "SHUFFLE"}}}
	}
	info.Physical.Bolts = map[string][]string{"work": {"container_1_work_2"}}
	info.Physical.Config = ofTopology
	info.Physical.Components = map[string]struct{ Config settings }{"work": {own}}
	return info
}

func TestWhichBoltsAreStatefulOrMustStaySingle(t *testing.T) {
	const parallelism, tick = "topology.component.parallelism", "topology.tick.tuple.freq.ms"
	const window = "topology.bolts.window.length.count"
	for what, c := range map[string]struct {
		grouping         string
		own, ofTopology  settings
		isSink           bool
		stateful, single string
	}{
		"a shuffle":        {grouping: "SHUFFLE"},
		"fields":           {grouping: "FIELDS", stateful: "a fields"},
		"global":           {grouping: "LOWEST", stateful: "a global", single: "a global"},
		"all":              {grouping: "ALL", stateful: "an all", single: "an all"},
		"direct":           {grouping: "DIRECT", single: "a direct"},
		"custom":           {grouping: "CUSTOM", stateful: "a custom", single: "a custom"},
		"no input":         {single: "no input"},
		"windows":          {grouping: "SHUFFLE", own: settings{window: "5"}, single: "windows"},
		"its own ticks":    {grouping: "SHUFFLE", own: settings{tick: "1000"}, single: "tick"},
		"everyone's ticks": {grouping: "SHUFFLE", ofTopology: settings{tick: "1000"}, single: "tick"},
		"a single sink":    {grouping: "SHUFFLE", own: settings{parallelism: "1"}, isSink: true, single: "sink"},
		"a shrunken sink":  {grouping: "SHUFFLE", own: settings{parallelism: "3"}, isSink: true},
	} {
		inputs := []service.Stream{{Component: "__system", Name: "__tick", Grouping: "ALL"}}
		if c.grouping != "" {
			inputs = append(inputs, service.Stream{Component: "source", Name: "default", Grouping: c.grouping})
		}
		l, err := readLayout(service.Address{}, between(inputs, c.own, c.ofTopology, c.isSink))
		if err != nil {
			t.Fatal(err)
		}
		var j job
		j.noteStarts(l)
		described := j.describe(Options{}, nil, j.read)
		got := described.Component("work")
		same(t, what+": whether it is stateful, and single",
			[]bool{got.Stateful != "", got.Single != ""}, []bool{c.stateful != "", c.single != ""})
		mentions(t, got.Stateful, c.stateful)
		mentions(t, got.Single, c.single)
		mentions(t, described.Component("source").Single, "repeat")
	}
}
