package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/scheduler/cgroups"
	"github.com/weir-sidecar/weir/scheduler/threads"
)

const ownRights = "This check sees its own rights, and not a service's."

// Examine checks what a sidecar needs of this host and this user. Without probes it needs nothing.
func (a *Agent) Examine(ctx context.Context) []engine.Check {
	socket, _ := a.engine.Socket(ctx)
	if socket == "" {
		return nil
	}
	return []engine.Check{examineSocket(socket), a.examineCgroups(), examinePriorities()}
}

func examineSocket(socket string) engine.Check {
	folder := filepath.Dir(socket)
	// The sidecar makes the folder, if it may.
	nearest := folder
	info, err := os.Stat(nearest)
	for errors.Is(err, fs.ErrNotExist) && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
		info, err = os.Stat(nearest)
	}
	if err == nil && !info.IsDir() {
		err = unix.ENOTDIR
	} else if err == nil {
		err = unix.Faccessat(unix.AT_FDCWD, nearest, unix.W_OK, unix.AT_EACCESS)
	}
	check := engine.Check{
		Name:   "probe_socket",
		Grade:  engine.Warning,
		Remedy: fmt.Sprintf("Make the folder the sidecar's alone: install -d -o USER -m 755 %s", folder),
	}
	switch {
	case err != nil:
		check.Text = fmt.Sprintf("This user cannot listen at %s, and would hear no probe: %v.", socket, err)
	case nearest == folder && info.Mode()&0o002 != 0:
		check.Text = fmt.Sprintf("Anyone may write to %s, and so pass for the sidecar.", folder)
	default:
		check.Grade = engine.Passed
		check.Text = fmt.Sprintf("This user can listen at %s.", socket)
		check.Remedy = ""
	}
	return check
}

func (a *Agent) examineCgroups() engine.Check {
	pids, text := a.localWorkerPIDs(), "This user can cap the workers on this host."
	if len(pids) == 0 {
		pids = []int{os.Getpid()}
		text = "This user can cap what is in its own cgroup. No worker runs here to check on."
	}
	for _, pid := range pids {
		if err := cgroups.Check(pid); err != nil {
			return engine.Check{
				Name:  "cgroups",
				Grade: engine.Warning,
				Text:  fmt.Sprintf("CPU caps and weights would not work here: %v.", err),
				Remedy: "If a policy is to share out CPU, let the sidecar's user write to the workers' cgroup. Under " +
					"systemd, give the supervisor's unit Delegate=cpu, " +
					"and Weir's the drop-in cgroups.conf. " + ownRights,
			}
		}
	}
	return engine.Check{Name: "cgroups", Grade: engine.Passed, Text: text}
}

func (a *Agent) localWorkerPIDs() (pids []int) {
	all, _ := procfs.AllProcs()
	for _, process := range all {
		args, _ := process.CmdLine()
		if _, isWorker := a.engine.Identify(args); isWorker {
			pids = append(pids, process.PID)
		}
	}
	return pids
}

func examinePriorities() engine.Check {
	if err := threads.Check(); err != nil {
		return engine.Check{
			Name:  "realtime",
			Grade: engine.Warning,
			Text:  fmt.Sprintf("Real-time priorities would not work here: %v.", err),
			Remedy: "For real-time streams, run the sidecar as root or with CAP_SYS_NICE, which the drop-in " +
				"realtime.conf gives the service. " +
				"Where cgroups have cpu.rt_runtime_us, give the workers' one a budget. " + ownRights,
		}
	}
	return engine.Check{
		Name:  "realtime",
		Grade: engine.Passed,
		Text:  "This user can give threads real-time priorities.",
	}
}
