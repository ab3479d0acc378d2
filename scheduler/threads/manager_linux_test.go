package threads

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weir-sidecar/weir/instrumentation"
)

// timeout also bounds how long a thread may spin.
const timeout = 20 * time.Second

var tenth = instrumentation.Grant{Core: instrumentation.Known(0), Cost: time.Millisecond, Period: 10 * time.Millisecond}

func init() {
	// The first thread has the usual settings, so no test may run on it.
	runtime.LockOSThread()
}

// subject is a thread of this process.
type subject struct {
	id    int
	spins atomic.Bool
	end   func()
}

func newSubject(t *testing.T) *subject {
	s := &subject{}
	started := make(chan struct{})
	stop := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		s.id = unix.Gettid()
		close(started)
		for limit := time.Now().Add(timeout); time.Now().Before(limit); {
			select {
			case <-stop:
				return
			default:
				if !s.spins.Load() {
					time.Sleep(10 * time.Millisecond)
				}
			}
		}
	}()
	<-started
	s.end = sync.OnceFunc(func() { close(stop) })
	t.Cleanup(s.end)
	return s
}

func (s *subject) policy() uint32 {
	attr, err := unix.SchedGetAttr(s.id, 0)
	if err != nil {
		return 99
	}
	return attr.Policy
}

func self(t *testing.T) Process {
	folder, err := os.OpenRoot(fmt.Sprint("/proc/", os.Getpid()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { folder.Close() })
	return Process{PID: os.Getpid(), Folder: folder}
}

func start(t *testing.T) (w *Manager, stop func()) {
	if !mayRaise() {
		t.Skip("it takes CAP_SYS_NICE")
	}
	w = &Manager{}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { w.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return w, stop
}

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	for limit := time.Now().Add(timeout); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestAGrantReturnsAfterDriftAndEndsWithTheManager(t *testing.T) {
	w, stop := start(t)
	s, p := newSubject(t), self(t)
	var all, now unix.CPUSet
	_ = unix.SchedGetaffinity(p.PID, &all)
	want := Request{"", []int{s.id}, 7, tenth}
	granted := instrumentation.Scheduling{
		Class:    instrumentation.FIFO,
		Priority: 7,
		CPU:      instrumentation.Known(listOf(all)[0]),
	}
	for range 2 {
		if got := w.Apply(p, want); got != granted || s.policy() != unix.SCHED_FIFO {
			t.Fatalf("got %+v", got)
		}
		_ = unix.SchedSetAttr(s.id, &unix.SchedAttr{Policy: unix.SCHED_RR, Priority: 1}, 0)
		_ = unix.SchedSetaffinity(s.id, &all)
	}
	want.Reserved = true
	if w.Apply(p, want).Class != instrumentation.Deadline || s.policy() != unix.SCHED_DEADLINE {
		t.Errorf("reserved: %+v", w.Apply(p, want))
	}
	want.Reserved = false
	if w.Apply(p, want) != granted {
		t.Errorf("back from a reservation: %+v", w.Apply(p, want))
	}
	stop()
	_ = unix.SchedGetaffinity(s.id, &now)
	if s.policy() != unix.SCHED_NORMAL || now != all || w.Apply(p, want).Class != instrumentation.Normal {
		t.Errorf("policy %d on %v", s.policy(), listOf(now))
	}
}

func TestAThreadThatOverrunsIsDemoted(t *testing.T) {
	w, _ := start(t)
	s, p := newSubject(t), self(t)
	want := Request{"", []int{s.id}, 1, tenth}
	if got := w.Apply(p, want); got.Class != instrumentation.FIFO {
		t.Fatalf("got %+v", got)
	}
	s.spins.Store(true)
	until(t, "its demotion", func() bool { return s.policy() == unix.SCHED_NORMAL })
	got := w.Apply(p, want)
	if got.Class != instrumentation.Normal || !strings.Contains(got.Cause, "where 10% was granted") {
		t.Errorf("got %+v", got)
	}
	w.Apply(p, Request{Threads: want.Threads})
	want.Threads = []int{newSubject(t).id}
	if w.Apply(p, want).Class != instrumentation.Normal {
		t.Error("a withdrawal and a fresh thread end a demotion")
	}
}

func TestAGrantIsOnlyEverInOnePlaceAndItsCoreIsNotInherited(t *testing.T) {
	w, _ := start(t)
	first, second, p := newSubject(t), newSubject(t), self(t)
	for _, id := range []int{p.PID, first.id, second.id} {
		if got := w.Apply(p, Request{"", []int{id}, 1, tenth}); (got.Class == instrumentation.FIFO) == (id == p.PID) {
			t.Errorf("got %+v", got)
		}
	}
	var all, pinned, now unix.CPUSet
	_, _ = unix.SchedGetaffinity(p.PID, &all), unix.SchedGetaffinity(second.id, &pinned)
	_ = unix.SchedSetaffinity(first.id, &pinned)
	w.UnpinChildren(p)
	_ = unix.SchedGetaffinity(first.id, &now)
	if first.policy() != unix.SCHED_NORMAL || now != all {
		t.Errorf("policy %d on %v", first.policy(), listOf(now))
	}
}

func TestACoreIsRelievedOfItsWorstThread(t *testing.T) {
	groups := []*group{
		{want: Request{Priority: 1, Grant: instrumentation.Grant{Cost: 5, Period: 10}}},
		{want: Request{Priority: 1, Grant: instrumentation.Grant{Cost: 3, Period: 10}}},
	}
	groups[0].meter.recent, groups[1].meter.recent = 0.5, 0.38
	demoteWorst(groups, 0, time.Now())
	if groups[1].meter.demoted != "" {
		t.Error("demoted at 88%")
	}
	demoteWorst(groups, 0.1, time.Now())
	if groups[0].meter.demoted != "" || groups[1].meter.demoted == "" {
		t.Errorf("%q and %q", groups[0].meter.demoted, groups[1].meter.demoted)
	}
}

func TestAnIDThatIsUsedAgainIsNeverTouched(t *testing.T) {
	start(t)
	first, second, p := newSubject(t), newSubject(t), self(t)
	g, err := openGroup(p, []int{first.id})
	if err != nil {
		t.Fatal(err)
	}
	defer g.close()
	first.end()
	until(t, "its end", func() bool { return first.policy() == 99 })
	// As if the kernel had given its id to the next thread.
	g.threads[0].id, g.want = second.id, Request{Priority: 1, Grant: tenth}
	if got := g.enforce(); got.Class != "" || second.policy() != unix.SCHED_NORMAL {
		t.Errorf("got %+v", got)
	}
	if got := new(Manager).Apply(p, Request{"", []int{os.Getppid()}, 1, tenth}); got.Cause != errEnded.Error() {
		t.Errorf("another process's thread: %+v", got)
	}
}

func TestWithoutThePrivilegeTheCauseIsNamed(t *testing.T) {
	s, p := newSubject(t), self(t)
	// Capabilities are a thread's own, and this one ends with the test.
	runtime.LockOSThread()
	var limit unix.Rlimit
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		t.Fatal(err)
	}
	_ = unix.Getrlimit(unix.RLIMIT_RTPRIO, &limit)
	if limit.Cur >= instrumentation.HighestPriority {
		t.Skip("this user's limits allow any priority")
	}
	w := &Manager{}
	defer w.Apply(p, Request{Threads: []int{s.id}})
	got := w.Apply(p, Request{"", []int{s.id}, instrumentation.HighestPriority, tenth})
	if got.Class == instrumentation.FIFO || !strings.Contains(got.Cause, "CAP_SYS_NICE") {
		t.Errorf("got %+v", got)
	}
}

func TestUnderGroupSchedulingNiceStandsIn(t *testing.T) {
	w, _ := start(t)
	s, p := newSubject(t), self(t)
	const root = "/sys/fs/cgroup/cpu"
	own, _ := os.ReadFile("/proc/self/cgroup")
	if _, err := os.Stat(filepath.Join(root, "cpu.rt_runtime_us")); err != nil || inCPUGroup.Match(own) {
		t.Skip("it takes a kernel with real-time group scheduling, and the root of its cpu controller")
	}
	group, err := os.MkdirTemp(root, "weir-test-")
	if err != nil {
		t.Skip(err)
	}
	defer os.Remove(group)
	defer func() { _ = os.WriteFile(filepath.Join(root, "tasks"), fmt.Append(nil, s.id), 0) }()
	if err := os.WriteFile(filepath.Join(group, "tasks"), fmt.Append(nil, s.id), 0); err != nil {
		t.Fatal(err)
	}
	got := w.Apply(p, Request{"", []int{s.id}, 1, tenth})
	if got.Class != instrumentation.Nice || got.Priority != bestNice ||
		!strings.Contains(got.Cause, filepath.Base(group)+" has no real-time budget") {
		t.Errorf("got %+v", got)
	}
	got = w.Apply(p, Request{Threads: []int{s.id}})
	if got != (instrumentation.Scheduling{Class: instrumentation.Normal}) {
		t.Errorf("withdrawn: %+v", got)
	}
}
