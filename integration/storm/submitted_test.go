package storm

import (
	"testing"

	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
	"github.com/weir-sidecar/weir/plugins/engine"
)

func TestTheSubmittedSizesAreKnownAfterARebalance(t *testing.T) {
	c := newCluster(t, nil)
	c.change(func(job *nimbustest.Topology) {
		count, spout := job.Definition.Bolts["count"], job.Definition.Spouts["words"]
		count.Hint, spout.Hint = 3, 8
		job.Definition.Bolts["count"], job.Definition.Spouts["words"] = count, spout
		job.Settings["topology.workers"] = 9
	})
	c.look()
	got, _ := c.Submission(topologyID)
	// There are never more executors than tasks, nor more workers than executors.
	want := engine.Submission{Executors: map[string]int{"words": 1, "count": 3, "__acker": 1}, Workers: 5}
	same(t, "the sizes", got, want)
	if _, known := c.Submission("gone-1"); known {
		t.Error("it knows a topology that it has not read")
	}
}
