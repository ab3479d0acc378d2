package rtstorm

import (
	"math"
	"math/big"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

const (
	// maxSteps bounds the work on one response time. Beyond it, a safe estimate is given.
	maxSteps = 200_000
	// longest keeps sums of times from overflowing. It is about two years.
	longest = 1 << 56
)

// Task is a stage on a core with a preemptive scheduler of fixed priorities.
type Task struct {
	// A zero Period means that it may ask for any amount of work.
	Cost, Period time.Duration
	// Blocking is the longest that a lower priority can hold it up, and Jitter how late a release can be.
	Blocking, Jitter time.Duration
	// A larger Priority runs first.
	Priority int
}

// ResponseTime returns the longest time from when a job of core[i] is due until it ends, or
// unknown if that has no bound. It is exact if ties between equal priorities go against the task.
func ResponseTime(core []Task, i int) instrumentation.Maybe[time.Duration] {
	own := core[i]
	var rivals []Task
	for j, t := range core {
		if t.Period == 0 && t.Priority >= own.Priority {
			return instrumentation.Maybe[time.Duration]{}
		} else if j != i && t.Priority >= own.Priority {
			rivals = append(rivals, t)
		}
	}
	if overloaded(append(rivals, own)) {
		return instrumentation.Maybe[time.Duration]{}
	}
	if worst, ended := worstOfBusyPeriod(own, rivals); ended {
		return instrumentation.Known(worst)
	}
	return estimate(own, rivals)
}

// worstOfBusyPeriod follows each job until the core falls idle, since with a response longer than the
// period a later job may be the worst (Lehoczky, 1990; Tindell, Burns and Wellings, 1994).
func worstOfBusyPeriod(own Task, rivals []Task) (worst time.Duration, ended bool) {
	// A full core with jitter or blocking never falls idle, but its pattern repeats.
	repeatsAfter := hyperperiod(append(rivals, own))
	end := own.Blocking
	for jobs, steps := time.Duration(1), 0; ; jobs++ {
		for end += own.Cost; ; {
			demand := own.Blocking + jobs*own.Cost
			for _, r := range rivals {
				demand += (end + r.Jitter + r.Period - 1) / r.Period * r.Cost
			}
			steps += len(rivals) + 1
			if steps > maxSteps || demand > longest {
				return 0, false
			} else if demand <= end {
				break
			}
			end = demand
		}
		response := end + own.Jitter - (jobs-1)*own.Period
		worst = max(worst, response)
		if response <= own.Period || jobs*own.Period >= repeatsAfter {
			return worst, true
		}
	}
}

// estimate is never too short (Bini and others, 2009).
func estimate(own Task, rivals []Task) instrumentation.Maybe[time.Duration] {
	work, spare := float64(own.Blocking+own.Cost), 1.0
	for _, r := range rivals {
		share := r.share()
		work = work + float64(r.Cost)*(1-share) + float64(r.Jitter)*share
		spare -= share
	}
	if bound := math.Ceil(work / spare); bound > 0 && bound < longest {
		return instrumentation.Known(time.Duration(bound) + own.Jitter)
	}
	return instrumentation.Maybe[time.Duration]{}
}

func hyperperiod(tasks []Task) time.Duration {
	multiple := time.Duration(1)
	for _, t := range tasks {
		divisor := multiple
		for rest := t.Period; rest > 0; {
			divisor, rest = rest, divisor%rest
		}
		if multiple/divisor > longest/t.Period {
			return math.MaxInt64
		}
		multiple = multiple / divisor * t.Period
	}
	return multiple
}

func (t Task) share() float64 {
	if t.Period == 0 {
		return 0
	}
	return float64(t.Cost) / float64(t.Period)
}

// Utilization is the sum of cost over period. Background work counts for nothing.
func Utilization(tasks []Task) (sum float64) {
	for _, t := range tasks {
		sum += t.share()
	}
	return sum
}

// overloaded does not let rounding decide about a core that is exactly full.
func overloaded(tasks []Task) bool {
	if rough := Utilization(tasks); math.Abs(rough-1) > 1e-9 {
		return rough > 1
	}
	sum, _ := exactShares(tasks)
	return sum.Cmp(big.NewRat(1, 1)) > 0
}

func exactShares(tasks []Task) (sum, largest *big.Rat) {
	sum, largest = new(big.Rat), new(big.Rat)
	for _, t := range tasks {
		if t.Period > 0 {
			share := big.NewRat(int64(t.Cost), int64(t.Period))
			sum.Add(sum, share)
			if share.Cmp(largest) > 0 {
				largest = share
			}
		}
	}
	return sum, largest
}

// NodesNeeded is the paper's bound: the least m for which the utilization is below m times what is
// left of a node's capacity beside the largest task. Its nodes have one core each. It is unknown
// if one task alone fills a node.
func NodesNeeded(tasks []Task, capacity float64) instrumentation.Maybe[int] {
	const parts = 1_000_000
	sum, largest := exactShares(tasks)
	left := big.NewRat(int64(math.Round(capacity*parts)), parts)
	if left.Sub(left, largest).Sign() <= 0 {
		return instrumentation.Maybe[int]{}
	}
	sum.Quo(sum, left)
	if whole := new(big.Int).Quo(sum.Num(), sum.Denom()); whole.BitLen() < 31 {
		return instrumentation.Known(int(whole.Int64()) + 1)
	}
	return instrumentation.Maybe[int]{}
}
