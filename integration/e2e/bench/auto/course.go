package main

import (
	"fmt"
	"math"
	"path/filepath"
	"time"

	"github.com/sourcegraph/conc/iter"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/simulated"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/internal/trace"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
	// The goal is that no input waits longer than maxBacklogAge.
	pause, maxBacklogAge = 30 * time.Second, time.Minute
	noise                = 0.02
	// Both contenders begin at the sizes for this utilization, which is Flink's default target.
	firstUtilization = 0.7
)

// stages are the source and two bolts, by the tuples a second that one executor takes.
var stages = []float64{5000, 1000, 800}

// course is one run's load and topology.
type course struct {
	name, file string
	// The scored time begins so far into the trace. Before it come warmUp, and before that the history.
	from, length, warmUp, history time.Duration
	step, interval                time.Duration
	scale, contention             float64
	noiseless                     bool
	points                        []trace.Point
}

// score is what a contender used, and how it did.
type score struct {
	Name      string
	Hours     float64
	Restarts  float64
	Violation time.Duration
}

func (s score) String() string {
	return fmt.Sprintf("%.*f h, %.0f restarts, %s missed",
		map[bool]int{true: 1}[s.Hours < 100], s.Hours, s.Restarts, s.Violation)
}

func (b *bench) prepare(c course) (_ *course, err error) {
	c.file = filepath.Join(b.traces, c.file)
	if c.contention > 0 {
		c.name += ", sub-linear"
	}
	c.points, err = trace.Read(c.file, c.step)
	return &c, err
}

func (c *course) noise() float64 {
	if c.noiseless {
		return 0
	}
	return noise
}

func (c *course) load() sim.Load {
	l := sim.Load{Interpolate: true}
	for _, p := range c.points {
		l.Points = append(l.Points, sim.Point{At: p.At - c.from + c.warmUp, Rate: p.Value * c.scale})
	}
	return l
}

// sizes returns the fewest executors of each stage that carry a load.
func (c *course) sizes(load float64) (sizes []int) {
	for _, each := range stages {
		work := load / each
		sizes = append(sizes, max(1, int(math.Ceil(work*(1-c.contention)/(1-c.contention*work)-1e-9))))
	}
	return sizes
}

func (c *course) executors(load float64) (total int) {
	for _, size := range c.sizes(load) {
		total += size
	}
	return total
}

func (c *course) components() (list []sim.Component) {
	for i, size := range c.sizes(c.load().Rate(0) / firstUtilization) {
		list = append(list, sim.Component{
			Name: fmt.Sprint("stage", i), Executors: size, Cost: time.Duration(float64(time.Second) / stages[i]),
			CPU: 1, Selectivity: 1, Grouping: sim.Grouping(instrumentation.Shuffle), Contention: c.contention,
		})
		if i > 0 {
			list[i].Inputs = []string{list[i-1].Name}
		}
	}
	return list
}

// engine and scenario describe the same simulation.
func (c *course) engine() *sim.Engine {
	cluster := sim.Cluster{
		Duration:     c.warmUp + c.length,
		WarmUp:       c.warmUp,
		Interval:     c.interval,
		Seed:         1,
		Noise:        c.noise(),
		RestartPause: pause,
	}
	job := sim.Topology{
		Name:       "job",
		Workers:    1,
		MaxPending: 1000,
		Load:       c.load(),
		Goal:       instrumentation.Goal{BacklogAge: maxBacklogAge},
		Components: c.components(),
	}
	return sim.New(cluster, []sim.Topology{job}, time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC))
}

func (c *course) scenario(components []sim.Component, restartsPerDay int) string {
	text := fmt.Sprintf(`duration: %s
warm_up: %s
interval: %s
noise: %v
restart_pause: %s
topologies:
  - name: job
    load: {trace: {file: %q, scale: %v, skip: %s, step: %s, history: %s}}
    goal: {backlog_age: %s}
    limits: {restarts_per_day: %d}
    components:
`, c.warmUp+c.length, c.warmUp, c.interval, c.noise(), pause, c.file,
		c.scale, c.from-c.warmUp, c.step, c.history, maxBacklogAge, restartsPerDay)
	for _, s := range components {
		tasks := ""
		if s.Tasks > 0 {
			tasks = fmt.Sprint(", tasks: ", s.Tasks)
		}
		text += fmt.Sprintf("      - {name: %s, inputs: %v, executors: %d, cost: %s, contention: %v%s}\n",
			s.Name, s.Inputs, s.Executors, s.Cost, s.Contention, tasks)
	}
	return text
}

// runAuto goes through the whole loop, guard included, once for each budget.
func (c *course) runAuto(budgets []int) ([]score, error) {
	return iter.MapErr(budgets, func(budget *int) (score, error) {
		run, err := simulated.Simulate(c.scenario(c.components(), *budget), "auto")
		return scoreOf(fmt.Sprint("restarts_per_day ", *budget), run), err
	})
}

func scoreOf(name string, run simulated.Run) score {
	return score{name, run.ExecutorHours, float64(run.Restarts), time.Duration(run.Violation * float64(time.Second))}
}
