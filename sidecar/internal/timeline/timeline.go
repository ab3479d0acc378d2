// Package timeline keeps a topology's figures over time, in bounded memory.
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

// point holds NaN for what is unknown.
type point struct {
	// at is in milliseconds since 1970.
	at     int64
	values [figures]float32
}

// Line has each of the latest cycles, and the means of steps before them.
type Line struct {
	// Step is the time that an older point stands for. At most Steps older points
	// are kept, Cycles points of single cycles, and Decisions decisions.
	Step                     time.Duration
	Steps, Cycles, Decisions int

	older, latest []point
	open          point
	counts        [figures]float32
	decisions     []api.Decision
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
	p := point{at: at.UnixMilli()}
	size := instrumentation.Known(float64(Executors(t).Or(0)))
	all := [figures]instrumentation.Maybe[float64]{t.Offered, t.Processed, t.Backlog, t.P50, t.P99, size, Cores(t)}
	for i, figure := range all {
		p.values[i] = float32(figure.Or(math.NaN()))
	}
	if len(t.Components) == 0 {
		p.values[executors] = float32(math.NaN())
	}
	l.latest = last(append(l.latest, p), l.Cycles)
	l.fold(p)
	if d, n := t.Decision, len(l.decisions); d != nil && (n == 0 || differ(&l.decisions[n-1], d)) {
		l.decisions = last(append(l.decisions, *d), l.Decisions)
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
	if step := max(l.Step.Milliseconds(), 1); p.at/step != l.open.at/step {
		if l.open.at != 0 {
			l.older = last(append(l.older, l.open), l.Steps)
		}
		l.open, l.counts = p, [figures]float32{}
	}
	for i, value := range p.values {
		if math.IsNaN(float64(value)) {
			continue
		}
		l.counts[i]++
		switch {
		case l.counts[i] == 1:
			l.open.values[i] = value
		case i == backlog || i == p99:
			l.open.values[i] = max(l.open.values[i], value)
		default:
			l.open.values[i] += (value - l.open.values[i]) / l.counts[i]
		}
	}
}

// Describe returns a copy of all that is kept.
func (l *Line) Describe() api.Timeline {
	isCovered := func(p point) bool { return p.at == 0 || len(l.latest) > 0 && p.at >= l.latest[0].at }
	older := slices.DeleteFunc(append(slices.Clone(l.older), l.open), isCovered)
	out := api.Timeline{
		At:        []float64{},
		Series:    map[string][]instrumentation.Maybe[float64]{},
		Decisions: append([]api.Decision{}, l.decisions...),
	}
	for _, p := range slices.Concat(older, l.latest) {
		out.At = append(out.At, float64(p.at)/1000)
		for i, value := range p.values {
			var figure instrumentation.Maybe[float64]
			if v := float64(value); !math.IsNaN(v) && !math.IsInf(v, 0) {
				figure = instrumentation.Known(math.Round(v*1000) / 1000)
			}
			out.Series[names[i]] = append(out.Series[names[i]], figure)
		}
	}
	return out
}
