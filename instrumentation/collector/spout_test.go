package collector

import (
	"math"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
)

func TestASpoutThatSleepsInItsOwnCodeIsIdle(t *testing.T) {
	// Times are in thousandths of the window. A run delay of -1 is for an older probe.
	for name, c := range map[string]struct {
		idle, cpu, runDelay, gc int64
		prompt                  bool
		useful, sourceWait      float64
	}{
		"blocked in a poll":                 {cpu: 30, useful: 0.03, sourceWait: 0.97},
		"with an older probe":               {cpu: 30, runDelay: -1, useful: 0.03, sourceWait: 0.97},
		"woken late on a full machine":      {cpu: 40, runDelay: 200, useful: 0.05, sourceWait: 0.95},
		"polls that are empty at times":     {idle: 600, cpu: 10, useful: 0.01, sourceWait: 0.39},
		"computing":                         {cpu: 1000, useful: 1},
		"computing on a full machine":       {cpu: 400, runDelay: 500, gc: 100, useful: 1},
		"waiting only over its tuples":      {idle: 500, cpu: 10, prompt: true, useful: 0.5},
		"prompt only before it had a topic": {cpu: 30, prompt: true, useful: 0.03, sourceWait: 0.97},
	} {
		after := func(n int64) *totals {
			e := executorTotals{
				running: instrumentation.Known(1000 * n), cpu: instrumentation.Known(c.cpu * n),
				waits: instrumentation.Known(waits{idle: c.idle * n, prompt: c.prompt}),
			}
			if c.runDelay >= 0 {
				e.runDelay = instrumentation.Known(c.runDelay * n)
			}
			heap := heapTotals{paused: instrumentation.Known(c.gc * n)}
			return &totals{clock: 1000 * n, heap: heap, executors: []executorTotals{e}}
		}
		var worker Worker
		measure(&worker, after(1), after(2), 0)
		r := worker.Executors[0].SpoutReading()
		useful, idle, wait := r.Useful.Or(-1), r.Idle.Or(-1), r.SourceWait.Or(0)
		if math.Abs(useful-c.useful)+math.Abs(wait-c.sourceWait)+math.Abs(useful+idle-1) > 1e-9 {
			t.Errorf("%s: useful %v, idle %v, of which inside %v", name, useful, idle, wait)
		}
	}
}
