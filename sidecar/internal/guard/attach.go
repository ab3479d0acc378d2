package guard

import (
	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// ReviewAttachment judges an operator's target for the probe. It changes no size, but
// is a restart like any other, in which the topology is placed afresh.
func ReviewAttachment(s Situation, target in.Target, force bool) Verdict {
	r := review{Situation: s, Request: Request{By: Operator, Kind: plugins.Corrective, Targets: []in.Target{target}, Force: force}, grows: true}
	if refusal := r.hold(); refusal.Reason != "" {
		return refusal
	} else if text := r.lackOfRoom(r.Targets); text != "" {
		return Verdict{Reason: plugins.NoRoom, Text: text}
	}
	return Verdict{Targets: r.Targets}
}

// attaches is true of a change that needs a way back: on a host without the jar, workers cannot start.
func attaches(t in.Target) bool { return targets.OfProbe(t) && t.To == 1 }
