//go:build cluster && slow

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// startTurner starts a sidecar that holds each live knob at the option that turn was last given.
func startTurner(t *testing.T) (sidecar *rig.Sidecar, turn func(options string)) {
	policies := filepath.Join(t.TempDir(), "plugins")
	check(t, rig.InstallPolicies(policies))
	sidecar = startSidecar(t, fmt.Sprintf("plugin_dir: %q\n", policies)+realtime("policy: turner"))
	return sidecar, func(options string) {
		check(t, sidecar.Rewrite(bounded(t), "[{match: '*', mode: apply, policy: turner, options: {"+options+"}}]"))
	}
}

func TestIntakeHoldsAndIsUndone(t *testing.T) {
	sidecar, turn := startTurner(t)
	j := submit(t, sidecar, rig.Sample{Name: "held", Class: samples.Pipeline, Rate: 200, Settings: spares(4, "work")},
		"--workers 2 --stage work:cpu:2ms")
	j.awaitWidth("work", func(n int) bool { return n == 4 })

	turn("rate: 50")
	j.await("the rate, with prompt acks", func(t api.Topology) bool {
		return component(t, "source").RateLimit == 50 && t.Acked.Or(0) > 45 && t.Acked.Or(0) < 55 && t.P50.Or(1e9) < 100
	})
	turn("width: 1, in_flight: 5")
	j.await("few in flight before one busy executor", func(t api.Topology) bool {
		work := component(t, "work")
		return component(t, "source").InFlightLimit == 5 && work.Width == 1 && t.Backlog.Or(0) > 0 &&
			work.In.Or(0) > 100 &&
			work.Queue.Or(1e9) <= 5 &&
			work.Busiest == work.Busy
	})

	// The probe lifts these by itself.
	turn("rate: 20")
	j.await("a backlog", func(t api.Topology) bool {
		return component(t, "source").RateLimit == 20 && t.Backlog.Or(0) > 300
	})
	check(t, sidecar.Stop(syscall.SIGKILL))
	j.awaitCaughtUp(200)
}

func TestCapsHoldAndDoNotOutliveTheSidecar(t *testing.T) {
	sidecar, turn := startTurner(t)
	sample := rig.Sample{Name: "capped", Class: samples.Pipeline, Rate: 200, Settings: spares(4, "work")}
	j := submit(t, sidecar, sample, "--workers 1 --stage work:cpu:2ms")
	turn("cap: 0.12, weight: 2")
	refused := func(w api.Worker) bool { return w.Cause != "" && !strings.Contains(w.Cause, "starting") }
	awaitCaps := func() (pid int) {
		job := j.await("the caps", func(t api.Topology) bool {
			return rig.Exact(t) &&
				(slices.ContainsFunc(t.Workers, refused) ||
					t.Workers[0].Cap == 0.12 && component(t, "work").Throttled.Or(0) > 0.1)
		})
		if slices.ContainsFunc(job.Workers, refused) {
			// Without root, or where no cgroup has the controller, saying so is all that Weir can do.
			j.command(0, "status", "does not have the cap")
			if mayCap() {
				t.Fatal(job.Workers)
			}
			t.Skip(job.Workers)
		}
		return job.Workers[0].PID.Or(0)
	}
	pid := awaitCaps()
	j.command(0, "status", "capped at 0.12 cores", "throttled for")
	j.dashboardShows("nodes", "capped", "0.12")
	awaitRelease := func(what string) {
		must(rig.Await(bounded(t), what, func() (int, error) { return rig.Groups(pid, "/weir-"), nil }, none))(t)
		check(t, syscall.Kill(pid, 0))
	}
	if rig.Groups(pid, "/weir-") == 0 {
		t.Fatal("the worker is in no group of Weir's")
	}
	check(t, errors.Join(syscall.Kill(-sidecar.PID, syscall.SIGKILL), sidecar.Stop(syscall.SIGKILL)))
	awaitRelease("the watchdog to lift the caps")

	check(t, sidecar.Start(bounded(t)))
	awaitCaps()
	killWithWatchdog(t, sidecar)
	if output, err := exec.Command(shared.Weir, "uncap").CombinedOutput(); err != nil || rig.Groups(pid, "/weir-") > 0 {
		t.Fatalf("weir uncap: %v\n%s", err, output)
	}

	check(t, sidecar.Start(bounded(t)))
	awaitCaps()
	killWithWatchdog(t, sidecar)
	text := string(must(os.ReadFile(sidecar.Config))(t))
	check(
		t,
		errors.Join(
			os.WriteFile(sidecar.Config, []byte(strings.Replace(text, "mode: apply", "mode: advise", 1)), 0o600),
			sidecar.Start(bounded(t)),
		),
	)
	awaitRelease("the next start to lift the caps")

	turn("cap: 0.12")
	awaitCaps()
	check(t, sidecar.Stop(syscall.SIGTERM))
	if n := rig.Groups(pid, "/weir-"); n > 0 || syscall.Kill(pid, 0) != nil {
		t.Errorf("after a clean exit %d threads are capped, or the worker is gone", n)
	}
}

// killWithWatchdog ends a sidecar as the kill of its whole unit or container does, so that nothing lifts its caps.
func killWithWatchdog(t *testing.T, sidecar *rig.Sidecar) {
	// Stopped, it cannot start another watchdog.
	check(t, syscall.Kill(sidecar.PID, syscall.SIGSTOP))
	processes := must(procfs.AllProcs())(t)
	i := slices.IndexFunc(processes, func(p procfs.Proc) bool {
		stat, _ := p.Stat()
		args, _ := p.CmdLine()
		return stat.PPID == sidecar.PID && slices.Contains(args, "cpu-cap-watchdog")
	})
	if i < 0 {
		t.Error("the sidecar has no watchdog")
	} else {
		check(t, syscall.Kill(processes[i].PID, syscall.SIGKILL))
	}
	check(t, sidecar.Stop(syscall.SIGKILL))
}
