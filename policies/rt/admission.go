package rt

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/rtstorm"
	"github.com/weir-sidecar/weir/scheduler"
)

// admissionPass is one cycle's admission of all topologies, from scratch.
type admissionPass struct {
	hosts map[string]instrumentation.Node
	waits *clocks
	// jobs are by importance, and held are the answers for all other topologies.
	jobs    []*job
	held    []plugins.Proposal
	cluster *scheduler.Cluster
}

func newAdmissionPass(snapshot instrumentation.Snapshot, waits *clocks) *admissionPass {
	r := &admissionPass{hosts: map[string]instrumentation.Node{}, waits: waits}
	for _, node := range snapshot.Nodes {
		r.hosts[node.ID] = node
	}
	// The cores that it holds are unknown, so admitting others could give them away.
	blind := slices.ContainsFunc(snapshot.Topologies, func(t instrumentation.Topology) bool {
		return t.Phase == instrumentation.Unreadable && len(standing(&t, instrumentation.Priority)) > 0
	})
	for _, t := range snapshot.Topologies {
		if blind {
			r.held = append(r.held,
				plugins.Hold(t.ID, plugins.NoData,
					"An admitted topology cannot be read, so all priorities stay as they are."))
		} else if j := r.take(t); j != nil {
			r.jobs = append(r.jobs, j)
		}
	}
	slices.SortFunc(r.jobs, byImportance)
	r.cluster = scheduler.NewCluster(r.nodes())
	return r
}

// take returns nil for a topology that can be given nothing.
func (r *admissionPass) take(t instrumentation.Topology) *job {
	j := &job{
		options: readOptions(t.Options), granted: standing(&t, instrumentation.Priority),
		placed: standing(&t, instrumentation.Placement),
	}
	j.Topology = withUnplaced(t, j.granted)
	var err error
	j.streams, err = rtstorm.FromTopology(j.Topology, j.ackCost)
	var p plugins.Proposal
	switch {
	case t.Phase == instrumentation.Unreadable || t.Unscheduled && len(j.granted) == 0:
		r.held = append(r.held, plugins.Hold(t.ID, plugins.NoData, "Not all of its executors have a place yet."))
		return nil
	case err != nil:
		p = plugins.Hold(t.ID, reasonRefused, "It gets no priority: %v.", err)
	case len(j.streams) == 0:
		p = plugins.Hold(t.ID, reasonUndeclared,
			`No component declares a cost, in its code or under "realtime" in the configuration. `+
				`"weir rt profile" measures costs.`)
	case !slices.Contains(t.Knobs, instrumentation.Priority):
		p = plugins.Hold(t.ID, plugins.NoData,
			"It offers this policy no priorities, which take the probe in its workers.")
	case t.Limits.Priority == 0:
		p = plugins.Hold(t.ID, plugins.NotGranted,
			"The operator's configuration grants it no real-time priority (limits.priority).")
	default:
		j.followFrequency()
		j.locate(r.hosts, r.waits)
		return j
	}
	p.Targets = slices.Concat(changes(j.granted, nil), changes(j.placed, nil))
	r.held = append(r.held, p)
	return nil
}

// nodes includes those that are lost, so that what waits for one keeps its other cores.
func (r *admissionPass) nodes() (nodes []scheduler.Node) {
	all, granted, fewest := maps.Clone(r.hosts), map[string]int{}, 0
	for _, j := range r.jobs {
		for _, seat := range j.present {
			all[seat.Node] = r.hosts[seat.Node]
			granted[seat.Node] = max(granted[seat.Node], seat.Core+1)
		}
	}
	for _, host := range r.hosts {
		if cores := int(host.Cores.Or(0)); cores > 0 {
			fewest = min(cmp.Or(fewest, cores), cores)
		}
	}
	const maxCores = 4096
	for _, name := range slices.Sorted(maps.Keys(all)) {
		// Only a worker can tell a host's cores.
		cores := int(all[name].Cores.Or(float64(max(fewest, granted[name]))))
		nodes = append(nodes,
			scheduler.Node{
				Name: name, Machine: all[name].Machine, Cores: min(max(cores, 1), maxCores), Labels: all[name].Labels,
			})
	}
	return nodes
}

func (r *admissionPass) admit() {
	queue := slices.Clone(r.jobs)
	claim := func(j *job) tenure {
		if j.Limits.AdviseOnly {
			return newcomer + 1
		}
		return j.tenure
	}
	slices.SortStableFunc(queue, func(a, b *job) int { return int(claim(a) - claim(b)) })
	for _, j := range queue {
		request := j.asItIs()
		if j.mustLeave() {
			// The workers that are left go on running.
			request = j.anywhere(r.hosts)
			request.Stay = slices.DeleteFunc(j.presentNodes(),
				func(node string) bool { return slices.Contains(j.lost, node) })
			request.Nodes = append(request.Nodes, request.Stay...)
		}
		j.fault = r.cluster.Admit(request)
		if j.fault != nil && j.tenure == displaced &&
			(!j.mayMove() || r.cluster.Clone().Admit(j.anywhere(r.hosts)) != nil) {
			r.shed(j, request)
		}
	}
}

// shed makes room at the expense of less important jobs, the least first, and keeps all that it can.
func (r *admissionPass) shed(j *job, request scheduler.Request) {
	trial := r.cluster.Clone()
	lesser := r.jobs[slices.Index(r.jobs, j)+1:]
	var evicted []*job
	for _, victim := range slices.Backward(lesser) {
		if trial.Outcomes(victim.Name) == nil {
			continue
		}
		trial.Remove(victim.Name)
		evicted = append(evicted, victim)
		if trial.Admit(request) != nil {
			continue
		}
		for _, other := range slices.Backward(evicted) {
			other.fault = trial.Admit(other.asItIs())
			if other.fault != nil {
				other.shedFor = j.Name
			}
		}
		r.cluster, j.fault = trial, nil
		return
	}
}

// changes returns the targets that lead from what stands to what is wanted.
func changes(
	stands map[string]instrumentation.Target,
	wanted []instrumentation.Target,
) (list []instrumentation.Target) {
	unwanted := maps.Clone(stands)
	for _, target := range wanted {
		old := stands[target.Subject]
		delete(unwanted, target.Subject)
		target.From, old.From = old.To, old.To
		if target != old {
			list = append(list, target)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unwanted)) {
		list = append(list, instrumentation.Target{Knob: unwanted[name].Knob, Subject: name, From: unwanted[name].To})
	}
	return list
}
