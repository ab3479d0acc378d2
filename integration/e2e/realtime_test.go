//go:build cluster

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func realtime(entry string) string {
	return "interval: 1s\nwarm_up: 1s\ntopologies: [{match: '*', mode: apply, drain: 1s, " +
		"limits: {settle: 1s}, " + entry + "}]\n"
}

// realtimeThreads asks the kernel for those of a process.
func realtimeThreads(pid int) (ids []int) {
	tasks, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, task := range tasks {
		id, _ := strconv.Atoi(task.Name())
		if attr, err := unix.SchedGetAttr(id, 0); err == nil && attr.Policy != unix.SCHED_NORMAL {
			ids = append(ids, id)
		}
	}
	return ids
}

func (j *job) awaitRealtimeThreads(pid int, what string, met func(n int) bool) []int {
	j.t.Helper()
	read := func() ([]int, error) { return realtimeThreads(pid), nil }
	return must(rig.Await(bounded(j.t), what, read, func(ids []int) bool { return met(len(ids)) }))(j.t)
}

func none(n int) bool { return n == 0 }

// awaitPriorities skips the rest of a test that lacks the privilege, once Weir has said so.
func (j *job) awaitPriorities(class instrumentation.SchedulingClass) api.Topology {
	j.t.Helper()
	unprivileged := func(thread api.Thread) bool { return strings.Contains(thread.Cause, "CAP_SYS_NICE") }
	t := j.await("its priorities", func(t api.Topology) bool {
		return rig.Scheduled(class)(t) ||
			os.Geteuid() != 0 && t.Realtime != nil && slices.ContainsFunc(t.Realtime.Threads, unprivileged)
	})
	if !rig.Scheduled(class)(t) {
		j.t.Skip("it takes CAP_SYS_NICE")
	}
	return t
}

func TestARealtimeStreamIsAdmittedMovedAndEnforced(t *testing.T) {
	sidecar := startSidecar(t, realtime("policy: ds2, also: [{policy: rt, knobs: [priority, placement]}]"))
	// The usual scheduler gives it two workers, and it fits in one.
	j := submit(t, sidecar, rig.Sample{Name: "beat", Class: samples.Beat},
		"--realtime --workers 2 --period 20ms --gap 5ms")
	wantText(t, j.awaitDone(1).Actions[0].Text, "to spare hops between workers")
	job := j.awaitPriorities(instrumentation.FIFO)
	pid := job.Workers[0].PID.Or(0)
	bound := job.Realtime.Bound.Or(0)
	if len(job.Workers) != 1 || bound < 0.8 || bound > 20 || job.Also[0].Decision.Reason != "admitted" {
		t.Fatalf("%+v, %+v", job.Workers, job.Realtime)
	}
	j.command(0, "status", "Real time: deadline 20 ms, bound", "fifo 5 on CPU", "Policy rt: [admitted]")

	granted := j.awaitRealtimeThreads(pid, "the kernel's word", func(n int) bool {
		return n >= len(job.Realtime.Threads)
	})
	check(t, unix.SchedSetAttr(granted[0], &unix.SchedAttr{}, 0))
	j.awaitRealtimeThreads(pid, "the drift to be fixed", func(n int) bool { return n >= len(granted) })

	// Each bolt now takes 10 ms, and the three cannot keep up.
	check(t, j.Slow(pid, 50))
	j.await("a demotion", func(t api.Topology) bool {
		return t.Realtime.Misses > job.Realtime.Misses &&
			slices.ContainsFunc(t.Realtime.Threads, func(thread api.Thread) bool {
				return thread.Class == instrumentation.Normal && thread.Overruns > 0 &&
					strings.Contains(thread.Cause, "demoted")
			})
	})
	check(t, j.Slow(pid, 1))
	j.awaitFigures("the handlers to hear", func(r samples.Reading) bool {
		return r.Calls["cost_overrun"] > 0 && r.Calls["deadline_miss"] > 0
	})

	j.command(0, "pause")
	j.awaitRealtimeThreads(pid, "a pause to lift them", none)
	j.command(0, "resume")
	j.awaitRealtimeThreads(pid, "them to return", func(n int) bool { return n >= len(granted) })
	j.dashboardShows("nodes", "Real-time threads", "fifo 5")
	check(t, sidecar.Stop(syscall.SIGTERM))
	if left := realtimeThreads(pid); len(left) > 0 {
		t.Errorf("after a clean exit, %v are real-time threads", left)
	}
}
