package sim

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const (
	longestStep = time.Second
	// Sharing a node's cores is solved to within this, in at most so many rounds a step.
	sharingTolerance = 0.002
	sharingRounds    = 40
)

// Engine implements the sidecar's engine contract.
type Engine struct {
	cluster Cluster
	start   time.Time
	now     time.Duration
	jobs    []*job
	byID    map[string]*job

	// For each node: how much longer computing takes there than on a core of its
	// own, the cores in use in the present step, and the number of workers.
	stretch, used []float64
	workers       []int
}

// New returns an engine whose clock begins at start. The scenario must be valid,
// with each component listed after its inputs.
func New(cluster Cluster, topologies []Topology, start time.Time) *Engine {
	nodes := 1
	if cluster.Nodes != nil {
		nodes = cluster.Nodes.Count
	}
	e := &Engine{
		cluster: cluster, start: start, byID: map[string]*job{},
		stretch: slices.Repeat([]float64{1}, nodes), used: make([]float64, nodes), workers: make([]int, nodes),
	}
	for i, t := range topologies {
		j := newJob(t, i, cluster.Seed)
		j.faults = faultsOf(cluster, t.Name)
		e.place(j)
		// Each start is a new deployment to a journal that has seen an earlier one.
		j.id = fmt.Sprintf("%s-%d", t.Name, start.Unix())
		e.jobs, e.byID[j.id] = append(e.jobs, j), j
	}
	return e
}

// place puts each of a job's workers on the node that has the fewest.
func (e *Engine) place(j *job) {
	for _, node := range j.nodes {
		e.workers[node]--
	}
	j.nodes = j.nodes[:0]
	for range j.Workers {
		node := slices.Index(e.workers, slices.Min(e.workers))
		j.nodes = append(j.nodes, node)
		e.workers[node]++
	}
	j.deal()
}

// Elapsed returns how far the clock has moved.
func (e *Engine) Elapsed() time.Duration { return e.now }

// Observe moves the clock on by one interval, and describes what happened in it.
func (e *Engine) Observe(ctx context.Context) (in.Snapshot, error) {
	for end := e.now + e.cluster.Interval; e.now < end; {
		if err := ctx.Err(); err != nil {
			return in.Snapshot{}, err
		}
		step := min(longestStep, end-e.now)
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

func (e *Engine) scoring() bool { return e.now >= e.cluster.WarmUp && e.now < e.cluster.Duration }

func (e *Engine) step(step time.Duration) {
	end := e.now + step
	for _, j := range e.jobs {
		j.killWorkers(e.now)
		for _, p := range j.spouts {
			p.fresh = j.Load.arrivals(e.now, step, j.arrivals)
			p.queue.add(p.fresh, e.now, end)
		}
	}
	for round := 1; ; round++ {
		for _, j := range e.jobs {
			j.price(e.now, e.stretch)
			j.flow(e.now, step)
		}
		if round == sharingRounds || e.shareCores() {
			break
		}
	}
	for _, j := range e.jobs {
		cpu := j.commit(e.now, step)
		latency := j.delay()
		for _, p := range j.spouts {
			j.latency.add(latency, p.done*step.Seconds())
		}
		if e.scoring() {
			j.keepScore(end, step, cpu, latency)
		}
	}
	e.now = end
}

// shareCores stretches computing on each node until what runs there fits its
// cores, and reports whether that is settled. Threads with time to spare lose
// only that, much as under the kernel's scheduler.
func (e *Engine) shareCores() (settled bool) {
	if e.cluster.Nodes == nil {
		return true
	}
	clear(e.used)
	for _, j := range e.jobs {
		for _, s := range j.stages {
			for i := range s.executors {
				x := &s.executors[i]
				e.used[j.nodes[x.worker]] += s.rate * x.share * x.cpu
			}
		}
	}
	settled = true
	for node, used := range e.used {
		load := used / e.cluster.Nodes.Cores
		if load > 1+sharingTolerance || load < 1-sharingTolerance && e.stretch[node] > 1 {
			e.stretch[node], settled = max(1, e.stretch[node]*load), false
		}
	}
	return settled
}

// Apply restarts a topology at its new sizes, or one of its workers.
func (e *Engine) Apply(_ context.Context, change engine.Change) (err error) {
	j := e.byID[change.Topology]
	switch {
	case j == nil:
		return engine.ErrGone
	case j.rebalancing && !j.running(e.now):
		return fmt.Errorf("%w: it is restarting", engine.ErrOutdated)
	case len(change.Targets) == 1 && change.Targets[0].Knob == in.Restart:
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
	if j.losesReply(e.now) {
		return engine.ErrOutcomeUnknown
	}
	return nil
}

// restartWorker stops the whole topology, whose tuples in flight soon all wait for that worker.
func (e *Engine) restartWorker(j *job, id string) error {
	for w := range j.nodes {
		if j.workerID(w) == id {
			j.cure(e.now, func(worker int) bool { return worker == w })
			j.stop(e.now+e.cluster.RestartPause, false)
			return nil
		}
	}
	return fmt.Errorf("%w: it has no worker %q", engine.ErrOutdated, id)
}

func (e *Engine) rebalance(j *job, targets []in.Target) error {
	knobs := make([]*int, len(targets))
	for i, target := range targets {
		var most int
		if knobs[i], most = j.knob(target); knobs[i] == nil {
			return fmt.Errorf("there is no knob %q of %q", target.Knob, target.Subject)
		}
		if target.To < 1 || target.To > float64(most) || target.To != math.Trunc(target.To) {
			return fmt.Errorf("there can be 1 to %d %s, not %v", most, target.Knob, target.To)
		}
		if float64(*knobs[i]) != target.From {
			return engine.ErrOutdated
		}
	}
	for i, target := range targets {
		*knobs[i] = int(target.To)
	}
	j.cure(e.now, func(int) bool { return true })
	e.place(j)
	j.drain(e.cluster.RestartPause)
	j.stop(e.now+e.cluster.RestartPause, true)
	return nil
}

// MostExecutors bounds a component without tasks, and a topology's workers.
const MostExecutors = 1 << 16

func (j *job) knob(target in.Target) (value *int, most int) {
	if target.Knob == in.Workers {
		return &j.Workers, MostExecutors
	}
	for _, s := range j.stages {
		if target.Knob == in.Executors && s.Name == target.Subject {
			return &s.Executors, cmp.Or(s.Tasks, MostExecutors)
		}
	}
	return nil, 0
}
