// Package cgroups caps and weighs the CPU time of other processes, on either version of cgroups.
//
// It changes no limit of systemd's or Storm's. Each process gets a group inside the one that it
// is in, so it stays under that one's limits, and does not end with the sidecar's unit. Undoing is
// moving it back, for which the group's name is all the record that is needed.
//
// The kernel lets no cap expire, so a watchdog process lifts those of a keeper that dies or freezes.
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

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/scheduler/threads"
)

const mostCap, mostStages = 1 << 16, 256

const startsUncapped = "it is starting, which it does uncapped"

// peakDecay is how much of a process's peak of runnable threads is left at the next look.
const peakDecay = 0.75

// Want is what a process may take. A weight is relative to an ordinary thread's.
// With a weight of 0 the process keeps the claim that its threads have without a group.
type Want struct {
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

// Keeper holds processes to their caps and weights. It is safe for concurrent use.
type Keeper struct {
	hierarchy
	proc    procfs.FS
	prefix  string
	startUp time.Duration
	// leaseTimeout is how long after the last Hold the watchdog lifts everything.
	leaseTimeout time.Duration

	mu sync.Mutex
	// held is by process id.
	held     map[int]member
	locks    locks
	watchdog watchdog
}

// member is a process in one of the keeper's groups.
type member struct {
	group string
	// runnable is the recent peak of its runnable threads. One look alone may fall between two bursts.
	runnable float64
}

// New returns a keeper, which must be closed. Processes younger than startUp are not held back.
func New(startUp time.Duration) (*Keeper, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	h, err := mountedHierarchy()
	if err != nil {
		return nil, err
	}
	return &Keeper{
		hierarchy: h, proc: proc, prefix: newPrefix(), startUp: startUp, leaseTimeout: leaseTimeout,
		held: map[int]member{}, locks: locks{},
	}, nil
}

// Hold puts a want in force, or back in force after drift. If that fails the process is as it
// was before it was ever held. Processes that it started before that are not included.
// It must be called again every few seconds: after 15 s without a call, the watchdog lifts everything.
func (k *Keeper) Hold(p threads.Process, want Want) in.Allotment {
	k.mu.Lock()
	defer k.mu.Unlock()
	asked := want
	starting := k.isStarting(p.PID)
	if starting && want.Pool != "" {
		return in.Allotment{Cause: errors.Join(errors.New(startsUncapped), k.release(p.PID)).Error()}
	} else if starting {
		if want.Cores = 0; want.Weight < 1 {
			want.Weight = 0
		}
	}
	group, err := k.hold(p, want)
	if err != nil {
		return in.Allotment{Cause: errors.Join(err, k.release(p.PID)).Error()}
	}
	got := in.Allotment{Cap: k.capOf(group), Weight: want.Weight}
	if want.Cores != asked.Cores || want.Weight != asked.Weight {
		got.Cause = startsUncapped
	} else if got.Cap < want.Cores-1e-3 {
		got.Cause = "the cgroup that it is in allows no more"
	}
	return got
}

// Throttled returns for how long a process has been held back, added over all cores: by the
// keeper's cap, and by that of the group that it is in.
func (k *Keeper) Throttled(p threads.Process) in.Maybe[time.Duration] {
	home, err := k.Home(p)
	if err != nil {
		return in.Maybe[time.Duration]{}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	total := k.throttled(home)
	if m, held := k.held[p.PID]; held {
		total += k.throttled(m.group)
	}
	return in.Known(total)
}

// Reclaim frees a process from another keeper's group, locked or not.
// The caller must know that it is the only one to look after the process.
func (k *Keeper) Reclaim(p threads.Process) error {
	home, err := k.Home(p)
	if err != nil {
		return err
	}
	for _, group := range children(home) {
		if !isKeepers(group) || strings.HasPrefix(filepath.Base(group), k.prefix) {
			continue
		}
		if slices.ContainsFunc(words(group, k.threadsFile()), func(id string) bool { return isAlive(p, id) }) {
			err = errors.Join(err, k.dissolve(group))
		}
	}
	return err
}

// Home returns the cgroup that a process is in, apart from the keeper's groups. Its weight counts only there.
func (k *Keeper) Home(p threads.Process) (string, error) {
	memberships, _ := p.Folder.ReadFile("cgroup")
	return k.groupIn(string(memberships))
}

func (k *Keeper) hold(p threads.Process, want Want) (group string, _ error) {
	tasks, err := readTasks(p)
	if err != nil {
		return "", err
	} else if !(want.Cores >= 0) || len(want.Stages) > mostStages {
		return "", fmt.Errorf("%v cores and %d stages cannot be set; the most stages are %d", want.Cores, len(want.Stages), mostStages)
	}
	home, err := k.Home(p)
	if err != nil {
		return "", err
	}
	if group = filepath.Join(home, k.prefix+strconv.Itoa(p.PID)); want.Pool != "" {
		group = filepath.Join(home, k.prefix+"pool-"+digestOf(want.Pool))
	}
	if was, held := k.held[p.PID]; held && was.group != group {
		// Someone has moved it.
		_ = k.release(p.PID)
	}
	k.held[p.PID] = member{group, max(float64(tasks.runnable), peakDecay*k.held[p.PID].runnable)}
	// The watchdog must know of a group before it exists.
	if err := k.watchdog.renew(k.lease()); err != nil {
		return "", fmt.Errorf("the watchdog, which lifts caps if the sidecar dies, does not run: %w", err)
	}
	cores := min(max(want.Cores, in.LeastCap), mostCap)
	if want.Cores == 0 {
		cores = 0
	}
	if err := k.create(group); err != nil {
		return "", err
	}
	k.locks.take(group)
	arrange := k.arrange
	if want.Pool != "" {
		arrange = k.join
	}
	weight := cmp.Or(want.Weight, k.neutralWeight(group, cores))
	err = errors.Join(k.setCap(group, cores), k.setWeight(group, weight))
	return group, errors.Join(err, arrange(p, tasks.ids, group, want.Stages))
}

// neutralWeight leaves a group's threads the share of a busy machine that they had before. The kernel
// weighs a group against each single thread beside it, so that is one for each thread that is runnable.
func (k *Keeper) neutralWeight(group string, cores float64) float64 {
	var runnable float64
	for _, m := range k.held {
		if m.group == group {
			runnable += m.runnable
		}
	}
	return max(runnable, cores, 1)
}

func (k *Keeper) lease() lease {
	l := lease{Mount: k.folder, Unified: k.unified, Timeout: k.leaseTimeout}
	for _, m := range k.held {
		l.Groups = append(l.Groups, m.group)
	}
	slices.Sort(l.Groups)
	l.Groups = slices.Compact(l.Groups)
	return l
}

// arrange leaves the first thread, which is idle in a JVM, where it is. Storm's supervisor and
// systemd find the process by that.
func (k *Keeper) arrange(p threads.Process, tasks []string, group string, stages []Stage) error {
	wanted, present, used := map[string]string{}, map[string]string{}, []string{}
	for _, stage := range stages {
		if len(stage.Threads) == 0 {
			continue
		}
		own := filepath.Join(group, fmt.Sprint("stage-", stage.Threads[0]))
		if err := errors.Join(k.create(own), k.setWeight(own, stage.Weight)); err != nil {
			return err
		}
		for _, id := range stage.Threads {
			wanted[strconv.Itoa(id)] = own
		}
		used = append(used, own)
	}
	for _, own := range append(children(group), group) {
		if own != group && !slices.Contains(used, own) {
			_ = k.dissolve(own)
			continue
		}
		for _, id := range words(own, k.threadsFile()) {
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
		// The second look tells a thread that has ended, whose id must not be used.
		if isAlive(p, id) {
			if err := write(own, k.threadsFile(), id); err != nil && isAlive(p, id) {
				return err
			}
		}
	}
	return nil
}

func (k *Keeper) isStarting(pid int) bool {
	process, err := k.proc.Proc(pid)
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
	return max(0, seconds-float64(stat.Starttime)/100) < k.startUp.Seconds()
}

// Release puts a process back as it was. It must be called for one that has ended too, to remove its group.
func (k *Keeper) Release(pid int) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.release(pid)
}

func (k *Keeper) release(pid int) error {
	m, held := k.held[pid]
	if !held {
		return nil
	}
	if k.isShared(m.group, pid) {
		if err := k.leave(pid, m.group); err != nil {
			return err
		}
	} else {
		if err := k.dissolve(m.group); err != nil {
			return err
		}
		k.locks.drop(m.group)
	}
	delete(k.held, pid)
	return nil
}

// Close releases all processes, and ends the watchdog. A group that cannot be removed is left as an orphan.
func (k *Keeper) Close() (err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for pid := range k.held {
		err = errors.Join(err, k.release(pid))
	}
	for group := range k.locks {
		k.locks.drop(group)
	}
	k.watchdog.stop()
	return err
}
