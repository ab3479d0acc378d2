package auto_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/auto"
)

// part is a stage that the simulator cannot show. It emits what it takes, and a tuple costs it a millisecond.
type part struct {
	name string
	// from is empty for a spout.
	from []string
	// takes is its input at a time, and ticks is what it emits besides.
	takes func(time.Duration) float64
	ticks float64
	// chores is the useful time of the stage that no tuple causes.
	chores float64
	// timed, unless nil, is the share of its useful time that is reported.
	timed func(time.Duration) float64
	size  int
}

func always(rate float64) func(time.Duration) float64 {
	return func(time.Duration) float64 { return rate }
}

// withLull has a rate for ten minutes, and again from some time on.
func withLull(before float64, until time.Duration, after float64) func(time.Duration) float64 {
	return func(at time.Duration) float64 {
		switch {
		case at < 10*time.Minute:
			return before
		case at < until:
			return 0
		}
		return after
	}
}

func byDay(at time.Duration) float64 {
	if at%(24*time.Hour) < 12*time.Hour {
		return 500
	}
	return 0.1
}

func topologyOf(parts []part, at, window time.Duration) instrumentation.Topology {
	t := instrumentation.Topology{
		ID: "job-1", Name: "job", Phase: instrumentation.Running,
		Knobs: []instrumentation.Knob{instrumentation.Executors}, Workers: []instrumentation.Worker{{ID: "w"}},
		Limits:  instrumentation.Limits{RestartsPerDay: 30, RestartsLeft: 29},
		Restart: instrumentation.RestartCost{Drain: 30 * time.Second},
	}
	for _, p := range parts {
		c, rate, size := instrumentation.Component{Name: p.name, Role: instrumentation.Bolt}, p.takes(at),
			float64(p.size)
		useful := min((p.chores+rate/1000)/size, 1)
		if p.timed != nil {
			useful *= p.timed(at)
		}
		r := &instrumentation.Reading{
			Origin: instrumentation.Exact, Window: window, Useful: instrumentation.Known(useful),
			Idle: instrumentation.Known(1 - useful), Blocked: instrumentation.Known(0.0),
			CPU: instrumentation.Known(useful),
			Out: []instrumentation.Flow{{Component: p.name, Stream: "all", Rate: (rate + p.ticks) / size}},
		}
		if p.from == nil {
			c.Role, c.Source = instrumentation.Spout,
				instrumentation.Source{Offered: instrumentation.Known(rate), Backlog: instrumentation.Known(0.0)}
		}
		for _, from := range p.from {
			// Each subscription has a stream of its own, which carries just what it takes.
			stream, share := "to "+p.name, rate/float64(len(p.from))
			t.Edges = append(t.Edges,
				instrumentation.Edge{From: from, Stream: stream, To: p.name, Grouping: instrumentation.Shuffle})
			r.In = append(r.In, instrumentation.Flow{Component: from, Stream: stream, Rate: share / size})
		}
		for _, next := range parts {
			if slices.Contains(next.from, p.name) {
				r.Out = append(r.Out,
					instrumentation.Flow{
						Component: p.name, Stream: "to " + next.name,
						Rate: next.takes(at) / float64(len(next.from)) / size, Control: true,
					})
			}
		}
		c.Executors = slices.Repeat([]instrumentation.Executor{{Worker: "w", Reading: r}}, p.size)
		t.Components = append(t.Components, c)
	}
	return t
}

func TestOddTopologiesGetSoundSizes(t *testing.T) {
	const window = 20 * time.Second
	source := []string{"source"}
	for name, c := range map[string]struct {
		parts []part
		// want is the sizes at the end, which none may have passed by more than one.
		want  []int
		hours time.Duration
	}{
		"no bolts": {[]part{{name: "source", takes: always(100)}}, []int{1}, 3},
		"no load ever": {
			[]part{{name: "source", takes: always(0)}, {name: "work", from: source, takes: always(0), chores: 0.01}},
			[]int{1, 1}, 3,
		},
		"an idle spout beside a busy one": {[]part{
			{name: "source", takes: always(100)}, {name: "idle", takes: always(0)},
			{name: "work", from: []string{"source", "idle"}, takes: always(2500), size: 3},
		}, []int{1, 1, 3}, 3},
		"a cycle": {[]part{
			{name: "source", takes: always(100)},
			{name: "work", from: []string{"source", "retry"}, takes: always(2500), size: 3},
			{name: "retry", from: []string{"work"}, takes: always(50)},
		}, []int{1, 3, 1}, 3},
		"a rare stream that falls silent": {[]part{
			{name: "source", takes: always(100)},
			{name: "errors", from: source, takes: withLull(1, 2*time.Hour, 1), chores: 0.002},
		}, []int{1, 1}, 3},
		"a busy bolt whose rare stream falls silent, and then bursts": {[]part{
			{name: "source", takes: always(100)},
			{name: "errors", from: source, takes: withLull(1, 2*time.Hour, 100), chores: 0.4},
		}, []int{1, 1}, 3},
		"a start in a quiet hour": {[]part{
			{name: "source", takes: withLull(0.2, 10*time.Minute, 500)},
			{name: "work", from: source, takes: withLull(0.2, 10*time.Minute, 500), chores: 0.01},
		}, []int{1, 1}, 3},
		"nights with next to no load": {[]part{
			{name: "source", takes: byDay}, {name: "work", from: source, takes: byDay, chores: 0.01},
		}, []int{1, 1}, 52},
		"useful time that reads zero for hours": {[]part{
			{name: "source", takes: always(500)},
			{name: "work", from: source, takes: always(500), timed: withLull(1, 13*time.Hour, 1)},
		}, []int{1, 1}, 14},
		"a trickle that ends": {[]part{
			{name: "source", takes: withLull(0.2, 13*time.Hour, 100)},
			{name: "work", from: source, takes: withLull(0.2, 13*time.Hour, 100), chores: 0.002},
		}, []int{1, 1}, 14},
		"a trickle that ends before a bolt with ticks": {[]part{
			{name: "source", takes: withLull(0.2, 13*time.Hour, 100)},
			{name: "window", from: source, takes: withLull(0.2, 13*time.Hour, 100), ticks: 5},
			{name: "store", from: []string{"window"}, takes: always(5)},
		}, []int{1, 1, 1}, 14},
	} {
		t.Run(name, func(t *testing.T) {
			policy, sizes := auto.New(), make([]int, len(c.parts))
			for i := range c.parts {
				c.parts[i].size = max(c.parts[i].size, 1)
			}
			for at := time.Duration(0); at < c.hours*time.Hour; at += window {
				proposals, err := policy.Propose(t.Context(),
					instrumentation.Snapshot{
						TakenAt:    monday.Add(at),
						Topologies: []instrumentation.Topology{topologyOf(c.parts, at, window)},
					})
				if err != nil {
					t.Fatal(err)
				}
				p := proposals[0]
				if said := fmt.Sprint(p.Text, p.Outlook, p.Findings); strings.Contains(said, "NaN") ||
					strings.Contains(said, "Inf") || p.Details != nil && !json.Valid(p.Details) {
					t.Fatalf("at %s it says %s", at, said)
				} else if _, err := policy.(plugins.StateKeeper).ExportState(t.Context()); err != nil {
					t.Fatalf("at %s: %v", at, err)
				}
				for _, target := range p.Targets {
					i := slices.IndexFunc(c.parts, func(p part) bool { return p.name == target.Subject })
					c.parts[i].size = int(target.To)
					if c.parts[i].size > c.want[i]+1 {
						t.Fatalf("at %s: %.300s", at, p.Text)
					}
				}
			}
			for i, p := range c.parts {
				sizes[i] = p.size
			}
			if !slices.Equal(sizes, c.want) {
				t.Errorf("got %v, want %v", sizes, c.want)
			}
		})
	}
}
