package state

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// What counts as other conditions, as multiples of the rates at the time of the action.
const (
	muchMoreLoad   = 1.5
	moreThroughput = 1.1
	// MuchSlower is the share of its former throughput below which a topology is in other conditions.
	MuchSlower = 0.7
	lessLoad   = 0.85
	// A block ends in time, as its cause may have been fixed without any reading showing that.
	blockLifetime      = 7 * 24 * time.Hour
	shortBlockLifetime = 24 * time.Hour
	liveBlockLifetime  = 30 * time.Minute
	// catchUpTime is how long the backlog of an undo may pass for more load.
	catchUpTime = 10 * time.Minute
)

// BlockedAction keeps an action that was undone from being tried again.
type BlockedAction struct {
	At          time.Time      `json:"at"`
	Reason      plugins.Reason `json:"reason"`
	Text        string         `json:"text"`
	Fingerprint string         `json:"fingerprint"`
	// Tried is what was undone. Its From is as far as each knob may go.
	Tried []instrumentation.Target `json:"tried"`
	// LargerMayHelp leaves sizes beyond those tried open.
	LargerMayHelp bool `json:"larger_may_help"`
	// Crashed is set if workers crashed after it. Neither load nor time ends that block.
	Crashed bool `json:"crashed,omitempty"`
	// Exact bars only all of Tried together. It is for a trial, which turns many knobs at once.
	Exact bool `json:"exact,omitempty"`
	// LastsADay is set if the cause lay outside the topology's load: what was tried found no place, did not
	// start, or crowded a node.
	LastsADay bool    `json:"of_room"`
	Load      float64 `json:"load"`
	// Throughput is that of the Stage that set the pace, or without one the topology's.
	Stage      string  `json:"stage,omitempty"`
	Throughput float64 `json:"throughput"`
	Behind     bool    `json:"behind"`
}

func (b BlockedAction) isOfGrowth() bool { return slices.ContainsFunc(b.Tried, targets.Grows) }

// ignoresLoad is set for a block that only time ends. No load would give it a place, or make a restart help.
func (b BlockedAction) ignoresLoad() bool {
	return b.LastsADay || b.Crashed || targets.Disruption(b.Tried) == instrumentation.RestartsWorker
}

// Expired reports whether conditions have changed for good.
func (b BlockedAction) Expired(now time.Time, t *instrumentation.Topology, trend *health.Trend) bool {
	switch {
	case t.Phase == instrumentation.Running && t.Fingerprint != b.Fingerprint:
		return true
	case b.Crashed:
		return false
	case b.ignoresLoad():
		return now.Sub(b.At) > shortBlockLifetime
	}
	if lifetime, _ := b.lifetime(); now.Sub(b.At) > lifetime {
		return true
	}
	run := trend.Run(5)
	if !b.isOfGrowth() || len(run) < 3 {
		return false
	}
	s := health.Typical(run)
	atBounds := !slices.ContainsFunc(b.Tried, func(tried instrumentation.Target) bool {
		size, _ := t.Current(tried)
		return size < tried.From
	})
	// In the total, another spout's catching up after the undo looks like more throughput.
	rate, caughtUp := b.RateIn(t, s), b.Stage != "" || now.Sub(b.At) > catchUpTime
	// More throughput shows that a limit has moved. It does not excuse a change that did harm.
	limitMoved := b.Reason != plugins.RolledBack && rate > moreThroughput*b.Throughput
	return s.Load > muchMoreLoad*b.Load && (s.Gauged || caughtUp) ||
		limitMoved && caughtUp && (b.Behind || !s.Behind) ||
		s.Behind && atBounds && rate < MuchSlower*b.Throughput
}

// lifetime is how long a block lasts at most. What did no harm that a rollback had to end is tried again sooner,
// and soonest if it restarts nothing.
func (b BlockedAction) lifetime() (_ time.Duration, words string) {
	switch {
	case b.Reason == plugins.RolledBack:
		return blockLifetime, "a week"
	case targets.Disruption(b.Tried).Restarts():
		return shortBlockLifetime, "a day"
	}
	return liveBlockLifetime, "half an hour"
}

// RateIn returns the rate of the stage that set the pace, or without one the topology's throughput.
func (b BlockedAction) RateIn(t *instrumentation.Topology, s health.Sample) float64 {
	isStage := func(c instrumentation.Component) bool { return c.Name == b.Stage }
	if i := slices.IndexFunc(t.Components, isStage); i >= 0 {
		return s.Rates[i]
	}
	return s.Throughput
}

// Applies reports whether the block applies in the present state, which may be unknown.
func (b BlockedAction) Applies(now time.Time, s health.Sample, known bool) bool {
	switch _, draining := s.DrainTime(); {
	case !known || b.ignoresLoad():
		return true
	case !b.isOfGrowth():
		return s.Load >= lessLoad*b.Load || s.Behind
	default:
		// That growth gave no headroom says nothing of a real overload. Without a
		// gauge, the undo's own backlog looks like one for a while.
		return b.Behind || !s.Behind || draining || !s.Gauged && now.Sub(b.At) < catchUpTime
	}
}

// Bound returns how far a target may go.
func (b BlockedAction) Bound(t instrumentation.Target) float64 {
	if b.Exact {
		return t.To
	}
	return instrumentation.Bar{Tried: b.Tried, LargerMayHelp: b.LargerMayHelp}.Bound(t)
}

// Repeats reports whether some targets would bring back all that was tried.
func (b BlockedAction) Repeats(t *instrumentation.Topology, list []instrumentation.Target) bool {
	return !slices.ContainsFunc(b.Tried, func(tried instrumentation.Target) bool {
		value, _ := t.Current(tried)
		if next, found := targets.Find(list, tried); found {
			value = next.To
		}
		return value != tried.To
	})
}

// Bar returns the block as policies are shown it.
func (b BlockedAction) Bar() instrumentation.Bar {
	return instrumentation.Bar{
		Tried:         b.Tried,
		LargerMayHelp: b.LargerMayHelp,
		Reason:        string(b.Reason),
		Text:          b.Text + " " + b.Until(),
	}
}

// Until says what would end the block.
func (b BlockedAction) Until() string {
	if b.Crashed {
		return "It is not tried again until the topology's code changes, or a person resizes it."
	}
	if b.ignoresLoad() {
		return "It is not tried again for a day."
	}
	_, lifetime := b.lifetime()
	text := "It is not tried again for " + lifetime
	switch {
	case !b.isOfGrowth() && b.Load == 0:
		return text + "."
	case !b.isOfGrowth():
		return fmt.Sprintf("%s, unless the load is below %.0f/s.", text, lessLoad*b.Load)
	case b.Reason == plugins.RolledBack:
		return fmt.Sprintf("%s, unless the load passes %.0f/s.", text, muchMoreLoad*b.Load)
	}
	return fmt.Sprintf("%s, unless %s gets through %.0f/s, or the load passes %.0f/s.",
		text, cmp.Or(b.Stage, "it"), moreThroughput*b.Throughput, muchMoreLoad*b.Load)
}
