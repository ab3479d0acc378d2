// Package cgroups caps and weighs the CPU time of other processes, on either version of cgroups.
//
// It changes no limit of systemd's or Storm's. Each process gets a group inside the one that it
// is in, so it stays under that one's limits, and does not end with the sidecar's unit. Undoing is
// moving it back, for which the group's name is all the record that is needed.
package cgroups

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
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

const groupPrefix, startsUncapped = "weir-", "it is starting, which it does uncapped"

// Want is what a process may take. A weight is relative to an ordinary thread's, which 0 stands for too.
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

	mu sync.Mutex
	// held holds each process's group, by its id.
	held map[int]string
}

// New returns a keeper, once it has undone all that one with the same owner left behind. The owner
// is any text that tells this sidecar from others on the kernel. Processes younger than startUp are not held back.
func New(owner string, startUp time.Duration) (*Keeper, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	mounts, err := proc.GetMounts()
	if err != nil {
		return nil, err
	}
	k := &Keeper{proc: proc, prefix: groupPrefix + digestOf(owner)[:8] + "-", startUp: startUp, held: map[int]string{}}
	if k.hierarchy, err = findHierarchy(mounts); err != nil {
		return nil, err
	}
	return k, k.dissolveWithin(k.folder)
}

func (k *Keeper) dissolveWithin(group string) (err error) {
	for _, child := range children(group) {
		if strings.HasPrefix(filepath.Base(child), k.prefix) {
			err = errors.Join(err, k.dissolve(child))
		} else {
			err = errors.Join(err, k.dissolveWithin(child))
		}
	}
	return err
}

// Hold puts a want in force, or back in force after drift. If that fails the process is as it
// was before it was ever held. Processes that it started before that are not included.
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
	home, err := k.homeOf(p)
	if err != nil {
		return in.Maybe[time.Duration]{}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	total := k.throttled(home)
	if group, held := k.held[p.PID]; held {
		total += k.throttled(group)
	}
	return in.Known(total)
}

// Reclaim frees a process from a group that another keeper left behind, as one does whose host has
// been renamed since. The caller must know that it is the only one to look after the process.
func (k *Keeper) Reclaim(p threads.Process) error {
	home, err := k.homeOf(p)
	if err != nil {
		return err
	}
	for _, group := range children(home) {
		name := filepath.Base(group)
		if !strings.HasPrefix(name, groupPrefix) || strings.HasPrefix(name, k.prefix) {
			continue
		}
		if slices.ContainsFunc(words(group, k.threadsFile()), func(id string) bool { return isAlive(p, id) }) {
			err = errors.Join(err, k.dissolve(group))
		}
	}
	return err
}

func (k *Keeper) homeOf(p threads.Process) (string, error) {
	memberships, _ := p.Folder.ReadFile("cgroup")
	return k.groupIn(string(memberships))
}

func (k *Keeper) hold(p threads.Process, want Want) (group string, _ error) {
	tasks, err := ordinaryThreads(p)
	if err != nil {
		return "", err
	} else if !(want.Cores >= 0) || len(want.Stages) > mostStages {
		return "", fmt.Errorf("%v cores and %d stages cannot be set; the most stages are %d", want.Cores, len(want.Stages), mostStages)
	}
	home, err := k.homeOf(p)
	if err != nil {
		return "", err
	}
	if group = filepath.Join(home, k.prefix+strconv.Itoa(p.PID)); want.Pool != "" {
		group = filepath.Join(home, k.prefix+"pool-"+digestOf(want.Pool))
	}
	if was, held := k.held[p.PID]; held && was != group {
		// Someone has moved it.
		_ = k.release(p.PID)
	}
	k.held[p.PID] = group
	cores := min(max(want.Cores, in.LeastCap), mostCap)
	if want.Cores == 0 {
		cores = 0
	}
	if err := k.create(group); err != nil {
		return "", err
	}
	arrange := k.arrange
	if want.Pool != "" {
		arrange = k.join
	}
	return group, errors.Join(k.setCap(group, cores), k.setWeight(group, want.Weight), arrange(p, tasks, group, want.Stages))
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

func isAlive(p threads.Process, id string) bool {
	_, err := p.Folder.Stat("task/" + id + "/stat")
	return err == nil
}

// ordinaryThreads fails if any is a real-time one. The kernel may forbid those in a group, and a cap would stall them at safepoints.
func ordinaryThreads(p threads.Process) (ids []string, _ error) {
	// The policy follows the priority, and 6 is SCHED_DEADLINE.
	const priorityField = 37
	tasks, _ := fs.ReadDir(p.Folder.FS(), "task")
	for _, task := range tasks {
		stat, _ := p.Folder.ReadFile("task/" + task.Name() + "/stat")
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) > priorityField+1 && (string(fields[priorityField]) != "0" || string(fields[priorityField+1]) == "6") {
			return nil, errors.New("it has real-time threads, which are left alone")
		}
		ids = append(ids, task.Name())
	}
	return ids, nil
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
	var err error
	if group, held := k.held[pid]; held && k.isShared(group, pid) {
		err = k.leave(pid, group)
	} else if held {
		err = k.dissolve(group)
	}
	if err != nil {
		return err
	}
	delete(k.held, pid)
	return nil
}

// Close releases all processes.
func (k *Keeper) Close() (err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for pid := range k.held {
		err = errors.Join(err, k.release(pid))
	}
	return err
}
