package cgroups

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/sys/unix"
)

// groupName matches the group of a process or a pool, of any manager.
var groupName = regexp.MustCompile(`^weir-[0-9a-f]{8}-(\d+|pool-[0-9a-f]{16})$`)

// newPrefix starts the names of one manager's groups. No two managers share one, so the watchdog of a
// sidecar that has died cannot remove the groups of the next.
func newPrefix() string { return "weir-" + digestOf(rand.Text())[:8] + "-" }

func isManaged(group string) bool { return groupName.MatchString(filepath.Base(group)) }

// ReleaseOrphans removes the groups whose manager has died, and returns their paths. Their processes run on.
func ReleaseOrphans() ([]string, error) { return releaseMounted(isOrphan) }

// ReleaseAll is like [ReleaseOrphans], and includes the groups of managers that live, such as a frozen one.
// One that runs makes its groups again.
func ReleaseAll() ([]string, error) { return releaseMounted(func(string) bool { return true }) }

func releaseMounted(selected func(group string) bool) ([]string, error) {
	h, err := mountedHierarchy()
	if errors.Is(err, errNoController) || errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return h.dissolveAll(findGroups(h.folder, selected))
}

// findGroups returns the selected groups of managers, at any depth below a folder.
func findGroups(folder string, selected func(group string) bool) (found []string) {
	for _, child := range children(folder) {
		if !isManaged(child) {
			found = append(found, findGroups(child, selected)...)
		} else if selected(child) {
			found = append(found, child)
		}
	}
	return found
}

// dissolveAll returns the groups that it has removed. It skips those that are gone, or are no manager's.
func (h hierarchy) dissolveAll(groups []string) (removed []string, err error) {
	groups = slices.DeleteFunc(slices.Clone(groups), func(group string) bool {
		return !isManaged(group) || !exists(group)
	})
	// All caps go first: moving threads is slow, and a container's runtime may be about to kill this process.
	for _, group := range groups {
		_ = h.setCap(group, 0)
	}
	for _, group := range groups {
		if failure := h.dissolve(group); failure != nil {
			err = errors.Join(err, fmt.Errorf("a cap or weight may still be in force: %w", failure))
			continue
		}
		removed = append(removed, group)
	}
	return removed, err
}

func exists(group string) bool {
	_, err := os.Stat(group)
	return err == nil
}

func isOrphan(group string) bool {
	folder, err := lock(group, unix.LOCK_SH)
	if err == nil {
		_ = folder.Close()
	}
	return !errors.Is(err, unix.EWOULDBLOCK)
}

func lock(group string, mode int) (*os.File, error) {
	folder, err := os.Open(group)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(folder.Fd()), mode|unix.LOCK_NB); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

// locks holds a lock on each of a manager's groups, by its path. The kernel drops them when the manager
// dies, which is how any process, in any container, tells an orphan.
type locks map[string]*os.File

// take locks a group, unless that is done. A failure is left to the next call: at worst the group is lifted early.
func (l locks) take(group string) {
	if l.has(group) {
		return
	}
	l.drop(group)
	folder, err := lock(group, unix.LOCK_EX)
	if err == nil {
		l[group] = folder
	}
}

// has is false for a group that was removed and made again since it was locked.
func (l locks) has(group string) bool {
	folder, taken := l[group]
	if !taken {
		return false
	}
	locked, _ := folder.Stat()
	present, _ := os.Stat(group)
	return os.SameFile(locked, present)
}

func (l locks) drop(group string) {
	if folder, taken := l[group]; taken {
		_ = folder.Close()
		delete(l, group)
	}
}
