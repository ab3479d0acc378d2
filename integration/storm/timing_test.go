package storm

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
	"github.com/weir-sidecar/weir/plugins/engine"
)

func TestTimingIsReadFromAComponentsSettings(t *testing.T) {
	timing, faults := readTiming(settings{
		"weir.rt.release":  "periodic",
		"weir.rt.period":   "10000000ns",
		"weir.rt.cost":     "0.2ms",
		"weir.rt.priority": 7.0,
		"weir.rt.label":    "zone=a",
		"other":            1,
	})
	same(t, "timing", timing, &instrumentation.Timing{
		Release:  instrumentation.Periodic,
		Period:   10 * time.Millisecond,
		Cost:     200 * time.Microsecond,
		Priority: 7,
		Label:    "zone=a",
	})
	same(t, "faults", faults, nil)
	for want, s := range map[string]settings{
		"has no unit":        {"weir.rt.period": 10.0},
		`mean "deadline"`:    {"weir.rt.deadlin": "1s"},
		"must be at most 99": {"weir.rt.priority": 1e3},
		"must be above 0s":   {"weir.rt.period": "-1s"},
	} {
		s["weir.rt.node"], s["weir.rt.cost"] = "a", "1ms"
		timing, faults := readTiming(s)
		if *timing != (instrumentation.Timing{Node: "a"}) || !strings.Contains(strings.Join(faults, ""), want) {
			t.Errorf("%v: %+v, %q", s, timing, faults)
		}
	}
}

func TestThePlacementsFormat(t *testing.T) {
	got := encodePlacements([]engine.Holding{
		{
			Topology: "a-1",
			Targets: []instrumentation.Target{
				{Knob: instrumentation.Placement, Subject: "x#y#12", To: 1, Node: "host", Fixed: true},
			},
		},
		{
			Topology: "b-1",
			Targets:  []instrumentation.Target{{Knob: instrumentation.Priority, Subject: "x#1", To: 1, Node: "host"}},
		},
	}, nil)
	same(t, "JSON", string(got), `{"version":1,"topologies":{"a-1":{"fixed":true,"tasks":{"12":"host"}}}}`)
}

func TestTheFirstVersionOfTheLabelsOpensAndALaterIsRefused(t *testing.T) {
	var b placementStore
	after := func(text string) instrumentation.Snapshot {
		b.takeLabels([]byte(text))
		snapshot := instrumentation.Snapshot{
			Nodes: []instrumentation.Node{{Host: host}},
			Topologies: []instrumentation.Topology{
				{Components: []instrumentation.Component{{Timing: &instrumentation.Timing{Label: "zone=a"}}}},
			},
		}
		b.annotate(&snapshot)
		return snapshot
	}
	for _, text := range []string{`{"version":1,"labels":{"node-a":{"zone":"a"}}}`, ""} {
		got := after(text)
		same(t, "labels and notes",
			[]any{got.Nodes[0].Labels, len(got.Topologies[0].Notes)}, []any{map[string]string{"zone": "a"}, 0})
	}
	later := after(`{"version":2,"labels":{"node-a":{"zone":"b"}}}`)
	same(t, "a later version's labels", later.Nodes[0].Labels, nil)
	same(t, "notes", later.Topologies[0].Notes, []string{
		"The hosts' labels are unknown: Nimbus writes version 2 of them, and this Weir reads version 1; upgrade Weir.",
	})
}

func TestOnlyTheTopologysOwnUserIsGrantedAnything(t *testing.T) {
	c := newCluster(t, nil)
	c.change(func(t *nimbustest.Topology) { t.Settings[submitterKey] = "tenant" })
	worker := func(user string) collector.LocalWorker {
		return collector.LocalWorker{Slot: collector.Slot{Topology: topologyID}, Owner: collector.Owner{User: user}}
	}
	if !c.agent.Steer(worker("tenant")).Silent {
		t.Error("a worker is steered before anything is known")
	}
	c.Hold([]engine.Holding{{Topology: topologyID, Profile: true}})
	if !c.agent.Steer(worker("tenant")).Profile || c.agent.Steer(worker("stranger")).Profile {
		t.Error("the submitter and a stranger are not told apart")
	}
}

func TestAGrantHoldsOnlyOnItsHostAndAtItsPeriod(t *testing.T) {
	c := newCluster(t, nil)
	info, err := c.nimbus.Info(t.Context(), topologyID)
	if err != nil {
		t.Fatal(err)
	}
	e := info.Executors[0]
	folder, _ := os.OpenRoot(t.TempDir())
	defer folder.Close()
	worker := collector.LocalWorker{
		Slot: collector.Slot{
			Topology: topologyID,
			Port:     e.Port,
		},
		Owner:   collector.Owner{Privileged: true},
		Folder:  folder,
		Threads: []collector.Thread{{FirstTask: e.FirstTask}},
	}
	for host, want := range map[string]*instrumentation.Timing{
		e.Host: {Release: instrumentation.Sporadic, Period: 4 * time.Second}, "another": nil,
	} {
		c.Hold([]engine.Holding{
			{
				Topology: topologyID,
				Timing: map[string]instrumentation.Timing{
					"x": {Release: instrumentation.Sporadic, Period: time.Second},
				},
				Targets: []instrumentation.Target{
					{
						Knob:    instrumentation.Priority,
						Subject: instrumentation.ExecutorName("x", e.FirstTask),
						To:      1,
						Node:    host,
						Grant:   instrumentation.Grant{Period: 4 * time.Second},
					},
				},
			},
		})
		same(t, host, c.agent.Steer(worker).Grants[e.FirstTask].Timing, want)
	}
}
