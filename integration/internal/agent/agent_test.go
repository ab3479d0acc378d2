package agent

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/scheduler/cgroups"
)

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// newAgent returns an agent on the host "here" that trusts only the user "owner". It is never run, so it sets no cap.
func newAgent() *Agent {
	return New(Engine{
		MayRun: func(w collector.LocalWorker) bool { return w.User == "owner" },
		NodeOf: func(collector.LocalWorker, int) (string, error) { return "here", nil },
		IsOf:   func(w collector.LocalWorker, id string, _ int) bool { return id == strconv.Itoa(w.Port) },
	}, nil)
}

// newWorker returns a worker of "job" on port 1. Its process folder is empty, so no real thread can be changed.
func newWorker(t *testing.T, firstTasks ...int) collector.LocalWorker {
	t.Helper()
	folder, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { folder.Close() })
	w := collector.LocalWorker{
		Slot:   collector.Slot{Topology: "job", Port: 1},
		Owner:  collector.Owner{User: "owner"},
		Folder: folder,
	}
	for _, task := range firstTasks {
		w.Threads = append(w.Threads, collector.Thread{FirstTask: task, ID: 100 + task})
	}
	return w
}

// desired has a spout of three executors, and a bolt of three with two tasks each.
func desired(targets ...instrumentation.Target) []engine.Holding {
	return []engine.Holding{{
		Topology: "job",
		Targets:  targets,
		Tasks:    map[string][]int{"spout": {1, 2, 3, 4}, "bolt": {4, 6, 8, 10}},
		Workers:  map[string]int{"1": 1, "2": 2},
	}}
}

func target(knob instrumentation.Knob, subject string, to float64) instrumentation.Target {
	return instrumentation.Target{Knob: knob, Subject: subject, To: to}
}

func TestAProbeIsLeftAloneUntilTheDesiredStateIsKnown(t *testing.T) {
	a, worker := newAgent(), newWorker(t, 1)
	same(t, "silent at first", a.Steer(worker).Silent, true)
	a.Hold(nil)
	same(t, "silent once nothing is desired", a.Steer(worker).Silent, false)
}

func TestEverySenderLearnsAWidth(t *testing.T) {
	for width, active := range map[float64][]int{1: {4}, 2: {4, 6}, 9: {4, 6, 8}} {
		a := newAgent()
		a.Hold(desired(target(instrumentation.Width, "bolt", width), target(instrumentation.Width, "unknown", 1)))
		want := []collector.ActiveTasks{{FirstTask: 4, LastTask: 9, Active: active, Width: int(width)}}
		same(t, "active tasks", a.Steer(newWorker(t, 1)).ActiveTasks, want)
	}
}

func TestASpoutsLimitsAreDividedAmongItsExecutors(t *testing.T) {
	a := newAgent()
	a.Hold(desired(target(instrumentation.Rate, "spout", 300), target(instrumentation.InFlight, "spout", 10)))
	same(t, "all executors", a.Steer(newWorker(t, 1, 2, 3, 4)).Intakes, map[int]instrumentation.Intake{
		1: {Rate: 100, InFlight: 3},
		2: {Rate: 100, InFlight: 3},
		3: {Rate: 100, InFlight: 4},
	})
	same(t, "a worker without the spout", len(a.Steer(newWorker(t, 4)).Intakes), 0)

	// To a probe, zero means no limit.
	a.Hold(desired(target(instrumentation.InFlight, "spout", 1)))
	same(t, "a share below one", a.Steer(newWorker(t, 1)).Intakes, map[int]instrumentation.Intake{1: {InFlight: 1}})
}

func TestAnUntrustedProcessGetsNoControls(t *testing.T) {
	a, worker := newAgent(), newWorker(t, 1)
	a.cpuLimits.problem = errors.New("no cgroups")
	a.Hold(desired(target(instrumentation.Width, "bolt", 1), target(instrumentation.Priority, "spout#1", 5)))
	a.Cap(desired(target(instrumentation.Cap, "1", 0.5)))
	worker.User = "other"
	s := a.Steer(worker)
	if s.Silent || len(s.ActiveTasks)+len(s.Grants) > 0 || s.Allotment.Cause != "" {
		t.Errorf("got %+v", s)
	}
}

func TestAPriorityWaitsUntilTheThreadStopsPolling(t *testing.T) {
	a := newAgent()
	priority := target(instrumentation.Priority, "spout#1", 5)
	priority.Grant = instrumentation.Grant{Cost: time.Millisecond, Period: 4 * time.Millisecond}
	a.Hold(desired(priority))
	s := a.Steer(newWorker(t, 1, 2))
	same(t, "grants", s.Grants, map[int]collector.Grant{1: {Share: 0.25}})
	same(t, "cause", s.InForce[1].Cause, notWoken)
}

func TestAPriorityIsGrantedOnlyOnTheHostThatAdmittedIt(t *testing.T) {
	for cause, nodeOf := range map[string]func(collector.LocalWorker, int) (string, error){
		"runs on here": newAgent().engine.NodeOf,
		"its host is unknown: no answer": func(collector.LocalWorker, int) (string, error) {
			return "", errors.New("no answer")
		},
	} {
		a := newAgent()
		a.engine.NodeOf = nodeOf
		priority := target(instrumentation.Priority, "spout#1", 5)
		priority.Node = "there"
		a.Hold(desired(priority))
		s := a.Steer(newWorker(t, 1))
		same(t, "grants", len(s.Grants), 0)
		same(t, "cause", s.InForce[1].Cause, "it was admitted on there, and "+cause)
	}
}

func TestTheProbeEnforcesTheGapThatTheAnalysisAssumed(t *testing.T) {
	priority := target(instrumentation.Priority, "spout#1", 5)
	priority.Grant.Period = time.Second
	holding := desired(priority)[0]
	for release, want := range map[instrumentation.Release]time.Duration{
		instrumentation.Sporadic: time.Second,
		instrumentation.Periodic: time.Millisecond,
	} {
		holding.Timing = map[string]instrumentation.Timing{"spout": {Release: release, Period: time.Millisecond}}
		_, timing := priorityOf(holding, 1)
		same(t, string(release), timing.Period, want)
	}
}

func TestCPULimitsAreThoseOfTheWorkerAndItsOwnThreads(t *testing.T) {
	a, worker := newAgent(), newWorker(t, 1, 4, 8)
	a.Cap(desired(target(instrumentation.Cap, "2", 3)))
	_, wanted := a.cpuLimits.limitsOf(worker, a.engine)
	same(t, "whether another worker's cap counts", wanted, false)

	a.Cap(desired(target(instrumentation.Cap, "1", 0.5), target(instrumentation.Weight, "1", 2),
		target(instrumentation.Weight, instrumentation.StageName("1", "bolt"), 4)))
	want := cgroups.Limits{
		Cores:  0.5,
		Weight: 2,
		Stages: []cgroups.Stage{{Name: "bolt", Weight: 4, Threads: []int{104, 108}}},
	}
	got, _ := a.cpuLimits.limitsOf(worker, a.engine)
	same(t, "limits", got, want)

	a.engine.Pooled = true
	got, _ = a.cpuLimits.limitsOf(worker, a.engine)
	same(t, "pool", got.Pool, "job:1")
}

func TestACapThatIsNotInForceHasACause(t *testing.T) {
	a, worker := newAgent(), newWorker(t, 1)
	a.cpuLimits.problem = errors.New("no cgroups")
	a.Cap(desired(target(instrumentation.Cap, "1", 0.5)))
	same(t, "without cgroups", a.Steer(worker).Allotment.Cause, "no cgroups")
	a.Hold(desired(target(instrumentation.Priority, "spout#1", 5)))
	same(t, "with a priority", a.Steer(worker).Allotment.Cause, "it has real-time threads, which are left alone")
}

func TestHoldsCoversBothKindsOfControl(t *testing.T) {
	a := newAgent()
	same(t, "at first", a.Holds("job"), false)
	a.Cap(desired())
	same(t, "with a cap", a.Holds("job"), true)
	a.Cap(nil)
	a.Hold(desired())
	same(t, "with a width", a.Holds("job"), true)
	same(t, "another topology", a.Holds("other"), false)
}

func TestAWarningSaysWhyNoProbeIsHeard(t *testing.T) {
	a, socket := newAgent(), ""
	a.engine.Socket = func(context.Context) (path, problem string) { return socket, "No socket is known." }
	a.listen(t.Context())
	same(t, "without a socket", a.Warnings(), []string{"No socket is known."})

	socket = filepath.Join(t.TempDir(), strings.Repeat("x", 200))
	a.listen(t.Context())
	if got := a.Warnings(); len(got) != 1 || !strings.Contains(got[0], "a socket's path can have at most") {
		t.Errorf("with a path that is too long: %q", got)
	}
}

func TestTheSocketsFolderIsExamined(t *testing.T) {
	folder := t.TempDir()
	file := filepath.Join(folder, "file")
	if err := errors.Join(os.WriteFile(file, nil, 0o600), os.Chmod(folder, 0o777)); err != nil {
		t.Fatal(err)
	}
	for socket, want := range map[string]engine.Grade{
		filepath.Join(folder, "new", "probe.sock"): engine.Passed,
		filepath.Join(folder, "probe.sock"):        engine.Warning,
		filepath.Join(file, "probe.sock"):          engine.Warning,
	} {
		same(t, socket, examineSocket(socket).Grade, want)
	}
}

func TestEvidenceOfWorkOnOtherThreads(t *testing.T) {
	for foreign, want := range map[int64]bool{0: false, 10: false, 11: true} {
		e := collector.Executor{Emits: []collector.Emits{{Tuples: 60}, {Tuples: 40}}, ForeignEmits: foreign}
		same(t, "emits from other threads", WorksElsewhere(e) != "", want)
	}
	same(t, "a late ack", IsLateAck(22, 2), true)
	same(t, "a prompt ack", IsLateAck(21, 2), false)
	same(t, "an unknown time", IsLateAck(100, math.NaN()), false)
}

func TestKeepWorkersRemovesTheOthersExecutors(t *testing.T) {
	topology := instrumentation.Topology{
		Workers: []instrumentation.Worker{{ID: "a"}, {ID: "b"}},
		Components: []instrumentation.Component{
			{Executors: []instrumentation.Executor{{Worker: "a"}, {Worker: "b"}}},
			{Executors: []instrumentation.Executor{{Worker: "a"}}},
		},
	}
	KeepWorkers(&topology, map[string]bool{"b": true})
	first := topology.Components[0].Executors
	second := topology.Components[1].Executors
	if len(topology.Workers) != 1 || topology.Workers[0].ID != "b" {
		t.Errorf("the workers are %+v", topology.Workers)
	}
	if len(first) != 1 || first[0].Worker != "b" || len(second) != 0 {
		t.Errorf("the executors are %+v and %+v", first, second)
	}
}
