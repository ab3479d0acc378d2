package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const maxStep = time.Second

// Engine implements the sidecar's engine contract, [engine.Holder] and [engine.Capper].
type Engine struct {
	cluster   Cluster
	start     time.Time
	now       time.Duration
	jobs      []*job
	byID      map[string]*job
	nodes     []node
	nodeHours float64
	// wallClock is nil unless the engine runs in real time.
	wallClock func() time.Time

	held, capped atomic.Pointer[[]engine.Holding]
}

// New returns an engine whose clock begins at start. The scenario must be valid,
// with each component listed after its inputs.
func New(cluster Cluster, topologies []Topology, start time.Time) *Engine {
	nodes := 1
	if cluster.Nodes != nil {
		nodes = cluster.Nodes.Count
	}
	e := &Engine{
		cluster: cluster,
		start:   start,
		byID:    map[string]*job{},
		nodes:   slices.Repeat([]node{{crowding: 1}}, nodes),
	}
	for i, t := range topologies {
		j := newJob(t, i, cluster)
		j.faults = faultsOf(cluster, t.Name)
		e.place(j)
		// Each start is a new deployment to a journal that has seen an earlier one.
		j.id = fmt.Sprintf("%s-%d", t.Name, start.Unix())
		e.jobs = append(e.jobs, j)
		e.byID[j.id] = j
	}
	return e
}

// place deals a job's workers out to the nodes in turn, beginning with the emptiest, as Storm's default scheduler does.
func (e *Engine) place(j *job) {
	for _, node := range j.nodes {
		e.nodes[node].workers--
	}
	order := make([]int, len(e.nodes))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(e.nodes[a].workers, e.nodes[b].workers) })
	j.nodes = j.nodes[:0]
	for w := range j.Workers {
		node := order[w%len(order)]
		j.nodes = append(j.nodes, node)
		e.nodes[node].workers++
	}
	j.processes = make([]process, j.Workers)
	for range j.extra.opensAt {
		e.placeExtraWorker(j)
	}
	j.assignTasks()
	j.fillHeaps()
}

// Capabilities declares the knobs.
func (e *Engine) Capabilities() engine.Capabilities { return Capabilities() }

// Capabilities are those of any Engine. Those that restart nothing take [Cluster.LiveKnobs].
func Capabilities() engine.Capabilities {
	const fluid = "it models no threads"
	return engine.Capabilities{
		Name: "the simulator",
		Knobs: []instrumentation.Knob{
			instrumentation.Executors,
			instrumentation.Workers,
			instrumentation.ExtraWorkers,
			instrumentation.Restart,
			instrumentation.Active,
			instrumentation.Width,
			instrumentation.Rate,
			instrumentation.InFlight,
			instrumentation.Cap,
			instrumentation.Weight,
		},
		Reasons: map[instrumentation.Knob]string{instrumentation.Priority: fluid, instrumentation.Placement: fluid},
	}
}

// Elapsed returns how far the clock has moved.
func (e *Engine) Elapsed() time.Duration { return e.now }

// FollowClock has the engine run in real time: each Observe makes up for the intervals that its caller has missed.
func (e *Engine) FollowClock(now func() time.Time) { e.wallClock = now }

// intervalsDue returns how many intervals an Observe covers.
func (e *Engine) intervalsDue() time.Duration {
	if e.wallClock == nil {
		return 1
	}
	// Round drops the monotonic reading, which stands still while the machine is suspended.
	now := e.wallClock().Round(0)
	if e.now == 0 {
		// The first interval ends now, however long the caller took to start.
		e.start = now.Add(-e.cluster.Interval)
	}
	return max(1, (now.Sub(e.start)-e.now)/e.cluster.Interval)
}

// Observe moves the clock on by one interval, or all that are due, and describes what happened meanwhile.
func (e *Engine) Observe(ctx context.Context) (instrumentation.Snapshot, error) {
	e.steer()
	end := e.now + e.intervalsDue()*e.cluster.Interval
	for e.now < end {
		if err := ctx.Err(); err != nil {
			return instrumentation.Snapshot{}, err
		}
		step := min(maxStep, end-e.now)
		for _, j := range e.jobs {
			// A pause need not be whole seconds.
			if !j.running(e.now) {
				step = min(step, j.up-e.now)
			}
		}
		e.step(step)
	}
	return e.snapshot(), nil
}

// IsScored reports whether what happens so long after the start counts in the scores.
func (c Cluster) IsScored(elapsed time.Duration) bool {
	return elapsed >= c.WarmUp && elapsed < c.Duration
}

func (e *Engine) scoring() bool { return e.cluster.IsScored(e.now) }

func (e *Engine) step(step time.Duration) {
	end := e.now + step
	for _, j := range e.jobs {
		j.openExtraWorkers(e.now)
		j.extra.easeIn(j.stages, j.Workers, e.now+step/2)
		j.killWorkers(e.now)
		j.crashIfOverfull(e.now, e.cluster.RestartPause)
		applyConditions(j, e.now, step)
		for _, p := range j.spouts {
			p.receive(e.now, step, j.faults.affects(PartitionStuck, p.stage, e.now, end), j.arrivals)
		}
	}
	e.shareCores(func(j *job) {
		j.updateCosts(e.now)
		j.flow(e.now, step)
	})
	for _, j := range e.jobs {
		cpu := j.commit(e.now, step)
		latency := j.delay()
		for _, p := range j.spouts {
			j.latency.add(latency, p.done*p.succeeding*step.Seconds())
		}
		if e.scoring() {
			j.keepScore(end, step, cpu, latency)
		}
	}
	if e.scoring() {
		e.countNodes(step)
	}
	e.now = end
}

// Apply restarts a topology at its new sizes, or one of its workers. Or it changes the extra workers,
// or starts or stops the spouts.
func (e *Engine) Apply(ctx context.Context, change engine.Change) (err error) {
	j := e.byID[change.Topology]
	switch {
	case j == nil:
		return engine.ErrGone
	case j.rebalancing && !j.running(e.now):
		return fmt.Errorf("%w: it is restarting", engine.ErrOutdated)
	case len(change.Targets) == 0:
		return errors.New("a change without targets would restart the topology for nothing")
	}
	if change.Confirm != nil {
		if err := change.Confirm(ctx); err != nil {
			return err
		}
	}
	switch {
	case len(change.Targets) == 1 && change.Targets[0].Knob == instrumentation.Active:
		j.inactive = change.Targets[0].To == 0
		return nil
	case len(change.Targets) == 1 && change.Targets[0].Knob == instrumentation.ExtraWorkers:
		return e.changeExtraWorkers(j, change.Targets[0])
	case len(change.Targets) == 1 && change.Targets[0].Knob == instrumentation.Restart:
		err = e.restartWorker(j, change.Targets[0].Subject)
	default:
		err = e.rebalance(j, change.Targets)
	}
	if err != nil {
		return err
	}
	if e.scoring() {
		j.score.Restarts++
	}
	if j.faults.losesReply(e.now) {
		return engine.ErrOutcomeUnknown
	}
	return nil
}

// restartWorker stops the whole topology, whose tuples in flight soon all wait for that worker.
func (e *Engine) restartWorker(j *job, id string) error {
	for w := range j.nodes {
		if j.workerID(w) == id {
			j.faults.endOnRestart(e.now, j.stages, func(worker int) bool { return worker == w })
			j.stop(e.now+e.cluster.RestartPause, false)
			return nil
		}
	}
	return fmt.Errorf("%w: it has no worker %q", engine.ErrOutdated, id)
}

func (e *Engine) rebalance(j *job, targets []instrumentation.Target) error {
	knobs := make([]*int, len(targets))
	for i, target := range targets {
		var upperBound int
		knobs[i], upperBound = j.knob(target)
		if knobs[i] == nil {
			return fmt.Errorf("there is no knob %q of %q", target.Knob, target.Subject)
		}
		if target.To < 1 || target.To > float64(upperBound) || target.To != math.Trunc(target.To) {
			return fmt.Errorf("there can be 1 to %d %s, not %v", upperBound, target.Knob, target.To)
		}
		if float64(*knobs[i]) != target.From {
			return engine.ErrOutdated
		}
	}
	for i, target := range targets {
		*knobs[i] = int(target.To)
	}
	j.faults.endOnRestart(e.now, j.stages, func(int) bool { return true })
	e.place(j)
	j.drain(e.cluster.RestartPause)
	j.stop(e.now+e.cluster.RestartPause, true)
	return nil
}

// MaxExecutors bounds a component without tasks, and a topology's workers.
const MaxExecutors = 1 << 16

func (j *job) knob(target instrumentation.Target) (value *int, upperBound int) {
	if target.Knob == instrumentation.Workers {
		return &j.Workers, MaxExecutors
	}
	for _, s := range j.stages {
		if target.Knob == instrumentation.Executors && s.Name == target.Subject && s.perExtraWorker == 0 {
			return &s.Executors, cmp.Or(s.Tasks, MaxExecutors)
		}
	}
	return nil, 0
}
