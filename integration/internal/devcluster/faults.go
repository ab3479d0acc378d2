package devcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// SignalDaemon signals one by the name of its folder, such as "nimbus", "zookeeper" or "supervisor-1".
// It needs a cluster that this program started and has not detached.
func (c *Cluster) SignalDaemon(name string, signal syscall.Signal) error {
	members, err := c.state.Session.members()
	i := slices.IndexFunc(members, func(p process) bool {
		return slices.Contains(p.list("cmdline"), "-Djava.io.tmpdir="+filepath.Join(c.Dir, name, "tmp"))
	})
	if c.reaper == nil || i < 0 {
		return errors.Join(fmt.Errorf("%s is not this program's, or is not running", name), err)
	}
	return syscall.Kill(members[i].pid, signal)
}

// KillDaemon ends one, and waits for that.
func (c *Cluster) KillDaemon(ctx context.Context, name string) error {
	if err := c.SignalDaemon(name, syscall.SIGKILL); err != nil {
		return err
	}
	dir := filepath.Join(c.Dir, name)
	return poll(ctx, func() (bool, error) { return os.Remove(filepath.Join(dir, "exited")) == nil, nil })
}

// StartDaemon starts one that KillDaemon has ended, and does not wait for it.
func (c *Cluster) StartDaemon(name string) error {
	if c.reaper == nil {
		return fmt.Errorf("%s is not this program's", name)
	}
	return c.reaper.send(name)
}

// RestartNimbus kills Nimbus, starts it again, and returns once it leads.
func (c *Cluster) RestartNimbus(ctx context.Context) error {
	nimbus := daemon{name: "nimbus"}
	err := c.KillDaemon(ctx, nimbus.name)
	if err == nil {
		err = c.StartDaemon(nimbus.name)
	}
	if err == nil {
		err = c.await(ctx, []daemon{nimbus}, func() (bool, error) {
			info, err := clusterInfo(ctx, c.Nimbus)
			return err == nil && info.hasLeader, nil
		})
	}
	if err != nil {
		return fmt.Errorf("restart Nimbus: %w", err)
	}
	return nil
}
