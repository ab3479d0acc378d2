package storm

import (
	"maps"
	"net"
	"slices"
	"strconv"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/storm/internal/nimbus"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// topology is what the engine remembers of one topology between cycles.
type topology struct {
	blueprint
	status nimbus.Status
	beats  map[place]*heartbeats
	// heard and positions are of the latest look, the latter by spout.
	heard     map[slot]collector.Worker
	positions map[string][]engine.Position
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

// matchReports finds the report of each assigned worker. A report must list
// exactly that worker's executors: after a rebalance, the old worker goes on
// reporting from the same port until its supervisor stops it.
func matchReports(info nimbus.Info, reports []collector.Worker) map[slot]collector.Worker {
	assigned := map[place]bool{}
	sizes := map[slot]int{}
	for _, e := range info.Executors {
		assigned[placeOf(e)] = true
		sizes[placeOf(e).slot]++
	}
	heard := map[slot]collector.Worker{}
	for s, size := range sizes {
		for _, report := range reports {
			if report.Port == s.port && len(report.Executors) == size && !slices.ContainsFunc(report.Executors, func(e collector.Executor) bool {
				return !assigned[place{s, e.FirstTask, e.LastTask}]
			}) {
				heard[s] = report
			}
		}
	}
	return heard
}

func (t *topology) describe(info nimbus.Info, heard map[slot]collector.Worker, cluster clusterSettings, now time.Time) in.Topology {
	out := in.Topology{
		ID: info.ID, Name: info.Name, Fingerprint: t.fingerprint, Edges: t.edges, StateByTask: t.stateByTask,
		Components: slices.Clone(t.components), Workers: describeWorkers(info, heard),
		Knobs: []in.Knob{in.Executors, in.Workers}, Notes: slices.Clone(t.notes), WorkerHeapMB: t.workerHeapMB,
		Restart: in.RestartCost{Drain: t.messageTimeout, Loses: slices.Clone(t.loses)},
	}
	measured := t.measure(info, heard, now)
	t.heard, t.positions = heard, map[string][]engine.Position{}
	placed := true
	for i := range out.Components {
		c := &out.Components[i]
		facts := gather(c, measured[c.Name])
		out.Latency = out.Latency.Merge(facts.latency)
		t.positions[c.Name] = facts.positions
		placed = placed && facts.tasks == c.Tasks
		if t.acked && facts.untracked {
			out.Restart.Loses = append(out.Restart.Loses, "the tuples in flight from "+c.Name+", which emits without message ids")
		}
	}

	switch {
	case info.Status == nimbus.Inactive:
		out.Phase = in.Inactive
	case info.Status == nimbus.Active && placed:
		out.Phase = in.Running
	default:
		out.Phase = in.Restarting
	}
	out.Unscheduled = !placed && info.Status != nimbus.Rebalancing
	if !placed && info.SchedulerStatus != "" {
		out.Notes = append(out.Notes, "Not all executors have a place. The scheduler says: "+info.SchedulerStatus)
	}
	if !t.probed && cluster.probeSocket != "" {
		out.Notes = append(out.Notes, "It has no probe, so its readings are coarse. The probe is added when a topology is submitted.")
	}
	if cluster.resourceAware {
		out.Knobs = out.Knobs[:1]
	}
	if slices.ContainsFunc(out.Workers, func(w in.Worker) bool { return w.Restartable }) {
		out.Knobs = append(out.Knobs, in.Restart)
	}
	return out
}

// measure returns each component's executors, from the probe where it is heard
// and from Nimbus elsewhere.
func (t *topology) measure(info nimbus.Info, heard map[slot]collector.Worker, now time.Time) map[string][]measurement {
	probed := map[place]collector.Executor{}
	for s, worker := range heard {
		for _, e := range worker.Executors {
			probed[place{s, e.FirstTask, e.LastTask}] = e
		}
	}
	measured := map[string][]measurement{}
	beats := map[place]*heartbeats{}
	for _, assigned := range info.Executors {
		at := placeOf(assigned)
		var m measurement
		if e, ok := probed[at]; ok {
			m = fromProbe(e)
		} else {
			if beats[at] = t.beats[at]; beats[at] == nil {
				beats[at] = &heartbeats{}
			}
			m = beats[at].measure(assigned, now)
		}
		m.FirstTask, m.LastTask, m.Worker = at.firstTask, at.lastTask, at.String()
		measured[assigned.Component] = append(measured[assigned.Component], m)
	}
	t.beats = beats
	return measured
}

func describeWorkers(info nimbus.Info, heard map[slot]collector.Worker) []in.Worker {
	slots := map[string]slot{}
	for _, e := range info.Executors {
		s := placeOf(e).slot
		slots[s.String()] = s
	}
	var workers []in.Worker
	for _, id := range slices.Sorted(maps.Keys(slots)) {
		report := heard[slots[id]]
		workers = append(workers, in.Worker{
			ID: id, Node: slots[id].host, PID: report.PID, CPU: report.CPU, Deserializing: report.Deserializing, Restartable: report.MayExit,
		})
	}
	return workers
}
