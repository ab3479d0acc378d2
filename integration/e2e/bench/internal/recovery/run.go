package recovery

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// A size may be so many times the least, or have so many executors more.
const allowedFactor, allowedExecutors = 1.3, 2

var start = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

// Run is how a policy did.
type Run struct {
	// Cost is the worker-hours or executor-hours of the whole run, and Size the workers or executors at its end.
	Cost     float64
	Size     int
	Missed   time.Duration
	Restarts int
	// MissedAtEnd is for the time that is judged. FallsBehind is set if the backlog grew to a new peak in that.
	MissedAtEnd time.Duration
	FallsBehind bool
}

func (r Run) String() string {
	return fmt.Sprintf("ends at %d with %s missed; in all %.1f h, %s missed, %d restarts",
		r.Size, r.MissedAtEnd, r.Cost, r.Missed, r.Restarts)
}

// Beats reports whether it is better than another in both cost and missed time.
func (r Run) Beats(other Run) bool { return r.Cost < other.Cost && r.Missed < other.Missed }

// HasRecovered reports whether a run ends with the goal held, and at close to the least size.
func (s *Scenario) HasRecovered(r Run, least int) bool {
	isClose := float64(r.Size) <= allowedFactor*float64(least) ||
		!s.CountsWorkers() && r.Size <= least+allowedExecutors
	return r.MissedAtEnd == 0 && isClose
}

// Run takes a new policy through the real loop and guard, with Weir's defaults. It writes each new decision to a log.
func (s *Scenario) Run(ctx context.Context, policy plugins.Policy, log io.Writer) (Run, error) {
	e, c, entry := sim.New(s.Cluster, []sim.Topology{s.Job}, start), config.Default(), config.DefaultTopology("job")
	entry.Mode, entry.Policy, entry.Drain = config.Apply, policy.Describe().Name, new(s.Cluster.RestartPause)
	entry.Goal.BacklogAge = s.Job.Goal.BacklogAge
	c.Interval, c.Topologies = s.Cluster.Interval, []config.Topology{entry}
	loop, err := sidecar.New(sidecar.Options{Config: c, Engine: e, Builtins: []plugins.Policy{policy}, InProcess: true})
	if err != nil {
		return Run{}, err
	}
	var before sim.Score
	var reason string
	err = loop.Drive(ctx, func(status api.Status) bool {
		if d := status.Topologies["job"].Decision; d.Reason != reason || len(d.Targets) > 0 {
			reason = d.Reason
			fmt.Fprintf(log, "%s [%s] %s\n", e.Elapsed(), d.Reason, d.Text)
		}
		if left := s.Cluster.Duration - e.Elapsed(); left >= judgedTime && left < judgedTime+c.Interval {
			before = e.Scores()["job"]
		}
		if e.Elapsed() >= s.Cluster.Duration {
			fmt.Fprintf(log, "%s\n", status.Topologies["job"].Details)
		}
		return e.Elapsed() < s.Cluster.Duration
	})
	score := e.Scores()["job"]
	r := Run{
		Cost: score.WorkerHours, Size: score.Workers, Missed: score.Violation, Restarts: score.Restarts,
		MissedAtEnd: score.Violation - before.Violation,
	}
	r.FallsBehind = r.MissedAtEnd > judgedTime/2 && score.PeakBacklog > before.PeakBacklog
	if !s.CountsWorkers() {
		r.Cost, r.Size = score.ExecutorHours, 0
		for _, executors := range score.Executors {
			r.Size += executors
		}
	}
	return r, err
}
