package cgroups

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/prometheus/procfs"

	"github.com/weir-sidecar/weir/scheduler/threads"
)

// digestOf makes any text fit for a group's name.
func digestOf(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// joinPool is like arrange, for a group that other processes are in too.
func (mgr *Manager) joinPool(p threads.Process, tasks []string, group string, stages []Stage) error {
	if len(stages) > 0 {
		group = filepath.Join(group, "stage-"+digestOf(stages[0].Name))
		if err := errors.Join(mgr.create(group), mgr.setWeight(group, stages[0].Weight)); err != nil {
			return err
		}
	}
	present := readFields(group, mgr.threadsFile())
	for _, id := range tasks {
		if id != strconv.Itoa(p.PID) && !slices.Contains(present, id) && isAlive(p, id) {
			if err := write(group, mgr.threadsFile(), id); err != nil && isAlive(p, id) {
				return err
			}
		}
	}
	return nil
}

func (mgr *Manager) isShared(group string, pid int) bool {
	for other, member := range mgr.held {
		if member.group == group && other != pid {
			return true
		}
	}
	return false
}

// leavePool takes one process out of a pool. Only the pool's own threads are moved, as the id may be another's by now.
func (mgr *Manager) leavePool(pid int, pool string) error {
	for _, group := range append(children(pool), pool) {
		for _, id := range readFields(group, mgr.threadsFile()) {
			isOwn := func() bool {
				_, err := os.Stat(filepath.Join(procfs.DefaultMountPoint, strconv.Itoa(pid), "task", id))
				return err == nil
			}
			if isOwn() {
				if err := write(filepath.Dir(pool), mgr.threadsFile(), id); err != nil && isOwn() {
					return err
				}
			}
		}
	}
	return nil
}
