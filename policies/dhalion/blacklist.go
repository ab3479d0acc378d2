package dhalion

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// blacklisted says why a resolver's action is not to be taken, if it has been and did not help. The
// sidecar judges each action, and knows when conditions have changed, so the list is kept there.
func (e *Evidence) blacklisted(resolver string, a Action) (report Action, listed bool) {
	// The first target is the action. Any others only support it.
	t := a.Targets[0]
	for _, bar := range e.Bars {
		if bar.Bound(t) == t.From {
			return Action{
				Reason: plugins.Reason(bar.Reason),
				Text:   fmt.Sprintf("%s is blacklisted for this. %s", resolver, bar.Text),
			}, true
		}
	}
	// A restart that the worker ignored has no verdict, so it is found among the outcomes.
	for _, o := range e.Outcomes {
		if t.Knob == instrumentation.Restart && plugins.Reason(o.Reason) == plugins.NotCarriedOut &&
			e.now.Sub(o.At) < 24*time.Hour && slices.Contains(o.Targets, t) {
			return Action{Text: fmt.Sprintf("%s is blacklisted for this. %s", resolver, o.Text)}, true
		}
	}
	return Action{}, false
}
