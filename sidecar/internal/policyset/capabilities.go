package policyset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// checkEngine returns why a policy would be of no use on an engine, if so.
func checkEngine(name string, d plugins.Description, offered engine.Capabilities) error {
	for _, knob := range d.Needs {
		if err := offered.Require(knob); err != nil {
			return fmt.Errorf("policy %s cannot work here, as %w", name, err)
		}
	}
	if len(d.Knobs) == 0 ||
		slices.ContainsFunc(d.Knobs, func(knob instrumentation.Knob) bool { return offered.Require(knob) == nil }) {
		return nil
	}
	// Any one would do, and only some of the causes can be fixed.
	var causes, reasons []string
	for _, knob := range d.Knobs {
		if reason := offered.Reasons[knob]; !slices.Contains(reasons, reason) {
			causes, reasons = append(causes, offered.Require(knob).Error()), append(reasons, reason)
		}
	}
	return fmt.Errorf("policy %s cannot work here, as %s", name, strings.Join(causes, "; "))
}
