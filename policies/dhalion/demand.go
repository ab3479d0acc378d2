package dhalion

import (
	"math"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

const (
	// maxGrowth is the authors' bound on one step.
	maxGrowth = 5
	// closeEnough keeps noise from counting as a shortfall.
	closeEnough = 1.01
	// goalMargin keeps a size for the goal from missing it by a hair.
	goalMargin = 1.05
)

// demand is what is asked of a stage, in multiples of what it gets through now.
type demand struct {
	// must is the least that will do, and aim is what to grow for. Both are infinite if nothing is known.
	must, aim float64
}

func (d demand) known() bool { return !math.IsInf(d.must, 1) }

func (d demand) met() bool { return d.must <= closeEnough }

func (e *Evidence) spouts() []*Stage { return only(e.Stages, (*Stage).isSpout) }

// intake sums up some spouts. offered is unknown if that of any is.
func intake(spouts []*Stage) (done, backlog float64, offered instrumentation.Maybe[float64]) {
	sum := 0.0
	for _, s := range spouts {
		done += s.Rate()
		backlog += s.Source.Backlog.Or(0)
		sum += s.Offered.Or(math.NaN())
	}
	return done, backlog, maybe(sum)
}

// demandOn goes by the sources that feed a stage, and by the goal. Backpressure alone says
// how fast the spouts could emit, and not how fast they need to.
func (e *Evidence) demandOn(s *Stage) demand {
	d := demand{math.Inf(1), math.Inf(1)}
	done, backlog, offered := intake(only(append(e.Upstream(s), s), (*Stage).isSpout))
	rate, gauged := offered.Get()
	if gauged && done > 0 {
		d = e.toCatchUp(rate/done, backlog/done+s.secondsQueued())
	}
	// A goal of throughput alone is met however much is left waiting.
	total, _, _ := intake(e.spouts())
	if goal := e.Goal; goal.Throughput > 0 && done > 0 && (!gauged || goal.BacklogAge == 0 && len(goal.Latency) == 0) {
		// The other spouts may have no more to give.
		d = demand{min(d.must, 1+(goal.Throughput-total)/done), min(d.aim, 1+(goalMargin*goal.Throughput-total)/done)}
	}
	return d
}

// toCatchUp is the demand of input that arrives at some multiple of the present rate, with so many
// seconds' worth waiting. Half the pace that is aimed for will do, or each step would call for another.
func (e *Evidence) toCatchUp(arriving, waiting float64) demand {
	within := e.Options.Duration(optionCatchUp).Seconds()
	if within == 0 {
		return demand{arriving, arriving}
	}
	return demand{
		arriving + waiting/(2*within), arriving + (waiting+arriving*sizing.Pause(e.Topology).Seconds())/within,
	}
}

func (s *Stage) secondsQueued() (longest float64) {
	for x, instance := range s.Instances {
		if instance.Rate > 0 && !s.isSpout() {
			longest = max(longest, s.Executors[x].Reading.Queue.Or(0)/instance.Rate)
		}
	}
	return longest
}

// inputWaits reports whether a spout has more than a batch in transit waiting at its source.
func (s *Stage) inputWaits() bool {
	return health.IsBacklogged(s.Source.Backlog.Or(0), s.Offered.Or(0))
}
