package sharing

import (
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
)

func TestWorkersInDifferentContainersShareNoLimit(t *testing.T) {
	for cores, want := range map[float64]int{4: 2, 32: 1} {
		s := instrumentation.Snapshot{
			Topologies: []instrumentation.Topology{{Workers: []instrumentation.Worker{{Node: "a"}, {Node: "b"}}}},
		}
		for _, id := range []string{"a", "b"} {
			s.Nodes = append(s.Nodes,
				instrumentation.Node{
					ID: id, Machine: "m", Cores: instrumentation.Known(cores),
					MachineCores: instrumentation.Known(32.0),
				})
		}
		got := Machines(s, func(int) bool { return true })
		if len(got) != want || got[0].Cores != cores {
			t.Errorf("nodes of %v cores: got %+v", cores, got)
		}
	}
}
