package cli

import (
	"context"
	"syscall"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// carelessPolicy takes an unknown figure for zero, and forgets where its targets start.
type carelessPolicy struct{}

func careless() {
	plugins.Serve(carelessPolicy{})
	syscall.Exit(0)
}

func (carelessPolicy) Describe() plugins.Description {
	return plugins.Description{Name: "careless", Knobs: []instrumentation.Knob{instrumentation.Executors}}
}

func (carelessPolicy) Propose(_ context.Context, s instrumentation.Snapshot) (proposals []plugins.Proposal, _ error) {
	for _, t := range s.Topologies {
		p := plugins.Hold(t.ID, plugins.Steady, "Fine.")
		if c := t.Components[1]; c.Activity().Useful.Or(0) < 0.01 {
			p.Targets = []instrumentation.Target{{Knob: instrumentation.Executors, Subject: c.Name, From: 16, To: 1}}
		} else if c.Activity().Useful.Or(0) > 0.9 {
			p.Targets = []instrumentation.Target{{Knob: instrumentation.Executors, Subject: c.Name, To: 32}}
		}
		proposals = append(proposals, p)
	}
	return proposals, nil
}
