package ds2

import "github.com/weir-sidecar/weir/policies/internal/dataflow"

// contention learns a stage's [dataflow.Contention] from a resize. The paper's formula takes the cost
// as fixed, and so approaches a sub-linear stage's size in many steps.
type contention struct {
	factor      dataflow.Contention
	now, before costAt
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

func (m *topologyState) learnContention(p *dataflow.Plan) {
	if len(m.contentions) != len(p.Stages) {
		m.contentions = make([]contention, len(p.Stages))
	}
	for i, stage := range p.Mean.Stages {
		m.contentions[i].observe(stage, p.Mean.Window < dataflow.Horizon)
		p.Stages[i].Split.Slowdown = m.contentions[i].slowdown
	}
}
