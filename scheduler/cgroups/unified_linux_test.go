package cgroups

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/weir-sidecar/weir/scheduler/threads"
)

func writeFiles(t *testing.T, folder string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(folder, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, []byte(text), 0o600))
	}
}

// fakeTree is a manager on plain files, which stand for version 2 and for the processes of one pool.
type fakeTree struct {
	*testing.T
	*Manager
	group string
}

func newFakeTree(t *testing.T) fakeTree {
	mgr, err := New(0)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(mgr.watchdog.stop)
	mgr.hierarchy = hierarchy{folder: t.TempDir(), root: "/", unified: true}
	group := filepath.Join(mgr.folder, "storm", mgr.prefix+"pool-"+digestOf("pool"))
	writeFiles(t, filepath.Dir(group), map[string]string{"cgroup.controllers": "cpu", "cgroup.subtree_control": ""})
	return fakeTree{t, mgr, group}
}

// weightAfter holds a process whose threads have the given states, and returns the group's cpu.weight.
func (f fakeTree) weightAfter(pid int, states string, want Limits) string {
	files := map[string]string{"cgroup": "0::/storm\n"}
	for i, state := range states {
		files[fmt.Sprintf("task/%d/stat", pid+i)] = fmt.Sprintf("1 (a) R) %c%s", state, strings.Repeat(" 0", 49))
	}
	proc := f.TempDir()
	writeFiles(f.T, proc, files)
	folder, err := os.OpenRoot(proc)
	check(f.T, err)
	defer folder.Close()
	writeFiles(f.T, f.group, map[string]string{
		"cgroup.type": "", "cgroup.threads": "", "cpu.max": "", "cpu.weight": "",
	})
	want.Pool = "pool"
	got := f.Apply(threads.Process{PID: pid, Folder: folder}, want)
	if got.Cause != "" || got.Cap != want.Cores || got.Weight != want.Weight {
		f.Fatalf("in force: %+v", got)
	}
	return readFields(f.group, "cpu.weight")[0]
}

func TestAGroupWithoutAWeightWeighsAsMuchAsItsRunnableThreads(t *testing.T) {
	f := newFakeTree(t)
	for _, step := range []struct {
		what   string
		pid    int
		states string
		want   Limits
		weight string
	}{
		{"idle, without a cap", os.Getpid(), "SSSS", Limits{}, "100"},
		{"idle, with a cap", os.Getpid(), "SSSS", Limits{Cores: 3}, "300"},
		{"eight busy threads", os.Getpid(), "SRRRRRRRRSD", Limits{Cores: 3}, "800"},
		{"between two bursts", os.Getpid(), "SSSSSSSSSSS", Limits{Cores: 3}, "600"},
		{"a second process in the pool", os.Getppid(), "SRR", Limits{Cores: 3}, "800"},
		{"a weight that was asked for", os.Getppid(), "SRR", Limits{Cores: 3, Weight: 0.5}, "50"},
	} {
		if got := f.weightAfter(step.pid, step.states, step.want); got != step.weight {
			t.Errorf("%s: cpu.weight is %s, want %s", step.what, got, step.weight)
		}
	}
}

// newService makes a real cgroup of version 2, with a process in it. Thread mode needs no controller.
func newService(t *testing.T) (hierarchy, string) {
	mounts, _ := procfs.GetMounts()
	i := slices.IndexFunc(mounts, func(m *procfs.MountInfo) bool { return m.FSType == "cgroup2" })
	if i < 0 {
		t.Skip("it takes version 2 of cgroups")
	}
	h := hierarchy{folder: mounts[i].MountPoint, root: mounts[i].Root, unified: true}
	memberships, _ := os.ReadFile("/proc/self/cgroup")
	own, err := h.groupIn(string(memberships))
	if err != nil {
		t.Skip(err)
	}
	service, err := os.MkdirTemp(own, "test-of-weir-*.service")
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { check(t, h.dissolve(service)) })
	if err := startIn(t, service); err != nil {
		t.Skip(err)
	}
	return h, service
}

// startIn starts a process as systemd does: it makes the cgroup unless that exists, and writes to cgroup.procs.
func startIn(t *testing.T, group string) error {
	cmd := exec.Command("sleep", "60")
	check(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	check(t, mkdir(group))
	return write(group, "cgroup.procs", strconv.Itoa(cmd.Process.Pid))
}

func TestAServicesControlCommandsRunWhileACapIsHeld(t *testing.T) {
	for name, reloadedBefore := range map[string]bool{"fresh": false, "reloaded before": true} {
		t.Run(name, func(t *testing.T) {
			h, service := newService(t)
			control := filepath.Join(service, ".control")
			if reloadedBefore {
				check(t, mkdir(control))
			}
			first := filepath.Join(service, "weir-00000000-1")
			second := filepath.Join(service, "weir-00000000-2")
			check(t, createThreaded(first))
			check(t, createThreaded(second))
			check(t, h.dissolve(first))
			if err := startIn(t, control); err != nil {
				t.Errorf("ExecStop cannot start: %v", err)
			}
			check(t, h.dissolve(second))
			if kind := readFields(service, "cgroup.type"); len(children(service)) > 0 || len(kind) != 1 {
				t.Errorf("the service is left as %v, with %v", kind, children(service))
			}
			if err := startIn(t, control); err != nil {
				t.Errorf("after the cap, ExecStop cannot start: %v", err)
			}
		})
	}
}
