package sim

import (
	"slices"
	"strconv"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

const (
	stream = "default"
	// freeSlots is what each node offers, however many workers it has: only its cores run out.
	freeSlots = 4
)

func nodeID(node int) string { return "node-" + strconv.Itoa(node+1) }

func (j *job) workerID(w int) string { return nodeID(j.nodes[w]) + ":" + strconv.Itoa(w+1) }

// snapshot describes the window that has just ended, and begins the next.
func (e *Engine) snapshot() instrumentation.Snapshot {
	snapshot := instrumentation.Snapshot{
		TakenAt:    e.start.Add(e.now),
		Topologies: make([]instrumentation.Topology, len(e.jobs)),
	}
	used := make([]float64, len(e.nodes))
	for i, j := range e.jobs {
		t := j.describe(e.now, e.cluster)
		j.extra.describe(&t)
		t.Crashes = j.crashes.describe(e.start)
		for w, worker := range t.Workers {
			used[j.nodes[w]] += worker.CPU.Or(0)
		}
		snapshot.Topologies[i] = t
		j.newWindow(max(e.now, j.up))
	}
	for i, own := range e.nodes {
		node := instrumentation.Node{
			ID:        nodeID(i),
			Host:      nodeID(i),
			Machine:   nodeID(i),
			Slots:     own.workers + freeSlots,
			FreeSlots: freeSlots,
		}
		if n := e.cluster.Nodes; n != nil {
			node.Cores = instrumentation.Known(n.Cores)
			node.WorkerCPU = instrumentation.Known(used[i])
			node.IdleCPU = instrumentation.Known(max(0, n.Cores-used[i]))
		}
		snapshot.Nodes = append(snapshot.Nodes, node)
	}
	return snapshot
}

func (j *job) describe(now time.Duration, cluster Cluster) instrumentation.Topology {
	t := instrumentation.Topology{
		ID:          j.id,
		Name:        j.Name,
		Fingerprint: j.Name,
		Phase:       instrumentation.Running,
		Edges:       j.edges,
		Knobs: []instrumentation.Knob{
			instrumentation.Executors,
			instrumentation.Workers,
			instrumentation.Restart,
			instrumentation.Active,
		},
		Restart: instrumentation.RestartCost{Drain: cluster.RestartPause},
		Components: make([]instrumentation.Component,
			len(j.stages)),
		Workers: make([]instrumentation.Worker, j.Workers+j.extra.open),
	}
	if j.live {
		t.Knobs = append(
			t.Knobs,
			instrumentation.Width,
			instrumentation.Rate,
			instrumentation.InFlight,
			instrumentation.Cap,
			instrumentation.Weight,
		)
	}
	if j.rebalancing && !j.running(now) {
		t.Phase = instrumentation.Restarting
	} else if j.inactive {
		t.Phase = instrumentation.Inactive
	}
	for w, node := range j.nodes[:len(t.Workers)] {
		t.Workers[w] = instrumentation.Worker{
			ID:          j.workerID(w),
			Node:        nodeID(node),
			Restartable: true,
			Extra:       w >= j.Workers,
			Allotment:   j.processes[w].Allotment,
		}
	}
	fresh := true
	for i, s := range j.stages {
		c := j.outline(s, t.Workers)
		switch {
		case !j.running(now) || j.faults.affects(MetricsLost, s, j.since, now):
			fresh = false
		case j.faults.affects(MetricsFrozen, s, j.since, now):
			fresh = false
			if s.shownAt > j.up && len(s.frozen.Executors) == len(s.executors) {
				c = aged(s.frozen, now-s.shownAt)
			}
		default:
			for x := range c.Executors {
				c.Executors[x].Uptime = instrumentation.Known(now - j.startOf(s.executors[x].worker))
			}
			if now == j.since || j.faults.affects(CountersReset, s, j.since, now) {
				fresh = false
				break
			}
			j.measure(&c, s, now, cluster.Noise)
			s.frozen, s.shownAt = c, now
		}
		t.Components[i] = c
	}
	if !fresh {
		return t
	}
	t.Latency = j.latency.histogram()
	for w := range t.Workers {
		t.Workers[w].Memory = j.memoryOf(w)
	}
	for i, s := range j.stages {
		for x, e := range s.executors {
			cpu := &t.Workers[e.worker].CPU
			*cpu = instrumentation.Known(cpu.Or(0) + t.Components[i].Executors[x].Reading.CPU.Or(0))
		}
	}
	return t
}

// outline is what is known of a stage without any reading.
func (j *job) outline(s *stage, workers []instrumentation.Worker) instrumentation.Component {
	c := instrumentation.Component{
		Name:      s.Name,
		Role:      instrumentation.Bolt,
		Tasks:     s.Tasks,
		Executors: make([]instrumentation.Executor, len(s.executors)),
	}
	if len(s.inputs) == 0 {
		c.Role = instrumentation.Spout
	}
	if i := slices.IndexFunc(j.spouts, func(p *spout) bool { return p.stage == s }); i >= 0 && j.live {
		c.MaxPending, c.Intake = j.MaxPending, j.spouts[i].intake
	}
	if s.Partitions > 0 {
		c.Source.Partitions = instrumentation.Known(s.Partitions)
	}
	if s.Stateful {
		c.Stateful = "the scenario says that it is stateful"
	}
	c.Spare = s.hasSpares(j.live)
	c.Narrowable = c.Spare && s.isShuffled()
	c.PerExtraWorker = s.perExtraWorker
	for i, e := range s.executors {
		c.Executors[i] = instrumentation.Executor{
			FirstTask: e.firstTask,
			LastTask:  e.firstTask + e.tasks - 1,
			Worker:    workers[e.worker].ID,
			Parked:    i >= s.active(),
		}
	}
	return c
}

func aged(c instrumentation.Component, by time.Duration) instrumentation.Component {
	c.Executors = slices.Clone(c.Executors)
	for i := range c.Executors {
		e := &c.Executors[i]
		older := *e.Reading
		older.Age = by
		e.Reading, e.Uptime = &older, instrumentation.Known(e.Uptime.Or(0)+by)
	}
	return c
}

func (j *job) measure(c *instrumentation.Component, s *stage, now time.Duration, noise float64) {
	window := now - j.since
	seconds := window.Seconds()
	// blur returns a rate as a reading would have it.
	blur := func(total float64) float64 {
		if noise == 0 {
			return total / seconds
		}
		return max(0, total/seconds*(1+noise*j.noise.NormFloat64()))
	}
	var source *spout
	if i := slices.IndexFunc(j.spouts, func(p *spout) bool { return p.stage == s }); i >= 0 {
		source = j.spouts[i]
	}
	if source != nil && !s.Unmetered {
		// Counted in what the spout emits, as they are on Storm.
		c.Source.Offered = instrumentation.Known(blur(source.offered * s.Selectivity))
		c.Source.Backlog = instrumentation.Known(blur(source.backlog() * s.Selectivity * seconds))
		c.Source.BacklogAge = instrumentation.Known(source.backlogAge(now))
	}
	// Each input's part follows from what its sender put out in the window.
	sent, allSent := make([]float64, len(s.inputs)), 0.0
	for i, from := range s.inputs {
		for x := range from.executors {
			sent[i] += from.executors[x].tuples * from.Selectivity
		}
		allSent += sent[i]
	}

	readings, queues := make([]instrumentation.Reading, len(s.executors)), s.queues()
	for x, e := range s.executors {
		r := &readings[x]
		useful := min(blur(e.useful), 1)
		rate := blur(e.tuples)
		blocked := 0.0
		if source != nil {
			blocked, rate = (1-useful)*source.held/seconds, blur(source.emitted*e.share)
			r.Acked = blur(source.acked*e.share) * s.Selectivity
			if source.failed > 0 {
				r.Failed = blur(source.failed*e.share) * s.Selectivity
			}
			r.AtPendingLimit = instrumentation.Known(blocked)
		}
		r.Origin = instrumentation.Exact
		r.Window = window
		r.Queue = instrumentation.Known(max(0, queues[x]*(1+noise*j.queueNoise.NormFloat64())))
		throttled := min(e.throttled/seconds, max(0, 1-useful-blocked))
		r.Useful = instrumentation.Known(useful)
		r.Blocked = instrumentation.Known(blocked)
		r.Idle = instrumentation.Known(max(0, 1-useful-blocked-throttled))
		if j.live {
			r.Throttled = instrumentation.Known(throttled)
			r.ServiceSpread = instrumentation.Known(evenSpread)
			r.ArrivalSpread = instrumentation.Known(j.arrivalSpread(s))
		}
		r.CPU, r.PollingCPU = instrumentation.Known(min(blur(e.cpuUsed), useful)), instrumentation.Known(0.0)
		r.Out = []instrumentation.Flow{{Component: s.Name, Stream: stream, Rate: rate * s.Selectivity}}
		for i, from := range s.inputs {
			r.In = append(r.In, instrumentation.Flow{
				Component: from.Name, Stream: stream, Rate: rate * sent[i] / max(allSent, 1e-300),
			})
		}
		if source == nil {
			hot := 0.0
			if x == 0 && s.HotKey > 0 {
				hot = rate * s.HotKey / e.share
			}
			r.TaskIn = slices.Repeat([]float64{(rate - hot) / float64(e.tasks)}, e.tasks)
			r.TaskIn[0] += hot
		}
		c.Executors[x].Reading = r
	}
}

// queues puts what the stage cannot get through before the executors that set its pace.
// The others have what waits by chance, as in an M/D/1 queue.
func (s *stage) queues() []float64 {
	queues := make([]float64, len(s.executors))
	if len(s.inputs) == 0 {
		return queues
	}
	busiest, pacing := s.busiest(), 0.0
	setsPace := func(e *executor) bool { return s.rate*e.share*e.cost >= busiest*(1-1e-6) }
	for i := range s.executors {
		if setsPace(&s.executors[i]) {
			pacing++
		}
	}
	for i := range s.executors {
		e := &s.executors[i]
		busy := min(s.rate*e.share*e.cost, 0.95)
		queues[i] = busy * busy / (2 * (1 - busy))
		if setsPace(e) {
			queues[i] += s.queue / pacing
		}
	}
	return queues
}
