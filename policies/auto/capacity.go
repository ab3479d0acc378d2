package auto

import (
	"math"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// capacity says which load each size carries.
type capacity struct {
	*observation
	demand *demand
	stages []stageCapacity
	// machines is nil unless the workers are planned too.
	machines *machines
	unit     unit
	// maxLoad is the highest load that is worth sizing for.
	maxLoad float64
}

// stageCapacity is what one stage can carry.
type stageCapacity struct {
	curve *curve
	// unitWork is the executors kept busy by a load of one tuple a second, at the present size.
	unitWork float64
	// utilization is the highest useful share allowed to its busiest executor.
	utilization float64
}

func (c *capacity) isSized(i int) bool { return c.flow.Stages[i].LeftAlone == "" }

// adopt replaces a stage's work of the last minute by what its curve says.
func (c *capacity) adopt(i int, costs *curve) {
	stage, model, offered := &c.flow.Stages[i], &c.stages[i], c.demand.offered
	model.curve = costs
	switch {
	case c.flow.WaitsInside(i) && (len(costs.Points) == 0 || stage.Present >= stage.Split.Max):
		// Until a backlog shows that this spout is the bottleneck, it must not bound the other stages.
		stage.Split.Min = max(stage.Split.Min, min(stage.Present, int(math.Ceil(4*stage.Work))))
	case len(costs.Points) > 0:
		present := costs.at(stage.Present)
		stage.Split.Slowdown = func(size int) float64 { return costs.at(size) / present }
		model.unitWork = costs.Visits * present
		if c.machineFull && c.flow.Components[i].IsSpread() && offered > 0 {
			// The executors on a full machine do less, which those in the other workers must make up for.
			model.unitWork = min(max(stage.Work/offered, model.unitWork), dataflow.Worthwhile*model.unitWork)
		}
		stage.Work = model.unitWork * offered
	case offered > 0:
		model.unitWork = stage.Work / offered
	}
}

// carries returns the load that a stage is good for at a size.
func (c *capacity) carries(i, size int) float64 {
	return c.stages[i].utilization / (c.stages[i].unitWork * c.flow.Stages[i].Split.Busiest(size))
}

// ceiling returns the highest load for which a stage is worth growing.
func (c *capacity) ceiling(i int) float64 {
	split := &c.flow.Stages[i].Split
	return c.carries(i, split.Max) / split.Tolerance
}

// fit returns the fewest executors, from some number on, that carry a load or reach the stage's ceiling.
func (c *capacity) fit(i, from int, load float64) int {
	split := &c.flow.Stages[i].Split
	load = min(load, c.ceiling(i)) * (1 - dataflow.Rounding)
	size := min(max(from, split.Min), split.Max)
	for size < split.Max && c.carries(i, size) < load {
		size += 1 + size/256
	}
	return min(size, split.Max)
}

// fitAll fits each stage, from some sizes on. One with a width keeps the executors that it has started, and gets
// plenty if those are too few, as the spare ones cost next to nothing.
func (c *capacity) fitAll(from []int, load float64) []int {
	const plenty = 2
	sizes := c.startedSizes()
	for i, started := range sizes {
		switch {
		case !c.isSized(i) || c.flow.Components[i].IsSpread():
		case !c.flow.Components[i].Narrowable:
			sizes[i] = c.fit(i, from[i], load)
		case c.fit(i, started, load) > started:
			sizes[i] = c.fit(i, max(started, from[i]), plenty*load)
		}
	}
	return sizes
}

// started returns the executors that a stage can use without a restart.
func (c *capacity) started(i int) int {
	if component := &c.flow.Components[i]; component.Narrowable {
		return c.flow.Widths.Started(component)
	}
	return c.flow.Stages[i].Present
}

func (c *capacity) startedSizes() []int {
	sizes := make([]int, len(c.flow.Stages))
	for i := range sizes {
		sizes[i] = c.started(i)
	}
	return sizes
}

// plannedExecutors returns the executors under the proposed sizes, spare ones included.
func (c *capacity) plannedExecutors() (total int) {
	for i, stage := range c.flow.Stages {
		total += max(stage.Size, c.started(i)-stage.Present+stage.Size)
	}
	return total
}

// present returns the load that the topology carries without a restart.
func (c *capacity) present() float64 {
	load := c.at(c.startedSizes())
	if c.machines != nil {
		return min(load, c.machines.present)
	}
	return load
}

// withoutWidths returns the most that the stages which take a restart let through at present.
func (c *capacity) withoutWidths() float64 {
	load := math.Inf(1)
	for i, stage := range c.flow.Stages {
		if c.isSized(i) && !c.flow.Components[i].Narrowable {
			load = min(load, c.carries(i, stage.Present)/c.stages[i].utilization)
		}
	}
	return load
}

// at returns the load that the executors of some sizes carry, if they get the cores.
func (c *capacity) at(sizes []int) float64 {
	load := math.Inf(1)
	for i, size := range sizes {
		if c.isSized(i) {
			load = min(load, c.carries(i, size))
		}
	}
	return load
}

// findMaxLoad takes the lowest of the goal, each stage's ceiling, and what the machines' cores allow.
func (c *capacity) findMaxLoad() {
	c.maxLoad = math.Inf(1)
	if c.demand.onlyThroughput() {
		c.maxLoad = c.flow.Goal.Throughput
	}
	for i := range c.flow.Stages {
		if !c.isSized(i) {
			continue
		}
		stage := &c.flow.Stages[i]
		if split := &stage.Split; stage.Useful < split.Max {
			split.Max = max(stage.Useful, min(c.started(i), split.Max), split.Min)
		}
		// At its ceiling a stage runs with no headroom, and the others must keep up with that.
		c.maxLoad = min(c.maxLoad, c.ceiling(i)/c.stages[i].utilization)
	}
	if h := c.flow.Hosting; c.machines != nil {
		c.maxLoad = min(c.maxLoad, c.machines.most())
	} else if h != nil && c.flow.CPU > h.Fixed && c.demand.offered > 0 {
		usable := max(sizing.UsableCPU*h.Cores()-h.Fixed, 0)
		c.maxLoad = min(c.maxLoad, c.demand.offered*usable/(c.flow.CPU-h.Fixed))
	}
}

// canGrow reports whether any sizes would carry clearly more than the present ones.
func (c *capacity) canGrow() bool {
	gain := 1.01
	if c.flow.CPUShort {
		gain = dataflow.Worthwhile
	} else if c.demand.load.level > c.maxLoad && !c.demand.onlyThroughput() {
		// It stays behind at any size, and readings at a ceiling are rough.
		gain = 1.1
	}
	wanted := c.present() * gain
	if wanted >= c.maxLoad {
		return false
	}
	if m := c.machines; m != nil && m.present <= wanted {
		return m.OtherMachines() > 0
	}
	for i, size := range c.startedSizes() {
		if !c.isSized(i) {
			continue
		}
		if load := c.carries(i, size); load <= wanted && load*gain < c.ceiling(i) {
			return true
		}
	}
	return false
}

// isBelowItsLimits reports whether a stage has fewer executors than it must.
func (c *capacity) isBelowItsLimits() bool {
	for i, stage := range c.flow.Stages {
		if c.isSized(i) && c.started(i) < stage.Split.Min {
			return true
		}
	}
	return false
}

// holdsInputBack reports whether any size could be why input waits. If none is, no growth would help a backlog.
func (c *capacity) holdsInputBack() bool {
	const busy = 0.8
	return c.machineFull || slices.ContainsFunc(c.flow.Activity,
		func(a instrumentation.Activity) bool { return a.Busiest.Or(1) >= busy })
}
