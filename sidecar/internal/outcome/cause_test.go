package outcome

import (
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
)

// shuffledCase has a bolt that a load-aware shuffle feeds through the first of each executor's three tasks.
func shuffledCase(rates ...float64) Case {
	work := instrumentation.Component{Name: "work", Role: instrumentation.Bolt, Tasks: 3 * len(rates)}
	for i, rate := range rates {
		reading := &instrumentation.Reading{
			Useful: instrumentation.Known(rate / 100),
			In:     []instrumentation.Flow{{Rate: rate}},
			TaskIn: []float64{rate, 0, 0},
		}
		worker := []string{"a", "b"}[i%2]
		executor := instrumentation.Executor{FirstTask: 3 * i, LastTask: 3*i + 2, Worker: worker, Reading: reading}
		work.Executors = append(work.Executors, executor)
	}
	return Case{Topology: &instrumentation.Topology{
		Components: []instrumentation.Component{work},
		Edges: []instrumentation.Edge{
			{From: "source", To: "work", Grouping: instrumentation.Shuffle, LoadAware: true},
		},
	}}
}

func TestTheCauseOfUselessGrowthUnderALoadAwareShuffle(t *testing.T) {
	short := shuffledCase(100, 100, 100, 100)
	short.Topology.Workers = []instrumentation.Worker{
		{
			Memory: instrumentation.Memory{
				LiveMB:  instrumentation.Known(240.0),
				LimitMB: instrumentation.Known(256.0),
				GC:      instrumentation.Known(0.4),
			},
		},
	}
	for want, c := range map[plugins.Reason]Case{
		plugins.ExternalLimit:  shuffledCase(100, 100, 100, 100),
		plugins.UnevenLoad:     shuffledCase(100, 0, 100, 0),
		plugins.MemoryPressure: short,
	} {
		grown := []instrumentation.Target{{Knob: instrumentation.Executors, Subject: "work", From: 2, To: 4}}
		got := c.findCause(health.Sample{Busiest: []float64{1}}, grown)
		if got.reason != want || got.largerMayHelp != (want == plugins.UnevenLoad) {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}
