package sidecar

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestAChosenGoalOutlastsTheSidecarUntilTheFileHasAnother(t *testing.T) {
	const entry = "topologies: [{match: '*', policy: ds2, goal: {backlog_age: %s}}]"
	l := newLive(t).start(fmt.Sprintf(entry, "1m"))
	l.awaitDecision("other", "")
	for _, bad := range []struct {
		api.Goal
		cause string
	}{
		{api.Goal{Throughput: -1}, "throughput: must be above 0"},
		{api.Goal{BacklogAge: "0s"}, "backlog_age: must be above 0s"},
		{api.Goal{Latency: map[string]string{"p999": "1s"}}, `did you mean "p99.9"`},
		{api.Goal{Latency: map[string]string{"p99": "250"}}, "has no unit"},
	} {
		_, err := l.SetGoal(t.Context(), api.SetGoal{Topology: "other", Goal: &bad.Goal})
		wantRefusal(t, err, http.StatusBadRequest, bad.cause)
	}
	goal := &api.Goal{Latency: map[string]string{"p99": "1us"}}
	must(l.SetGoal(t.Context(), api.SetGoal{Topology: "other", Goal: goal}))(t)
	for _, step := range []struct {
		age, want string
		chosen    bool
	}{{"1m", "{0 map[p99:1µs] }", true}, {"2h", "{0 map[] 2h0m0s}", false}} {
		l.stop()
		l.start(fmt.Sprintf(entry, step.age))
		l.await("the goal to be judged",
			func() bool { return l.topology("other").GoalMet == instrumentation.Known(!step.chosen) })
		detail := must(l.Detail(t.Context(), "other"))(t)
		if fmt.Sprint(detail.Goal) != step.want || detail.GoalChosen != step.chosen {
			t.Errorf("with %s in the file: got %v, chosen %v", step.age, detail.Goal, detail.GoalChosen)
		}
	}
}

func TestTheDashboardsRoutesKeepTenantsApart(t *testing.T) {
	l := newLive(t).start("tenants: [{name: acme, match: acme-*}]\ntopologies: [{match: '*', policy: ds2}]")
	l.awaitDecision("other", "")
	acme := l.as("acme")
	for _, path := range []string{api.OverviewPath, api.NodesPath} {
		status, answer := l.request(acme, http.MethodGet, path, "")
		if status != http.StatusOK || bytes.Contains(answer, []byte(`"other"`)) ||
			!bytes.Contains(answer, []byte(`"acme-b"`)) {
			t.Errorf("%s: %d %s", path, status, answer)
		}
	}
	_, err := acme.Detail(t.Context(), "other")
	wantRefusal(t, err, http.StatusNotFound, "no topology")
	_, err = acme.SetGoal(t.Context(), api.SetGoal{Topology: "other"})
	wantRefusal(t, err, http.StatusNotFound, "no topology")
	_, err = acme.Approve(t.Context(), api.Approve{Topology: "acme-a"})
	wantRefusal(t, err, http.StatusForbidden, "operator")

	invented := api.Approve{Topology: "other", Targets: []api.Target{{Knob: instrumentation.Workers, From: 1, To: 2}}}
	if answer := must(l.Approve(t.Context(), invented))(t); answer.Sent || answer.Reason != "outdated" {
		t.Errorf("what was never advised: %+v", answer)
	}
}

func TestAChartHasAGapWhereTheClusterWasNotRead(t *testing.T) {
	b := newBench(t, config.Advise)
	b.expect("steady")
	b.observeErr = errors.New("down")
	if b.sidecar.cycle() == nil {
		t.Fatal("the cluster was read")
	}
	b.observeErr = nil
	b.expect("steady")
	got := asJSON(t, must(b.sidecar.Detail(t.Context(), "job"))(t).Past.Series["executors"])
	if string(got) != "[2,null,2]" {
		t.Errorf("got %s", got)
	}
}

func TestSpoutsWithoutAcksCountAsProcessedAndLeaveALatencyGoalUnknown(t *testing.T) {
	b := newBench(t, config.Advise)
	b.editEntry(func(e *config.Topology) { e.Goal.Latency = map[string]time.Duration{"p99": time.Second} })
	var latency instrumentation.Histogram
	b.edit = func(s *instrumentation.Snapshot) {
		spout := func(name string, emitted, acked float64) instrumentation.Component {
			reading := &instrumentation.Reading{
				Origin: instrumentation.Exact,
				Window: interval,
				Out:    []instrumentation.Flow{{Component: name, Rate: emitted}},
				Acked:  acked,
			}
			return instrumentation.Component{
				Name:      name,
				Role:      instrumentation.Spout,
				Executors: []instrumentation.Executor{{Uptime: instrumentation.Known(time.Hour), Reading: reading}},
			}
		}
		job := &s.Topologies[0]
		job.Latency = latency
		job.Components = append(job.Components, spout("untracked", 10_000, 0), spout("tracked", 12, 10))
	}
	job := b.run(time.Minute)
	if job.Processed != instrumentation.Known(10_010.0) || job.GoalMet != (instrumentation.Maybe[bool]{}) {
		t.Errorf("processed %v, goal met %v", job.Processed, job.GoalMet)
	}
	latency = instrumentation.Histogram{{Latency: time.Millisecond, Count: 100}}
	if job := b.run(time.Minute); job.GoalMet != instrumentation.Known(true) {
		t.Errorf("with a latency, goal met %v", job.GoalMet)
	}
}

func TestATenantIsToldThatAnOperatorsPauseStays(t *testing.T) {
	l := newLive(t).start("tenants: [{name: acme, match: acme-*}]\ntopologies: [{match: '*', policy: ds2}]")
	l.awaitDecision("other", "")
	must(l.Pause(t.Context(), "acme-a"))(t)
	if state := must(l.as("acme").Resume(t.Context(), "acme-a"))(t); !strings.Contains(state.Warning, "stays paused") {
		t.Errorf("got %+v", state)
	}
}

func TestAChangedGoalIsUnknownUntilItIsJudged(t *testing.T) {
	b := newBench(t, config.Advise)
	if job := b.run(time.Minute); job.GoalMet != instrumentation.Known(true) {
		t.Fatalf("at first, goal met %v", job.GoalMet)
	}
	must(b.sidecar.SetGoal(t.Context(), api.SetGoal{Topology: "job", Goal: &api.Goal{Throughput: 1}}))(t)
	if met := must(b.sidecar.Status(t.Context()))(t).Topologies["job"].GoalMet; met != (instrumentation.Maybe[bool]{}) {
		t.Errorf("before a cycle, goal met %v", met)
	}
	if job := b.run(interval); job.GoalMet != instrumentation.Known(true) {
		t.Errorf("after a cycle, goal met %v", job.GoalMet)
	}
}
