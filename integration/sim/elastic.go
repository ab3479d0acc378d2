package sim

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// These are the installer's on Storm.
const maxExtraWorkers, usualPerWorker = 64, 4

// As with the probe, a new worker begins with firstShare of its tuples, and has them all after easingTime.
const firstShare, easingTime = 0.1, 3 * time.Second

// extraWorkers are those of one job. They follow its base workers in job.nodes.
type extraWorkers struct {
	max int
	// opensAt is when each of those that are assigned gets tuples, and open is how many do.
	opensAt []time.Duration
	open    int
}

// ElasticTasks returns the tasks that a component has in an elastic scenario, of a topology with so many workers.
func (c Component) ElasticTasks(workers int) int {
	if c.Tasks > 0 || !c.maySpread() {
		return c.Tasks
	}
	return min(c.perWorkerAt(workers)*(workers+maxExtraWorkers), MaxExecutors)
}

func (c Component) maySpread() bool { return len(c.Inputs) > 0 && c.isShuffled() && !c.Stateful }

func (c Component) perWorkerAt(workers int) int {
	return max(usualPerWorker, (c.Executors+workers-1)/workers)
}

// makeElastic divides the job's workers into base and extra ones, and its shuffled stages' tasks among them.
func (j *job) makeElastic(written []Component) {
	workers, base := j.Workers, fewestBaseWorkers(j.Topology, j.stages)
	for i, s := range j.stages {
		if c := written[i]; c.maySpread() {
			s.Tasks = c.ElasticTasks(workers)
			s.Executors = s.Tasks
			j.extra.max = max(j.extra.max, s.Tasks/c.perWorkerAt(workers)-base, workers-base, 1)
		}
	}
	j.extra.max = min(j.extra.max, maxExtraWorkers)
	atStart := min(workers-base, j.extra.max)
	for i, s := range j.stages {
		if s.maySpread() {
			s.perExtraWorker = s.Tasks / (workers - atStart + j.extra.max)
			// It starts with no fewer executors than were written.
			if toCome := j.extra.max - atStart; toCome > 0 {
				s.perExtraWorker = min(s.perExtraWorker, (s.Tasks-written[i].Executors)/toCome)
			}
		}
	}
	if !slices.ContainsFunc(j.stages, func(s *stage) bool { return s.perExtraWorker > 0 }) {
		j.extra.max = 0
		return
	}
	j.Workers, j.extra.open = workers-atStart, atStart
	j.extra.opensAt = slices.Repeat([]time.Duration{j.up}, atStart)
}

// fewestBaseWorkers gives the stages that cannot be spread their share of the workers, by CPU and by memory.
func fewestBaseWorkers(t Topology, stages []*stage) int {
	var cpu, baseCPU, baseMB float64
	for _, s := range stages {
		var own float64
		for _, tuples := range s.perSpout {
			own += tuples * s.Cost.Seconds() * s.CPU
		}
		cpu += own
		if !s.maySpread() {
			baseCPU += own
			baseMB += float64(max(s.Tasks, s.Executors)) * s.MemoryMB
		}
	}
	needed := float64(t.Workers) * baseCPU / cmp.Or(cpu, 1)
	if t.WorkerHeapMB > 0 {
		needed = max(needed, baseMB/(easyHeapShare*t.WorkerHeapMB/2))
	}
	return min(max(int(math.Ceil(needed)), 1), t.Workers)
}

// executorsOf returns those of a spread stage that are up, one from each worker in turn, as a width takes them.
func (x *extraWorkers) executorsOf(s *stage, base, firstTask, turn int) (list []executor) {
	inBase := s.Tasks - x.max*s.perExtraWorker
	byWorker := make([][]executor, base+x.open)
	for i := range inBase + x.open*s.perExtraWorker {
		worker := (turn + i) % base
		if i >= inBase {
			worker = base + (i-inBase)/s.perExtraWorker
		}
		byWorker[worker] = append(byWorker[worker], executor{firstTask: firstTask + i, tasks: 1, worker: worker})
	}
	for round := range max(inBase, s.perExtraWorker) {
		for _, own := range byWorker {
			if round < len(own) {
				list = append(list, own[round])
			}
		}
	}
	return list
}

// placeExtraWorker picks a node with few of the job's workers, and then with few of any.
func (e *Engine) placeExtraWorker(j *job) {
	own := make([]int, len(e.nodes))
	for _, node := range j.nodes {
		own[node]++
	}
	best := 0
	for node := range e.nodes {
		if cmp.Or(own[node]-own[best], e.nodes[node].workers-e.nodes[best].workers) < 0 {
			best = node
		}
	}
	e.nodes[best].workers++
	j.nodes, j.processes = append(j.nodes, best), append(j.processes, process{})
}

// changeExtraWorkers removes workers at once, and adds those that open later.
func (e *Engine) changeExtraWorkers(j *job, target instrumentation.Target) error {
	count := int(target.To)
	if j.extra.max == 0 || count < 0 || count > j.extra.max {
		return fmt.Errorf("there can be 0 to %d extra workers, not %v", j.extra.max, target.To)
	}
	if float64(len(j.extra.opensAt)) != target.From {
		return engine.ErrOutdated
	}
	for len(j.extra.opensAt) < count {
		j.extra.opensAt = append(j.extra.opensAt, e.now+e.cluster.WorkerStart)
		e.placeExtraWorker(j)
	}
	kept := j.Workers + count
	for _, node := range j.nodes[kept:] {
		e.nodes[node].workers--
	}
	j.nodes, j.processes, j.extra.opensAt = j.nodes[:kept], j.processes[:kept], j.extra.opensAt[:count]
	j.openExtraWorkers(e.now)
	return nil
}

// openExtraWorkers gives tuples to those that have started. The executors that stay keep their totals.
func (j *job) openExtraWorkers(now time.Duration) {
	open := 0
	for open < len(j.extra.opensAt) && j.extra.opensAt[open] <= now {
		open++
	}
	if open == j.extra.open {
		return
	}
	before := map[int]executor{}
	for _, s := range j.stages {
		for _, e := range s.executors {
			before[e.firstTask] = e
		}
	}
	j.extra.open = open
	j.assignTasks()
	for _, s := range j.stages {
		for i, e := range s.executors {
			s.executors[i] = cmp.Or(before[e.firstTask], e)
		}
		s.divide()
	}
	j.fillHeaps()
}

// easeIn holds back a part of the share of each new worker's executors, for a step whose middle is at some time.
func (x *extraWorkers) easeIn(stages []*stage, base int, at time.Duration) {
	for _, s := range stages {
		changed := false
		for i := range s.executors {
			if e := &s.executors[i]; e.worker >= base {
				age := at - x.opensAt[e.worker-base]
				heldBack := (1 - firstShare) * max(0, 1-age.Seconds()/easingTime.Seconds())
				changed, e.heldBack = changed || heldBack != e.heldBack, heldBack
			}
		}
		if changed {
			s.divide()
		}
	}
}

// startOf returns when a worker's executors started.
func (j *job) startOf(worker int) time.Duration {
	if worker < j.Workers {
		return j.up
	}
	return max(j.up, j.extra.opensAt[worker-j.Workers])
}

// describe is the last step of a description, as it puts the executors in the order of their tasks.
func (x *extraWorkers) describe(t *instrumentation.Topology) {
	if x.max == 0 {
		return
	}
	t.Elastic = instrumentation.Elastic{Max: x.max, Assigned: len(x.opensAt)}
	t.Knobs = append(t.Knobs, instrumentation.ExtraWorkers)
	byTask := func(a, b instrumentation.Executor) int { return a.FirstTask - b.FirstTask }
	for i := range t.Components {
		t.Components[i].Executors = slices.SortedFunc(slices.Values(t.Components[i].Executors), byTask)
	}
}
