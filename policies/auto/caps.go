package auto

import (
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// liftCaps answers a cap of Weir's that sets the pace. That is cheaper than any other change.
func liftCaps(t *in.Topology, p *plugins.Proposal) {
	for _, standing := range t.Standing {
		if standing.Knob == in.Cap && slices.Contains(t.Knobs, in.Cap) {
			p.Targets = append(p.Targets, in.Target{Knob: in.Cap, Subject: standing.Subject, From: standing.To})
		}
	}
	if len(p.Targets) > 0 {
		p.Text += " Lift the cap."
	}
}

func shareCores(in.Snapshot, []*round, []plugins.Proposal) {}
