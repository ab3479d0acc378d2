package agent

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/scheduler/cgroups"
	"github.com/weir-sidecar/weir/scheduler/threads"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startWorker starts a process in the test's own cgroup.
func startWorker(t *testing.T, port int) collector.LocalWorker {
	cmd := exec.Command("sleep", "600")
	check(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	folder, err := os.OpenRoot(fmt.Sprint("/proc/", cmd.Process.Pid))
	check(t, err)
	t.Cleanup(func() { folder.Close() })
	return collector.LocalWorker{
		Slot:   collector.Slot{Topology: "job", Port: port},
		PID:    cmd.Process.Pid,
		Folder: folder,
	}
}

func TestAWeightIsInForceOnlyAmongWorkersOfOneCgroup(t *testing.T) {
	if err := cgroups.Check(os.Getpid()); err != nil {
		t.Skip(err)
	}
	a := New(Engine{
		MayRun: func(collector.LocalWorker) bool { return true },
		IsOf:   func(process collector.LocalWorker, id string, _ int) bool { return id == strconv.Itoa(process.Port) },
	}, nil)
	a.cpuLimits.open()
	// This manager does not wait for a worker to start.
	manager, err := cgroups.New(0)
	check(t, err)
	a.cpuLimits.manager = manager
	defer func() { check(t, a.cpuLimits.close()) }()
	a.Cap([]engine.Holding{
		{
			Topology: "job",
			Workers:  map[string]int{"1": 1},
			Targets: []instrumentation.Target{
				{Knob: instrumentation.Cap, Subject: "1", To: 0.1},
				{Knob: instrumentation.Weight, Subject: "1", To: 4},
			},
		},
	})

	// It is removed after the process that is moved into it has ended.
	var isolated string
	t.Cleanup(func() { _ = os.Remove(isolated) })
	weighted, other := startWorker(t, 1), startWorker(t, 2)
	inForce := instrumentation.Allotment{Cap: 0.1, Weight: 4}
	a.Steer(other)
	if got := a.Steer(weighted).Allotment; got != inForce {
		t.Fatalf("in one cgroup: %+v", got)
	}

	shared, err := manager.BaseGroup(threads.Process{PID: other.PID, Folder: other.Folder})
	check(t, err)
	isolated, err = os.MkdirTemp(shared, "test-of-weir-")
	check(t, err)
	if err := os.WriteFile(filepath.Join(isolated, "cgroup.procs"), []byte(strconv.Itoa(other.PID)), 0); err != nil {
		t.Skip(err)
	}
	a.Steer(other)
	if got := a.Steer(weighted).Allotment; got.Cap != 0.1 || got.Weight != 0 || !strings.Contains(got.Cause, shared) {
		t.Errorf("in two cgroups: %+v", got)
	}

	a.cpuLimits.baseGroups.forgetSilent(time.Now().Add(2 * releaseAfter))
	if got := a.Steer(weighted).Allotment; got != inForce {
		t.Errorf("once the other is gone: %+v", got)
	}
}
