package rig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

const sizerVariable = "WEIR_RIG_SIZER"

// ServeSizer must come first in a program that starts a [Fleet] or calls [InstallPolicies]. It then serves those.
func ServeSizer() {
	switch kind := os.Getenv(sizerVariable); kind {
	case "":
		return
	case "turner":
		plugins.Serve(turner{})
	default:
		plugins.Serve(sizer{plugins.Scope(kind)})
	}
	os.Exit(0)
}

// InstallPolicies writes the policies "sizer", "restarter" and "turner".
func InstallPolicies(dir string) error {
	self, err := os.Executable()
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	for name, scope := range map[string]plugins.Scope{
		"sizer": plugins.TopologyScope, "restarter": plugins.NodeScope, "turner": "turner",
	} {
		if err == nil {
			err = os.WriteFile(
				filepath.Join(dir, name),
				fmt.Appendf(nil, "#!/bin/sh\n%s=%s exec '%s'\n", sizerVariable, scope, self),
				0o755,
			)
		}
	}
	return err
}

// sizer asks in every cycle for what its options say, so only the sidecar keeps an action from
// being sent twice. In node scope it asks to restart a worker while a file named after its process exists.
type sizer struct{ scope plugins.Scope }

func (s sizer) Describe() plugins.Description {
	return plugins.Description{
		Name:   "sizer",
		Scopes: []plugins.Scope{s.scope},
		Knobs:  []instrumentation.Knob{instrumentation.Executors, instrumentation.Workers, instrumentation.Restart},
		Options: []plugins.Option{
			{Name: "stage", Kind: plugins.Text, Default: "work"}, {Name: "size", Kind: plugins.Integer},
			{Name: "workers", Kind: plugins.Integer}, {Name: "marks", Kind: plugins.Text},
		},
	}
}

func (sizer) Propose(_ context.Context, s instrumentation.Snapshot) (proposals []plugins.Proposal, _ error) {
	for _, t := range s.Topologies {
		p := plugins.Hold(t.ID, plugins.Steady, "%d restarts are left, and it sees %d workers.",
			t.Limits.RestartsLeft, len(t.Workers))
		work, size := t.Component(t.Options.Text("stage")), t.Options.Number("size")
		if size > 0 && int(size) != len(work.Executors) {
			// Corrective growth would be undone, as it buys nothing.
			p.Kind = plugins.Anticipatory
			p.Reason, p.Targets = "asked", []instrumentation.Target{
				{Knob: instrumentation.Executors, Subject: work.Name, From: float64(len(work.Executors)), To: size},
			}
		}
		if workers := t.Options.Number("workers"); workers > 0 && int(workers) != len(t.Workers) {
			p.Kind, p.Reason = plugins.Anticipatory, "asked"
			p.Targets = append(p.Targets, instrumentation.Target{
				Knob: instrumentation.Workers, From: float64(len(t.Workers)), To: workers,
			})
		}
		for _, w := range t.Workers {
			mark := filepath.Join(t.Options.Text("marks"), fmt.Sprint(w.PID.Or(0)))
			if _, err := os.Stat(mark); s.Local && err == nil {
				p.Reason, p.Targets = "marked", []instrumentation.Target{
					{Knob: instrumentation.Restart, Subject: w.ID, To: 1},
				}
			}
		}
		proposals = append(proposals, p)
	}
	return proposals, nil
}
