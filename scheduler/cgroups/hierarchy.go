package cgroups

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/weir-sidecar/weir/instrumentation"
)

// period is the kernel's default. A capped worker stalls for up to this long.
const period = 100 * time.Millisecond

// hierarchy is the mounted tree that has the cpu controller. It hides how the two versions differ.
type hierarchy struct {
	// root is the group that is mounted at the folder.
	folder, root string
	unified      bool
}

var errNoController = errors.New("no mounted cgroup has the cpu controller")

func mountedHierarchy() (hierarchy, error) {
	mounts, err := procfs.GetMounts()
	if err != nil {
		return hierarchy{}, err
	}
	for _, m := range mounts {
		_, hasCPU := m.SuperOptions["cpu"]
		if m.FSType == "cgroup" && hasCPU ||
			m.FSType == "cgroup2" && slices.Contains(readFields(m.MountPoint, "cgroup.controllers"), "cpu") {
			return hierarchy{m.MountPoint, m.Root, m.FSType == "cgroup2"}, nil
		}
	}
	return hierarchy{}, errNoController
}

// groupIn returns the folder of a thread's group, given its file "cgroup".
func (h hierarchy) groupIn(memberships string) (string, error) {
	for line := range strings.Lines(memberships) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) == 3 &&
			(h.unified && fields[1] == "" || !h.unified && slices.Contains(strings.Split(fields[1], ","), "cpu")) {
			within, err := filepath.Rel(h.root, fields[2])
			if err != nil || !filepath.IsLocal(within) || strings.HasPrefix(fields[2], "/..") {
				return "", fmt.Errorf("its cgroup %s is outside those that the sidecar sees", fields[2])
			}
			return filepath.Join(h.folder, within), nil
		}
	}
	return "", errors.New("its process has ended")
}

func (h hierarchy) threadsFile() string {
	if h.unified {
		return "cgroup.threads"
	}
	return "tasks"
}

// create makes a child with the cpu controller, unless that is there.
func (h hierarchy) create(group string) error {
	if !h.unified {
		return mkdir(group)
	}
	parent := filepath.Dir(group)
	if !slices.Contains(readFields(parent, "cgroup.controllers"), "cpu") {
		const remedy = "under systemd, give the supervisor's unit Delegate=cpu"
		return fmt.Errorf("its cgroup %s has no cpu controller; %s", parent, remedy)
	}
	if err := createThreaded(group); err != nil {
		return err
	}
	if slices.Contains(readFields(parent, "cgroup.subtree_control"), "cpu") {
		return nil
	}
	return set(parent, "cgroup.subtree_control", "+cpu")
}

// capOf returns 0 for a group that has none of its own.
func (h hierarchy) capOf(group string) (cores float64) {
	limit := readFields(group, "cpu.max")
	if !h.unified {
		limit = append(readFields(group, "cpu.cfs_quota_us"), readFields(group, "cpu.cfs_period_us")...)
	}
	if len(limit) != 2 {
		return 0
	}
	quota, _ := strconv.ParseFloat(limit[0], 64)
	of, _ := strconv.ParseFloat(limit[1], 64)
	return max(quota, 0) / of
}

// setCap lifts it for 0. Version 1 refuses more than a group above allows.
func (h hierarchy) setCap(group string, cores float64) error {
	for above := filepath.Dir(group); strings.HasPrefix(above, h.folder); above = filepath.Dir(above) {
		if theirs := h.capOf(above); theirs > 0 {
			cores = min(cores, theirs)
		}
	}
	micros := period.Microseconds()
	quota := int64(cores*float64(micros) + 1e-6)
	switch {
	case h.unified && quota == 0:
		return set(group, "cpu.max", fmt.Sprint("max ", micros))
	case h.unified:
		return set(group, "cpu.max", fmt.Sprint(quota, micros))
	case quota == 0:
		quota = -1
	}
	return errors.Join(set(group, "cpu.cfs_period_us", fmt.Sprint(micros)),
		set(group, "cpu.cfs_quota_us", fmt.Sprint(quota)))
}

// setWeight takes 1 for that of an ordinary thread, and so 0 too.
func (h hierarchy) setWeight(group string, weight float64) error {
	if weight == 0 {
		weight = 1
	}
	weight = min(max(weight, instrumentation.MinWeight), instrumentation.MaxWeight)
	if h.unified {
		return set(group, "cpu.weight", fmt.Sprintf("%.0f", 100*weight))
	}
	return set(group, "cpu.shares", fmt.Sprintf("%.0f", 1024*weight))
}

func (h hierarchy) throttled(group string) time.Duration {
	key := "throttled_time"
	unit := time.Nanosecond
	stat := readFields(group, "cpu.stat")
	if h.unified {
		key, unit = "throttled_usec", time.Microsecond
	}
	var total int64
	if i := slices.Index(stat, key); i >= 0 && i+1 < len(stat) {
		total, _ = strconv.ParseInt(stat[i+1], 10, 64)
	}
	return time.Duration(total) * unit
}

// dissolve gives a group's threads, and those of the groups in it, to its parent.
func (h hierarchy) dissolve(group string) error {
	// First, so that nothing stays capped if the rest fails.
	_ = h.setCap(group, 0)
	for _, child := range children(group) {
		if err := h.dissolve(child); err != nil {
			return err
		}
	}
	if err := h.remove(group); err != nil {
		return err
	}
	if h.unified {
		h.restoreParent(filepath.Dir(group))
	}
	return nil
}

// remove gives the threads of a group without children to its parent, and deletes it.
func (h hierarchy) remove(group string) (err error) {
	// Threads start and end meanwhile.
	for range 20 {
		for _, id := range readFields(group, h.threadsFile()) {
			_ = write(filepath.Dir(group), h.threadsFile(), id)
		}
		err = os.Remove(group)
		// Another process may be removing it too, which the kernel can report as ENODEV.
		if err == nil || !exists(group) {
			return nil
		}
	}
	return err
}

func children(group string) (list []string) {
	entries, _ := os.ReadDir(group)
	for _, entry := range entries {
		if entry.IsDir() {
			list = append(list, filepath.Join(group, entry.Name()))
		}
	}
	return list
}

func readFields(group, file string) []string {
	text, _ := os.ReadFile(filepath.Join(group, file))
	return strings.Fields(string(text))
}

// set skips a value that is there, since writing a cap anew refills it.
func set(group, file, value string) error {
	if strings.Join(readFields(group, file), " ") == value {
		return nil
	}
	return write(group, file, value)
}

func write(group, file, value string) error {
	f, err := os.OpenFile(filepath.Join(group, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(value)
	return errors.Join(err, f.Close())
}
