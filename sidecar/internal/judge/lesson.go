package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// What counts as other conditions, as multiples of the rates at the time of a lesson.
const (
	muchMoreLoad   = 1.5
	moreThroughput = 1.1
	muchSlower     = 0.7
	lessLoad       = 0.85
	// Something may have been mended that no reading can show at the present size.
	lifetime      = 7 * 24 * time.Hour
	shortLifetime = 24 * time.Hour
)

// Lesson keeps an action that was undone from being tried again. The journal stores it.
type Lesson struct {
	At          time.Time      `json:"at"`
	Reason      plugins.Reason `json:"reason"`
	Text        string         `json:"text"`
	Fingerprint string         `json:"fingerprint"`
	// Tried is what was undone. Its From is as far as each knob may go.
	Tried []in.Target `json:"tried"`
	// LargerMayHelp leaves sizes beyond those tried open.
	LargerMayHelp bool `json:"larger_may_help"`
	// Crashed is set if workers crashed after it. Neither load nor time ends that lesson.
	Crashed bool `json:"crashed,omitempty"`
	// Exact bars only all of Tried together. It is for a trial, which turns many knobs at once.
	Exact bool `json:"exact,omitempty"`
	// OfRoom is set if what was tried found no place or did not start, which no load changes.
	OfRoom bool    `json:"of_room"`
	Load   float64 `json:"load"`
	// Throughput is that of the Stage that set the pace, or without one the topology's.
	Stage      string  `json:"stage,omitempty"`
	Throughput float64 `json:"throughput"`
	Behind     bool    `json:"behind"`
}

func (l Lesson) isOfGrowth() bool { return slices.ContainsFunc(l.Tried, targets.Grows) }

// whateverTheLoad is set for a lesson that only time ends. No load makes room, or a restart a cure.
func (l Lesson) whateverTheLoad() bool {
	_, ofOneWorker := targets.OneWorker(l.Tried)
	return l.OfRoom || l.Crashed || ofOneWorker
}

// Outlived reports whether conditions have changed for good.
func (l Lesson) Outlived(now time.Time, t *in.Topology, trend *health.Trend) bool {
	switch {
	case t.Phase == in.Running && t.Fingerprint != l.Fingerprint:
		return true
	case l.Crashed:
		return false
	case now.Sub(l.At) > lifetime:
		return true
	case l.whateverTheLoad():
		return now.Sub(l.At) > shortLifetime
	}
	run := trend.Run(5)
	if !l.isOfGrowth() || len(run) < 3 {
		return false
	}
	s := health.Typical(run)
	atBounds := !slices.ContainsFunc(l.Tried, func(tried in.Target) bool {
		size, _ := targets.Present(t, tried)
		return size < tried.From
	})
	// In the total, another spout's catching up after the undo looks like more throughput.
	rate, caughtUp := l.rateIn(t, s), l.Stage != "" || now.Sub(l.At) > patience
	return s.Load > muchMoreLoad*l.Load && (s.Gauged || caughtUp) ||
		rate > moreThroughput*l.Throughput && caughtUp && (l.Behind || !s.Behind) ||
		s.Behind && atBounds && rate < muchSlower*l.Throughput
}

func (l Lesson) rateIn(t *in.Topology, s health.Sample) float64 {
	if i := slices.IndexFunc(t.Components, func(c in.Component) bool { return c.Name == l.Stage }); i >= 0 {
		return s.Rates[i]
	}
	return s.Throughput
}

// Binds reports whether the lesson applies in the present state, which may be unknown.
func (l Lesson) Binds(now time.Time, s health.Sample, known bool) bool {
	switch _, draining := s.DrainTime(); {
	case !known || l.whateverTheLoad():
		return true
	case !l.isOfGrowth():
		return s.Load >= lessLoad*l.Load || s.Behind
	default:
		// That growth gave no headroom says nothing of a real overload. Without a
		// gauge, the undo's own backlog looks like one for a while.
		return l.Behind || !s.Behind || draining || !s.Gauged && now.Sub(l.At) < patience
	}
}

// Bound returns how far a target may go.
func (l Lesson) Bound(t in.Target) float64 {
	if l.Exact {
		return t.To
	}
	return in.Bar{Tried: l.Tried, LargerMayHelp: l.LargerMayHelp}.Bound(t)
}

// Repeats reports whether some targets would bring back all that was tried.
func (l Lesson) Repeats(t *in.Topology, list []in.Target) bool {
	return !slices.ContainsFunc(l.Tried, func(tried in.Target) bool {
		value, _ := targets.Present(t, tried)
		if next, found := targets.Find(list, tried); found {
			value = next.To
		}
		return value != tried.To
	})
}

// Bar returns the lesson as policies are shown it.
func (l Lesson) Bar() in.Bar {
	return in.Bar{Tried: l.Tried, LargerMayHelp: l.LargerMayHelp, Reason: string(l.Reason), Text: l.Text + " " + l.Until()}
}

// Until says what would end the lesson.
func (l Lesson) Until() string {
	if l.Crashed {
		return "It is not tried again until the topology's code changes, or a person resizes it."
	}
	if l.whateverTheLoad() {
		return "It is not tried again for a day."
	}
	if !l.isOfGrowth() && l.Load == 0 {
		return "It is not tried again for a week."
	}
	if !l.isOfGrowth() {
		return fmt.Sprintf("It is not tried again until the load is below %.0f/s.", lessLoad*l.Load)
	}
	return fmt.Sprintf("It is not tried again until %s gets through %.0f/s, or the load passes %.0f/s.", cmp.Or(l.Stage, "it"), moreThroughput*l.Throughput, muchMoreLoad*l.Load)
}
