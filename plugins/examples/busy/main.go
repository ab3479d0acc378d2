// Command busy is a whole policy: it doubles any bolt that is busier than its option allows.
package main

import (
	"context"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

type busy struct{}

func (busy) Describe() plugins.Description {
	return plugins.Description{
		Name: "busy", Version: "1", Summary: "Doubles a bolt that is too busy.",
		Knobs: []instrumentation.Knob{instrumentation.Executors},
		Options: []plugins.Option{
			{
				Name: "above", Kind: plugins.Number, Default: 0.9, Max: instrumentation.Known(1.0),
				Summary: "The share of useful time that is too much.",
			},
		},
	}
}

func (busy) Propose(_ context.Context, snapshot instrumentation.Snapshot) (proposals []plugins.Proposal, _ error) {
	for _, t := range snapshot.Topologies {
		p := plugins.Hold(t.ID, plugins.Steady, "No bolt is known to be too busy.")
		for _, c := range t.Components {
			if useful, known := c.Activity().Useful.Get(); known && c.Role == instrumentation.Bolt &&
				useful > t.Options.Number("above") {
				size := float64(len(c.Executors))
				p.Targets = append(p.Targets,
					instrumentation.Target{Knob: instrumentation.Executors, Subject: c.Name, From: size, To: 2 * size})
				p.Reason = plugins.Underprovisioned
				p.Text = c.Name + " is too busy."
			}
		}
		proposals = append(proposals, p)
	}
	return proposals, nil
}

func main() { plugins.Serve(busy{}) }
