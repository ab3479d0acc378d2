package auto

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// capacity says which load each size carries. The learner and the headroom fill in its stages.
type capacity struct {
	*observation
	demand *demand
	stages []stageCapacity
	// maxLoad is the highest load that is worth sizing for.
	maxLoad float64
}

// stageCapacity is what one stage can carry.
type stageCapacity struct {
	// unitWork is the executors kept busy by a load of one tuple a second, at the present size.
	unitWork float64
	// utilization is the highest useful share allowed to its busiest executor.
	utilization float64
	// externalLimit is the load at which another system holds it back, or zero.
	externalLimit float64
}

func (c *capacity) isSized(i int) bool { return c.flow.Stages[i].LeftAlone == "" }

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

func (c *capacity) startedExecutors() (total int) {
	for i := range c.flow.Stages {
		total += c.started(i)
	}
	return total
}

// plannedExecutors returns the executors under the proposed sizes, spare ones included.
func (c *capacity) plannedExecutors() (total int) {
	for i, stage := range c.flow.Stages {
		total += max(stage.Size, c.started(i)-stage.Present+stage.Size)
	}
	return total
}

// executorsFor returns the executors of spouts and bolts that carry a load with no margin.
// A stage with a width keeps all that it has started, since parking one saves nothing.
func (c *capacity) executorsFor(load float64) (total int) {
	for i := range c.flow.Stages {
		switch role := c.flow.Components[i].Role; {
		case role != instrumentation.Spout && role != instrumentation.Bolt:
		case !c.isSized(i):
			total += c.started(i)
		case c.flow.Components[i].Narrowable:
			total += c.fit(i, c.started(i), load)
		default:
			total += c.fit(i, 1, load)
		}
	}
	return total
}

// present returns the load that the topology carries without a restart.
func (c *capacity) present() float64 { return c.at(c.started) }

// at returns the load that the topology carries with some size for each stage.
func (c *capacity) at(size func(stage int) int) float64 {
	load := math.Inf(1)
	for i := range c.flow.Stages {
		if c.isSized(i) {
			load = min(load, c.carries(i, size(i)))
		}
	}
	return load
}

// cpuAt returns the cores that a load takes.
func (c *capacity) cpuAt(load float64) float64 {
	work, _ := c.flow.LoadAt(func(s dataflow.Source) float64 {
		return s.Demand * min(load, c.maxLoad) / max(c.demand.offered, 1e-9)
	})
	return work.CPU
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
		c.maxLoad = min(c.maxLoad, c.ceiling(i)/c.stages[i].utilization, cmp.Or(c.stages[i].externalLimit, c.maxLoad))
	}
	if h := c.flow.Hosting; h != nil && c.flow.CPU > h.Fixed && c.demand.offered > 0 {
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
	present := c.present()
	for i := range c.flow.Stages {
		if !c.isSized(i) {
			continue
		}
		load := c.carries(i, c.started(i))
		isBottleneck := load <= present*gain
		if isBottleneck && load*gain < c.maxLoad && load*gain < c.ceiling(i) {
			return true
		}
	}
	return false
}

// isShort reports whether the goal is about to be missed for lack of executors.
func (c *capacity) isShort() bool {
	for i, stage := range c.flow.Stages {
		if c.isSized(i) && c.started(i) < stage.Split.Min {
			return true
		}
	}
	if !c.canGrow() {
		return false
	}
	const lookAhead, maxDrainTime, worthwhileGain = time.Minute, 10 * time.Minute, 1.25
	d := c.demand
	present, waited := c.present(), d.waited()
	overload := min(d.load.rise(lookAhead), c.maxLoad)/present - 1
	// An overload within the noise counts only once a backlog shows, if the goal leaves time for that.
	certain := d.slack() == 0 || c.flow.Behind() || overload > 3*d.load.noise
	if overload > 0 && certain && waited.Seconds()+overload*replanEvery.Seconds() > d.slack().Seconds() {
		return true
	}
	// A backlog beyond the goal is worth a restart if that would end it much sooner.
	late := waited - d.allowedWait()
	spare := present/max(d.load.level, 1e-9) - 1
	drainsSlowly := late > 0 && late.Seconds() > spare*maxDrainTime.Seconds()
	return drainsSlowly && min(d.load.level*d.catchUp(waited+d.pause()), c.maxLoad) > worthwhileGain*present
}

// needsMachines reports whether the limits or the CPU call for more workers.
func (c *capacity) needsMachines() bool {
	flow := c.flow
	if !slices.Contains(flow.Knobs, instrumentation.Workers) {
		return false
	}
	workers := len(flow.Workers)
	if flow.Limits.Workers.Clamp(workers) > workers && flow.FreeSlots > 0 && c.plannedExecutors() > workers {
		return true
	}
	h := flow.Hosting
	return h != nil && h.Fit(c.cpuAt(c.demand.load.level)/sizing.UsableCPU) > h.Present
}

func (c *capacity) keepAtLeast(i, size int) {
	split := &c.flow.Stages[i].Split
	split.Min = min(max(split.Min, size), split.Max)
}

func (c *capacity) keepAtMost(i, size int, why plugins.Finding) {
	if split := &c.flow.Stages[i].Split; size < split.Max {
		split.Max, split.Bound = max(size, split.Min), why
	}
}

// respectBars bounds a stage so that the plan asks for nothing that the guard has barred.
func (c *capacity) respectBars(i int) {
	for _, bar := range c.flow.Bars {
		for _, tried := range bar.Tried {
			switch {
			case tried.Knob != instrumentation.Executors || tried.Subject != c.flow.Components[i].Name:
			case tried.To < tried.From:
				c.keepAtLeast(i, min(int(tried.From), c.flow.Stages[i].Present))
			case !bar.LargerMayHelp:
				why := plugins.Finding{Reason: plugins.Reason(bar.Reason), Text: "that was tried. " + bar.Text}
				c.keepAtMost(i, max(int(tried.From), c.started(i)), why)
			}
		}
	}
}
