package offline

import (
	"context"
	"maps"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
)

// SimulatedRun is one policy's result.
type SimulatedRun struct {
	Policy string `json:"policy"`
	Score
	// NodeHours counts each node while it holds a worker.
	NodeHours float64 `json:"node_hours"`
	// Utilization is the share of the nodes' cores that was used.
	Utilization instrumentation.Maybe[float64] `json:"utilization"`
	Classes     map[string]*ClassScore         `json:"classes"`
	Topologies  map[string]TopologyScore       `json:"topologies"`
	Decisions   []SimulatedDecision            `json:"decisions"`
}

// Score is what a run cost, and how well it kept the goal.
type Score struct {
	Restarts      int     `json:"restarts"`
	ExecutorHours float64 `json:"executor_hours"`
	CoreHours     float64 `json:"core_hours"`
	WorkerHours   float64 `json:"worker_hours"`
	Stopped       float64 `json:"stopped_seconds"`
	Violation     float64 `json:"violation_seconds"`
	PeakBacklog   float64 `json:"peak_backlog"`
}

// TopologyScore is one topology's part of a run, with its final sizes.
type TopologyScore struct {
	Score
	Executors map[string]int `json:"executors"`
	Workers   int            `json:"workers"`
}

// ClassScore sums up the topologies of a class. Latencies include the wait at the source.
type ClassScore struct {
	Topologies  int     `json:"topologies"`
	Violation   float64 `json:"violation_seconds"`
	MeanLatency float64 `json:"mean_latency_ms"`
	LateShare   float64 `json:"late_share"`

	tuples, late, waited float64
}

func (run *SimulatedRun) addToClass(s sim.ClassScore) {
	if run.Classes[s.Name] == nil {
		run.Classes[s.Name] = &ClassScore{}
	}
	c := run.Classes[s.Name]
	c.Topologies++
	c.Violation += s.Violation.Seconds()
	c.tuples += s.Tuples
	c.late += s.Late
	c.waited += s.TupleSeconds
	c.MeanLatency = 1000 * c.waited / max(c.tuples, 1)
	c.LateShare = c.late / max(c.tuples, 1)
}

// SimulatedDecision is a change, or the first of a series of holds. At is in seconds since the start.
type SimulatedDecision struct {
	At       float64      `json:"at"`
	Topology string       `json:"topology"`
	Reason   string       `json:"reason"`
	Text     string       `json:"text"`
	Targets  []api.Target `json:"targets"`
}

func newSimulation(s *scenario.Scenario, c Candidate) (*sim.Engine, *sidecar.Sidecar, error) {
	engine := sim.New(s.Cluster, s.Topologies, scenario.Start)
	options := sidecar.Options{Config: config.Default(), Engine: engine}
	options.Config.Interval, options.Config.Topologies = s.Cluster.Interval, slices.Clone(s.Entries)
	options.Config.RestartsAtOnce, options.Config.Classes = s.RestartsAtOnce, s.Classes
	c.assignTo(&options)
	loop, err := sidecar.New(options)
	return engine, loop, err
}

// Simulate runs a scenario to its end. After each cycle it calls observe, with the share that is done.
func Simulate(
	ctx context.Context, s *scenario.Scenario, c Candidate, observe func(status api.Status, done float64),
) (SimulatedRun, error) {
	engine, loop, err := newSimulation(s, c)
	if err != nil {
		return SimulatedRun{}, err
	}

	run := SimulatedRun{
		Policy:     c.Label,
		Classes:    map[string]*ClassScore{},
		Topologies: map[string]TopologyScore{},
		Decisions:  []SimulatedDecision{},
	}
	reasons := map[string]string{}
	err = loop.Drive(ctx, func(status api.Status) bool {
		for _, t := range s.Topologies {
			// Holds for the same reason are folded into the first.
			if d := status.Topologies[t.Name].Decision; d.Reason != reasons[t.Name] || len(d.Targets) > 0 {
				reasons[t.Name] = d.Reason
				run.Decisions = append(
					run.Decisions,
					SimulatedDecision{d.At.Sub(scenario.Start).Seconds(), t.Name, d.Reason, d.Text, d.Targets},
				)
			}
		}
		observe(status, float64(engine.Elapsed())/float64(s.Cluster.Duration))
		return engine.Elapsed() < s.Cluster.Duration
	})
	if err != nil {
		return run, err
	}
	run.addScores(engine.Scores(), s.Cluster)
	run.NodeHours = engine.NodeHours()
	return run, nil
}

func (run *SimulatedRun) addScores(scores map[string]sim.Score, cluster sim.Cluster) {
	// In order, since sums of floating-point numbers depend on it.
	for _, name := range slices.Sorted(maps.Keys(scores)) {
		score := scores[name]
		own := Score{
			Restarts: score.Restarts, ExecutorHours: score.ExecutorHours, CoreHours: score.CoreHours,
			WorkerHours: score.WorkerHours, Stopped: score.Stopped.Seconds(),
			Violation: score.Violation.Seconds(), PeakBacklog: score.PeakBacklog,
		}
		run.Topologies[name] = TopologyScore{own, score.Executors, score.Workers}
		run.Restarts += own.Restarts
		run.ExecutorHours += own.ExecutorHours
		run.CoreHours += own.CoreHours
		run.WorkerHours += own.WorkerHours
		run.Stopped += own.Stopped
		run.Violation += own.Violation
		run.PeakBacklog = max(run.PeakBacklog, own.PeakBacklog)
		if score.Class.Name != "" {
			run.addToClass(score.Class)
		}
	}
	if n := cluster.Nodes; n != nil {
		available := float64(n.Count) * n.Cores * (cluster.Duration - cluster.WarmUp).Hours()
		run.Utilization = instrumentation.Known(run.CoreHours / available)
	}
}
