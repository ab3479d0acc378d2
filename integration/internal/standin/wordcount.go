package standin

import (
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/sim"
)

// WordCount returns an acked topology of one container and one instance a stage. A split takes
// 1,670 sentences a second, and a count 16,700 words, of which a sentence has 20.
func WordCount(name string, rate float64) sim.Topology {
	return sim.Topology{
		Name: name, Workers: 1, MaxPending: 1000, Load: sim.Load{Points: []sim.Point{{Rate: rate}}},
		Components: []sim.Component{
			{Name: "source", Executors: 1, Cost: 20 * time.Microsecond, CPU: 1, Selectivity: 1},
			{
				Name:        "split",
				Inputs:      []string{"source"},
				Grouping:    sim.Grouping(instrumentation.Shuffle),
				Executors:   1,
				Cost:        598 * time.Microsecond,
				CPU:         1,
				Selectivity: 20,
			},
			{
				Name:      "count",
				Inputs:    []string{"split"},
				Grouping:  sim.Grouping(instrumentation.Fields),
				Executors: 1,
				Cost:      59800 * time.Nanosecond,
				CPU:       1,
			},
		},
	}
}
