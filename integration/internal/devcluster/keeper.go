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

//go:embed assets/keeper.sh
var keeperScript string

// keeper is the shell from which all of the cluster's processes descend. A parent-death signal
// would reach the daemons but not their workers; the keeper kills them all when its input closes.
type keeper struct {
	session session
	orders  io.Writer
	done    chan struct{} // closed once the shell has been reaped
}

func startKeeper(dir, id string) (*keeper, error) {
	mark := "WEIR_DEV_CLUSTER=" + id
	cmd := exec.Command("/bin/sh", "-c", keeperScript, "weir-dev-keeper")
	cmd.Dir = dir
	cmd.Env = append(environment(), mark)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	orders, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the cluster's shell: %w", err)
	}
	s, err := newSession(cmd.Process.Pid, mark)
	if err != nil {
		orders.Close()
		_ = cmd.Wait() // it kills itself
		return nil, err
	}
	k := &keeper{session: s, orders: orders, done: make(chan struct{})}
	go func() {
		defer close(k.done)
		_ = cmd.Wait() // it only ever ends by a signal
	}()
	return k, nil
}

func (k *keeper) order(line string) error {
	if _, err := fmt.Fprintln(k.orders, line); err != nil {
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
