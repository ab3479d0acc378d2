package dataflow

import (
	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
)

// Basis is how a spout's demand is known.
type Basis int

const (
	// Emitting means that nothing holds the spout back, so it emits its demand.
	Emitting Basis = iota
	// Gauged means that the source itself says what is offered.
	Gauged
	// BeforeRestart means that it is working off a restart, and had this demand before.
	BeforeRestart
	// FromGoal means that it is held back, and sized for its share of the goal.
	FromGoal
	// LowerBound means that it is held back, and sized for a step more.
	LowerBound
	// Stuck means that it is held back by something that executors cannot fix.
	Stuck
)

// Source is a spout and the rate that it should be able to emit.
type Source struct {
	Stage   int
	Basis   Basis
	Demand  float64
	Backlog float64
	// Inside is what has been read and waits in long queues. A restart makes it backlog again.
	Inside  float64
	Reaches []bool
	// behind is set if the spout has input that it cannot get through.
	behind bool
}

func (m *Observer) findDemand(g *Graph, o Margins) []Source {
	avg := &m.Average
	var sources []Source
	var settled, heldRate, held float64
	for i, c := range g.Components {
		if c.Role != instrumentation.Spout {
			continue
		}
		s := Source{
			Stage: i, Basis: Emitting, Demand: avg.Stages[i].Offered, Backlog: c.Source.Backlog.Or(0),
			Reaches: g.downstream(i),
		}
		bottleneck := findBottleneck(g, s.Reaches, o)
		if _, known := c.Source.Offered.Get(); known {
			s.Basis, s.behind = Gauged, health.IsBacklogged(s.Backlog, s.Demand)
			if _, counted := c.Source.Backlog.Get(); !counted {
				s.behind = heldBack(g, avg, i, bottleneck)
			}
		} else {
			s.behind = heldBack(g, avg, i, bottleneck)
			r := &m.restartBacklogs[i]
			switch explained := r.observe(avg.Sample, s.Demand, s.behind, m.interrupted); {
			case !s.behind:
			case explained:
				s.Basis = BeforeRestart
				s.Demand = r.rate
				s.Backlog = max(r.owed, 0) / owedMargin
			case g.Goal.Throughput > 0:
				s.Basis = FromGoal
			case bottleneck >= 0:
				s.Basis, s.Demand = LowerBound, s.Demand*o.GrowthStep
			default:
				s.Basis = Stuck
			}
		}
		if s.Basis == Gauged {
			s.Inside = secondsQueued(g, s.Reaches) * g.Activity[i].Acked
		}
		if s.Basis == FromGoal {
			heldRate, held = heldRate+s.Demand, held+1
		} else {
			settled += s.Demand
		}
		sources = append(sources, s)
	}

	// Held-back spouts share what the others leave of the goal, as they share the load now.
	rest := g.Goal.Throughput - settled
	for i := range sources {
		switch s := &sources[i]; {
		case s.Basis != FromGoal:
		case rest <= 0:
			s.behind = false
		case heldRate > 0:
			s.Demand = rest * s.Demand / heldRate
			s.behind = heldRate < rest
		default:
			s.Demand = rest / held
		}
	}
	return sources
}

// secondsQueued returns the longest wait in the queues of the marked stages, if that is over a second.
func secondsQueued(g *Graph, among []bool) (longest float64) {
	for i, a := range g.Activity {
		if queue := a.Queue.Or(0); among[i] && a.In > 0 && health.IsBacklogged(queue, a.In) {
			longest = max(longest, queue/a.In)
		}
	}
	return longest
}

// findBottleneck returns a saturated bolt among those marked, or -1.
func findBottleneck(g *Graph, among []bool, o Margins) int {
	for i, c := range g.Components {
		if among[i] && (c.Role == instrumentation.Bolt || c.Role == instrumentation.Acker) && g.unmeasurable(i) == "" &&
			g.Activity[i].Busiest.Or(0) >= min(max(health.Saturated, o.High), 0.97) {
			return i
		}
	}
	return -1
}

func heldBack(g *Graph, avg *Average, spout, bottleneck int) bool {
	a := g.Activity[spout]
	if _, known := a.Blocked.Get(); known {
		return health.IsHeldBack(a)
	}
	if bottleneck < 0 {
		return false
	}
	// With no view of the spout, a saturated bolt is taken to hold it back, unless
	// that bolt's queue is plainly still filling.
	return arriving(g, avg, bottleneck, nil) < 1.2*avg.Stages[bottleneck].Input
}
