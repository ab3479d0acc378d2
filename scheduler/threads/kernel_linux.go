package threads

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/weir-sidecar/weir/instrumentation"
)

// bestNice is tried first, as a limit may allow only less.
const bestNice = -15

// schedule changes only what differs. A thread's usual settings are those of its process's first.
func (t thread) schedule(want Request) instrumentation.Scheduling {
	var usualCores unix.CPUSet
	usual, err := unix.SchedGetAttr(t.pid, 0)
	if err = errors.Join(err, unix.SchedGetaffinity(t.pid, &usualCores)); err != nil {
		return instrumentation.Scheduling{Cause: errEnded.Error()}
	}
	ordinary := unix.SchedAttr{Policy: unix.SCHED_NORMAL, Nice: usual.Nice}
	var cause string
	if want.Priority == 0 {
		if err := errors.Join(t.setClass(ordinary), t.setCores(usualCores)); err != nil {
			cause = fmt.Sprintf("it cannot be given its usual settings back: %v", err)
		}
	} else if err := t.raise(want, usualCores); err != nil {
		cause = t.explain(err, want)
		for nice := int32(bestNice); nice <= usual.Nice; nice++ {
			ordinary.Nice = nice
			if t.setClass(ordinary) == nil {
				break
			}
		}
		_ = t.setCores(usualCores)
	}
	got := t.read(usual.Nice, usualCores)
	got.Cause = cause
	return got
}

func (t thread) raise(want Request, usualCores unix.CPUSet) error {
	if want.Reserved {
		// The kernel reserves time only for a thread that may use every core.
		if err := t.setCores(usualCores); err != nil {
			return err
		}
		return t.setClass(unix.SchedAttr{
			Policy:   unix.SCHED_DEADLINE,
			Runtime:  uint64(want.Reservation()),
			Deadline: uint64(want.Period),
			Period:   uint64(want.Period),
		})
	}
	cores := usualCores
	if index, pinned := want.Core.Get(); pinned {
		list := listOf(usualCores)
		if index >= len(list) {
			return fmt.Errorf("it is meant for core %d, and its worker may use only %d", index, len(list))
		}
		cores.Zero()
		cores.Set(list[index])
	}
	if err := t.setClass(unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: uint32(want.Priority)}); err != nil {
		return err
	}
	return t.setCores(cores)
}

func (t thread) setClass(want unix.SchedAttr) error {
	now, err := unix.SchedGetAttr(t.id, 0)
	if err != nil {
		return err
	}
	// What it starts must not inherit a priority. Without the privilege, the flag cannot be cleared.
	want.Flags = now.Flags & unix.SCHED_FLAG_RESET_ON_FORK
	if want.Policy != unix.SCHED_NORMAL || want.Nice < 0 {
		want.Flags = unix.SCHED_FLAG_RESET_ON_FORK
	}
	sameTime := want.Policy != unix.SCHED_DEADLINE || now.Runtime == want.Runtime && now.Period == want.Period
	sameNice := want.Policy != unix.SCHED_NORMAL || now.Nice == want.Nice
	if now.Policy == want.Policy && now.Priority == want.Priority && sameTime && sameNice {
		return nil
	}
	if _, err := t.cpu(); err != nil {
		return err
	}
	return unix.SchedSetAttr(t.id, &want, 0)
}

func (t thread) setCores(want unix.CPUSet) error {
	var now unix.CPUSet
	if err := unix.SchedGetaffinity(t.id, &now); err != nil || now == want {
		return err
	}
	if _, err := t.cpu(); err != nil {
		return err
	}
	return unix.SchedSetaffinity(t.id, &want)
}

// unpin gives an ordinary thread all of its process's cores, if it has only one that is among those.
func (t thread) unpin(inherited []int) {
	var usual unix.CPUSet
	if unix.SchedGetaffinity(t.pid, &usual) == nil {
		if got := t.read(0, usual); got.Class != instrumentation.FIFO && slices.Contains(inherited, got.CPU.Or(-1)) {
			_ = t.setCores(usual)
		}
	}
}

func listOf(cores unix.CPUSet) (list []int) {
	for core := 0; len(list) < cores.Count(); core++ {
		if cores.IsSet(core) {
			list = append(list, core)
		}
	}
	return list
}

func (t thread) read(usualNice int32, usualCores unix.CPUSet) (got instrumentation.Scheduling) {
	var cores unix.CPUSet
	attr, err := unix.SchedGetAttr(t.id, 0)
	if _, ended := t.cpu(); errors.Join(err, ended, unix.SchedGetaffinity(t.id, &cores)) != nil {
		return got
	}
	got.Class = instrumentation.Normal
	switch {
	case attr.Policy == unix.SCHED_DEADLINE:
		got.Class = instrumentation.Deadline
	case attr.Priority > 0:
		got.Class, got.Priority = instrumentation.FIFO, int(attr.Priority)
	case attr.Nice < usualNice:
		got.Class, got.Priority = instrumentation.Nice, int(attr.Nice)
	}
	if cores.Count() == 1 && (cores != usualCores || got.Class == instrumentation.FIFO) {
		got.CPU = instrumentation.Known(listOf(cores)[0])
	}
	return got
}

// inCPUGroup matches a process's line for the cpu controller of either version of cgroups, unless that is the root.
var inCPUGroup = regexp.MustCompile(`(?m)^(?:\d+:(?:[^:]*,)?cpu(?:,[^:]*)?|0:):(/.+)$`)

func (t thread) explain(err error, want Request) string {
	groups, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/cgroup", t.pid, t.id))
	switch group := inCPUGroup.FindSubmatch(groups); {
	case want.Reserved && errors.Is(err, unix.EBUSY):
		return "the kernel has no time left to reserve for SCHED_DEADLINE"
	case want.Reserved && errors.Is(err, unix.EINVAL):
		return fmt.Sprintf("the kernel takes no period of %s for SCHED_DEADLINE", want.Period)
	case !errors.Is(err, unix.EPERM):
		return err.Error()
	case !mayRaise():
		return "the sidecar lacks the capability CAP_SYS_NICE"
	case want.Reserved:
		return "the kernel refuses SCHED_DEADLINE, as it does if a worker may not use every core"
	case group != nil:
		return fmt.Sprintf(
			"under real-time group scheduling, the worker's cgroup %s has no real-time budget (cpu.rt_runtime_us)",
			group[1],
		)
	}
	return "the kernel refuses, as it does in a container without a real-time budget, or in a user namespace"
}

func mayRaise() bool {
	var held [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &held[0])
	return err == nil && held[0].Effective&(1<<unix.CAP_SYS_NICE) != 0
}
