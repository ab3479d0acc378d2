package storm

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// topology is what the engine remembers of one topology between cycles.
type topology struct {
	*topologySpec
	// These four are of the latest observation. uptime is the youngest executor's, or zero unless all run.
	name, id string
	sizes    engine.Submission
	uptime   time.Duration
	beats    map[place]*heartbeats
	// heard and positions are of the latest observation, the latter by spout.
	heard      map[slot]*collector.Worker
	positions  map[string][]engine.Position
	batchSizes batchSizes
	// watchesDrain is set if every worker's probe is heard, and would report on a drain.
	// tracksTuples is set if every tuple is acked.
	watchesDrain, tracksTuples bool
	// latency is the longest of the spouts' times from emit to ack, or zero.
	latency time.Duration
	// worksElsewhere is set if some component may have work in hand while its executors are idle.
	worksElsewhere bool
	// stateless names the stages whose keys may move.
	stateless []string
	// These last as long as the deployment, though its spec may be read anew.
	serializationResults serializationResults
	leftovers            leftovers
}

// withSpecOf returns what is remembered, unless that is nothing or of another spec. It is nil for one never read.
func (t *topology) withSpecOf(e *cacheEntry) *topology {
	if e.topologySpec == nil || t != nil && t.topologySpec == e.topologySpec {
		return t
	}
	if t == nil {
		return &topology{
			topologySpec:         e.topologySpec,
			serializationResults: serializationResults{},
			leftovers:            leftovers{},
		}
	}
	return &topology{topologySpec: e.topologySpec, serializationResults: t.serializationResults, leftovers: t.leftovers}
}

// slot is where a worker runs, and place where an executor does.
type slot struct {
	host string
	port int
}

func (s slot) String() string { return net.JoinHostPort(s.host, strconv.Itoa(s.port)) }

type place struct {
	slot
	firstTask, lastTask int
}

func placeOf(e nimbus.Executor) place { return place{slot{e.Host, e.Port}, e.FirstTask, e.LastTask} }

// assignment is the executors of one worker, by their first tasks.
type assignment struct {
	slot
	id        string
	executors []*nimbus.Executor
}

func assignmentsOf(info nimbus.Info) (workers []assignment) {
	index := map[slot]int{}
	for i := range info.Executors {
		s := placeOf(info.Executors[i]).slot
		if _, known := index[s]; !known {
			index[s] = len(workers)
			workers = append(workers, assignment{slot: s, id: s.String()})
		}
		workers[index[s]].executors = append(workers[index[s]].executors, &info.Executors[i])
	}
	slices.SortFunc(workers, func(a, b assignment) int { return strings.Compare(a.id, b.id) })
	return workers
}

func (a assignment) holds(e collector.Executor) bool {
	i, found := slices.BinarySearchFunc(a.executors, e.FirstTask, func(assigned *nimbus.Executor, first int) int {
		return assigned.FirstTask - first
	})
	return found && a.executors[i].LastTask == e.LastTask
}

// report finds the worker's. It must list exactly that worker's executors: after a rebalance,
// the old worker goes on reporting from the same port until its supervisor stops it. If it was
// moved to the same port of another host, the younger one is its successor.
func (a assignment) report(reports []*collector.Worker) (found *collector.Worker) {
	for _, r := range reports {
		fits := r.Port == a.port && len(r.Executors) == len(a.executors) &&
			!slices.ContainsFunc(r.Executors, func(e collector.Executor) bool { return !a.holds(e) })
		if fits && (found == nil || r.Executors[0].Uptime.Or(0) < found.Executors[0].Uptime.Or(0)) {
			found = r
		}
	}
	return found
}

func (t *topology) describe(
	e *cacheEntry,
	reports []*collector.Worker,
	cluster clusterSettings,
	now time.Time,
) instrumentation.Topology {
	layout := t.elastic.divide(e.assignments)
	info, assignments := e.info, layout.working(reports)
	t.heard = make(map[slot]*collector.Worker, len(assignments))
	t.positions = map[string][]engine.Position{}
	out := instrumentation.Topology{
		ID:          info.ID,
		Name:        info.Name,
		Fingerprint: t.fingerprint,
		StateByTask: t.stateByTask,
		Components:  slices.Clone(t.components),
		Knobs: []instrumentation.Knob{
			instrumentation.Executors,
			instrumentation.Workers,
		},
		Notes:        slices.Clone(t.notes),
		WorkerHeapMB: t.workerHeapMB,
		Restart:      instrumentation.RestartCost{Loses: slices.Clone(t.loses)},
	}
	t.watchesDrain, t.tracksTuples = len(assignments) > 0, t.acked
	for _, a := range assignments {
		worker := instrumentation.Worker{ID: a.id, Node: a.host}
		r := a.report(reports)
		t.watchesDrain = t.watchesDrain && r != nil && r.MayDrain
		if r != nil {
			t.heard[a.slot] = r
			worker.PID = r.PID
			worker.CPU = r.CPU
			worker.Deserializing = r.Deserializing
			worker.Restartable = r.MayExit
			worker.Helpers = r.Helpers
			worker.Allotment = r.Allotment
			worker.Memory = r.Memory
		}
		out.Workers = append(out.Workers, worker)
	}
	t.serializationResults.learn(t.edges, reports)
	out.Edges = t.markLocalOnly(assignments)
	measured := t.measure(assignments, e.at, now)
	if len(t.coordinators) > 0 {
		t.batchSizes = t.batchSizes.countInTuples(measured, t.coordinators)
	}
	placed := t.isPlaced(layout)
	var latency time.Duration
	t.worksElsewhere = false
	for i := range out.Components {
		c := &out.Components[i]
		facts := aggregate(c, measured[c.Name])
		if out.Latency == nil {
			out.Latency = facts.latency
		} else if facts.latency != nil {
			out.Latency = out.Latency.Merge(facts.latency)
		}
		if len(facts.positions) > 0 {
			t.positions[c.Name] = facts.positions
		}
		latency = max(latency, facts.completion)
		t.worksElsewhere = t.worksElsewhere || c.Unmeasurable != ""
		if t.acked && facts.untracked && t.coordinators[c.Name] == "" {
			t.tracksTuples = false
			out.Restart.Loses = append(out.Restart.Loses,
				"the tuples in flight from "+c.Name+", which emits without message ids")
		}
	}
	t.latency, out.Restart.Drain = latency, t.longestDrain(latency)

	switch {
	case info.Status == nimbus.Inactive:
		out.Phase = instrumentation.Inactive
	case info.Status == nimbus.Active && placed && !t.awaitsSettings(len(assignments), now):
		out.Phase = instrumentation.Running
	default:
		out.Phase = instrumentation.Restarting
	}
	out.MaxWorkers = cluster.quota.workers
	out.MaxExecutors = cluster.quota.executorsLeft(out.Components)
	out.Unscheduled = !placed && info.Status != nimbus.Rebalancing
	if !placed && info.SchedulerStatus != "" {
		out.Notes = append(out.Notes, "Not all executors have a place. The scheduler says: "+info.SchedulerStatus)
	}
	if !t.probed && cluster.probeSocket != "" {
		out.Notes = append(out.Notes,
			"It has no probe, so its readings are coarse. "+
				"The probe is added when a topology is submitted, or by \"weir attach\".")
	}
	if cluster.resourceAware || t.pinned && cluster.pins {
		out.Knobs = out.Knobs[:1]
	}
	if t.probed {
		out.Knobs = append(out.Knobs, instrumentation.Priority, instrumentation.Cap, instrumentation.Weight)
	}
	// The probe cannot hold back a spout that is a bolt to Storm.
	limitsIntake := t.probed && len(t.coordinators) == 0
	if limitsIntake {
		out.Knobs = append(out.Knobs, instrumentation.Rate)
	}
	// A window acks only once it is full, which too few tuples in flight would prevent.
	if limitsIntake && t.acked && !t.windowed {
		out.Knobs = append(out.Knobs, instrumentation.InFlight)
	}
	if slices.ContainsFunc(t.components, func(c instrumentation.Component) bool { return c.Narrowable }) {
		out.Knobs = append(out.Knobs, instrumentation.Width)
	}
	out.Settings = t.tunables
	if len(t.tunables) > 0 {
		out.Knobs = append(out.Knobs, instrumentation.Setting)
	}
	if cluster.pins {
		out.Knobs = append(out.Knobs, instrumentation.Placement)
	} else if t.pinned {
		out.Notes = append(out.Notes, "Its pins are not applied: Nimbus does not use Weir's scheduler.")
	}
	if slices.ContainsFunc(out.Workers, func(w instrumentation.Worker) bool { return w.Restartable }) {
		out.Knobs = append(out.Knobs, instrumentation.Restart)
	}
	t.describeElastic(&out, layout, cluster)
	t.noteDeployment(&out)
	return out
}

func (t *topology) noteDeployment(described *instrumentation.Topology) {
	t.name, t.id = described.Name, described.ID
	t.sizes = engine.Submission{Executors: make(map[string]int, len(t.components)), Workers: len(described.Workers)}
	for i := range described.Components {
		t.sizes.Executors[described.Components[i].Name] = len(described.Components[i].Executors)
	}
	if t.uptime, _ = described.YoungestUptime(); described.Unscheduled {
		t.uptime = 0
	}
}

// measure returns each component's executors, from the probe where it is heard
// and from Nimbus elsewhere.
func (t *topology) measure(assignments []assignment, asked, now time.Time) map[string][]*measurement {
	t.leftovers.observe(assignments)
	measured, beats := map[string][]*measurement{}, map[place]*heartbeats{}
	for _, a := range assignments {
		report := t.heard[a.slot]
		all := make([]measurement, len(a.executors))
		for n, assigned := range a.executors {
			m := &all[n]
			at, i := placeOf(*assigned), -1
			if report != nil {
				i = slices.IndexFunc(report.Executors, func(e collector.Executor) bool {
					return e.FirstTask == at.firstTask
				})
			}
			if i >= 0 {
				*m = fromProbe(report.Executors[i])
			} else {
				beats[at] = cmp.Or(t.beats[at], &heartbeats{})
				*m = beats[at].measure(t.leftovers.removeFrom(*assigned), asked, now)
			}
			m.FirstTask = at.firstTask
			m.LastTask = at.lastTask
			m.Worker = a.id
			measured[assigned.Component] = append(measured[assigned.Component], m)
		}
	}
	for _, executors := range measured {
		slices.SortFunc(executors, func(a, b *measurement) int { return a.FirstTask - b.FirstTask })
	}
	t.beats = beats
	return measured
}

func (t *topology) explainSilentWorkers(workers []instrumentation.Worker) string {
	heard := map[string]bool{}
	for s := range t.heard {
		heard[s.String()] = true
	}
	var hosts []string
	for _, w := range workers {
		if !heard[w.ID] && !slices.Contains(hosts, w.Node) {
			hosts = append(hosts, w.Node)
		}
	}
	return "Its workers on " + strings.Join(hosts, ", ") + " are not heard, so their readings are coarse or unknown."
}
