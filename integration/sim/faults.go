package sim

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// fault is a Fault as it befalls one job.
type fault struct {
	Fault
	end time.Duration
	// spent is set once a fault that happens only once has.
	spent bool
}

// Covers reports whether a fault's topology means the one of that name: that
// itself, or a numbered copy of it.
func (f Fault) Covers(topology string) bool {
	number, isCopy := strings.CutPrefix(topology, f.Topology+"-")
	_, err := strconv.Atoi(number)
	return f.Topology == "" || f.Topology == topology || isCopy && err == nil
}

// faultSchedule is the faults of one job.
type faultSchedule []*fault

func faultsOf(c Cluster, topology string) (faults faultSchedule) {
	for _, f := range c.Faults {
		if f.Covers(topology) {
			lasts := c.Interval
			if f.Kind == WorkerKilled {
				lasts = c.RestartPause
			} else if f.UntilRestart || f.Kind.Lasts() {
				lasts = math.MaxInt64 - f.At
			}
			faults = append(faults, &fault{Fault: f, end: f.At + cmp.Or(f.For, lasts)})
		}
	}
	return faults
}

func (f *fault) hits(kind FaultKind, s *stage) bool {
	return f.Kind == kind && (f.Component == "" || f.Component == s.Name)
}

// affects reports whether a fault touched a stage between two times.
func (faults faultSchedule) affects(kind FaultKind, s *stage, from, to time.Duration) bool {
	for _, f := range faults {
		if f.hits(kind, s) && f.At < to && f.end > from {
			return true
		}
	}
	return false
}

func (faults faultSchedule) slowness(s *stage, now time.Duration) float64 {
	factor := 1.0
	for _, f := range faults {
		if f.hits(SlowExecutor, s) && f.At <= now && now < f.end {
			factor *= f.Factor
		}
	}
	return factor
}

// endOnRestart ends the faults that were in the process of a restarted worker.
func (faults faultSchedule) endOnRestart(now time.Duration, stages []*stage, restarted func(worker int) bool) {
	for _, f := range faults {
		inside := func(s *stage) bool { return f.hits(SlowExecutor, s) && restarted(s.executors[0].worker) }
		if f.UntilRestart && f.At <= now && slices.ContainsFunc(stages, inside) {
			f.end = min(f.end, now)
		}
	}
}

func (j *job) killWorkers(now time.Duration) {
	for _, f := range j.faults {
		if f.Kind == WorkerKilled && !f.spent && f.At <= now {
			f.spent = true
			j.stop(f.end, j.rebalancing && !j.running(now))
		}
	}
}

func (faults faultSchedule) losesReply(now time.Duration) bool {
	for _, f := range faults {
		if f.Kind == ReplyLost && f.At <= now && (f.For == 0 && !f.spent || f.For > 0 && now < f.end) {
			f.spent = true
			return true
		}
	}
	return false
}
