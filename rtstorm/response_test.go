package rtstorm

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

const ms = time.Millisecond

// schedule runs a core tick by tick, and returns the longest response of one task. Ties go against it.
// late says how long after it is due each job comes, and the core is first blocked for the task's Blocking.
func schedule(
	core []Task,
	own int,
	offsets []time.Duration,
	late func(task int, due time.Duration) time.Duration,
) (worst time.Duration) {
	type job struct{ due, comes, left time.Duration }
	const horizon = 1500
	queues := make([][]job, len(core))
	for i, task := range core {
		for due := offsets[i]; due < horizon; due += task.Period {
			queues[i] = append(queues[i], job{due, due + late(i, due), task.Cost})
		}
	}
	for now := core[own].Blocking; len(queues[own]) > 0; now++ {
		runs := -1
		for i, queue := range queues {
			if len(queue) > 0 && queue[0].comes <= now &&
				(runs < 0 || core[i].Priority > core[runs].Priority ||
					core[i].Priority == core[runs].Priority && runs == own) {
				runs = i
			}
		}
		if runs < 0 {
			continue
		}
		head := &queues[runs][0]
		head.left--
		if head.left == 0 {
			queues[runs] = queues[runs][1:]
			if runs == own {
				worst = max(worst, now+1-head.due)
			}
		}
	}
	return worst
}

func TestResponsesAreThoseOfABruteForceSchedule(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	upTo := func(n time.Duration) time.Duration { return time.Duration(random.Int64N(int64(n) + 1)) }
	var compared, overPeriod, unbounded int
	for range 1200 {
		core := make([]Task, 1+random.IntN(5))
		for i := range core {
			period := []time.Duration{4, 5, 6, 8, 10, 12, 15, 20, 24, 30}[random.IntN(10)]
			core[i] = Task{
				Cost:     1 + upTo(period*5/4/time.Duration(len(core))),
				Period:   period,
				Priority: random.IntN(4),
			}
			if random.IntN(3) == 0 {
				core[i].Jitter, core[i].Blocking = upTo(2*period), upTo(3)
			}
		}
		for own := range core {
			// At the critical instant all that was due before it comes at once.
			offsets := make([]time.Duration, len(core))
			for i := range core {
				offsets[i] = -core[i].Jitter
			}
			worst := schedule(core, own, offsets, func(_ int, due time.Duration) time.Duration { return max(0, -due) })
			response, bounded := ResponseTime(core, own).Get()
			if !bounded {
				unbounded++
				if worst <= core[own].Period {
					t.Fatalf("task %d of %v has no bound, and ends within %d", own, core, worst)
				}
				continue
			}
			compared++
			if response != worst {
				t.Fatalf("task %d of %v responds in %d, and by the analysis in %d", own, core, worst, response)
			} else if response > core[own].Period {
				overPeriod++
			}
			for i := range core {
				offsets[i] = upTo(core[i].Period)
			}
			other := schedule(core, own, offsets, func(i int, _ time.Duration) time.Duration {
				return upTo(core[i].Jitter)
			})
			if other > response {
				t.Fatalf("task %d of %v takes %d from the offsets %v, over its bound of %d",
					own, core, other, offsets, response)
			}
		}
	}
	if compared < 2000 || overPeriod < 300 || unbounded < 100 {
		t.Errorf("too few cases: %d compared, %d longer than their period, %d unbounded",
			compared, overPeriod, unbounded)
	}
}

func TestKnownResponses(t *testing.T) {
	const none = -1
	for name, c := range map[string]struct {
		core []Task
		want time.Duration
	}{
		"the fifth job is the worst": {[]Task{{Cost: 62, Period: 100}, {Cost: 26, Period: 70, Priority: 1}}, 118},
		"a core that is exactly full": {
			[]Task{{Cost: 7, Period: 10}, {Cost: 1, Period: 10, Priority: 1}, {Cost: 2, Period: 10, Priority: 1}}, 10,
		},
		"and has jitter": {
			[]Task{{Cost: 5, Period: 10}, {Cost: 5, Period: 10, Jitter: 2, Priority: 1}}, 15,
		},
		"a nanosecond too full": {
			[]Task{{Cost: 12*time.Hour + 1, Period: 24 * time.Hour}, {Cost: ms, Period: 2 * ms, Priority: 1}}, none,
		},
		"beside equal background work": {[]Task{{Cost: 1, Period: 10}, {Cost: 1}}, none},
		"above background and overload": {
			[]Task{{Cost: 1, Period: 10, Priority: 1}, {Cost: 1}, {Cost: 9, Period: 2}}, 1,
		},
	} {
		if got := ResponseTime(c.core, 0).Or(none); got != c.want {
			t.Errorf("%s: %d, want %d", name, got, c.want)
		}
	}
}

func TestABusyPeriodTooLongToFollowGetsASafeEstimate(t *testing.T) {
	own := Task{Cost: 499_999_937, Period: 999_999_937}
	rival := Task{Cost: 500_000_004, Period: 1_000_000_007, Priority: 1}
	if _, ended := worstOfBusyPeriod(own, []Task{rival}); ended {
		t.Fatal("it is short enough to follow")
	}
	if got := ResponseTime([]Task{own, rival}, 0).Or(0); got < own.Cost+rival.Cost || got > own.Cost+2*rival.Cost+10 {
		t.Errorf("got %d", got)
	}
}

func TestNodesNeededIsAStrictBound(t *testing.T) {
	tenths := func(costs ...time.Duration) (tasks []Task) {
		for _, cost := range costs {
			tasks = append(tasks, Task{Cost: cost, Period: 10})
		}
		return tasks
	}
	for _, c := range []struct {
		tasks    []Task
		capacity float64
		want     instrumentation.Maybe[int]
	}{
		{tenths(1, 1), 1, instrumentation.Known(1)},
		{tenths(5, 5), 1, instrumentation.Known(3)},
		{tenths(3, 2, 1, 1), 1, instrumentation.Known(2)},
		{tenths(2, 2), 0.5, instrumentation.Known(2)},
		{tenths(10), 1, instrumentation.Maybe[int]{}},
		{[]Task{{Cost: 5}}, 1, instrumentation.Known(1)},
	} {
		if got := NodesNeeded(c.tasks, c.capacity); got != c.want {
			t.Errorf("%v at %v: %v, want %v", c.tasks, c.capacity, got, c.want)
		}
	}
}
