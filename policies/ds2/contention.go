package ds2

import "github.com/weir-sidecar/weir/policies/internal/dataflow"

// contention learns a stage's [dataflow.Contention] from a resize. The paper's formula takes the cost
// as fixed, and so approaches a sub-linear stage's size in many steps.
type contention struct {
	factor      dataflow.Contention
	now, before costAt
	// scalesBadly is set if its last growth bought less than half of what the executors promised.
	scalesBadly bool
}

type costAt struct {
	executors int
	cost      float64
}

func (c *contention) observe(stage dataflow.StageSample, young bool) {
	if stage.Input == 0 || stage.Work == 0 {
		return
	}
	if stage.Executors != c.now.executors {
		c.before = c.now
	}
	c.now = costAt{stage.Executors, stage.Work / stage.Input}
	if !young {
		// From here on, a change in cost has other causes.
		c.before = costAt{}
	}
	if c.before.executors == 0 {
		return
	}
	from, to := c.before.executors, c.now.executors
	ratio := c.now.cost / c.before.cost
	if growth := float64(to) / float64(from); growth > 1 {
		c.scalesBadly = growth/ratio < (1+growth)/2
	}
	switch {
	case ratio > 1+dataflow.MinCostChange || ratio < 1-dataflow.MinCostChange:
		c.factor = dataflow.FitContention(from, to, ratio)
	case 2*max(from, to) >= 3*min(from, to):
		// The size changed by half or more, and the cost did not.
		c.factor = 0
	}
}

// slowdown returns the cost at n executors over the cost now. It is taken to rise
// no further beyond twice the present size, as two points say little that far out.
func (c contention) slowdown(n int) float64 {
	return c.factor.Slowdown(c.now.executors, min(n, 2*c.now.executors))
}

// bound keeps a stage that has been seen to scale badly from running away.
func (c contention) bound(stage *dataflow.StagePlan) {
	if c.factor > 0 {
		stage.Split.Slowdown = func(n int) float64 { return c.factor.Slowdown(c.now.executors, n) }
		stage.Split.StopAtUsefulSize(stage.Present)
	}
	if c.scalesBadly {
		stage.Split.StopAfterOneStep(stage.Present)
	}
	stage.Split.Slowdown = c.slowdown
}

func (m *topologyState) learnContention(p *dataflow.Plan) {
	if len(m.contentions) != len(p.Stages) {
		m.contentions = make([]contention, len(p.Stages))
	}
	for i, stage := range p.Mean.Stages {
		m.contentions[i].observe(stage, p.Mean.Window < dataflow.Horizon)
		m.contentions[i].bound(&p.Stages[i])
	}
}
