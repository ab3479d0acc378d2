package cgroups

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// controlGroup is the child of a service's cgroup in which systemd runs ExecStop and ExecReload, under Delegate.
const controlGroup = ".control"

// createThreaded makes a group on version 2, where only a threaded child may have a parent that holds processes.
//
// Beside a threaded group, the kernel lets no process into one that is not. So in a service's cgroup it
// first makes systemd's control group, as a threaded one. systemd uses the one that it finds.
func createThreaded(group string) error {
	groups := []string{group}
	if parent := filepath.Dir(group); isService(parent) {
		groups = []string{filepath.Join(parent, controlGroup), group}
	}
	for _, path := range groups {
		if err := mkdir(path); err != nil {
			return err
		}
		if err := set(path, "cgroup.type", "threaded"); err != nil {
			return err
		}
	}
	return nil
}

// restoreParent undoes what was done to a cgroup on version 2 for the sake of its children, once none is left.
func (h hierarchy) restoreParent(parent string) {
	control := filepath.Join(parent, controlGroup)
	if slices.Equal(children(parent), []string{control}) &&
		slices.Contains(readFields(control, "cgroup.type"), "threaded") {
		// A command that runs there goes on in the service's own cgroup.
		_ = h.remove(control)
	}
	if parent != h.folder && len(children(parent)) == 0 {
		_ = write(parent, "cgroup.subtree_control", "-cpu")
	}
}

func isService(group string) bool { return strings.HasSuffix(group, ".service") }

func mkdir(group string) error {
	if err := os.Mkdir(group, 0o755); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}
