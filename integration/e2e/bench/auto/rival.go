package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/flink"
	"github.com/weir-sidecar/weir/integration/sim"
)

// rival runs Flink's autoscaler, with no guard in its way, and no tasks to round its sizes to.
type rival struct {
	// file, unless empty, keeps the results, which are by course and setting.
	file    string
	results map[string]score
	// searches is how many further settings are tried on each course.
	searches int
}

func newRival(file string, searches int) (*rival, error) {
	r := &rival{file: file, results: map[string]score{}, searches: searches}
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return nil, err
	}
	return r, json.Unmarshal(data, &r.results)
}

// run returns the score of each setting that was tried, the defaults first. It searches for the least loss.
func (r *rival) run(c *course, loss func(score) float64) (scores []score, err error) {
	autoscaler, err := flink.Start(".")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, autoscaler.Close()) }()
	work, _ := c.work()
	err = flink.Search(pause, r.searches, func(s flink.Setting) (float64, error) {
		key := fmt.Sprint(c.name, work, s)
		if _, known := r.results[key]; !known {
			result, err := c.runFlink(autoscaler, s)
			if err = errors.Join(err, r.keep(key, result)); err != nil {
				return 0, fmt.Errorf("%s with %s: %w", c.name, s.Name, err)
			}
		}
		scores = append(scores, r.results[key])
		return loss(r.results[key]), nil
	})
	return scores, err
}

func (r *rival) keep(key string, s score) error {
	if s.Name == "" {
		return nil
	}
	r.results[key] = s
	if r.file == "" {
		return nil
	}
	data, err := json.Marshal(r.results)
	return errors.Join(err, os.WriteFile(r.file, data, 0o600))
}

// runFlink charges the fewest machines whose cores carry what the main stage's executors can, as if they were
// packed perfectly.
func (c *course) runFlink(autoscaler *flink.Policy, setting flink.Setting) (score, error) {
	engine, result := c.engine(), score{Name: setting.Name}
	var executors int
	charge := func(s instrumentation.Snapshot) {
		if work := s.Topologies[0].Component("work"); work != nil && len(work.Executors) > 0 {
			executors = len(work.Executors)
		}
		if engine.Elapsed() > c.warmUp {
			nodes := math.Ceil(float64(executors) * tupleCost.Seconds() / workCost.Seconds() / cores)
			result.NodeHours += min(nodes, machines) * c.interval.Hours()
		}
	}
	if err := flink.Run(context.Background(), autoscaler, engine, c.warmUp+c.length, setting.Keys, charge); err != nil {
		return score{}, err
	}
	s := engine.Scores()["job"]
	result.Restarts, result.Missed = s.Restarts, s.Violation
	return result, nil
}

func (c *course) engine() *sim.Engine {
	cluster := sim.Cluster{
		Duration:     c.warmUp + c.length,
		WarmUp:       c.warmUp,
		Interval:     c.interval,
		Seed:         1,
		Noise:        noise,
		RestartPause: pause,
	}
	stage := func(name string, cost time.Duration, inputs ...string) sim.Component {
		return sim.Component{
			Name: name, Inputs: inputs, Executors: c.firstSize(cost), Cost: cost,
			CPU: 1, Selectivity: 1, Grouping: sim.Grouping(instrumentation.Shuffle),
		}
	}
	job := sim.Topology{
		Name: "job", Workers: 1, MaxPending: 1000, Load: c.rates, Goal: instrumentation.Goal{BacklogAge: maxBacklogAge},
		Components: []sim.Component{
			stage("source", sourceCost), stage("work", workCost, "source"), stage("count", countCost, "work"),
		},
	}
	return sim.New(cluster, []sim.Topology{job}, time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC))
}
