package devcluster

import (
	_ "embed" // for the script
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

//go:embed assets/reaper.sh
var reaperScript string

// reaper is the shell from which all of the cluster's processes descend. A parent-death signal
// would reach the daemons but not their workers; the reaper kills them all when its input closes.
type reaper struct {
	session  session
	commands io.Writer
	done     chan struct{} // closed once the shell has been reaped
}

func startReaper(dir, id string) (*reaper, error) {
	mark := "WEIR_DEV_CLUSTER=" + id
	cmd := exec.Command("/bin/sh", "-c", reaperScript, "weir-dev-keeper")
	cmd.Dir = dir
	cmd.Env = append(environment(), mark)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	commands, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the cluster's shell: %w", err)
	}
	s, err := newSession(cmd.Process.Pid, mark)
	if err != nil {
		commands.Close()
		_ = cmd.Wait() // it kills itself
		return nil, err
	}
	k := &reaper{session: s, commands: commands, done: make(chan struct{})}
	go func() {
		defer close(k.done)
		_ = cmd.Wait() // it only ever ends by a signal
	}()
	return k, nil
}

func (k *reaper) send(line string) error {
	if _, err := fmt.Fprintln(k.commands, line); err != nil {
		return fmt.Errorf("the cluster's shell is gone: %w", err)
	}
	return nil
}

// environment is ours, less what would point Storm at another installation.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "STORM_CONF_DIR=") || strings.HasPrefix(entry, "STORM_EXT_CLASSPATH=")
	})
}
