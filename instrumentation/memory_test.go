package instrumentation

import (
	"strings"
	"testing"
)

// twoStages has a spout of one executor and a bolt of 12 tasks, on workers with so much of 1,000 MB live.
// A negative figure is unknown.
func twoStages(executors int, liveMB ...float64) *Topology {
	t := &Topology{
		Components: []Component{
			{Name: "source", Tasks: 1, Executors: make([]Executor, 1)},
			{Name: "work", Tasks: 12, Executors: make([]Executor, executors)},
		},
		Edges: []Edge{{From: "source", Stream: "default", To: "work", Grouping: Shuffle}},
	}
	for i, live := range liveMB {
		t.Workers = append(t.Workers, Worker{ID: string(rune('a' + i))})
		if live >= 0 {
			t.Workers[i].Memory = Memory{LiveMB: Known(live), LimitMB: Known(1000.0)}
		}
	}
	return t
}

func workers(to float64) Target   { return Target{Knob: Workers, To: to} }
func executors(to float64) Target { return Target{Knob: Executors, Subject: "work", To: to} }

func TestHeapShortage(t *testing.T) {
	for name, c := range map[string]struct {
		topology *Topology
		targets  []Target
		want     string
	}{
		"a merge that fits":            {twoStages(4, 300, 300), []Target{workers(1)}, ""},
		"a merge that does not":        {twoStages(4, 300, 310), []Target{workers(1)}, "610 MB"},
		"a merge beside growth":        {twoStages(2, 550, 550), []Target{executors(4), workers(1)}, "1100 MB"},
		"a merge without a heap":       {twoStages(4, 10, -1), []Target{workers(1)}, "worker b is not measured"},
		"a merge that deals unevenly":  {twoStages(4, 350, 350, 350, 350), []Target{workers(3)}, "700 MB"},
		"a stage gathered in a worker": {twoStages(2, 550, 550), []Target{executors(1)}, "1100 MB"},
		"the same, with unknown heaps": {twoStages(2, -1, -1), []Target{executors(1)}, ""},
		"a shrink that stays even":     {twoStages(6, 900, 900), []Target{executors(2)}, ""},
		"a shrink in the only worker":  {twoStages(6, 900), []Target{executors(1)}, ""},
		"more workers":                 {twoStages(4, 900, 900), []Target{workers(4)}, ""},
	} {
		got := c.topology.HeapShortage(c.targets)
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestFewestWorkers(t *testing.T) {
	if got := twoStages(12, 190, 190, 190, 190, 190, 190).FewestWorkers(); got != 2 {
		t.Errorf("six workers of 190 MB merge into %d", got)
	}
}

func TestMemoryPressureTakesBothAFullHeapAndTimeLost(t *testing.T) {
	for _, c := range []struct {
		liveMB, gc float64
		want       bool
	}{{700, 0.2, true}, {700, 0.02, false}, {100, 0.2, false}} {
		m := Memory{LiveMB: Known(c.liveMB), LimitMB: Known(1000.0), GC: Known(c.gc)}
		if m.UnderPressure() != c.want {
			t.Errorf("%+v: got %t", c, !c.want)
		}
	}
}

func TestUnsafeCrossing(t *testing.T) {
	for name, c := range map[string]struct {
		edge    Edge
		targets []Target
		unsafe  bool
	}{
		"tuples that serialize": {Edge{Grouping: Shuffle}, []Target{workers(2)}, false},
		"one worker":            {Edge{Grouping: Shuffle, LocalOnly: "no"}, []Target{executors(8)}, false},
		"a second worker":       {Edge{Grouping: Shuffle, LocalOnly: "no"}, []Target{workers(2)}, true},
		"a local shuffle, in every worker": {
			Edge{Grouping: LocalOrShuffle, LocalOnly: "no"}, []Target{workers(4)}, false,
		},
		"a local shuffle, missing in one": {
			Edge{Grouping: LocalOrShuffle, LocalOnly: "no"}, []Target{workers(5)}, true,
		},
	} {
		topology := twoStages(4, 10)
		c.edge.To = "work"
		topology.Edges = []Edge{c.edge}
		if got := topology.UnsafeCrossing(c.targets); (got != "") != c.unsafe {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
