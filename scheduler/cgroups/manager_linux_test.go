package cgroups

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/scheduler/threads"
)

const timeout, workerVariable = time.Minute, "WEIR_TEST_WORKER"

func init() { runtime.LockOSThread() }

// TestMain can stand in for a worker with two busy threads, whose ids it prints, or for a sidecar.
func TestMain(m *testing.M) {
	if pid := os.Getenv(sidecarVariable); pid != "" {
		actAsSidecar(pid)
		return
	}
	if os.Getenv(workerVariable) == "" {
		os.Exit(m.Run())
	}
	for range 2 {
		go func() {
			runtime.LockOSThread()
			for fmt.Println(unix.Gettid()); ; {
				unix.Getppid()
			}
		}()
	}
	time.Sleep(timeout)
}

// worker runs in a group of the test's own, as it would in Storm's.
type worker struct {
	*testing.T
	*Manager
	threads.Process
	base string
	busy [2]int
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newWorker(t *testing.T) *worker {
	mgr, err := New(0)
	if err != nil {
		t.Skip(err)
	}
	memberships, _ := os.ReadFile("/proc/self/cgroup")
	own, _ := mgr.groupIn(string(memberships))
	if own == "" || unix.Access(own, unix.W_OK) != nil ||
		mgr.unified && !slices.Contains(readFields(own, "cgroup.subtree_control"), "cpu") {
		t.Skip("it takes a cgroup with the cpu controller, in which it may make others")
	}
	w := &worker{T: t, Manager: mgr}
	w.base, err = os.MkdirTemp(own, "test-of-weir-")
	check(t, err)
	t.Cleanup(func() {
		check(t, mgr.Close())
		check(t, os.Remove(w.base))
	})
	w.start()
	return w
}

// neighbour starts another process in the same group.
func (w *worker) neighbour() *worker {
	other := &worker{T: w.T, Manager: w.Manager, base: w.base}
	other.start()
	return other
}

func (w *worker) start() {
	t := w.T
	cmd := exec.Command(os.Args[0])
	cmd.Env = []string{workerVariable + "=1", "GOMAXPROCS=4"}
	output, _ := cmd.StdoutPipe()
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	check(t, cmd.Start())
	_, err := fmt.Fscan(bufio.NewReader(output), &w.busy[0], &w.busy[1])
	check(t, err)
	w.PID = cmd.Process.Pid
	w.Folder, err = os.OpenRoot(fmt.Sprint("/proc/", w.PID))
	check(t, err)
	t.Cleanup(func() { w.Folder.Close() })
	check(t, write(w.base, "cgroup.procs", strconv.Itoa(w.PID)))
}

func (w *worker) must(want Limits) instrumentation.Allotment {
	w.Helper()
	got := w.Apply(w.Process, want)
	if len(children(w.base)) == 0 {
		w.Fatal(got.Cause)
	}
	return got
}

func (w *worker) groupOf(thread int) string {
	memberships, _ := w.Folder.ReadFile(fmt.Sprintf("task/%d/cgroup", thread))
	group, err := w.groupIn(string(memberships))
	check(w.T, err)
	return group
}

func (w *worker) expectUntouched() {
	w.Helper()
	if w.groupOf(w.busy[0]) != w.base || len(children(w.base)) > 0 ||
		len(readFields(w.base, "cgroup.subtree_control")) > 0 {
		w.Errorf("it is in %s, beside %v", w.groupOf(w.busy[0]), children(w.base))
	}
}

func TestACapThrottlesWithinTheGroupThatIsThere(t *testing.T) {
	w := newWorker(t)
	check(t, w.setCap(w.base, 0.5))
	for asked, want := range map[float64]float64{0.29: 0.29, 0.001: instrumentation.MinCap, 3: 0.5, 0: 0} {
		if got := w.must(Limits{Cores: asked}); got.Cap != want || (got.Cause != "") != (asked == 3) {
			t.Errorf("asked for %v, got %+v", asked, got)
		}
	}
	w.must(Limits{Cores: instrumentation.MinCap})
	base, err := w.BaseGroup(w.Process)
	if err != nil {
		t.Fatal(err)
	}
	before := w.Throttled(w.PID, base)
	for limit := time.Now().Add(timeout); w.Throttled(w.PID, base) <= before; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatal("it is never throttled")
		}
	}
	if filepath.Dir(w.groupOf(w.busy[0])) != w.base ||
		!slices.Contains(readFields(w.base, "cgroup.procs"), strconv.Itoa(w.PID)) {
		t.Errorf("it is in %s, and its supervisor sees %v", w.groupOf(w.busy[0]), readFields(w.base, "cgroup.procs"))
	}
	check(t, w.Close())
	w.expectUntouched()
	if w.capOf(w.base) != 0.5 {
		t.Errorf("the cap that was there is now %v", w.capOf(w.base))
	}
}

func TestACapLeavesAWorkerTheWeightOfItsBusyThreads(t *testing.T) {
	w := newWorker(t)
	w.must(Limits{Cores: 0.2})
	file, ofOneThread := "cpu.shares", 1024
	if w.unified {
		file, ofOneThread = "cpu.weight", 100
	}
	weight, err := strconv.Atoi(readFields(w.groupOf(w.busy[0]), file)[0])
	check(t, err)
	if weight < 2*ofOneThread {
		t.Errorf("two busy threads have a %s of %d", file, weight)
	}
}

func TestStagesHaveWeightsAndDriftIsMended(t *testing.T) {
	w := newWorker(t)
	want := Limits{
		Cores:  0.2,
		Weight: 2,
		Stages: []Stage{{Threads: []int{w.busy[0], os.Getpid()}, Weight: 3}, {Threads: w.busy[1:], Weight: 1e9}},
	}
	weights := func() string {
		first, second := w.groupOf(w.busy[0]), w.groupOf(w.busy[1])
		file := map[bool]string{true: "cpu.weight", false: "cpu.shares"}[w.unified]
		return strings.Join(
			slices.Concat(readFields(filepath.Dir(first), file), readFields(first, file), readFields(second, file)),
			" ",
		)
	}
	for range 2 {
		w.must(want)
		if weights() != map[bool]string{true: "200 300 10000", false: "2048 3072 102400"}[w.unified] {
			t.Errorf("the weights are %s", weights())
		}
		if slices.Contains(readFields(w.groupOf(w.busy[0]), w.threadsFile()), strconv.Itoa(os.Getpid())) {
			t.Error("another process's thread was moved")
		}
		check(t, w.setWeight(w.groupOf(w.busy[1]), 1))
		check(t, write(w.base, "cgroup.procs", strconv.Itoa(w.PID)))
	}
	w.must(want)
	w.must(Limits{Stages: want.Stages[1:]})
	if w.groupOf(w.busy[0]) != filepath.Dir(w.groupOf(w.busy[1])) {
		t.Errorf("without its weight a stage is in %s", w.groupOf(w.busy[0]))
	}
	w.must(Limits{Cores: 0.2})
	if w.groupOf(w.busy[0]) != w.groupOf(w.busy[1]) || len(children(w.groupOf(w.busy[0]))) > 0 {
		t.Errorf("with no stages it is in %s", w.groupOf(w.busy[0]))
	}
}

func TestAProcessIsReclaimedFromAnotherManager(t *testing.T) {
	w, neighbour := newWorker(t), newWorker(t)
	other, err := New(0)
	check(t, err)
	defer other.Close()
	check(t, write(w.base, "cgroup.procs", strconv.Itoa(neighbour.PID)))
	other.Apply(w.Process, Limits{Cores: 0.2})
	other.Apply(neighbour.Process, Limits{Cores: 0.2})
	check(t, w.Reclaim(w.Process))
	if w.groupOf(w.busy[0]) != w.base || w.capOf(neighbour.groupOf(neighbour.busy[0])) != 0.2 {
		t.Errorf("it is in %s, and its neighbour in %s", w.groupOf(w.busy[0]), neighbour.groupOf(neighbour.busy[0]))
	}
}

func TestStartUpRunsUncapped(t *testing.T) {
	w := newWorker(t)
	w.startUp = time.Hour
	got := w.must(Limits{Cores: 0.2, Weight: 0.5})
	if got.Cap != 0 || got.Weight != 0 || !strings.Contains(got.Cause, "starting") {
		t.Errorf("%+v", got)
	}
}

func TestAWorkerWithRealtimeThreadsIsLeftAlone(t *testing.T) {
	w := newWorker(t)
	// Under real-time group scheduling, only the group above has a budget. The first thread is idle.
	check(t, write(filepath.Dir(w.base), "cgroup.procs", strconv.Itoa(w.PID)))
	fifo := &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 1, Flags: unix.SCHED_FLAG_RESET_ON_FORK}
	if err := unix.SchedSetAttr(w.PID, fifo, 0); err != nil {
		t.Skip(err)
	}
	got := w.Apply(w.Process, Limits{Cores: 0.2})
	if !strings.Contains(got.Cause, "real-time") || w.groupOf(w.busy[0]) != filepath.Dir(w.base) {
		t.Errorf("%v, in %s", got, w.groupOf(w.busy[0]))
	}
}

func TestAGroupIsFoundOnEitherVersion(t *testing.T) {
	const memberships = "3:cpuset:/other\n2:cpu,cpuacct:/storm/a:b\n0::/system.slice/storm.service\n"
	for h, want := range map[hierarchy]string{
		{"/v1", "/", false}:      "/v1/storm/a:b",
		{"/v1", "/storm", false}: "/v1/a:b",
		{"/v2", "/", true}:       "/v2/system.slice/storm.service",
		{"/v2", "/box", true}:    "",
	} {
		if got, err := h.groupIn(memberships); got != want || (err != nil) != (want == "") {
			t.Errorf("%v: %q, %v", h, got, err)
		}
	}
	if got, err := (hierarchy{"/v2", "/", true}).groupIn("0::/../storm.service\n"); err == nil {
		t.Errorf("outside the namespace: %s", got)
	}
}

func TestAPoolHasOneCapUntilItsLastProcessLeaves(t *testing.T) {
	first := newWorker(t)
	second := first.neighbour()
	first.must(Limits{Cores: 0.2, Pool: "a/../b"})
	got := second.must(Limits{Cores: 0.2, Pool: "a/../b", Stages: []Stage{{Name: "count", Weight: 2}}})
	if got != (instrumentation.Allotment{Cap: 0.2}) {
		t.Errorf("in force: %+v", got)
	}
	pool := first.groupOf(first.busy[0])
	if len(children(first.base)) != 1 || first.capOf(pool) != 0.2 ||
		filepath.Dir(second.groupOf(second.busy[1])) != pool {
		t.Fatalf("they are in %s and %s", pool, second.groupOf(second.busy[1]))
	}
	check(t, second.Release(second.PID))
	if second.groupOf(second.busy[1]) != first.base || first.groupOf(first.busy[0]) != pool ||
		first.capOf(pool) != 0.2 {
		t.Errorf("after one has left, they are in %s and %s",
			first.groupOf(first.busy[0]), second.groupOf(second.busy[1]))
	}
	check(t, first.Release(first.PID))
	first.expectUntouched()
}
