package storm

import (
	"context"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

// A bolt that takes ticks may have acked tuples that it writes only at its next one, so a drain waits for that.
// No tick is sent early, as a bolt may go by the clock and write nothing then.

// tickReportTime is how long it takes the probes to report work that a tick has caused in another worker.
const tickReportTime = 150 * time.Millisecond

// longestTick returns the longest period of a bolt's ticks that fits into a drain, or zero.
func (spec *topologySpec) longestTick(drain time.Duration) (longest time.Duration) {
	for _, period := range spec.ticks {
		if period <= drain {
			longest = max(longest, period)
		}
	}
	return longest
}

// tickPeriods are those of the executors for whose ticks a drain waits, by first task.
type tickPeriods map[int]time.Duration

func (spec *topologySpec) ticksOf(info nimbus.Info, drain time.Duration) tickPeriods {
	periods := tickPeriods{}
	for _, e := range info.Executors {
		if period := spec.ticks[e.Component]; period > 0 && period <= drain {
			periods[e.FirstTask] = period
		}
	}
	return periods
}

// haveAllPassed reports whether each executor has had a tick since a time, and what came of that has had time to
// show. For a probe that reports no ticks, a whole period stands in.
func (p tickPeriods) haveAllPassed(last map[int]time.Time, since, now time.Time, quiet time.Duration) bool {
	for task, period := range p {
		ticked, reported := last[task]
		if reported && (!ticked.After(since) || now.Sub(ticked) < tickReportTime+quiet) ||
			!reported && now.Sub(since) < period {
			return false
		}
	}
	return true
}

// awaitBestStart lets the job run on until just before its ticks. untilQuiet is what the drain takes without those.
func (p tickPeriods) awaitBestStart(ctx context.Context, last map[int]time.Time, untilQuiet time.Duration) error {
	earliest := time.Now().Add(untilQuiet)
	select {
	case <-time.After(p.bestQuiet(last, earliest).Sub(earliest)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// bestQuiet returns the time at which all should be quiet, so that the wait for the ticks is shortest.
func (p tickPeriods) bestQuiet(last map[int]time.Time, earliest time.Time) time.Time {
	nextTick := func(task int, from time.Time) time.Time {
		periods := (from.Sub(last[task]) + p[task] - 1) / p[task]
		return last[task].Add(periods * p[task])
	}
	waitFrom := func(quiet time.Time) (longest time.Duration) {
		for task := range p {
			longest = max(longest, nextTick(task, quiet).Sub(quiet))
		}
		return longest
	}
	for task := range p {
		if _, reported := last[task]; !reported {
			return earliest
		}
	}
	best, shortest := earliest, waitFrom(earliest)
	for task := range p {
		quiet := nextTick(task, earliest)
		if wait := waitFrom(quiet); wait < shortest || wait == shortest && quiet.Before(best) {
			best, shortest = quiet, wait
		}
	}
	return best
}
