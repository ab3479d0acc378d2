package dhalion

import (
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// makeSafe takes back whatever part of an action could crash the workers, whoever wrote its resolver.
func (e *Evidence) makeSafe(a Action) Action {
	wanted := e.widths.Translate(e.Topology, a.Targets)
	safe, held := sizing.Safe(e.widths.Whole(), wanted)
	if slices.Equal(safe, wanted) {
		return a
	}
	targets := e.widths.Untranslate(e.Topology, safe)
	switch {
	case len(targets) > 0:
		a.Targets = targets
		a.Text = strings.TrimSpace(describe(targets) + " " + held)
		return a
	case slices.ContainsFunc(a.Targets, func(t instrumentation.Target) bool { return t.To > t.From }):
		return Action{Reason: plugins.UnsafeResize, Text: held}
	}
	return Action{Reason: plugins.Steady, Text: held}
}
