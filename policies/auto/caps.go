package auto

import (
	"fmt"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

const (
	// capDuration is how long a cap stands before it is lifted, to see whether it is still needed.
	capDuration = 2 * time.Minute
	// capSettleTime is how long a topology that was given room waits before it tries a restart.
	capSettleTime = 30 * time.Second
)

// shareCores answers a full machine with the cheapest knob. A neighbour that works off its backlog
// faster than its goal asks is capped, before the one that is starved gets a restart.
func shareCores(snapshot in.Snapshot, rounds []*round, proposals []plugins.Proposal) {
	starved := map[string][]int{}
	for i, r := range rounds {
		if r == nil || !r.machineFull || !r.Behind() || r.draining() {
			continue
		}
		for _, w := range r.Workers {
			starved[w.Node] = append(starved[w.Node], i)
		}
	}
	for _, node := range snapshot.Nodes {
		if !health.IsFull(node) {
			delete(starved, node.ID)
		}
	}
	for i, r := range rounds {
		if r == nil || len(starved) == 0 || len(proposals[i].Targets) > 0 {
			continue
		}
		share, spares := r.neededCPUShare()
		for _, w := range r.Workers {
			cpu, known := w.CPU.Get()
			if !spares || !known || len(starved[w.Node]) == 0 || r.Stands(in.Cap, w.ID) > 0 {
				continue
			}
			p := &proposals[i]
			p.Targets = append(p.Targets, in.Target{Knob: in.Cap, Subject: w.ID, To: max(rounded(share*cpu), in.LeastCap)})
			p.Reason = reasonCrowded
			p.Text = fmt.Sprintf("A neighbour is short of cores, and %.0f%% of its own still work off its backlog in time. Cap it for %s.", 100*share, capDuration)
			r.cappedUntil = r.now.Add(capDuration)
			for _, other := range starved[w.Node] {
				rounds[other].neighbourCappedAt = r.now
			}
		}
	}
	for i, r := range rounds {
		if r != nil && r.now.Sub(r.neighbourCappedAt) < capSettleTime && slices.ContainsFunc(proposals[i].Targets, sizing.Restarts) {
			proposals[i].Targets = slices.DeleteFunc(proposals[i].Targets, sizing.Restarts)
			proposals[i].Reason = reasonCrowded
			proposals[i].Text = "Its machine is full, and a neighbour has been capped. Waiting to see if that is enough."
		}
	}
}

// neededCPUShare returns the share of its present CPU that meets its goal, and whether it may and should give up the rest.
func (r *round) neededCPUShare() (share float64, spares bool) {
	const margin, worthIt = 1.15, 0.8
	share = margin * r.load.level * r.catchUp(r.waited()) / r.emitted
	return share, share < worthIt && r.Behind() && r.slack() > 0 && !r.Limits.AdviseOnly && slices.Contains(r.Knobs, in.Cap) && r.waited() < r.allowedWait()
}

// liftCaps lifts a topology's caps when their time is up, or it falls behind under them.
func (j *job) liftCaps(t *in.Topology, now time.Time, p *plugins.Proposal) {
	if len(t.Standing) == 0 || !slices.Contains(t.Knobs, in.Cap) {
		return
	}
	if now.Before(j.cappedUntil) && !slices.ContainsFunc(t.Components, func(c in.Component) bool { return c.Activity().Out < c.Source.Offered.Or(0) }) {
		return
	}
	lifted := false
	for _, standing := range t.Standing {
		if standing.Knob == in.Cap {
			p.Targets = append(p.Targets, in.Target{Knob: in.Cap, Subject: standing.Subject, From: standing.To})
			lifted = true
		}
	}
	if lifted {
		p.Text += " Lift its cap."
	}
}
