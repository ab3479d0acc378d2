package storm

import (
	"math"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
)

// beat is the bolt's heartbeat. Storm's ten-minute window always shows 6000 tuples.
func (c *cluster) beat(after, uptime time.Duration, executed int64, executeMillis, ackMillis float64) {
	c.clock = c.clock.Add(after)
	counts := map[nimbus.Window]map[nimbus.Stream]int64{
		nimbus.AllTime:    {words: executed, ticks: 20},
		nimbus.TenMinutes: {words: 6000, ticks: 20},
	}
	means := func(millis float64) map[nimbus.Window]map[nimbus.Stream]float64 {
		both := map[nimbus.Stream]float64{words: millis, ticks: math.NaN()}
		return map[nimbus.Window]map[nimbus.Stream]float64{nimbus.AllTime: both, nimbus.TenMinutes: both}
	}
	c.change(func(top *nimbustest.Topology) {
		bolt := &top.Info.Executors[1]
		bolt.Uptime = uptime
		bolt.Stats = &nimbus.Stats{
			Bolt: &nimbus.BoltStats{
				Executed:      counts,
				Acked:         counts,
				ExecuteMillis: means(executeMillis),
				ProcessMillis: means(ackMillis),
			},
		}
	})
}

func (c *cluster) bolt() instrumentation.Executor {
	c.t.Helper()
	return c.look().Component("count").Executors[0]
}

func coarse(window, age time.Duration, rate, useful float64) *instrumentation.Reading {
	return &instrumentation.Reading{
		Origin: instrumentation.Coarse, Window: window, Age: age, Useful: instrumentation.Known(useful),
		In: []instrumentation.Flow{{Component: "words", Stream: "default", Rate: rate}},
	}
}

func TestCoarseReadingsOverAWorkersLife(t *testing.T) {
	c := newCluster(t, nil)
	silent := instrumentation.Executor{FirstTask: 2, LastTask: 5, Worker: "node-a:6701"}
	same(t, "before any beat", c.bolt(), silent)

	c.beat(0, time.Hour, 30_000, 2, 2)
	same(t, "first look", c.bolt().Reading, coarse(10*time.Minute, 0, 10, 0.02))
	c.beat(10*time.Second, time.Hour+10*time.Second, 31_000, 2, 2)
	same(t, "beats too close to subtract", c.bolt().Reading, coarse(10*time.Minute, 0, 10, 0.02))
	c.beat(60*time.Second, time.Hour+70*time.Second, 37_000, 2.5, 2.5)
	useful := (37_000*2.5 - 31_000*2) / 60_000
	same(t, "beats subtracted", c.bolt().Reading, coarse(time.Minute, 0, 100, useful))

	c.clock = c.clock.Add(coarseStaleAfter)
	same(t, "no new beat", c.bolt().Reading, coarse(time.Minute, coarseStaleAfter, 100, useful))
	c.clock = c.clock.Add(time.Second)
	same(t, "stale", c.bolt(), silent)
}

func TestBeatsOfDifferentWorkersAreNotSubtracted(t *testing.T) {
	for name, next := range map[string]struct {
		after, uptime time.Duration
		executed      int64
	}{
		"uptime went back":   {time.Minute, 50 * time.Second, 90_000},
		"counts went back":   {3 * time.Minute, 150 * time.Second, 6000},
		"uptime fell behind": {time.Hour, 200 * time.Second, 90_000},
	} {
		c := newCluster(t, nil)
		c.beat(0, 100*time.Second, 30_000, 2, 2)
		c.look()
		c.beat(next.after, next.uptime, next.executed, 2, 2)
		rate := 6000 / next.uptime.Seconds()
		same(t, name, c.bolt().Reading, coarse(next.uptime, 0, rate, rate*0.002))
	}
}

func TestABoltThatAcksLongAfterExecuteIsUnmeasurable(t *testing.T) {
	c := newCluster(t, nil)
	for ackMillis, want := range map[float64]bool{0.9: false, 50: true} {
		c.beat(0, time.Minute, 1000, 0.01, ackMillis)
		same(t, "unmeasurable", c.look().Component("count").Unmeasurable != "", want)
	}
}
