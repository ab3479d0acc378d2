package cgroups

import (
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// Check says why this process could not cap another, if it could not. It changes nothing.
func Check(pid int) error {
	h, err := mountedHierarchy()
	if err != nil {
		return err
	}
	memberships, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))
	return h.check(string(memberships))
}

func (h hierarchy) check(memberships string) error {
	group, err := h.groupIn(memberships)
	if err != nil {
		return err
	} else if h.unified && !slices.Contains(readFields(group, "cgroup.controllers"), "cpu") {
		return fmt.Errorf("the cgroup %s has no cpu controller", group)
	} else if err := unix.Faccessat(unix.AT_FDCWD, group, unix.W_OK, unix.AT_EACCESS); err != nil {
		return fmt.Errorf("the cgroup %s cannot be written to: %w", group, err)
	}
	return nil
}
