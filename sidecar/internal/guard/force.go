package guard

import (
	"slices"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// forceable are the rules that an operator may pass.
// What is left protects data, other tenants, or the operator's own bounds.
var forceable = []plugins.Reason{
	plugins.Paused,
	plugins.Frozen,
	plugins.Settling,
	plugins.RestartBudget,
	plugins.RestartsAtOnce,
	plugins.NoMemory,
	plugins.Unserializable,
}

// Forceable reports whether a request with Force would pass the rule that gave a refusal.
func Forceable(reason plugins.Reason) bool { return slices.Contains(forceable, reason) }

// Passes reports whether a request is exempt from a rule.
func (r Request) Passes(rule plugins.Reason) bool {
	return r.By == state.Operator && (r.Force && Forceable(rule) || r.Reset && rule == plugins.Paused)
}

// withoutBounds lifts the bounds on sizes that are Weir's own. A topology's submitted sizes need not lie within them.
func (s Situation) withoutBounds() Situation {
	entry := *s.Entry
	limits := &entry.Limits
	limits.Executors, limits.Workers, limits.Step, limits.Exclude = config.Range{}, config.Range{}, config.Step{}, nil
	s.Entry, s.Allowance = &entry, func() *Allowance { return nil }
	return s
}
