package auto

import (
	"cmp"
	"time"

	"github.com/weir-sidecar/weir/policies/auto/internal/cycles"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// demand is what is asked of a topology in one cycle: its load, its backlog, and the time that the goal allows.
// Loads are in tuples per second, over all spouts.
type demand struct {
	*observation
	load *loadEstimator
	// offered is the load in the averaged readings, and emitted the part of it that the spouts read.
	offered, emitted float64
	// backlog is the tuples that wait, at the sources and in the queues.
	backlog float64
}

// read adds up the sources, and reports whether a new step of the history has begun.
func (d *demand) read(history *cycles.History) (stepped bool) {
	next := reading{at: d.latest.End, window: d.latest.Window}
	for _, s := range d.flow.Sources {
		latest := d.latest.Stages[s.Stage].Offered
		heldBack := s.Basis == dataflow.LowerBound || s.Basis == dataflow.FromGoal || s.Basis == dataflow.Stuck
		unreadable := d.flow.Components[s.Stage].Source.Fault != "" && dataflow.IsSilent(latest)
		next.guessed = next.guessed || heldBack || unreadable
		if s.Basis == dataflow.Gauged || s.Basis == dataflow.Emitting {
			next.rate += latest
		} else {
			next.rate += s.Demand
		}
		d.offered += s.Demand
		d.emitted += d.flow.Mean.Stages[s.Stage].Input
		d.backlog = d.backlog + s.Backlog + s.Inside
	}
	if dataflow.IsSilent(d.offered) {
		d.offered = 0
	}
	d.fresh, stepped = d.load.add(next, d.flow.Limits.ShrinkDelay, history)
	return stepped
}

// draining reports whether more gets through than arrives.
func (d *demand) draining() bool { return d.emitted > d.offered }

// queued reports whether tuples wait, at a source or inside the topology.
func (d *demand) queued() bool { return d.flow.Behind() || d.flow.QueuesInside() }

// waited returns the backlog as the time that it took to arrive.
func (d *demand) waited() time.Duration {
	seconds := d.backlog / max(d.load.level, d.emitted, 1e-3)
	return time.Duration(min(seconds, 1e6) * float64(time.Second))
}

// onlyThroughput reports whether input beyond the goal may be left to wait.
func (d *demand) onlyThroughput() bool {
	goal := d.flow.Goal
	return goal.Throughput > 0 && goal.BacklogAge == 0 && len(goal.Latency) == 0
}

// pause returns how long a restart stops the spouts.
func (d *demand) pause() time.Duration { return max(sizing.Pause(d.flow.Topology), time.Second) }

// allowedWait returns how long input may wait at the source.
func (d *demand) allowedWait() time.Duration {
	// A goal of latency or throughput names no wait.
	const defaultWait = time.Minute
	t := d.flow.Topology
	switch {
	case !t.HasGoal():
		// Keeping up allows no backlog but that of a restart.
		return d.pause()
	case t.Class.Delay > 0:
		return min(t.Class.Delay, cmp.Or(t.Goal.BacklogAge, t.Class.Delay))
	case t.Goal.BacklogAge > 0:
		return t.Goal.BacklogAge
	}
	return defaultWait
}

// slack returns how far the topology may fall behind before it grows, so that the restart still fits into
// the goal. With a 60 s goal and a 30 s restart, that is 15 s.
func (d *demand) slack() time.Duration {
	if goal := d.flow.Goal; len(goal.Latency) > 0 || goal.Throughput > 0 {
		return 0
	}
	return min(max(d.allowedWait()-d.pause(), 0)/2, 5*time.Minute)
}

// catchUp returns the multiple of the load that works off input which has waited so long.
func (d *demand) catchUp(waited time.Duration) float64 {
	const maxMultiple = 3
	// The times to drain grow with the pause. Sizes that made up for a long pause quickly would be too
	// large afterwards.
	drainAll := max(10*time.Minute, 10*d.pause())
	drainLate := max(2*time.Minute, 4*d.pause())
	late := waited - d.allowedWait()
	switch goal := d.flow.Goal; {
	case len(goal.Latency) > 0:
		// Any backlog keeps the queues full, and so breaks the goal.
		late = waited
	case goal.BacklogAge == 0:
		drainLate = drainAll / 2
	}
	return min(1+max(waited.Seconds()/drainAll.Seconds(), late.Seconds()/drainLate.Seconds()), maxMultiple)
}
