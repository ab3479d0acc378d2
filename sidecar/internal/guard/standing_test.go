package guard

import (
	"math"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

func TestAPriorityIsHeldToTheCeilingAndASoundGrant(t *testing.T) {
	for name, c := range map[string]struct {
		spoil  func(*Situation, *instrumentation.Target)
		reason plugins.Reason
		to     float64
	}{
		"sound":            {func(*Situation, *instrumentation.Target) {}, "", 5},
		"over the ceiling": {func(_ *Situation, t *instrumentation.Target) { t.To = 99 }, "", 20},
		"no ceiling": {func(s *Situation, _ *instrumentation.Target) {
			s.Topology.Limits.Priority = 0
		}, plugins.NotGranted, 0},
		"paused":   {func(s *Situation, _ *instrumentation.Target) { s.Paused = true }, plugins.Paused, 0},
		"outdated": {func(_ *Situation, t *instrumentation.Target) { t.From = 3 }, plugins.Outdated, 0},
		"not a number": {func(_ *Situation, t *instrumentation.Target) {
			t.To = math.NaN()
		}, plugins.InvalidProposal, 0},
		"a whole core": {func(_ *Situation, t *instrumentation.Target) {
			t.Grant.Cost = time.Second
		}, plugins.InvalidProposal, 0},
		"no grant": {func(_ *Situation, t *instrumentation.Target) {
			t.Grant = instrumentation.Grant{}
		}, plugins.InvalidProposal, 0},
		"no executor": {func(_ *Situation, t *instrumentation.Target) {
			t.Subject = "work"
		}, plugins.InvalidProposal, 0},
		"not its knob": {func(s *Situation, _ *instrumentation.Target) {
			s.Topology.Knobs = nil
		}, plugins.InvalidProposal, 0},
	} {
		s := Situation{
			Entry:  &config.Topology{},
			Record: &state.Record{},
			Topology: &instrumentation.Topology{
				Knobs:      []instrumentation.Knob{instrumentation.Priority},
				Components: []instrumentation.Component{{Name: "work"}},
				Limits:     instrumentation.Limits{Priority: 20},
			},
		}
		target := instrumentation.Target{
			Knob:    instrumentation.Priority,
			Subject: "work#1",
			To:      5,
			Grant:   instrumentation.Grant{Cost: time.Millisecond, Period: time.Second},
		}
		c.spoil(&s, &target)
		v, _ := Review(
			s,
			Request{
				By:      state.Policy,
				Kind:    plugins.Corrective,
				Knobs:   []instrumentation.Knob{instrumentation.Priority},
				Targets: []instrumentation.Target{target},
			},
			state.ShrinkWindow{},
		)
		if v.Reason != c.reason || c.reason == "" && v.Targets[0].To != c.to {
			t.Errorf("%s: %+v", name, v)
		}
	}
}
