package rtstorm

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// twoSources has two spouts that feed a bolt, a pipeline apart from those, and a bolt that declares nothing.
func twoSources() *instrumentation.Topology {
	executors := func(tasks ...int) (list []instrumentation.Executor) {
		for i := 0; i < len(tasks); i += 2 {
			list = append(list, instrumentation.Executor{FirstTask: tasks[i], LastTask: tasks[i+1]})
		}
		return list
	}
	return &instrumentation.Topology{
		Components: []instrumentation.Component{
			{
				Name:      "fast",
				Role:      instrumentation.Spout,
				Executors: executors(2, 3),
				Timing: &instrumentation.Timing{
					Release:  instrumentation.Periodic,
					Period:   10 * ms,
					Cost:     ms,
					Deadline: 30 * ms,
				},
			},
			{
				Name:      "slow",
				Role:      instrumentation.Spout,
				Executors: executors(4, 4),
				Timing:    &instrumentation.Timing{Release: instrumentation.Sporadic, Period: 20 * ms, Cost: ms},
			},
			{
				Name:      "bulk",
				Role:      instrumentation.Spout,
				Executors: executors(5, 5),
				Timing: &instrumentation.Timing{
					Release: instrumentation.Aperiodic,
					Period:  100 * ms,
					Budget:  10 * ms,
					Cost:    2 * ms,
				},
			},
			{
				Name:      "join",
				Role:      instrumentation.Bolt,
				Executors: executors(6, 6),
				Timing:    &instrumentation.Timing{Cost: ms},
			},
			{Name: "log", Role: instrumentation.Bolt, Executors: executors(7, 7)},
			{Name: "__acker", Role: instrumentation.Acker, Executors: executors(1, 1)},
		},
		Edges: []instrumentation.Edge{
			{From: "fast", To: "join"},
			{From: "slow", To: "join"},
			{From: "join", To: "log"},
		},
	}
}

func TestATopologyBecomesStreams(t *testing.T) {
	streams, err := FromTopology(twoSources(), 10*time.Microsecond)
	var got []string
	for _, s := range streams {
		got = append(got, fmt.Sprint(s.Name, " ", s.Deadline, s.Aperiodic))
		for _, stage := range s.Stages {
			got = append(got, fmt.Sprint(stage.Name, stage.After, stage.Cost, stage.Period))
		}
	}
	want := "fast 20ms false, fast#2[] 2ms 10ms, slow#4[] 1ms 20ms, join#6[0 1] 3ms 10ms, bulk 0s true, " +
		"bulk#5[] 2ms 20ms, __acker 20ms false, __acker#1[] 120µs 20ms"
	if err != nil || strings.Join(got, ", ") != want {
		t.Errorf("%v\n got %s\nwant %s", err, strings.Join(got, ", "), want)
	}
}

func TestWhatCanHaveNoBoundIsRefused(t *testing.T) {
	for want, spoil := range map[string]func(*instrumentation.Topology){
		"join gets input from slow, which declares no cost": func(t *instrumentation.Topology) {
			t.Component("slow").Timing = nil
		},
		"slow declares no period": func(t *instrumentation.Topology) {
			t.Component("slow").Timing.Period = 0
		},
		"join feeds itself": func(t *instrumentation.Topology) {
			t.Edges = append(t.Edges, instrumentation.Edge{From: "join", To: "join"})
		},
		"join could never catch up": func(t *instrumentation.Topology) {
			t.Edges, t.Component("join").Timing.Period = t.Edges[:1], 5*ms
		},
		"over the limit of 256": func(t *instrumentation.Topology) {
			t.Component("join").Executors = make([]instrumentation.Executor, 300)
		},
	} {
		topology := twoSources()
		spoil(topology)
		if _, err := FromTopology(topology, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestATupleIsCountedOnceHoweverWideTheStages(t *testing.T) {
	topology := twoSources()
	topology.Edges = []instrumentation.Edge{{From: "slow", To: "join"}, {From: "join", To: "log"}}
	join := topology.Component("join")
	join.Executors = append(join.Executors, instrumentation.Executor{FirstTask: 8, LastTask: 8})
	topology.Component("log").Timing = join.Timing
	for grouping, want := range map[instrumentation.Grouping]time.Duration{
		instrumentation.Shuffle: ms, instrumentation.All: 2 * ms,
	} {
		topology.Edges[0].Grouping = grouping
		streams, err := FromTopology(topology, 1)
		if err != nil || streams[1].Stages[1].Cost != ms || streams[1].Stages[3].Cost != want {
			t.Errorf("%s: %+v, %v", grouping, streams, err)
		}
	}
}
