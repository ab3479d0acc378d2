package auto

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

const (
	// capDuration is how long a cap stands before it is lifted, to see whether it is still needed.
	capDuration = 2 * time.Minute
	// capSettleTime is how long a starved topology waits for a neighbour's cap to help, before it tries a restart.
	capSettleTime = 30 * time.Second
)

// shareCores answers a full machine with the cheapest knob. A neighbour that works off its backlog
// faster than its goal asks is capped, before the starved topology gets a restart.
// A topology without readings has a nil decider.
func shareCores(nodes []instrumentation.Node, deciders []*decider, proposals []plugins.Proposal) {
	starved := starvedByNode(nodes, deciders)
	for i, d := range deciders {
		if d != nil && len(starved) > 0 && len(proposals[i].Targets) == 0 {
			capForNeighbours(d, starved, &proposals[i])
		}
	}
	for i, d := range deciders {
		p := &proposals[i]
		if d != nil && d.now.Sub(d.job.neighbourCappedAt) < capSettleTime &&
			slices.ContainsFunc(p.Targets, sizing.Restarts) {
			p.Targets = slices.DeleteFunc(p.Targets, sizing.Restarts)
			p.Reason = reasonCrowded
			p.Text = "Its machine is full, and a neighbour has been capped. Waiting to see if that is enough."
		}
	}
}

// starvedByNode returns the topologies that fall behind on each full node.
func starvedByNode(nodes []instrumentation.Node, deciders []*decider) map[string][]*job {
	starved := map[string][]*job{}
	for _, d := range deciders {
		if d == nil || !d.machineFull || !d.flow.Behind() || d.demand.draining() {
			continue
		}
		for _, w := range d.flow.Workers {
			starved[w.Node] = append(starved[w.Node], d.job)
		}
	}
	for _, node := range nodes {
		if !health.IsFull(node) {
			delete(starved, node.ID)
		}
	}
	return starved
}

// capForNeighbours caps a topology's workers on the nodes where others starve, if it has CPU to spare.
func capForNeighbours(d *decider, starved map[string][]*job, p *plugins.Proposal) {
	const margin, maxShare = 1.15, 0.8
	flow, demand := d.flow, d.demand
	// share is the part of its present CPU that would meet its goal.
	share := margin * demand.load.level * demand.catchUp(demand.waited()) / demand.emitted
	hasTime := flow.Behind() && demand.slack() > 0 && demand.waited() < demand.allowedWait()
	if !(share < maxShare) || !hasTime || flow.Limits.AdviseOnly || !slices.Contains(flow.Knobs, instrumentation.Cap) {
		return
	}
	for _, w := range flow.Workers {
		cpu, known := w.CPU.Get()
		if !known || len(starved[w.Node]) == 0 || flow.Stands(instrumentation.Cap, w.ID) > 0 {
			continue
		}
		cores := max(rounded(share*cpu), instrumentation.MinCap)
		p.Targets = append(p.Targets, instrumentation.Target{Knob: instrumentation.Cap, Subject: w.ID, To: cores})
		p.Reason = reasonCrowded
		p.Text = fmt.Sprintf(
			"A neighbour is short of cores, and %.0f%% of its own still work off its backlog in time. "+
				"Cap it for %s.", 100*share, capDuration)
		d.job.cappedUntil = d.now.Add(capDuration)
		for _, neighbour := range starved[w.Node] {
			neighbour.neighbourCappedAt = d.now
		}
	}
}

// liftCaps lifts a topology's caps when their time is up, or it falls behind under them.
func (j *job) liftCaps(t *instrumentation.Topology, now time.Time, p *plugins.Proposal) {
	if len(t.Standing) == 0 || !slices.Contains(t.Knobs, instrumentation.Cap) {
		return
	}
	fallsBehind := func(c instrumentation.Component) bool { return c.Activity().Out < c.Source.Offered.Or(0) }
	if now.Before(j.cappedUntil) && !slices.ContainsFunc(t.Components, fallsBehind) {
		return
	}
	lifted := false
	for _, standing := range t.Standing {
		if standing.Knob == instrumentation.Cap {
			p.Targets = append(p.Targets,
				instrumentation.Target{Knob: instrumentation.Cap, Subject: standing.Subject, From: standing.To})
			lifted = true
		}
	}
	if lifted {
		p.Text += " Lift its cap."
	}
}
