package auto

import (
	"math"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
)

// unit is what a topology is paid for by.
type unit string

const (
	// A topology keeps its workers to a machine, so that they stand for machines too.
	workers   unit = "worker"
	executors unit = "executor"
)

// minExecutorStep is the fewest executors for which a topology is restarted.
const minExecutorStep = 3

// unitOf returns executors only where nothing says how many workers some sizes take.
func unitOf(flow *dataflow.Plan) unit {
	changesWorkers := slices.Contains(flow.Knobs, instrumentation.Workers)
	if flow.PerWorker > 0 || flow.Elastic.Max > 0 || flow.Hosting != nil && changesWorkers {
		return workers
	}
	return executors
}

// costOf returns what a layout costs. Parking an executor saves nothing.
func (c *capacity) costOf(l layout) float64 {
	total := 0
	for i, size := range l.sizes {
		if role := c.flow.Components[i].Role; role == instrumentation.Spout || role == instrumentation.Bolt {
			total += size
		}
	}
	switch {
	case c.unit == executors:
		return float64(total)
	case c.flow.PerWorker > 0:
		return math.Ceil(float64(total) / c.flow.PerWorker)
	case l.workers > 0:
		return float64(l.workers)
	}
	return float64(len(c.flow.Workers))
}

// costFor returns the cost of the least layout that carries a load with no margin.
func (c *capacity) costFor(load float64) float64 {
	l := layout{sizes: c.fitAll(make([]int, len(c.flow.Stages)), load)}
	if m := c.machines; m != nil {
		l.workers = m.WorkersOn(m.Fit((m.Fixed + load*m.perLoad) / m.usable))
	}
	return c.costOf(l)
}

// minStep returns the least change in cost that is worth a restart.
func (c *capacity) minStep() float64 {
	if c.unit == executors {
		return minExecutorStep
	}
	return 1
}
