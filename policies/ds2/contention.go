package ds2

import "github.com/weir-sidecar/weir/policies/internal/dataflow"

const (
	// realChange is the least change in cost that is put down to a resize.
	realChange = 0.03
	// Beyond maxContention, something outside the stage is the limit, and more
	// executors are no answer to that.
	maxContention = 0.25
)

// contention learns from a resize how a stage's cost per tuple rises with its
// size: n executors pay 1 + factor × (n − 1) times what one does. The paper's
// formula takes the cost as fixed, and so creeps up on a sub-linear stage's size.
type contention struct {
	factor      float64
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
	from := float64(c.before.executors)
	to := float64(c.now.executors)
	ratio := c.now.cost / c.before.cost
	switch {
	case ratio > 1+realChange || ratio < 1-realChange:
		c.factor = (ratio - 1) / (to - 1 - ratio*(from-1))
		if !(c.factor > 0 && c.factor <= maxContention) {
			c.factor = 0
		}
	case max(from, to) >= 1.5*min(from, to):
		c.factor = 0
	}
}

// slowdown returns the cost at n executors over the cost now. It is taken to rise
// no further beyond twice the present size, as two points say little that far out.
func (c contention) slowdown(n int) float64 {
	if c.factor == 0 {
		return 1
	}
	return (1 + c.factor*float64(min(n, 2*c.now.executors)-1)) / (1 + c.factor*float64(c.now.executors-1))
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
