package ds2

import in "github.com/weir-sidecar/weir/instrumentation"

const (
	// saturated is the useful share above which an executor sets the pace.
	saturated = 0.9
	// noticeable is the least share of time or tuples that is taken seriously.
	noticeable = 0.05
)

// basis is how a spout's demand is known.
type basis int

const (
	// emitting means that nothing holds the spout back, so it emits its demand.
	emitting basis = iota
	// gauged means that the source itself says what is offered.
	gauged
	// recalled means that it is working off a restart, and had this demand before.
	recalled
	// fromGoal means that it is held back, and sized for its share of the goal.
	fromGoal
	// lowerBound means that it is held back, and sized for a step more.
	lowerBound
	// stuck means that it is held back by something that executors cannot mend.
	stuck
)

// source is a spout and the rate that it should be able to emit.
type source struct {
	stage   int
	basis   basis
	demand  float64
	backlog float64
	// inside is what has been read and waits in long queues. A restart makes it backlog again.
	inside  float64
	reaches []bool
	// behind is set if the spout has input that it cannot get through.
	behind bool
}

func (m *memory) findDemand(g *graph, o options) []source {
	avg := &m.average
	var sources []source
	var settled, heldRate, held float64
	for i, c := range g.Components {
		if c.Role != in.Spout {
			continue
		}
		s := source{stage: i, basis: emitting, demand: avg.stages[i].offered, backlog: c.Source.Backlog.Or(0), reaches: g.downstream(i)}
		bottleneck := findBottleneck(g, s.reaches, o)
		if _, known := c.Source.Offered.Get(); known {
			// More than a second's worth is more than a batch in transit.
			s.basis, s.behind = gauged, s.backlog > max(s.demand, 1)
			if _, counted := c.Source.Backlog.Get(); !counted {
				s.behind = heldBack(g, avg, i, bottleneck)
			}
		} else {
			s.behind = heldBack(g, avg, i, bottleneck)
			r := &m.recalls[i]
			switch explained := r.observe(avg.sample, s.demand, s.behind, m.interrupted); {
			case !s.behind:
			case explained:
				s.basis, s.demand, s.backlog = recalled, r.rate, max(r.owed, 0)/owedMargin
			case g.Goal.Throughput > 0:
				s.basis = fromGoal
			case bottleneck >= 0:
				s.basis, s.demand = lowerBound, s.demand*o.growthStep
			default:
				s.basis = stuck
			}
		}
		if s.basis == gauged {
			s.inside = secondsQueued(g, s.reaches) * g.activity[i].Acked
		}
		if s.basis == fromGoal {
			heldRate, held = heldRate+s.demand, held+1
		} else {
			settled += s.demand
		}
		sources = append(sources, s)
	}

	// Held-back spouts share what the others leave of the goal, as they share the load now.
	rest := g.Goal.Throughput - settled
	for i := range sources {
		switch s := &sources[i]; {
		case s.basis != fromGoal:
		case rest <= 0:
			s.behind = false
		case heldRate > 0:
			s.demand, s.behind = rest*s.demand/heldRate, heldRate < rest
		default:
			s.demand = rest / held
		}
	}
	return sources
}

// secondsQueued returns the longest wait in the queues of the marked stages, if that is over a second.
func secondsQueued(g *graph, among []bool) (longest float64) {
	for i, a := range g.activity {
		if queue := a.Queue.Or(0); among[i] && a.In > 0 && queue > max(a.In, 1) {
			longest = max(longest, queue/a.In)
		}
	}
	return longest
}

// findBottleneck returns a saturated bolt among those marked, or -1.
func findBottleneck(g *graph, among []bool, o options) int {
	for i, c := range g.Components {
		if among[i] && (c.Role == in.Bolt || c.Role == in.Acker) && g.unmeasurable(i) == "" &&
			g.activity[i].Busiest.Or(0) >= min(max(saturated, o.high), 0.97) {
			return i
		}
	}
	return -1
}

func heldBack(g *graph, avg *average, spout, bottleneck int) bool {
	a := g.activity[spout]
	if blocked, known := a.Blocked.Get(); known {
		// A spout that often has nothing to emit is getting through all that it has.
		return blocked > max(noticeable, a.Idle.Or(0))
	}
	if bottleneck < 0 {
		return false
	}
	// With no view of the spout, a saturated bolt is taken to hold it back, unless
	// that bolt's queue is plainly still filling.
	return arriving(g, avg, bottleneck, nil) < 1.2*avg.stages[bottleneck].input
}
