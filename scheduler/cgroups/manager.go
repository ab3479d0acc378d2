// Package cgroups caps and weighs the CPU time of other processes, on either version of cgroups.
//
// It changes no limit of systemd's or Storm's. Each process gets a group inside the one that it
// is in, so it stays under that one's limits, and does not end with the sidecar's unit. Undoing is
// moving it back, for which the group's name is all the record that is needed.
//
// The kernel lets no cap expire, so a watchdog process lifts those of a manager that dies or freezes.
// If the watchdog dies with it, [ReleaseOrphans] does.
package cgroups

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/scheduler/threads"
)

const maxCap, maxStages = 1 << 16, 256

const startsUncapped = "it is starting, which it does uncapped"

// peakDecay is how much of a process's peak of runnable threads is left at the next sample.
const peakDecay = 0.75

// Limits are the CPU cap and weights of a process. A weight is relative to an ordinary thread's.
// With a weight of 0 the process keeps the claim that its threads have without a group.
type Limits struct {
	// Cores, unless zero, caps the whole process: a thread that is throttled alone would stall each JVM safepoint.
	Cores, Weight float64
	Stages        []Stage
	// Pool, unless empty, names the processes that share the cap and the weight, if they are in one
	// cgroup. Each is then wholly of its first stage, if it has any.
	Pool string
}

// Stage is some threads that share a weight within their process.
type Stage struct {
	Threads []int
	Weight  float64
	// Name tells which processes of a pool share it.
	Name string
}

// Manager holds processes to their caps and weights. It is safe for concurrent use.
type Manager struct {
	hierarchy
	proc    procfs.FS
	prefix  string
	startUp time.Duration
	// leaseTimeout is how long after the last Apply the watchdog lifts everything.
	leaseTimeout time.Duration

	mu sync.Mutex
	// held is by process id.
	held     map[int]member
	locks    locks
	watchdog watchdog
}

// member is a process in one of the manager's groups.
type member struct {
	group string
	// runnable is the recent peak of its runnable threads. A single sample may fall between two bursts.
	runnable float64
}

// New returns a manager, which must be closed. Processes younger than startUp are not held back.
func New(startUp time.Duration) (*Manager, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	h, err := mountedHierarchy()
	if err != nil {
		return nil, err
	}
	return &Manager{
		hierarchy: h, proc: proc, prefix: newPrefix(), startUp: startUp, leaseTimeout: leaseTimeout,
		held: map[int]member{}, locks: locks{},
	}, nil
}

// Apply puts limits in force, or back in force after drift. If that fails the process is as it
// was before it was ever held. Processes that it started before that are not included.
// It must be called again every few seconds: after 15 s without a call, the watchdog lifts everything.
func (mgr *Manager) Apply(p threads.Process, limits Limits) instrumentation.Allotment {
	mgr.mu.Lock()
	defer mgr.mu.Unlock()
	requested := limits
	starting := mgr.isStarting(p.PID)
	if starting && limits.Pool != "" {
		return instrumentation.Allotment{Cause: errors.Join(errors.New(startsUncapped), mgr.release(p.PID)).Error()}
	} else if starting {
		limits.Cores = 0
		if limits.Weight < 1 {
			limits.Weight = 0
		}
	}
	group, err := mgr.apply(p, limits)
	if err != nil {
		return instrumentation.Allotment{Cause: errors.Join(err, mgr.release(p.PID)).Error()}
	}
	got := instrumentation.Allotment{Cap: mgr.capOf(group), Weight: limits.Weight}
	if limits.Cores != requested.Cores || limits.Weight != requested.Weight {
		got.Cause = startsUncapped
	} else if got.Cap < limits.Cores-1e-3 {
		got.Cause = "the cgroup that it is in allows no more"
	}
	return got
}

// Throttled returns for how long a process has been held back, added over all cores: by the
// manager's cap, and by that of its [Manager.BaseGroup].
func (mgr *Manager) Throttled(pid int, base string) time.Duration {
	mgr.mu.Lock()
	defer mgr.mu.Unlock()
	total := mgr.throttled(base)
	if m, held := mgr.held[pid]; held {
		total += mgr.throttled(m.group)
	}
	return total
}

// Reclaim frees a process from another manager's group, locked or not.
// The caller must know that it is the only one to look after the process.
func (mgr *Manager) Reclaim(p threads.Process) error {
	base, err := mgr.BaseGroup(p)
	if err != nil {
		return err
	}
	for _, group := range children(base) {
		if !isManaged(group) || strings.HasPrefix(filepath.Base(group), mgr.prefix) {
			continue
		}
		if slices.ContainsFunc(readFields(group, mgr.threadsFile()), func(id string) bool { return isAlive(p, id) }) {
			err = errors.Join(err, mgr.dissolve(group))
		}
	}
	return err
}

// BaseGroup returns the cgroup that a process is in, apart from the manager's groups. Its weight counts only there.
func (mgr *Manager) BaseGroup(p threads.Process) (string, error) {
	memberships, _ := p.Folder.ReadFile("cgroup")
	return mgr.groupIn(string(memberships))
}

func (mgr *Manager) apply(p threads.Process, limits Limits) (group string, _ error) {
	tasks, err := readTasks(p)
	if err != nil {
		return "", err
	} else if !(limits.Cores >= 0) || len(limits.Stages) > maxStages {
		return "", fmt.Errorf("%v cores and %d stages cannot be set; the most stages are %d",
			limits.Cores, len(limits.Stages), maxStages)
	}
	base, err := mgr.BaseGroup(p)
	if err != nil {
		return "", err
	}
	group = filepath.Join(base, mgr.prefix+strconv.Itoa(p.PID))
	if limits.Pool != "" {
		group = filepath.Join(base, mgr.prefix+"pool-"+digestOf(limits.Pool))
	}
	if was, held := mgr.held[p.PID]; held && was.group != group {
		// Someone has moved it.
		_ = mgr.release(p.PID)
	}
	mgr.held[p.PID] = member{group, max(float64(tasks.runnable), peakDecay*mgr.held[p.PID].runnable)}
	// The watchdog must know of a group before it exists.
	if err := mgr.watchdog.renew(mgr.lease()); err != nil {
		return "", fmt.Errorf("the watchdog, which lifts caps if the sidecar dies, does not run: %w", err)
	}
	cores := min(max(limits.Cores, instrumentation.MinCap), maxCap)
	if limits.Cores == 0 {
		cores = 0
	}
	if err := mgr.create(group); err != nil {
		return "", err
	}
	mgr.locks.take(group)
	assignThreads := mgr.assignThreads
	if limits.Pool != "" {
		assignThreads = mgr.joinPool
	}
	weight := cmp.Or(limits.Weight, mgr.neutralWeight(group, cores))
	err = errors.Join(mgr.setCap(group, cores), mgr.setWeight(group, weight))
	return group, errors.Join(err, assignThreads(p, tasks.ids, group, limits.Stages))
}

// neutralWeight leaves a group's threads the share of a busy machine that they had before. The kernel
// weighs a group against each single thread beside it, so that is one for each thread that is runnable.
func (mgr *Manager) neutralWeight(group string, cores float64) float64 {
	var runnable float64
	for _, m := range mgr.held {
		if m.group == group {
			runnable += m.runnable
		}
	}
	return max(runnable, cores, 1)
}

func (mgr *Manager) lease() lease {
	l := lease{Mount: mgr.folder, Unified: mgr.unified, Timeout: mgr.leaseTimeout}
	for _, m := range mgr.held {
		l.Groups = append(l.Groups, m.group)
	}
	slices.Sort(l.Groups)
	l.Groups = slices.Compact(l.Groups)
	return l
}

// assignThreads leaves the first thread, which is idle in a JVM, where it is. Storm's supervisor and
// systemd find the process by that.
func (mgr *Manager) assignThreads(p threads.Process, tasks []string, group string, stages []Stage) error {
	wanted := map[string]string{}
	present := map[string]string{}
	used := []string{}
	for _, stage := range stages {
		if len(stage.Threads) == 0 {
			continue
		}
		own := filepath.Join(group, fmt.Sprint("stage-", stage.Threads[0]))
		if err := errors.Join(mgr.create(own), mgr.setWeight(own, stage.Weight)); err != nil {
			return err
		}
		for _, id := range stage.Threads {
			wanted[strconv.Itoa(id)] = own
		}
		used = append(used, own)
	}
	for _, own := range append(children(group), group) {
		if own != group && !slices.Contains(used, own) {
			_ = mgr.dissolve(own)
			continue
		}
		for _, id := range readFields(own, mgr.threadsFile()) {
			present[id] = own
		}
	}
	for _, id := range tasks {
		// A thread that a stage has started stays with it.
		own, named := wanted[id]
		if !named {
			own = group
		}
		if id == strconv.Itoa(p.PID) || present[id] == own || !named && present[id] != "" {
			continue
		}
		// Check again after a failed write: the thread may have ended meanwhile, which is no error.
		if isAlive(p, id) {
			if err := write(own, mgr.threadsFile(), id); err != nil && isAlive(p, id) {
				return err
			}
		}
	}
	return nil
}

func (mgr *Manager) isStarting(pid int) bool {
	process, err := mgr.proc.Proc(pid)
	if err != nil {
		return true
	}
	stat, err := process.Stat()
	uptime, failure := os.ReadFile(filepath.Join(procfs.DefaultMountPoint, "uptime"))
	var seconds float64
	if _, unread := fmt.Sscan(string(uptime), &seconds); errors.Join(err, failure, unread) != nil {
		return true
	}
	// The start is in hundredths of a second since the boot.
	return max(0, seconds-float64(stat.Starttime)/100) < mgr.startUp.Seconds()
}

// Release puts a process back as it was. It must be called for one that has ended too, to remove its group.
func (mgr *Manager) Release(pid int) error {
	mgr.mu.Lock()
	defer mgr.mu.Unlock()
	return mgr.release(pid)
}

func (mgr *Manager) release(pid int) error {
	m, held := mgr.held[pid]
	if !held {
		return nil
	}
	if mgr.isShared(m.group, pid) {
		if err := mgr.leavePool(pid, m.group); err != nil {
			return err
		}
	} else {
		if err := mgr.dissolve(m.group); err != nil {
			return err
		}
		mgr.locks.drop(m.group)
	}
	delete(mgr.held, pid)
	return nil
}

// Close releases all processes, and ends the watchdog. A group that cannot be removed is left as an orphan.
func (mgr *Manager) Close() (err error) {
	mgr.mu.Lock()
	defer mgr.mu.Unlock()
	for pid := range mgr.held {
		err = errors.Join(err, mgr.release(pid))
	}
	for group := range mgr.locks {
		mgr.locks.drop(group)
	}
	mgr.watchdog.stop()
	return err
}
