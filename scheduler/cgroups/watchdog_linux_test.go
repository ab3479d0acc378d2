package cgroups

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/scheduler/threads"
)

const sidecarVariable, leaseVariable = "WEIR_TEST_SIDECAR", "WEIR_TEST_LEASE"

// actAsSidecar caps a process whenever it reads a line, and answers with its watchdog's id.
func actAsSidecar(pid string) {
	mgr, err := New(0)
	if err != nil {
		panic(err)
	}
	mgr.leaseTimeout, _ = time.ParseDuration(os.Getenv(leaseVariable))
	var p threads.Process
	p.PID, _ = strconv.Atoi(pid)
	p.Folder, _ = os.OpenRoot("/proc/" + pid)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		got := mgr.Apply(p, Limits{Cores: 0.2, Weight: 0.5})
		fmt.Println(mgr.watchdog.process.Process.Pid, got.Cap)
	}
}

// sidecar is a process with a manager, in a process group of its own.
type sidecar struct {
	*exec.Cmd
	watchdog int
	// apply has it cap its worker again.
	apply func()
}

func (w *worker) startSidecar(lease time.Duration) *sidecar {
	s := &sidecar{Cmd: exec.Command(os.Args[0])}
	s.Env = []string{fmt.Sprint(sidecarVariable, "=", w.PID), fmt.Sprint(leaseVariable, "=", lease)}
	s.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, _ := s.StdinPipe()
	output, _ := s.StdoutPipe()
	check(w.T, s.Start())
	w.Cleanup(func() {
		_, _ = s.Process.Kill(), s.Wait()
		_, err := w.dissolveAll(children(w.base))
		check(w.T, err)
	})
	s.apply = func() {
		fmt.Fprintln(input)
		var cores float64
		_, err := fmt.Fscanln(output, &s.watchdog, &cores)
		check(w.T, err)
		if cores != 0.2 {
			w.Fatalf("the cap is %v", cores)
		}
	}
	s.apply()
	return s
}

func await(t *testing.T, what string, met func() bool) {
	t.Helper()
	for limit := time.Now().Add(timeout / 2); !met(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

func (w *worker) awaitRelease() {
	w.Helper()
	await(w.T, "the cap to be lifted", func() bool {
		return len(children(w.base)) == 0 && len(readFields(w.base, "cgroup.subtree_control")) == 0
	})
	// This also fails if the worker has ended.
	w.expectUntouched()
}

func awaitExit(t *testing.T, pid int) {
	t.Helper()
	await(t, "a process to end", func() bool {
		// A zombie's first thread may have ended before the others, which keep its files open.
		folder := fmt.Sprint("/proc/", pid)
		tasks := children(filepath.Join(folder, "task"))
		return len(tasks) == 0 || len(tasks) == 1 && slices.Contains(readFields(folder, "stat"), "Z")
	})
}

func TestKillingTheSidecarsProcessGroupLiftsItsCaps(t *testing.T) {
	w := newWorker(t)
	s := w.startSidecar(time.Hour)
	// A service manager signals every process of the unit.
	check(t, syscall.Kill(s.watchdog, syscall.SIGTERM))
	check(t, syscall.Kill(-s.Process.Pid, syscall.SIGKILL))
	w.awaitRelease()
	awaitExit(t, s.watchdog)
}

func TestAFrozenSidecarsCapsExpireAndReturnWhenItRunsAgain(t *testing.T) {
	w := newWorker(t)
	s := w.startSidecar(time.Second)
	for range 2 {
		check(t, syscall.Kill(-s.Process.Pid, syscall.SIGSTOP))
		w.awaitRelease()
		check(t, syscall.Kill(-s.Process.Pid, syscall.SIGCONT))
		s.apply()
	}
}

func TestAWatchdogThatDiesIsReplaced(t *testing.T) {
	w := newWorker(t)
	s := w.startSidecar(time.Hour)
	check(t, syscall.Kill(s.watchdog, syscall.SIGKILL))
	awaitExit(t, s.watchdog)
	s.apply()
	check(t, s.Process.Kill())
	w.awaitRelease()
}

func TestALateWatchdogLeavesTheNextSidecarsCaps(t *testing.T) {
	w := newWorker(t)
	s := w.startSidecar(time.Hour)
	// In a stopped state it stands for one that is slow to get a core.
	check(t, syscall.Kill(s.watchdog, syscall.SIGSTOP))
	check(t, s.Process.Kill())
	awaitExit(t, s.Process.Pid)
	w.must(Limits{Cores: 0.3})
	check(t, syscall.Kill(s.watchdog, syscall.SIGCONT))
	awaitExit(t, s.watchdog)
	if len(children(w.base)) != 1 || w.capOf(w.groupOf(w.busy[0])) != 0.3 {
		t.Errorf("it is in %s, beside %v", w.groupOf(w.busy[0]), children(w.base))
	}
	check(t, w.Close())
}

func TestOnlyOrphansAreReleasedAfterTheWatchdogIsKilledToo(t *testing.T) {
	w, cared := newWorker(t), newWorker(t)
	cared.must(Limits{Cores: 0.3})
	// A group that was removed and made again needs a new lock.
	check(t, cared.dissolve(cared.groupOf(cared.busy[0])))
	cared.must(Limits{Cores: 0.3})
	foreign := filepath.Join(cared.base, "weir-exporter.service")
	check(t, os.Mkdir(foreign, 0o755))
	defer os.Remove(foreign)

	s := w.startSidecar(time.Hour)
	check(t, syscall.Kill(s.watchdog, syscall.SIGKILL))
	awaitExit(t, s.watchdog)
	check(t, s.Process.Kill())
	awaitExit(t, s.Process.Pid)
	_, err := ReleaseOrphans()
	check(t, err)
	w.expectUntouched()
	if cared.capOf(cared.groupOf(cared.busy[0])) != 0.3 || !exists(foreign) {
		t.Errorf("what was no orphan is now %v", children(cared.base))
	}
}

func TestClosingEndsTheWatchdog(t *testing.T) {
	w := newWorker(t)
	w.must(Limits{Cores: 0.2})
	pid := w.watchdog.process.Process.Pid
	check(t, w.Close())
	if exists(fmt.Sprint("/proc/", pid)) {
		t.Error("it still runs")
	}
}
