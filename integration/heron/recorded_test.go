package heron

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/heron/internal/service"
)

// replay serves a real Tracker's replies. Those in "older" and "newer" are of one running word count, at
// 200 sentences a second. Behind those in "scheduled" the plans and metrics were synthetic.
func replay(t *testing.T, folder, failing string, status int) *Engine {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file := cmp.Or(r.FormValue("component"), filepath.Base(r.URL.Path))
		if file == failing {
			w.WriteHeader(status)
			file = "unknown"
		}
		body, err := os.ReadFile(filepath.Join("testdata", folder, file+".json"))
		if err != nil {
			body = []byte(`{"timeline":{}}`)
		}
		_, _ = w.Write(body)
	}))
	e := New(Options{
		Tracker: server.URL, Timeout: time.Minute, Now: func() time.Time { return time.Unix(1798527846, 0) },
	})
	t.Cleanup(func() {
		_ = e.Close()
		server.Close()
	})
	return e
}

func only(t *testing.T, e *Engine) *instrumentation.Topology {
	snapshot, err := e.Observe(t.Context())
	if err != nil || len(snapshot.Topologies) != 1 {
		t.Fatal(snapshot, err)
	}
	return &snapshot.Topologies[0]
}

func TestBothGenerationsOfTheTrackerReadAlike(t *testing.T) {
	got := only(t, replay(t, "older", "", 0))
	same(t, "the newer", only(t, replay(t, "newer", "", 0)), got)
	same(t, "phase, losses and containers", fmt.Sprint(got.Phase, got.Restart.Loses, len(got.Workers)), "running[] 2")
	same(t, "edges", got.Edges, []instrumentation.Edge{
		{From: "split", Stream: "default", To: "count", Grouping: instrumentation.Fields},
		{From: "source", Stream: "default", To: "split", Grouping: instrumentation.Shuffle},
	})
	split := got.Executor("split#1").Reading
	near(t, "input", split.In[0].Rate, 12010.0/60)
	near(t, "useful time", split.Useful.Or(0), 12010*3546083.8/60e9)
	same(t, "the rest", fmt.Sprint(split.Origin, split.Window, split.Age, split.Blocking),
		fmt.Sprint(instrumentation.Coarse, time.Minute, 10*time.Second, instrumentation.Known(0.0)))
	same(t, "a stage without metrics", got.Executor("count#2").Reading, nil)
}

func TestTheTrackersOwnErrorsAreTold(t *testing.T) {
	mentions(t, only(t, replay(t, "older", "info", http.StatusNotFound)).Notes, "404", "No topology found")
	mentions(t, only(t, replay(t, "newer", "info", http.StatusInternalServerError)).Notes, "500", "not found")
	mentions(t, only(t, replay(t, "scheduled", "split", http.StatusInternalServerError)).Notes, "500",
		"Connect call failed")
}

func TestNaNAndAnEmptyReplyAreUnknown(t *testing.T) {
	got := only(t, replay(t, "scheduled", "", 0))
	same(t, "phase and losses",
		fmt.Sprint(got.Phase, got.Restart.Loses), "running[the tuples in flight, as the topology is not acked]")
	for _, c := range got.Components {
		same(t, "coverage of "+c.Name, c.Activity().Coverage, 0)
	}
	whole := service.Series{{Start: time.Unix(0, 0)}, {Start: time.Unix(60, 0), Value: 600}, {Start: time.Unix(120, 0)}}
	unknown := service.Series{whole[0], {Start: whole[1].Start, Value: math.NaN()}, whole[2]}
	m := metrics{series: service.Timeline{"": {executeCount + "/default": whole, executeLatency + "/default": unknown}}}
	inputs := []service.Stream{{Component: "a", Name: "default"}, {Component: "b", Name: "default"}}
	one, _ := m.sampleOf(&stage{role: instrumentation.Bolt, Stage: service.Stage{Inputs: inputs}}, instance{})
	r := one.reading(time.Unix(120, 0))
	same(t, "useful time", r.Useful, instrumentation.Maybe[float64]{})
	same(t, "two inputs under one name", r.In[0].Rate+r.In[1].Rate, 10)
}

func TestAPlanHasTheDiskThatTheTrackerGetsWrongAndMustFit(t *testing.T) {
	e := replay(t, "scheduled", "", 0)
	only(t, e)
	l := e.own.jobs["wc"].layout
	present := withScheduledDisk(l.packing)
	same(t, "scheduled", present.Containers[0].Scheduled, service.Resources{CPU: 4, RAM: 4 << 30, Disk: 9 << 30})
	l.isLocal = false
	_, err := repack(l, present, []instrumentation.Target{
		{Knob: instrumentation.Placement, Subject: "source#1", To: 1, Node: "wc/container_1"},
	})
	mentions(t, err, "container_1 would need 5 cores and 5120 MiB, and has 4 and 4096")
}

func TestASilentInputGetsNoneOfItsNamesakesTime(t *testing.T) {
	minute := func(value float64) service.Series {
		return service.Series{
			{Start: time.Unix(0, 0)},
			{Start: time.Unix(60, 0), Value: value},
			{Start: time.Unix(120, 0)},
		}
	}
	m := metrics{series: service.Timeline{"": {
		executeCount + "/a/default": minute(0), executeTime + "/a/default": minute(0),
		executeCount + "/b/default": minute(600), executeTime + "/b/default": minute(6e9),
		deserializeTime + "/b/default": minute(24e9), deserializeTime + "/default": minute(24e9),
	}}}
	inputs := []service.Stream{{Component: "b", Name: "default"}, {Component: "a", Name: "default"}}
	one, _ := m.sampleOf(&stage{role: instrumentation.Bolt, Stage: service.Stage{Inputs: inputs}}, instance{})
	near(t, "useful time", one.reading(time.Unix(120, 0)).Useful.Or(0), 0.5)
}

func TestASpoutThatNeverGetsAnAckMakesARestartLossy(t *testing.T) {
	j := &job{layout: &layout{acked: true}}
	for _, step := range []struct {
		emitted, acked float64
		loses          int
	}{{0, 0, 0}, {100, 0, 1}, {0, 0, 1}, {100, 5, 0}, {100, 0, 0}} {
		reading := &instrumentation.Reading{Out: []instrumentation.Flow{{Rate: step.emitted}}, Acked: step.acked}
		got := instrumentation.Topology{
			Components: []instrumentation.Component{
				{
					Name:      "source",
					Role:      instrumentation.Spout,
					Executors: []instrumentation.Executor{{Reading: reading}},
				},
			},
		}
		j.noteUntracked(&got)
		same(t, fmt.Sprint("losses after ", step), len(got.Restart.Loses), step.loses)
	}
}
