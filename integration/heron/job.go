package heron

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/heron/internal/service"
	"github.com/weir-sidecar/weir/integration/internal/agent"
)

// startTimeout is how long containers may take to start, before they are taken to have no place.
const startTimeout = 3 * time.Minute

// job is what a view remembers of one topology.
type job struct {
	// layout is nil until it has been read. While Heron has no physical plan, it has no stages.
	*layout
	read time.Time
	// err is why the plans could not be read, and metricsErr why the metrics could not.
	err, metricsErr error
	metrics         *metrics
	// starts are by the container's number.
	starts map[int]start
	// getsAcks has the spouts that were seen to emit, and whether each has ever had an answer.
	getsAcks map[string]bool
	// probed stays set once a probe was heard.
	probed bool
	// noPlanSince is since when it has had no physical plan, and missing since when the Tracker has
	// not listed it, or zero.
	noPlanSince, missing time.Time
	// graph is the fingerprint of the last physical plan, and capacity the most that a container was seen to hold.
	graph    string
	capacity load
}

// start is a container's present run. seen is zero if it was under way at the first observation.
type start struct {
	mark string
	seen time.Time
}

func (e *Engine) readLayout(ctx context.Context, a service.Address) (*layout, error) {
	info, err := e.tracker.Info(ctx, a)
	if err != nil {
		return nil, err
	}
	return readLayout(a, info)
}

func (j *job) refresh(ctx context.Context, e *Engine, a service.Address, withMetrics bool) {
	l, err := e.readLayout(ctx, a)
	j.read, j.err = e.options.Now(), err
	if err != nil {
		return
	}
	if j.layout != nil && l.id != "" && l.id != j.id {
		e.owners.Delete(j.id)
		e.calls.forget(j.id)
		*j = job{read: j.read}
	}
	j.noteStarts(l)
	e.owners.Store(l.id, owner{l.Name, l.submitter})
	if l.phase() == instrumentation.Restarting {
		j.metrics, j.metricsErr = nil, nil
	} else if withMetrics && j.metrics.due(j.read) {
		j.metrics, j.metricsErr = readMetrics(ctx, e.tracker, l, j.read)
	}
	if j.metricsErr != nil {
		j.metrics = nil
	}
}

// noteStarts notes which containers have started since the last observation.
func (j *job) noteStarts(l *layout) {
	if l.id == "" && j.layout != nil {
		// Older Trackers know the ID only from the physical plan.
		l.id = j.id
	}
	starts := map[int]start{}
	for _, c := range l.containers {
		starts[c.number] = j.starts[c.number]
		if j.layout == nil {
			starts[c.number] = start{mark: c.start}
		} else if starts[c.number].mark != c.start {
			starts[c.number], j.metrics = start{c.start, j.read}, nil
		}
	}
	if len(l.containers) > 0 {
		// An unknown capacity counts as zero here; checkCapacity reports the error on an update.
		capacity, _ := l.capacity()
		j.noPlanSince = time.Time{}
		j.graph = l.fingerprint()
		j.capacity = j.capacity.max(capacity)
	} else if j.noPlanSince.IsZero() {
		j.noPlanSince = j.read
	}
	j.layout = l
	j.starts = starts
	j.probed = j.probed || l.hooked
}

// describe uses the probes' readings where there are any, and the Tracker's elsewhere.
func (j *job) describe(o Options, heard reports, now time.Time) instrumentation.Topology {
	j.probed = j.probed || len(heard) > 0
	t := instrumentation.Topology{
		ID:          j.id,
		Name:        j.Name,
		Fingerprint: j.graph,
		Phase:       j.phase(),
		Edges:       j.edges,
		Knobs:       o.knobs(j.layout, j.probed),
		StateByTask: j.stateful,
		OnDemand:    true,
		Restart:     instrumentation.RestartCost{Drain: j.drain, Loses: j.loses()},
	}
	for i := range j.stages {
		t.Components = append(t.Components, j.component(&j.stages[i], heard, &t.Latency, now))
	}
	holdSpouts(&t)
	j.noteUntracked(&t)
	if len(j.containers) > 0 {
		t.PerWorker = j.perContainer()
	} else {
		t.Unscheduled = now.Sub(j.noPlanSince) > startTimeout
		if t.Unscheduled {
			t.Notes = append(t.Notes,
				"Not all of its containers have started, so none of it runs. "+
					"Heron takes no update in that state: make room in the cluster, or submit it again.")
		}
	}
	for _, c := range j.containers {
		t.Workers = append(t.Workers, j.worker(c, heard, slices.Contains(t.Knobs, instrumentation.Restart)))
	}
	if t.Phase == instrumentation.Running &&
		!slices.ContainsFunc(t.Components, func(c instrumentation.Component) bool {
			return c.Activity().Coverage > 0
		}) {
		t.Notes = append(t.Notes,
			`The Tracker has its first whole minute three minutes after a start or an update. `+
				`If it is older, ask "weir doctor".`)
	}
	if j.stateful {
		t.Notes = append(t.Notes,
			"It is not resized: its state is stored by task, and an update numbers the tasks anew.")
	}
	silent := j.silentInstances(heard)
	if j.probed && silent > 0 && o.ProbeSocket != "" && t.Phase == instrumentation.Running {
		t.Notes = append(t.Notes,
			fmt.Sprintf("The probes of %d of its instances are not heard, so their readings are the Tracker's.",
				silent))
	}
	return t
}

func (j *job) component(
	s *stage,
	heard reports,
	latency *instrumentation.Histogram,
	now time.Time,
) instrumentation.Component {
	c := instrumentation.Component{Name: s.name, Role: s.role, MaxPending: s.pending * len(s.instances)}
	c.Stateful, c.Single = s.fedBy(keyedGroupings), j.whySingle(s)
	for _, i := range s.instances {
		e, one, sampled := j.tracked(s, i, now)
		if report, isHeard := heard[i.key()]; isHeard {
			e.Uptime = report.Uptime
			e.Reading = report.Reading
			if s.role == instrumentation.Spout {
				e.Reading = report.SpoutReading()
			}
			e.Realtime = report.Realtime
			if r := e.Reading; r != nil && sampled && s.role == instrumentation.Bolt {
				one.addManagers(r)
			}
			nameOutputs(e.Reading, s.name)
			c.Unmeasurable = cmp.Or(c.Unmeasurable, agent.WorksElsewhere(*report.Executor))
			c.Intake.InFlight += report.Intake.InFlight
			if len(report.Latency) > 0 {
				*latency = latency.Merge(report.Latency)
			}
		} else if sampled && one.acksLate() {
			c.Unmeasurable = agent.AcksLate
		}
		// An update restarts all stream managers, though not all instances.
		if seen := j.starts[i.container].seen; !seen.IsZero() {
			e.Uptime = instrumentation.Known(min(e.Uptime.Or(now.Sub(seen)), now.Sub(seen)))
		}
		c.Executors = append(c.Executors, e)
	}
	return c
}

// tracked returns an instance as the Tracker shows it.
func (j *job) tracked(s *stage, i instance, now time.Time) (e instrumentation.Executor, one sample, sampled bool) {
	e = instrumentation.Executor{FirstTask: i.task, LastTask: i.task, Worker: workerID(i.container)}
	if j.metrics == nil {
		return e, one, false
	}
	if started, known := startedBy(j.metrics.series[i.id][uptimeMetric], j.metrics.read); known {
		e.Uptime = instrumentation.Known(now.Sub(started))
	}
	one, sampled = j.metrics.sampleOf(s, i)
	if !sampled || one.start.Before(j.starts[i.container].seen) {
		return e, one, false
	}
	e.Reading = one.reading(now)
	return e, one, true
}

// noteUntracked goes by the acks, as nothing shows whether a spout gives its tuples message ids.
func (j *job) noteUntracked(t *instrumentation.Topology) {
	if j.getsAcks == nil {
		j.getsAcks = map[string]bool{}
	}
	for _, c := range t.Components {
		if c.Role != instrumentation.Spout || !j.acked {
			continue
		}
		if a := c.Activity(); a.Out+a.Acked+a.Failed > 0 {
			j.getsAcks[c.Name] = j.getsAcks[c.Name] || a.Acked+a.Failed > 0
		}
		if answered, emits := j.getsAcks[c.Name]; emits && !answered {
			t.Restart.Loses = append(t.Restart.Loses, "the tuples in flight from "+c.Name+", which gets no acks")
		}
	}
}

func nameOutputs(r *instrumentation.Reading, component string) {
	for n := 0; r != nil && n < len(r.Out); n++ {
		r.Out[n].Component = component
	}
}

// holdSpouts fills in what no spout reports: any backpressure stops them all. Without any they
// may still be at their limit on pending tuples, so it then stays unknown.
func holdSpouts(t *instrumentation.Topology) {
	const noise = 0.05
	var blocked float64
	var spouts []*instrumentation.Reading
	for _, c := range t.Components {
		for _, e := range c.Executors {
			if r := e.Reading; r != nil && c.Role == instrumentation.Spout {
				spouts = append(spouts, r)
			} else if r != nil {
				blocked += r.Blocking.Or(0)
			}
		}
	}
	for _, r := range spouts {
		if _, measured := r.Blocked.Get(); !measured && blocked > noise {
			r.Blocked = instrumentation.Known(min(blocked, 1))
		}
	}
}

func (j *job) instances() (all []instance) {
	for _, s := range j.stages {
		all = append(all, s.instances...)
	}
	return all
}

func (j *job) silentInstances(heard reports) int {
	return len(slices.DeleteFunc(j.instances(), func(i instance) bool { return heard[i.key()].Executor != nil }))
}

// worker leaves out the CPU of the container's managers, which have no probe.
func (j *job) worker(c container, heard reports, restartable bool) instrumentation.Worker {
	w := instrumentation.Worker{ID: workerID(c.number), Node: nodeID(j.Name, c.number), Restartable: restartable}
	var processes []*collector.Worker
	var cpu float64
	allHeard := true
	for _, i := range j.instances() {
		switch p := heard[i.key()].process; {
		case i.container != c.number || slices.Contains(processes, p):
		case p == nil:
			cpu, allHeard = math.NaN(), false
		default:
			processes = append(processes, p)
			cpu += p.CPU.Or(math.NaN())
		}
	}
	w.Memory = worstHeap(processes, allHeard)
	for _, p := range processes {
		w.PID = processes[0].PID
		w.CPU = known(cpu)
		w.Helpers = cmp.Or(w.Helpers, p.Helpers)
		w.Allotment = instrumentation.Allotment{
			Cap:    max(w.Allotment.Cap, p.Allotment.Cap),
			Weight: max(w.Allotment.Weight, p.Allotment.Weight),
			Cause:  cmp.Or(w.Allotment.Cause, p.Allotment.Cause),
		}
	}
	return w
}
