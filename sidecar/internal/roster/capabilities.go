package roster

import (
	"fmt"
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// suits returns why a policy would be of no use on an engine, if so.
func suits(name string, d plugins.Description, offered engine.Capabilities) error {
	needs := d.Needs
	if !slices.ContainsFunc(d.Knobs, func(knob in.Knob) bool { return offered.Require(knob) == nil }) {
		needs = slices.Concat(needs, d.Knobs)
	}
	for _, knob := range needs {
		if err := offered.Require(knob); err != nil {
			return fmt.Errorf("policy %s cannot work here, as %w", name, err)
		}
	}
	return nil
}
