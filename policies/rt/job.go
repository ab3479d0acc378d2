package rt

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/rtstorm"
	"github.com/weir-sidecar/weir/scheduler"
)

// tenure is how strong a job's claim to its cores is. The values are listed strongest first.
type tenure int

const (
	// An incumbent runs where and as it was admitted.
	incumbent tenure = iota
	// One that is displaced has lost a host, and may take the place of less important ones.
	displaced
	newcomer
)

// job is one topology that declares streams.
type job struct {
	*instrumentation.Topology
	options
	// streams have periods of stretch times those declared. A stretch of wanted would suit what is measured.
	streams, declared []rtstorm.Stream
	stretch, wanted   float64
	// granted and placed are its standing targets, and present is where its stages are.
	granted, placed map[string]instrumentation.Target
	present         map[string]scheduler.Seat
	// lost are the nodes that it cannot go on using, and silent the workers that may yet come back.
	lost, silent []string
	tenure       tenure

	fault    *scheduler.Fault
	shedFor  string
	proposal plugins.Proposal
}

func standing(t *instrumentation.Topology, knob instrumentation.Knob) map[string]instrumentation.Target {
	targets := map[string]instrumentation.Target{}
	for _, target := range t.Standing {
		if target.Knob == knob {
			targets[target.Subject] = target
		}
	}
	return targets
}

// withUnplaced adds the admitted executors that have no place just now.
func withUnplaced(t instrumentation.Topology, granted map[string]instrumentation.Target) *instrumentation.Topology {
	t.Components = slices.Clone(t.Components)
	for name := range granted {
		component, task, _ := instrumentation.SplitExecutorName(name)
		c := t.Component(component)
		covers := func(e instrumentation.Executor) bool { return e.FirstTask <= task && task <= e.LastTask }
		if t.Unscheduled && c != nil && !slices.ContainsFunc(c.Executors, covers) {
			c.Executors = append(slices.Clone(c.Executors), instrumentation.Executor{FirstTask: task, LastTask: task})
			slices.SortFunc(c.Executors, func(a, b instrumentation.Executor) int { return a.FirstTask - b.FirstTask })
		}
	}
	return &t
}

func (j *job) stages() (stages []rtstorm.Stage) {
	for _, stream := range j.streams {
		stages = append(stages, stream.Stages...)
	}
	return stages
}

// locate finds where each stage is, or is on its way to.
func (j *job) locate(hosts map[string]instrumentation.Node, waits *clocks) {
	j.present, j.tenure = map[string]scheduler.Seat{}, incumbent
	workersOn := map[string]int{}
	for _, w := range j.Workers {
		workersOn[w.Node]++
	}
	for _, stage := range j.stages() {
		worker, grant := j.WorkerOf(stage.Name), j.granted[stage.Name]
		seat := scheduler.Seat{Node: cmp.Or(worker.Node, grant.Node), Core: -1}
		_, heard := worker.PID.Get()
		_, alive := hosts[seat.Node]
		if bound, planned := hosts[j.placed[stage.Name].Node]; planned &&
			(j.Phase == instrumentation.Restarting || !alive && !heard) {
			seat.Node = bound.ID
		} else if workersOn[seat.Node] > 1 {
			seat.Worker = worker.ID
		}
		_, alive = hosts[seat.Node]
		switch {
		case heard:
		case !alive:
			j.lost = append(j.lost, seat.Node)
		case grant.To > 0 && j.Phase == instrumentation.Running:
			j.silent = append(j.silent, worker.ID)
			if !j.inPlace && waits.lasted(j.ID+" "+worker.ID) >= j.patience && j.isLost(stage.Name) {
				j.lost = append(j.lost, seat.Node)
			}
		}
		if grant.Node == seat.Node {
			seat.Core = grant.Grant.Core.Or(-1)
		}
		_, hostRemains := hosts[grant.Node]
		j.present[stage.Name] = seat
		switch {
		case grant.Grant.Cost != stage.Cost || grant.Grant.Period != stage.Period || grant.Grant.Reserved != j.reserved:
			j.tenure = newcomer
		case grant.Node != seat.Node && hostRemains && j.placed[stage.Name].Node != seat.Node:
			// Its owner has moved it.
			j.tenure = newcomer
		case grant.Node != seat.Node || j.mustLeave():
			j.tenure = max(j.tenure, displaced)
		}
	}
	j.lost, j.silent = distinct(j.lost), distinct(j.silent)
}

// isLost reports whether an executor's worker is gone. If only its host's sidecar is, Nimbus still has heartbeats.
func (j *job) isLost(executor string) bool {
	const twoHeartbeats = 130 * time.Second
	reading := j.Executor(executor).Reading
	return reading == nil || reading.Age > twoHeartbeats
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func (j *job) mayMove() bool { return slices.Contains(j.Knobs, instrumentation.Placement) }

func (j *job) mustLeave() bool { return len(j.lost) > 0 && !j.inPlace && j.mayMove() }

func (j *job) presentNodes() (nodes []string) {
	for seat := range maps.Values(j.present) {
		nodes = append(nodes, seat.Node)
	}
	return distinct(nodes)
}

func (j *job) request() scheduler.Request {
	return scheduler.Request{
		Name: j.Name, Streams: j.streams, Ceiling: j.Limits.Priority, Seats: j.present,
		Capacity: j.capacity, NetworkDelay: j.networkDelay, Reserved: j.reserved, Spared: j.spareCores,
	}
}

// asItIs keeps each stage on its present node, whatever its pins say.
func (j *job) asItIs() scheduler.Request {
	r := j.request()
	r.Stay, r.Streams = j.presentNodes(), slices.Clone(r.Streams)
	for i := range r.Streams {
		stages := slices.Clone(r.Streams[i].Stages)
		for n := range stages {
			stages[n].Node, stages[n].Label = "", ""
		}
		r.Streams[i].Stages = stages
	}
	return r
}

// anywhere allows each host that it may use, and on which it has or could have a worker.
func (j *job) anywhere(hosts map[string]instrumentation.Node) scheduler.Request {
	r, own := j.request(), j.presentNodes()
	r.Nodes, r.Spread = []string{}, j.bounds()
	for name, host := range hosts {
		if (j.nodes == nil || slices.Contains(j.nodes, name)) && (host.FreeSlots > 0 || slices.Contains(own, name)) &&
			!slices.Contains(j.lost, name) {
			r.Nodes = append(r.Nodes, name)
		}
	}
	return r
}

func (j *job) bounds() instrumentation.Range {
	workers := j.Limits.Workers
	most := min(cmp.Or(j.spread.Max, workers.Max), cmp.Or(workers.Max, j.spread.Max))
	return instrumentation.Range{Min: instrumentation.Range{Max: most}.Clamp(max(j.spread.Min, workers.Min)), Max: most}
}

// byImportance puts first what is shed last: the highest declared priority, then the highest
// class, then the shortest deadline.
func byImportance(a, b *job) int {
	priority := func(j *job) (highest int) {
		for _, stage := range j.stages() {
			highest = max(highest, min(stage.Priority.Or(0), j.Limits.Priority))
		}
		return highest
	}
	return cmp.Or(priority(b)-priority(a), cmp.Compare(b.Class.Weight, a.Class.Weight),
		cmp.Compare(a.deadline(), b.deadline()), cmp.Compare(a.Name, b.Name))
}

func (j *job) deadline() time.Duration {
	shortest := time.Duration(1<<63 - 1)
	for _, stream := range j.streams {
		shortest = min(shortest, cmp.Or(stream.Deadline, shortest))
	}
	return shortest
}
