package guard

import (
	"math"
	"testing"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

func TestAPriorityIsHeldToTheCeilingAndASoundGrant(t *testing.T) {
	for name, c := range map[string]struct {
		spoil  func(*Situation, *in.Target)
		reason plugins.Reason
		to     float64
	}{
		"sound":            {func(*Situation, *in.Target) {}, "", 5},
		"over the ceiling": {func(_ *Situation, t *in.Target) { t.To = 99 }, "", 20},
		"no ceiling":       {func(s *Situation, _ *in.Target) { s.Topology.Limits.Priority = 0 }, plugins.NotGranted, 0},
		"paused":           {func(s *Situation, _ *in.Target) { s.Paused = true }, plugins.Paused, 0},
		"outdated":         {func(_ *Situation, t *in.Target) { t.From = 3 }, plugins.Outdated, 0},
		"not a number":     {func(_ *Situation, t *in.Target) { t.To = math.NaN() }, plugins.InvalidProposal, 0},
		"a whole core":     {func(_ *Situation, t *in.Target) { t.Grant.Cost = time.Second }, plugins.InvalidProposal, 0},
		"no grant":         {func(_ *Situation, t *in.Target) { t.Grant = in.Grant{} }, plugins.InvalidProposal, 0},
		"no executor":      {func(_ *Situation, t *in.Target) { t.Subject = "work" }, plugins.InvalidProposal, 0},
		"not its knob":     {func(s *Situation, _ *in.Target) { s.Topology.Knobs = nil }, plugins.InvalidProposal, 0},
	} {
		s := Situation{Entry: &config.Topology{}, Record: &state.Record{}, Topology: &in.Topology{Knobs: []in.Knob{in.Priority}, Components: []in.Component{{Name: "work"}}, Limits: in.Limits{Priority: 20}}}
		target := in.Target{Knob: in.Priority, Subject: "work#1", To: 5, Grant: in.Grant{Cost: time.Millisecond, Period: time.Second}}
		c.spoil(&s, &target)
		v, _ := Review(s, Request{By: state.Policy, Kind: plugins.Corrective, Knobs: []in.Knob{in.Priority}, Targets: []in.Target{target}}, state.ShrinkWindow{})
		if v.Reason != c.reason || c.reason == "" && v.Targets[0].To != c.to {
			t.Errorf("%s: %+v", name, v)
		}
	}
}
