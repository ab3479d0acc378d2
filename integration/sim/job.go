package sim

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// job is a running topology.
type job struct {
	Topology
	id     string
	stages []*stage
	spouts []*spout
	edges  []instrumentation.Edge
	faults faultSchedule
	// nodes holds the node of each worker.
	nodes     []int
	processes []process
	live      bool
	jvmWarmUp time.Duration
	extra     extraWorkers
	// Arrivals have a stream of their own, so that every policy meets the same load.
	arrivals, noise, queueNoise *rand.Rand

	// up is when the executors started, or will. rebalancing tells why they are down.
	up          time.Duration
	rebalancing bool
	inactive    bool
	// overfull is a worker whose tasks do not fit its heap, or -1.
	overfull int
	crashes  crashLog
	// since is when the present window began.
	since   time.Duration
	latency latencySum
	score   Score
}

type stage struct {
	// Component is as the faults in force make it, and written as it is without them.
	Component
	written Component
	// failing is the share of its tuples that fail, and flushing that of its time which a timer takes.
	failing, flushing float64

	inputs    []*stage
	executors []executor
	// perSpout is the stage's input for each tuple of each spout.
	perSpout []float64

	// capacity and rate are in input tuples per second, in the present step.
	capacity, rate float64
	// limits is set while the stage holds a spout back, and queue is what waits for it then.
	limits bool
	queue  float64
	// starved is the worker whose cores it is short of, if that is why.
	starved *process
	// width is zero unless one is in force.
	width int
	// perExtraWorker is zero unless the stage is spread.
	perExtraWorker int
	// path is the slowest way from a spout through this stage.
	path delay
	// frozen is what was last shown of the stage, at shownAt.
	frozen  instrumentation.Component
	shownAt time.Duration
}

type executor struct {
	firstTask, tasks, worker int
	// share is its part of the stage's input. heldBack is the part of an even share that it does not get yet.
	share, heldBack float64
	// cost and cpu are seconds per tuple, in the present step.
	cost, cpu float64
	// The totals of the present window.
	tuples, useful, cpuUsed, throttled float64
}

type spout struct {
	*stage
	load Load
	// stuck is what has come to a partition that cannot be read.
	queue, stuck queue
	// fresh is what arrived in the present step. done is what ends per second, of which a share is succeeding.
	fresh, done, succeeding float64
	// bottleneck is the stage that holds it back, if any does.
	bottleneck *stage
	// gated is set while its intake is what holds it back.
	intake instrumentation.Intake
	gated  bool
	// The totals of the present window.
	offered, emitted, acked, failed, held float64
}

func newJob(t Topology, index int, cluster Cluster) *job {
	seed := cluster.Seed
	j := &job{
		Topology:   t,
		live:       cluster.hasLiveKnobs(),
		jvmWarmUp:  cluster.JVMWarmUp,
		arrivals:   rand.New(rand.NewPCG(uint64(seed), uint64(2*index))),
		noise:      rand.New(rand.NewPCG(uint64(seed), uint64(2*index+1))),
		queueNoise: rand.New(rand.NewPCG(^uint64(seed), uint64(index))),
		// It has been running for long, so its first readings count.
		up: -time.Hour,
	}
	byName := map[string]*stage{}
	for _, c := range t.Components {
		s := &stage{Component: c, written: c}
		s.Executors = c.Started(j.live)
		byName[c.Name] = s
		j.stages = append(j.stages, s)
		if len(c.Inputs) == 0 {
			p := &spout{stage: s, load: t.LoadOf(c.Name)}
			p.fill()
			j.spouts = append(j.spouts, p)
		}
	}
	for _, s := range j.stages {
		for _, name := range s.Inputs {
			from := byName[name]
			s.inputs = append(s.inputs, from)
			j.edges = append(j.edges, instrumentation.Edge{
				From:     name,
				Stream:   stream,
				To:       s.Name,
				Grouping: instrumentation.Grouping(s.Grouping),
			})
		}
	}
	countVisits(j.stages, j.spouts)
	if cluster.Elastic {
		j.makeElastic(t.Components)
	}
	return j
}

// assignTasks starts executors as Storm does: runs of whole tasks, the longer first,
// handed to the workers in turn.
func (j *job) assignTasks() {
	task, turn := 1, 0
	for _, s := range j.stages {
		tasks := max(s.Tasks, s.Executors)
		if s.perExtraWorker > 0 {
			s.executors = j.extra.executorsOf(s, j.Workers, task, turn)
			task, turn = task+tasks, turn+tasks-j.extra.max*s.perExtraWorker
			s.divide()
			continue
		}
		s.executors = make([]executor, s.Executors)
		for i := range s.executors {
			e := &s.executors[i]
			e.firstTask = task
			e.tasks = tasks / s.Executors
			e.worker = turn % j.Workers
			if i < tasks%s.Executors {
				e.tasks++
			}
			task, turn = task+e.tasks, turn+1
		}
		s.divide()
	}
}

func (j *job) running(now time.Duration) bool { return now >= j.up }

// drain finishes the tuples in flight, as far as a rebalance leaves time for that.
func (j *job) drain(pause time.Duration) {
	for _, p := range j.spouts {
		p.queue.ack(min(p.queue.inFlight, p.done*pause.Seconds()))
	}
}

// stop takes the executors down until a time. What is still in flight is read again.
func (j *job) stop(until time.Duration, rebalancing bool) {
	j.up, j.rebalancing = max(j.up, until), rebalancing
	for _, p := range j.spouts {
		p.queue.inFlight = 0
	}
	j.newWindow(j.up)
}

func (j *job) newWindow(since time.Duration) {
	j.since, j.latency = since, latencySum{}
	for _, s := range j.stages {
		for i := range s.executors {
			e := &s.executors[i]
			e.tuples, e.useful, e.cpuUsed, e.throttled = 0, 0, 0, 0
		}
	}
	for _, p := range j.spouts {
		p.offered, p.emitted, p.acked, p.failed, p.held = 0, 0, 0, 0, 0
	}
}

// updateCosts sets each executor's cost and each stage's capacity, given how much each
// node stretches the time spent computing.
func (j *job) updateCosts(now time.Duration) {
	for _, s := range j.stages {
		n := float64(s.active())
		cost := s.Cost.Seconds() * (1 + (s.Contention+s.Coherency*n)*(n-1))
		for i := range s.executors[:s.active()] {
			e := &s.executors[i]
			own := cost
			if i == 0 {
				own *= j.faults.slowness(s, now)
			}
			p := &j.processes[e.worker]
			e.cpu = own * s.CPU * p.cpuOverhead * coldness(now-j.startOf(e.worker), j.jvmWarmUp)
			e.cost = (own*(1-s.CPU) + e.cpu*p.stretch) / (1 - p.gc)
		}
		if s.perExtraWorker > 0 {
			s.avoidSlowExecutors()
		}
		var slowest float64
		for _, e := range s.executors[:s.active()] {
			slowest = max(slowest, e.share*e.cost)
		}
		s.capacity = (1 - s.flushing) / slowest
		if s.RateLimit > 0 {
			s.capacity = min(s.capacity, s.RateLimit)
		}
	}
}

// flow finds the rates at which the spouts' tuples get through. Backpressure
// slows all the spouts behind the most overloaded stage alike, and then the next.
func (j *job) flow(now, step time.Duration) {
	for _, p := range j.spouts {
		p.done, p.bottleneck = 0, nil
		if j.running(now) && !j.inactive && j.overfull < 0 {
			p.done = p.queue.waiting / step.Seconds() / p.succeeding
		}
		if p.done > p.capacity {
			p.done, p.bottleneck = p.capacity, p.stage
		}
		admitted := j.maxAdmitted(p)
		p.gated = p.done > admitted
		if p.gated {
			p.done, p.bottleneck = admitted, nil
		}
	}
	for _, s := range j.stages {
		s.starved = nil
	}
	for {
		var worst *stage
		passes := 1 - 1e-9
		for _, s := range j.stages {
			s.rate = 0
			for i, p := range j.spouts {
				s.rate += s.perSpout[i] * p.done
			}
			if s.rate*passes > s.capacity {
				worst, passes = s, s.capacity/s.rate
			}
		}
		short := -1
		j.tally()
		for w := range j.processes {
			if p := &j.processes[w]; p.used*passes > p.limit {
				short, passes = w, p.limit/p.used
			}
		}
		if short >= 0 {
			worst = j.largestConsumer(short)
			worst.starved = &j.processes[short]
		} else if worst == nil {
			return
		}
		for i, p := range j.spouts {
			if short < 0 && worst.perSpout[i] > 0 || short >= 0 && j.feeds(i, short) {
				p.done, p.bottleneck, p.gated = p.done*passes, worst, false
			}
		}
	}
}

// commit carries out one step at the rates that flow found, and returns the core-seconds used.
func (j *job) commit(now, step time.Duration) (cpu float64) {
	seconds := step.Seconds()
	for _, s := range j.stages {
		s.limits, s.queue = false, 0
	}
	for i, p := range j.spouts {
		before := p.queue.inFlight
		limit := float64(cmp.Or(p.intake.InFlight, j.MaxPending))
		p.queue.ack(p.done * p.succeeding * seconds)
		p.queue.inFlight = 0
		if b := p.bottleneck; b != nil && b != p.stage {
			p.queue.inFlight = min(p.queue.waiting, limit)
			b.queue += p.queue.inFlight * b.perSpout[i]
		}
		if p.bottleneck != nil {
			p.bottleneck.limits = true
		}
		if j.running(now) {
			p.offered += p.fresh
			p.acked += p.done * p.succeeding * seconds
			p.failed += p.done * (1 - p.succeeding) * seconds
			p.emitted += max(0, p.done*seconds+p.queue.inFlight-before)
			if p.queue.inFlight == limit || p.gated {
				p.held += seconds
			}
		}
	}
	for _, s := range j.stages {
		// Executors that wait for an outside system or for a core look busy. Those that wait for a cap do not.
		waiting, withheld, flushing := 1.0, 0.0, 0.0
		if j.running(now) {
			flushing = s.flushing * seconds
		}
		if s.limits && (s.capacity == s.RateLimit || s.starved != nil) {
			waiting = (1 - s.flushing) / math.Max(s.busiest(), 1e-12)
		}
		if s.starved != nil && s.starved.limit == s.starved.Cap {
			waiting, withheld = 1, waiting-1
		}
		for i := range s.executors[:s.active()] {
			e := &s.executors[i]
			tuples := s.rate * e.share * seconds
			e.throttled += tuples * e.cost * withheld
			e.tuples += tuples
			e.useful += tuples*e.cost*waiting + flushing
			e.cpuUsed += tuples*e.cpu + flushing*s.CPU
			cpu += tuples*e.cpu + flushing*s.CPU
		}
	}
	return cpu
}

// busiest returns the greatest useful share of an executor in the present step.
func (s *stage) busiest() (highest float64) {
	for i := range s.executors {
		highest = max(highest, s.rate*s.executors[i].share*s.executors[i].cost)
	}
	return highest
}
