package sidecar

import (
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/roster"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// voice is a policy that has a say in a topology: its own, or one under "also".
type voice struct {
	*roster.Seat
	proposal *plugins.Proposal
	// delegate is its place under "also", or -1.
	delegate int
}

func (t *subject) voices() []voice {
	voices := []voice{{&t.cast.Seat, &t.proposal, -1}}
	for i := range t.delegated {
		voices = append(voices, voice{&t.cast.Also[i].Seat, &t.delegated[i], i})
	}
	return voices
}

// knobsOf gives each knob one owner, in one loop. A policy of node scope turns a host's knobs there, and only there.
func (s *Sidecar) knobsOf(t *subject, seat *roster.Seat) []in.Knob {
	divided := s.scope != "" && hasScope(seat.Runner, plugins.NodeScope)
	if !divided && len(t.cast.Also) == 0 {
		return t.Knobs
	}
	return slices.DeleteFunc(slices.Clone(t.Knobs), func(k in.Knob) bool {
		return t.cast.Owner(k) != seat || divided && isNodeKnob(k) != (s.scope == plugins.NodeScope)
	})
}

// withoutOthers keeps a policy from withdrawing what stands for another.
func (t *subject) withoutOthers(v voice, all []in.Target) []in.Target {
	return slices.DeleteFunc(slices.Clone(all), func(target in.Target) bool {
		return target.To == 0 && (targets.OfPriority(target) || targets.OfPlacement(target) || targets.Lapses(target)) && t.cast.Owner(target.Knob) != v.Seat
	})
}

// turns reports whether a knob's owner has declared it.
func turns(cast *roster.Cast, knob in.Knob) bool {
	owner := cast.Owner(knob).Runner
	return owner != nil && slices.Contains(owner.Description.Knobs, knob)
}
