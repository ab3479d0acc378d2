package auto

import (
	"cmp"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/policies/auto/internal/cycles"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// maxBlip is the longest wait that may pass for none.
const maxBlip = 10 * time.Second

// demand is what is asked of a topology in one cycle: its load, its backlog, and the time that the goal allows.
// Loads are in tuples per second, over all spouts.
type demand struct {
	*observation
	load *loadEstimator
	// offered is the load in the averaged readings, and emitted the part of it that the spouts read.
	offered, emitted float64
	// backlog is the tuples that wait, at the sources and in the queues.
	backlog float64
	// attempts is how often a tuple is emitted, as those that fail are replayed.
	attempts float64
	// unmetered is set if some source does not say how much waits.
	unmetered bool
	// stuck is set if no size is why input waits, as with a partition that cannot be read.
	stuck bool
}

// read adds up the sources, and reports whether a new step of the history has begun.
func (d *demand) read(history *cycles.History) (stepped bool) {
	next := reading{at: d.latest.End, window: d.latest.Window}
	var out, failed float64
	for _, s := range d.flow.Sources {
		out, failed = out+d.flow.Activity[s.Stage].Out, failed+d.flow.Activity[s.Stage].Failed
		_, metered := d.flow.Components[s.Stage].Source.Backlog.Get()
		d.unmetered = d.unmetered || !metered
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
	d.attempts = 1
	// Tuples that time out in long queues stop failing once there is room.
	if failed > 0 && !d.flow.QueuesInside() {
		d.attempts = out / max(out-failed, out/2)
	}
	d.fresh, stepped = d.load.add(next, history)
	return stepped
}

// untilNextGuess spaces out the restarts for a source that does not say how much waits. While it has a backlog, it
// emits whatever any size takes.
func (d *demand) untilNextGuess() time.Duration {
	used := d.flow.Limits.RestartsUsed
	recent := slices.IndexFunc(used, func(at time.Time) bool { return d.now.Sub(at) < time.Hour })
	if !d.unmetered || d.flow.Goal.Throughput > 0 || recent < 0 || len(used)-recent < 2 {
		return 0
	}
	const longest = 32 * time.Minute
	wait := min(time.Minute<<min(len(used)-recent, 10), longest)
	if limits := &d.flow.Limits; limits.RestartsLeft == restartsToShrink(limits) {
		// After this one, no restart would be left to give the growth back.
		wait = longest
	}
	return used[len(used)-1].Add(wait).Sub(d.now)
}

// draining reports whether more gets through than arrives.
func (d *demand) draining() bool { return d.emitted > d.offered*d.attempts }

// queued reports whether tuples wait, at a source or inside the topology. A wait that is small beside the goal's
// slack, as after a flush, does not count.
func (d *demand) queued() bool {
	return (d.flow.Behind() || d.flow.QueuesInside()) && d.waited() >= min(d.slack()/4, maxBlip)
}

// toWorkOff returns the wait that larger sizes would shorten.
func (d *demand) toWorkOff() time.Duration {
	if d.stuck {
		return 0
	}
	return d.waited()
}

// waited returns the backlog as the time that it took to arrive.
func (d *demand) waited() time.Duration {
	seconds := d.backlog / max(d.load.level, d.emitted, 1e-3)
	for _, s := range d.flow.Sources {
		// One spout may be held back more than the others.
		own := min(s.Backlog+s.Inside, d.backlog) / max(s.Demand, d.flow.Mean.Stages[s.Stage].Input, 1e-3)
		if len(d.flow.Sources) > 1 && !dataflow.IsSilent(s.Demand) {
			seconds = max(seconds, own)
		}
	}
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
// the goal. With a 60 s goal and a 30 s restart, that is 24 s.
func (d *demand) slack() time.Duration {
	if goal := d.flow.Goal; len(goal.Latency) > 0 || goal.Throughput > 0 || d.unmetered {
		return 0
	}
	return min(max(d.allowedWait()-d.pause(), 0)*4/5, 5*time.Minute)
}

// catchUp returns the multiple of the load that works off input which has waited so long.
func (d *demand) catchUp(waited time.Duration) float64 {
	maxMultiple := 3.0
	if limits := &d.flow.Limits; limits.RestartsLeft <= restartsToShrink(limits) {
		// No restart would be left to give the rest back.
		maxMultiple = 1.25
	}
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
