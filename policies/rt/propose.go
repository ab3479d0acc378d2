package rt

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/scheduler"
)

// propose turns the admission into priorities, and says how it went.
func (j *job) propose(cluster *scheduler.Cluster) {
	var wanted []instrumentation.Target
	var bounds []string
	p := &j.proposal
	p.Topology = j.ID
	for i, outcome := range cluster.Outcomes(j.Name) {
		stream := &j.streams[i]
		for n, got := range outcome.Stages {
			stage := &stream.Stages[n]
			target := instrumentation.Target{
				Knob: instrumentation.Priority, Subject: stage.Name, To: float64(got.Priority), Node: got.Node,
				Grant: instrumentation.Grant{Cost: stage.Cost, Period: stage.Period, Reserved: j.reserved},
			}
			text := fmt.Sprintf("%s of each %s are reserved on %s.", stage.Cost, stage.Period, got.Node)
			target.Grant.Core = instrumentation.Known(got.Core)
			if !j.reserved {
				text = fmt.Sprintf("Priority %d on core %d of %s, for %s of each %s: it ends within %s.", got.Priority,
					got.Core, got.Node, stage.Cost, stage.Period, got.Response.Or(0))
			}
			wanted = append(wanted, target)
			p.Chain = append(p.Chain, plugins.Step{Kind: "stage", Name: stream.Name, Component: stage.Name, Text: text})
		}
		if response, bounded := outcome.Response.Get(); stream.Aperiodic {
			bounds = append(bounds, stream.Name+" has its budget, and no bound")
		} else if bounded && stream.Deadline > 0 && !stream.Acks {
			p.Expect.Latency = instrumentation.Known(max(response, p.Expect.Latency.Or(0)))
			bounds = append(bounds,
				fmt.Sprintf("%s responds within %s, against a deadline of %s", stream.Name, response, stream.Deadline))
		}
	}
	p.Targets = changes(j.granted, wanted)
	p.Reason = reasonAdmitted
	p.Text = fmt.Sprintf("On %s, %s.", strings.Join(cluster.NodesOf(j.Name), " and "), strings.Join(bounds, "; "))
	if j.stretch > 1 {
		p.Text += fmt.Sprintf(" That is for %.0f%% of its declared frequency, as measured with a margin.",
			100/j.stretch)
	}
	lost := strings.Join(j.lost, " and ")
	switch {
	case j.shedFor != "":
		p.Reason = reasonShed
		p.Text = "It runs without priority, to make room for a more important stream that has lost its place."
	case j.fault != nil && lost != "":
		p.Reason = reasonShed
		p.Text = fmt.Sprintf("It has lost %s, and runs without priority: %s.", lost, j.explain(j.fault))
	case j.fault != nil:
		p.Reason = reasonRefused
		p.Text = fmt.Sprintf("It runs without priority: %s.", j.explain(j.fault))
	case j.mustLeave():
		p.Reason = reasonHostLost
		p.Text = fmt.Sprintf("It has lost %s, and is admitted anew. %s", lost, p.Text)
	case lost != "":
		p.Reason = reasonHostLost
		p.Text = fmt.Sprintf("It has lost %s, and keeps its cores for when it runs again.", lost)
		p.Expect = plugins.Effect{}
	case len(j.silent) > 0:
		p.Reason = reasonWorkerLost
		p.Text = fmt.Sprintf("Worker %s is not heard. Its settings return when it does. %s",
			strings.Join(j.silent, " and "), p.Text)
	}
}

// explain does not name other topologies, as they may belong to other tenants.
func (j *job) explain(fault *scheduler.Fault) string {
	if fault.Request == j.Name {
		return fault.Text
	}
	return "it would break a deadline that is admitted, as " + fault.Anonymous
}

// place records where an admitted job runs, or moves one that would be better off elsewhere.
func (r *admissionPass) place(j *job) {
	switch {
	case !j.mayMove() || len(j.lost) > 0 && !j.mustLeave():
		return
	case j.mustLeave() && j.fault == nil:
		j.proposal.Targets = append(j.proposal.Targets, j.placement(r.cluster, true)...)
		return
	case j.Phase == instrumentation.Restarting || j.Phase == instrumentation.Inactive:
		return
	}
	trial, request := r.cluster.Clone(), j.anywhere(r.hosts)
	request.Streams = j.stretched(j.wanted)
	fault := trial.Admit(request)
	why := ""
	if fault == nil {
		why = r.whyMove(j, trial)
	}
	switch p := &j.proposal; {
	case why != "":
		p.Reason = reasonMoving
		p.Text = fmt.Sprintf("It moves to %s, %s. Until then: %s", strings.Join(trial.NodesOf(j.Name), " and "), why,
			p.Text)
		p.Targets = append(p.Targets, j.placement(trial, true)...)
		r.cluster = trial
		if j.fault == nil {
			// The guard may hold the move back, so no other may count on the cores that it leaves.
			remains := j.asItIs()
			remains.Name += " until it has moved"
			_ = r.cluster.Admit(remains)
		}
	case fault != nil && j.fault != nil:
		p.Text += " It fits on no other hosts either."
	case fault != nil && j.wanted < j.stretch:
		p.Text += fmt.Sprintf(" It is held to that, as more fits nowhere: %s.", j.explain(fault))
	case fault != nil && !r.keepsRules(j):
		p.Text += fmt.Sprintf(" It is not where its pins and options say, and cannot move there: %s.", j.explain(fault))
	case j.fault == nil && j.workersUsed() == len(j.presentNodes()):
		p.Targets = append(p.Targets, j.placement(r.cluster, false)...)
	}
}

func (r *admissionPass) whyMove(j *job, trial *scheduler.Cluster) string {
	nodes, present := len(trial.NodesOf(j.Name)), len(j.presentNodes())
	switch {
	case j.fault != nil || j.wanted < j.stretch:
		return "where it fits"
	case !r.keepsRules(j) || present < j.bounds().Min && nodes > present:
		return "as its pins and options say"
	case nodes >= j.workersUsed():
		return ""
	case len(j.placed) > 0 && r.waits.lasted(j.ID) < j.Limits.ShrinkDelay:
		j.proposal.Outlook = fmt.Sprintf("It would fit on fewer hosts, and moves once that has been so for %s.",
			j.Limits.ShrinkDelay.Round(time.Second))
		return ""
	}
	return "to spare hops between workers"
}

func (r *admissionPass) keepsRules(j *job) bool {
	for _, stage := range j.stages() {
		name := j.present[stage.Name].Node
		node := scheduler.Node{Name: name, Labels: r.hosts[name].Labels}
		if !node.Matches(&stage) || j.nodes != nil && !slices.Contains(j.nodes, name) {
			return false
		}
	}
	most := j.bounds().Max
	return most == 0 || len(j.presentNodes()) <= most
}

func (j *job) workersUsed() int {
	workers := map[scheduler.Seat]bool{}
	for _, seat := range j.present {
		workers[scheduler.Seat{Node: seat.Node, Worker: seat.Worker}] = true
	}
	return len(workers)
}

// placement returns the targets that differ from those that stand.
// For a move it returns all, as those may not be in force.
func (j *job) placement(cluster *scheduler.Cluster, all bool) []instrumentation.Target {
	var wanted []instrumentation.Target
	for i, outcome := range cluster.Outcomes(j.Name) {
		for n, got := range outcome.Stages {
			wanted = append(wanted,
				instrumentation.Target{
					Knob: instrumentation.Placement, Subject: j.streams[i].Stages[n].Name, To: 1, Node: got.Node,
					Fixed: j.inPlace,
				})
		}
	}
	list := changes(j.placed, wanted)
	if all {
		return append(wanted, slices.DeleteFunc(list, func(t instrumentation.Target) bool { return t.To > 0 })...)
	}
	return list
}
