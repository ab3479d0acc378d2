package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"github.com/prometheus/procfs"
	"github.com/sourcegraph/conc"
	"golang.org/x/sys/unix"
)

const (
	busyProcesses = 6
	busyVariable  = "WEIR_BENCH_BUSY"
)

// beBusy never returns in a process that was started to take CPU time.
func beBusy() {
	if os.Getenv(busyVariable) == "" {
		return
	}
	for began := time.Now(); time.Since(began) < limit; {
		continue
	}
	os.Exit(0)
}

// stalls is how often the machine itself would have had the stream miss its deadline.
type stalls struct {
	wakeUps, late int
	stolen        float64
}

func (s stalls) percent() float64 { return 100 * float64(s.late) / float64(max(s.wakeUps, 1)) }

func (s stalls) String() string {
	return fmt.Sprintf("A bare thread woke over %s late %d times of %d, and the hypervisor took %.1f%% of the time.",
		deadline-work, s.late, s.wakeUps, 100*s.stolen)
}

func withLoad(ctx context.Context, measure func() error) (s stalls, err error) {
	ctx, stop := context.WithCancel(ctx)
	var tasks conc.WaitGroup
	defer tasks.Wait()
	defer stop()
	self, err := os.Executable()
	for range busyProcesses {
		busy := exec.CommandContext(ctx, self)
		busy.Env = append(os.Environ(), busyVariable+"=1")
		busy.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		if err = errors.Join(err, busy.Start()); err != nil {
			return s, err
		}
		tasks.Go(func() { _ = busy.Wait() })
	}
	counted := make(chan stalls, 1)
	tasks.Go(func() { counted <- countStalls(ctx) })
	began, stolen := time.Now(), stolenSeconds()
	err = measure()
	stop()
	s = <-counted
	s.stolen = (stolenSeconds() - stolen) / time.Since(began).Seconds() / float64(runtime.NumCPU())
	return s, err
}

func stolenSeconds() float64 {
	fs, _ := procfs.NewDefaultFS()
	stat, _ := fs.Stat()
	return stat.CPUTotal.Steal
}

// countStalls sleeps and does nothing else, on the core that a stream gets and above its priorities.
func countStalls(ctx context.Context) (s stalls) {
	// The thread must live on: the processes that it has started would end with it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var cores, own unix.CPUSet
	_ = unix.SchedGetaffinity(0, &cores)
	for core, seen := 0, 0; seen < min(2, cores.Count()); core++ {
		if cores.IsSet(core) {
			own.Zero()
			own.Set(core)
			seen++
		}
	}
	defer func() {
		_, _ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_NORMAL}, 0), unix.SchedSetaffinity(0, &cores)
	}()
	if errors.Join(
		unix.SchedSetAttr(0,
			&unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 60, Flags: unix.SCHED_FLAG_RESET_ON_FORK}, 0),
		unix.SchedSetaffinity(0, &own),
	) != nil {
		return s
	}
	// The runtime interrupts a goroutine that has not yielded for 10 ms.
	const beat = 3 * time.Millisecond
	for clock := new(unix.Timespec); ctx.Err() == nil; runtime.Gosched() {
		if lateness, slept := sleepFor(beat, clock); slept {
			s.wakeUps++
			if lateness > deadline-work {
				s.late++
			}
		}
	}
	return s
}

// sleepFor makes raw calls and has no point at which it yields, so that Go's scheduler has no part
// in the wake-up. A sleep that the runtime interrupts does not count.
//
//go:nosplit
func sleepFor(d time.Duration, clock *unix.Timespec) (lateness time.Duration, slept bool) {
	_, _, _ = unix.RawSyscall(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(clock)), 0)
	due, span := clock.Nano()+int64(d), unix.NsecToTimespec(int64(d))
	_, _, interrupted := unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&span)), 0, 0)
	_, _, _ = unix.RawSyscall(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(clock)), 0)
	return time.Duration(clock.Nano() - due), interrupted == 0
}
