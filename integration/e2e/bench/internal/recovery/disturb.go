package recovery

import (
	"slices"
	"time"

	"github.com/weir-sidecar/weir/integration/sim"
)

// disturb adds one disturbance, and returns when it has passed. One that stays for good counts as passed at once.
func (g *generator) disturb(at time.Duration) (end time.Duration) {
	lasts := g.minutes(5, 60)
	for {
		if g.random.Float64() < 0.35 && g.factors == nil {
			g.disturbLoad(at, lasts)
			return at + lasts
		}
		f, mayStay, fits := g.drawFault()
		if !fits {
			continue
		}
		trait := string(f.Kind) + " of " + f.Component
		f.At, f.For = at, lasts
		if f.Kind == sim.WorkerKilled {
			f.For = g.minutes(1, 10)
		}
		end = at + f.For
		if mayStay && g.random.Float64() < 0.25 {
			trait, f.For, end = trait+" for good", 24*time.Hour, at
		}
		g.Traits, g.Cluster.Faults = append(g.Traits, trait), append(g.Cluster.Faults, f)
		return end
	}
}

func (g *generator) disturbLoad(at, lasts time.Duration) {
	during := func(from, to time.Duration, factor float64) {
		g.factors = append(g.factors, sim.Point{At: from, Rate: factor}, sim.Point{At: to, Rate: 1})
	}
	switch g.random.IntN(4) {
	case 0:
		g.Traits = append(g.Traits, "a dip")
		during(at, at+lasts, g.between(0.01, 0.5))
	case 1:
		g.Traits = append(g.Traits, "bursts")
		length, gap, factor := g.minutes(0.3, 2), g.minutes(3, 15), g.between(2, 5)
		for from := at; from+length <= at+lasts; from += length + gap {
			during(from, from+length, factor)
		}
	default:
		g.Traits = append(g.Traits, "a spike")
		during(at, at+lasts, g.between(1.5, 4))
	}
}

// drawFault also reports whether some size keeps up if the fault stays, and whether the job can have it at all.
func (g *generator) drawFault() (f sim.Fault, mayStay, fits bool) {
	c := g.Job.Components[g.random.IntN(len(g.Job.Components))]
	kinds := []sim.FaultKind{
		sim.CostChange, sim.SelectivityChange, sim.RateLimit, sim.HotKey, sim.Failures, sim.SlowExecutor,
		sim.PartitionStuck, sim.MetricsLost, sim.MetricsFrozen, sim.WorkerKilled,
	}
	f = sim.Fault{Kind: kinds[g.random.IntN(len(kinds))], Component: c.Name}
	isBolt := len(c.Inputs) > 0
	switch f.Kind {
	case sim.CostChange:
		f.Factor = g.between(1.3, 2.5)
		return f, true, isBolt
	case sim.SelectivityChange:
		f.Factor = g.between(1.3, 2.5)
		sends := func(other sim.Component) bool { return slices.Contains(other.Inputs, c.Name) }
		return f, true, isBolt && slices.ContainsFunc(g.Job.Components, sends)
	case sim.RateLimit:
		f.Rate = g.inputs[c.Name] * g.between(0.4, 0.9)
		return f, false, true
	case sim.HotKey:
		f.Share = g.between(0.1, 0.6)
		return f, false, c.Grouping == "fields"
	case sim.Failures:
		f.Share = g.between(0.05, 0.4)
		return f, true, isBolt
	case sim.SlowExecutor:
		f.Factor, f.UntilRestart = g.between(1.5, 3), g.random.Float64() < 0.5
		return f, true, isBolt
	case sim.PartitionStuck:
		return f, false, c.Partitions > 0
	default:
		return f, false, true
	}
}
