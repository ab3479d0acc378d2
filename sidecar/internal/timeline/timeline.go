// Package timeline keeps each topology's figures over time, in bounded memory and in a file.
package timeline

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	offered = iota
	processed
	backlog
	p50
	p99
	executors
	cores
	figures
)

var names = [figures]string{"offered", "processed", "backlog", "p50_ms", "p99_ms", "executors", "cores"}

// point holds NaN for what is unknown. Its fields are stored.
type point struct {
	// At is in milliseconds since 1970.
	At     int64
	Values [figures]float32
}

// Line has each of the latest cycles, and the means of steps before them.
type Line struct {
	// Step is the time that an older point stands for. At most Steps older points
	// are kept, Cycles points of single cycles, and Decisions decisions.
	Step                     time.Duration
	Steps, Cycles, Decisions int

	past past
	// interrupted is set for a line that was stored, until it gets another cycle.
	interrupted bool
}

// past is the part of a line that is stored.
type past struct {
	Older, Latest []point
	// Open is the step that is not over yet, and Counts are how many figures it has taken in.
	Open      point
	Counts    [figures]float32
	Decisions []api.Decision
}

// Executors counts the spouts' and bolts' that get tuples.
func Executors(t *api.Topology) instrumentation.Maybe[int] {
	if len(t.Components) == 0 {
		return instrumentation.Maybe[int]{}
	}
	n := 0
	for i := range t.Components {
		if c := &t.Components[i]; c.Role == instrumentation.Spout || c.Role == instrumentation.Bolt {
			n += cmp.Or(c.Width, c.Executors)
		}
	}
	return instrumentation.Known(n)
}

// Cores returns what the workers use, if that is known of all.
func Cores(t *api.Topology) instrumentation.Maybe[float64] {
	var sum float64
	for _, w := range t.Workers {
		sum += w.CPU.Or(math.NaN())
	}
	if math.IsNaN(sum) || len(t.Workers) == 0 {
		return instrumentation.Maybe[float64]{}
	}
	return instrumentation.Known(sum)
}

// Add takes a cycle.
func (l *Line) Add(at time.Time, t *api.Topology) {
	if l.interrupted {
		l.resume(at)
	}
	p := point{At: at.UnixMilli()}
	size := instrumentation.Known(float64(Executors(t).Or(0)))
	all := [figures]instrumentation.Maybe[float64]{t.Offered, t.Processed, t.Backlog, t.P50, t.P99, size, Cores(t)}
	for i, figure := range all {
		p.Values[i] = float32(figure.Or(math.NaN()))
	}
	if len(t.Components) == 0 {
		p.Values[executors] = float32(math.NaN())
	}
	l.past.Latest = last(append(l.past.Latest, p), l.Cycles)
	l.fold(p)
	if d, n := t.Decision, len(l.past.Decisions); d != nil && (n == 0 || differ(&l.past.Decisions[n-1], d)) {
		l.past.Decisions = last(append(l.past.Decisions, *d), l.Decisions)
	}
}

// resume drops what is too old, or after a time by another clock, and leaves a gap among the cycles and the steps.
func (l *Line) resume(at time.Time) {
	l.interrupted = false
	oldest := at.Add(-time.Duration(l.Steps) * l.Step)
	isOutside := func(own time.Time) bool { return own.Before(oldest) || !own.Before(at) }
	isStray := func(p point) bool { return isOutside(time.UnixMilli(p.At)) }
	kept := &l.past
	kept.Older, kept.Latest = slices.DeleteFunc(kept.Older, isStray), slices.DeleteFunc(kept.Latest, isStray)
	kept.Decisions = slices.DeleteFunc(kept.Decisions, func(d api.Decision) bool { return isOutside(d.At) })
	if isStray(kept.Open) {
		kept.Open = point{}
	}
	if len(kept.Latest) == 0 {
		return
	}
	end := time.UnixMilli(kept.Latest[len(kept.Latest)-1].At)
	for _, gap := range []time.Time{end.Add(time.Millisecond), end.Add(l.Step)} {
		if gap.UnixMilli() < at.UnixMilli() {
			l.Add(gap, &api.Topology{})
		}
	}
}

// differ reports whether a decision is news after another. The knobs that may move in every cycle are none.
func differ(before, after *api.Decision) bool {
	notable := func(d *api.Decision) []api.Target {
		return slices.DeleteFunc(slices.Clone(d.Targets), func(t api.Target) bool { return t.Knob.Spec().Routine })
	}
	return before.Reason != after.Reason || !slices.Equal(notable(before), notable(after))
}

func last[T any](list []T, n int) []T { return slices.Delete(list, 0, max(0, len(list)-n)) }

// fold keeps the worst of a step's backlog and p99, since a mean would hide them.
func (l *Line) fold(p point) {
	if step := max(l.Step.Milliseconds(), 1); p.At/step != l.past.Open.At/step {
		if l.past.Open.At != 0 {
			l.past.Older = last(append(l.past.Older, l.past.Open), l.Steps)
		}
		l.past.Open, l.past.Counts = p, [figures]float32{}
	}
	for i, value := range p.Values {
		if math.IsNaN(float64(value)) {
			continue
		}
		l.past.Counts[i]++
		switch {
		case l.past.Counts[i] == 1:
			l.past.Open.Values[i] = value
		case i == backlog || i == p99:
			l.past.Open.Values[i] = max(l.past.Open.Values[i], value)
		default:
			l.past.Open.Values[i] += (value - l.past.Open.Values[i]) / l.past.Counts[i]
		}
	}
}

// Describe returns a copy of all that is kept.
func (l *Line) Describe() api.Timeline {
	isCovered := func(p point) bool { return p.At == 0 || len(l.past.Latest) > 0 && p.At >= l.past.Latest[0].At }
	older := slices.DeleteFunc(append(slices.Clone(l.past.Older), l.past.Open), isCovered)
	out := api.Timeline{
		At:        []float64{},
		Series:    map[string][]instrumentation.Maybe[float64]{},
		Decisions: append([]api.Decision{}, l.past.Decisions...),
	}
	for _, p := range slices.Concat(older, l.past.Latest) {
		out.At = append(out.At, float64(p.At)/1000)
		for i, value := range p.Values {
			var figure instrumentation.Maybe[float64]
			if v := float64(value); !math.IsNaN(v) && !math.IsInf(v, 0) {
				figure = instrumentation.Known(math.Round(v*1000) / 1000)
			}
			out.Series[names[i]] = append(out.Series[names[i]], figure)
		}
	}
	return out
}
