package health

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

func TestASpoutsWaitIsUsefulOnlyIfItHadInputAllAlong(t *testing.T) {
	gauge := func(offered, backlog float64) instrumentation.Source {
		return instrumentation.Source{Offered: instrumentation.Known(offered), Backlog: instrumentation.Known(backlog)}
	}
	for name, c := range map[string]struct {
		source          instrumentation.Source
		blocked, useful float64
	}{
		"no gauge":                    {useful: 0.125},
		"no gauge, and held back":     {blocked: 0.625, useful: 0.375},
		"a batch in transit":          {source: gauge(100, 50), useful: 0.125},
		"a backlog that just began":   {source: gauge(300, 2000), useful: 0.125},
		"a backlog that is just gone": {source: gauge(10, 0), useful: 0.125},
		"a growing backlog":           {source: gauge(300, 4000), useful: 1},
		"a falling backlog":           {source: gauge(10, 500), useful: 1},
	} {
		wait := instrumentation.Known(0.875 - c.blocked)
		topology := instrumentation.Topology{Components: []instrumentation.Component{{
			Role: instrumentation.Spout, Source: c.source,
			Executors: []instrumentation.Executor{{Reading: &instrumentation.Reading{
				Window: 10 * time.Second, Out: []instrumentation.Flow{{Rate: 100}},
				Useful: instrumentation.Known(0.125), Blocked: instrumentation.Known(c.blocked),
				Idle: wait, SourceWait: wait,
			}}},
		}}}
		CountSourceWaits(&topology)
		a := topology.Components[0].Activity()
		sample, _ := Take(&topology, time.Time{})
		if a.Useful.Or(-1) != c.useful || a.Idle.Or(-1) != 1-c.useful-c.blocked || sample.Busiest[0] != c.useful {
			t.Errorf("%s: %+v, and the busiest in the sample is at %v", name, a, sample.Busiest[0])
		}
	}
}
