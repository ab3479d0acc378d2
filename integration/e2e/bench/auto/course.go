package main

import (
	"fmt"
	"math"
	"path/filepath"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/simulated"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/internal/trace"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
	// A rebalance stops the job for the pause. The goal is that no input waits longer than maxBacklogAge.
	pause, maxBacklogAge = 41 * time.Second, 2 * time.Minute
	noise                = 0.02
	// Both contenders begin at the sizes for this utilization, which is Flink's default target.
	firstUtilization = 0.7
	machines, cores  = 24, 4
	// The job is a source, a bolt that does nearly all of the work, and a keyed count. All their time is CPU.
	sourceCost, workCost, countCost = 20 * time.Microsecond, 2 * time.Millisecond, 50 * time.Microsecond
	workTasks, countTasks           = 72, 24
	tupleCost                       = sourceCost + workCost + countCost
)

// course is one run's load.
type course struct {
	load
	// The scored time begins so far into the load. Before it come warmUp, and before that the history.
	from, length, warmUp, history time.Duration
	interval                      time.Duration
	path                          string
	rates                         sim.Load
}

// score is what a contender used, and how it did.
type score struct {
	Name            string
	NodeHours       float64
	Restarts        int
	Missed, Stopped time.Duration
}

func (s score) String() string {
	return fmt.Sprintf("%.1f node-hours, %d restarts, %s missed", s.NodeHours, s.Restarts, s.Missed)
}

func (b *bench) prepare(c course) (*course, error) {
	c.path, c.rates.Interpolate = filepath.Join(b.traces, c.file), true
	if c.length == week {
		c.name += fmt.Sprint(", week ", int(c.from/week)+1)
	}
	points, err := trace.Read(c.path, c.step)
	for _, p := range points {
		c.rates.Points = append(c.rates.Points, sim.Point{At: p.At - c.from + c.warmUp, Rate: p.Value * c.scale})
	}
	return &c, err
}

// work returns the node-hours of the tuples themselves, and those of a fixed size for the peak.
func (c *course) work() (hours, fixed float64) {
	const step = 10 * time.Second
	for at := c.warmUp + step/2; at < c.warmUp+c.length; at += step {
		nodes := c.rates.Rate(at) * tupleCost.Seconds() / cores
		hours, fixed = hours+nodes*step.Hours(), max(fixed, math.Ceil(nodes)*c.length.Hours())
	}
	return hours, fixed
}

// firstSize returns the executors with which a stage begins.
func (c *course) firstSize(cost time.Duration) int {
	return max(1, int(math.Ceil(c.rates.Rate(0)*cost.Seconds()/firstUtilization)))
}

// runAuto goes through the whole loop, guard included, with Weir's defaults.
func (c *course) runAuto(elastic bool) (score, error) {
	workers := min((c.firstSize(tupleCost)+cores-1)/cores, workTasks/cores)
	run, err := simulated.Simulate(fmt.Sprintf(`duration: %s
warm_up: %s
interval: %s
noise: %v
restart_pause: %s
elastic: %t
nodes: {count: %d, cores: %d}
topologies:
  - name: job
    workers: %d
    load: {trace: {file: %q, scale: %v, skip: %s, step: %s, history: %s}}
    goal: {backlog_age: %s}
    components:
      - {name: source, cost: %s}
      - {name: work, inputs: [source], cost: %s, tasks: %d, executors: %d}
      - {name: count, inputs: [work], grouping: fields, cost: %s, tasks: %d, executors: 4}
`, c.warmUp+c.length, c.warmUp, c.interval, noise, pause, elastic, machines, cores, workers,
		c.path, c.scale, c.from-c.warmUp, c.step, c.history, maxBacklogAge,
		sourceCost, workCost, workTasks, workers*cores, countCost, countTasks), "auto")
	seconds := func(n float64) time.Duration { return time.Duration(n) * time.Second }
	return score{"auto", run.NodeHours, run.Restarts, seconds(run.Violation), seconds(run.Stopped)}, err
}
