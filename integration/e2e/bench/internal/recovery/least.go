package recovery

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// LeastSize returns the fewest workers, or executors, that meet the goal at the end of a scenario. It tries fixed
// sizes in the simulator, and so shares no arithmetic with any policy. It is zero if no size keeps up.
func (s *Scenario) LeastSize(ctx context.Context) int {
	cluster, job := s.atItsEnd()
	switch {
	case cluster.Elastic:
		return leastWithExtraWorkers(ctx, cluster, job)
	case cluster.Nodes != nil:
		return leastWorkers(ctx, cluster, job)
	}
	total := 0
	for i := range job.Components {
		least := leastExecutors(ctx, cluster, job, i)
		if least == 0 {
			return 0
		}
		total += least
	}
	return total
}

// atItsEnd returns a short scenario under the highest load of the time that is judged, and the faults that stay.
func (s *Scenario) atItsEnd() (sim.Cluster, sim.Topology) {
	cluster, job, end := s.Cluster, s.Job, s.Cluster.Duration
	cluster.Duration, cluster.WarmUp, cluster.Interval = 7*time.Minute, time.Minute, time.Minute
	cluster.Noise, cluster.JVMWarmUp, cluster.WorkerStart, cluster.Faults = 0, 0, 0, nil
	for _, f := range s.Cluster.Faults {
		if f.At+f.For > end && !f.UntilRestart {
			f.At = 0
			cluster.Faults = append(cluster.Faults, f)
		}
	}
	job.Load = sim.Load{Points: []sim.Point{{Rate: max(job.Load.Rate(end-judgedTime), job.Load.Rate(end))}}}
	job.Components = slices.Clone(job.Components)
	for i := range job.Components {
		job.Components[i].Backlog, job.Components[i].Unmetered = 0, false
	}
	return cluster, job
}

// holds reports whether the goal is met, and the backlog does not grow.
func holds(ctx context.Context, e *sim.Engine, duration time.Duration) bool {
	var least, backlog float64
	for least = math.Inf(1); e.Elapsed() < duration; {
		snapshot, err := e.Observe(ctx)
		if err != nil {
			return false
		}
		backlog = 0
		for _, c := range snapshot.Topologies[0].Components {
			backlog += c.Source.Backlog.Or(0)
		}
		if e.Elapsed() > duration/2 {
			least = min(least, backlog)
		}
	}
	return e.Scores()["job"].Violation == 0 && least < 1
}

func holdsFixed(ctx context.Context, cluster sim.Cluster, job sim.Topology) bool {
	return holds(ctx, sim.New(cluster, []sim.Topology{job}, start), cluster.Duration)
}

// leastExecutors sizes one stage, while the others cost nothing.
func leastExecutors(ctx context.Context, cluster sim.Cluster, job sim.Topology, stage int) int {
	const most = 400
	cluster.Nodes, job.Workers, job.Components = nil, 1, slices.Clone(job.Components)
	for i := range job.Components {
		if c := &job.Components[i]; i != stage {
			c.Cost, c.Executors, c.Flush = time.Nanosecond, 1, sim.Flush{}
		}
	}
	c := &job.Components[stage]
	for c.Executors = 1; c.Executors <= cmp.Or(c.Tasks, most); c.Executors++ {
		if holdsFixed(ctx, cluster, job) {
			return c.Executors
		}
	}
	return 0
}

// leastWorkers tries each number with a few sizes for the stages: the least, and more that divide evenly.
func leastWorkers(ctx context.Context, cluster sim.Cluster, job sim.Topology) int {
	least := make([]int, len(job.Components))
	for i := range least {
		if least[i] = leastExecutors(ctx, cluster, job, i); least[i] == 0 {
			return 0
		}
	}
	for job.Workers = 1; job.Workers <= nodes; job.Workers++ {
		for _, spare := range []float64{1, 1.5, 8} {
			for i := range job.Components {
				c, each := &job.Components[i], math.Ceil(spare*float64(least[i])/float64(job.Workers))
				c.Executors = min(int(each)*job.Workers, cmp.Or(c.Tasks, c.Partitions, sim.MaxExecutors))
			}
			if holdsFixed(ctx, cluster, job) {
				return job.Workers
			}
		}
	}
	return 0
}

// leastWithExtraWorkers leaves the base workers as they were submitted.
func leastWithExtraWorkers(ctx context.Context, cluster sim.Cluster, job sim.Topology) int {
	first, err := sim.New(cluster, []sim.Topology{job}, start).Observe(ctx)
	if err != nil {
		return 0
	}
	t := &first.Topologies[0]
	for extra := 0; extra <= t.Elastic.Max; extra++ {
		e := sim.New(cluster, []sim.Topology{job}, start)
		target := instrumentation.Target{
			Knob: instrumentation.ExtraWorkers, From: float64(t.Elastic.Assigned), To: float64(extra),
		}
		err := e.Apply(ctx, engine.Change{Topology: t.ID, Targets: []instrumentation.Target{target}})
		if err == nil && holds(ctx, e, cluster.Duration) {
			return t.BaseWorkers() + extra
		}
	}
	return 0
}
