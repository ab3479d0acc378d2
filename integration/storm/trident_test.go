package storm

import (
	"slices"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
)

func TestTridentIsCountedInTuples(t *testing.T) {
	const (
		master = "$mastercoord-bg0"
		bolt   = "org.apache.storm.trident.topology.TridentBoltExecutor "
	)
	c, socket := probedCluster(t)
	c.change(func(top *nimbustest.Topology) {
		top.Settings[hooksKey] = []string{hookClass}
		top.Definition.Spouts = map[string]nimbus.Component{master: component(1, "MasterBatchCoordinator")}
		top.Definition.Bolts["words"] = component(2, bolt+tridentSpoutClass,
			input(master, successStream, nimbus.GroupingAll))
		top.Definition.Bolts["count"] = component(1, bolt, input("words", "s1", nimbus.GroupingShuffle))
		top.Info.Executors = []nimbus.Executor{
			{Component: master, FirstTask: 1, LastTask: 1, Host: host, Port: 6700},
			{Component: "count", FirstTask: 2, LastTask: 2, Host: host, Port: 6700},
			{Component: "words", FirstTask: 3, LastTask: 4, Host: host, Port: 6700},
		}
	})
	// Of five batches a second, with 100 tuples each, one fails.
	c.probe(socket, topologyID, 6700, func(s int64) []message {
		return []message{
			executor(1, 1, s).Emitted(batchStream, 5*s).Number(9, 8*s).Number(10, s),
			executor(2, 2, s).Executed("words", "s1", 500*s).Executed("words", "$coord-bg0", 10*s).
				Executed(master, commitStream, 4*s),
			executor(3, 4, s).Executed("$spoutcoord-words", batchStream, 10*s).Executed(master, successStream, 8*s).
				Emitted("s1", 500*s).Emitted("$coord-bg0", 10*s),
		}
	})
	got := c.look()
	spout := got.Component("words").Activity()
	same(t, "role", got.Component("words").Role, instrumentation.Spout)
	same(t, "in, out, acked and failed", []float64{spout.In, spout.Out, spout.Acked, spout.Failed},
		[]float64{0, 500, 400, 100})
	same(t, "the next stage's input", got.Component("count").Activity().In, 500)
	same(t, "losses", got.Restart.Loses, nil)
	same(t, "a rate can be set", slices.Contains(got.Knobs, instrumentation.Rate), false)
}

func TestABatchThatEndsInALaterWindowKeepsItsSize(t *testing.T) {
	r := &instrumentation.Reading{In: []instrumentation.Flow{{Stream: successStream, Rate: 0.5, Control: true}}}
	spout := collector.Executor{Executor: instrumentation.Executor{FirstTask: 3, LastTask: 3, Reading: r}}
	batchSizes{3: 80}.countInTuples(
		map[string][]*measurement{"words": {{Executor: spout}}}, map[string]string{"words": "$mastercoord-bg0"})
	same(t, "acked", r.Acked, 40)
}
