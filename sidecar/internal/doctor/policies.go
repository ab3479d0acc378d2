package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// examinePolicies starts each policy that the configuration names, as a sidecar would.
func examinePolicies(ctx context.Context, o Options) (checks []engine.Check) {
	c := o.Config
	_, err := o.Parts.LoadAndCheckPolicies(ctx, o.Path)
	if invalid, ok := errors.AsType[*config.Error](err); ok {
		for _, fault := range invalid.Faults {
			checks = append(checks, engine.Check{
				Name:  "plugins",
				Grade: engine.Failed,
				Text:  fault.String(),
				Remedy: `Fix that line, or the policy's file in plugin_dir. ` +
					`"weir policy test PATH" checks a file by itself.`,
			})
		}
	} else {
		checks = append(
			checks,
			engine.Check{
				Name:  "plugins",
				Grade: engine.Passed,
				Text:  "Each policy that the configuration names starts, and takes its options.",
			},
		)
	}
	if _, err := os.ReadDir(c.PluginDir); c.PluginDir != "" && err != nil {
		checks = append(
			checks,
			engine.Check{
				Name:   "plugins",
				Grade:  engine.Warning,
				Text:   fmt.Sprintf("plugin_dir cannot be read: %v.", err),
				Remedy: "Make the folder, or take the key out.",
			},
		)
	}
	for _, warning := range c.Warnings {
		checks = append(
			checks,
			engine.Check{
				Name:   "configuration",
				Grade:  engine.Warning,
				Text:   warning.String(),
				Remedy: "Change that line, unless it is meant so.",
			},
		)
	}
	return checks
}

// failWhatPoliciesNeed turns a warning about this host into a failure, if a policy in mode apply could do
// nothing without that.
func failWhatPoliciesNeed(checks []engine.Check, c config.Config, policies []plugins.Policy) {
	served := map[string][]instrumentation.Knob{
		"realtime": {instrumentation.Priority},
		"cgroups":  {instrumentation.Cap, instrumentation.Weight},
	}
	for i := range checks {
		check := &checks[i]
		lacking := func(knob instrumentation.Knob) bool {
			return check.Grade == engine.Warning && slices.Contains(served[check.Name], knob)
		}
		for _, policy := range policies {
			d := policy.Describe()
			unusable := slices.ContainsFunc(d.Needs, lacking) ||
				len(d.Knobs) > 0 && len(slices.DeleteFunc(slices.Clone(d.Knobs), lacking)) == 0
			if unusable &&
				slices.ContainsFunc(
					c.Topologies,
					func(t config.Topology) bool { return t.Mode == config.Apply && decides(t, d.Name) },
				) {
				check.Grade, check.Text = engine.Failed, fmt.Sprintf("%s Policy %s needs them.", check.Text, d.Name)
			}
		}
	}
}

func decides(t config.Topology, policy string) bool {
	return t.Policy == policy || slices.ContainsFunc(t.Also, func(d config.Delegate) bool { return d.Policy == policy })
}
