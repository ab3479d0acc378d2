package collector

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

const (
	// One user's probes cannot crowd out another's.
	maxProbesPerUser, maxProbes = 512, 4096
	maxAncestors                = 64
	threadsLifetime             = 10 * time.Second
)

// peer is the process behind a connection. Nothing in it comes from its reports.
type peer struct {
	pid int
	uid uint32
	// folder is the kernel's description of it, and stays that process's even if its id is used again.
	folder *os.Root
	slot   Slot
	// ids are its own, from the collector's PID namespace inwards.
	ids []int64
	// threads holds the collector's id for each thread that was found, by the probe's.
	threads  map[int64]int64
	searched time.Time
}

// admit counts a process against its user's share, until release is called.
func (c *Collector) admit(pid int, uid uint32) (_ *peer, release func(), err error) {
	if pid <= 0 {
		return nil, nil, errors.New(
			"its process cannot be seen from here; the sidecar must run in the host's PID namespace",
		)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	all := 0
	for _, n := range c.probesByUser {
		all += n
	}
	if c.probesByUser[uid] >= maxProbesPerUser || all >= maxProbes {
		return nil, nil, fmt.Errorf("a user may have %d probes, and all together %d", maxProbesPerUser, maxProbes)
	}
	p := &peer{pid: pid, uid: uid, threads: map[int64]int64{}}
	if p.folder, err = os.OpenRoot(filepath.Join(c.proc, strconv.Itoa(pid))); err != nil {
		return nil, nil, fmt.Errorf("process %d cannot be looked at: %w", pid, err)
	}
	c.probesByUser[uid]++
	return p, func() {
		_ = p.folder.Close()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.probesByUser[uid]--
		if c.probesByUser[uid] == 0 {
			delete(c.probesByUser, uid)
		}
	}, nil
}

// identify finds out which worker a process is or descends from. All on the way up must agree,
// so a worker cannot speak for another through a child with a borrowed command line.
func (c *Collector) identify(p *peer) (Owner, error) {
	folder, found := p.folder.FS(), false
	p.ids = statusField(folder, "status", "NSpid")
	for range maxAncestors {
		line, _ := fs.ReadFile(folder, "cmdline")
		slot, isWorker := c.options.Identify(strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00"))
		if isWorker {
			if found && slot != p.slot {
				return Owner{}, fmt.Errorf("process %d passes for a worker of %.100q, and was started by one of %.100q",
					p.pid, p.slot.Topology, slot.Topology)
			}
			p.slot, found = slot, true
		}
		parent := statusField(folder, "status", "PPid")
		if len(parent) == 0 || parent[0] <= 0 {
			if found {
				return ownerOf(p.uid), nil
			}
			break
		}
		folder = os.DirFS(filepath.Join(c.proc, strconv.FormatInt(parent[0], 10)))
	}
	return Owner{}, fmt.Errorf("process %d is not a worker", p.pid)
}

func ownerOf(uid uint32) Owner {
	owner := Owner{User: strconv.FormatUint(uint64(uid), 10), Privileged: uid == 0 || int(uid) == os.Geteuid()}
	if account, err := user.LookupId(owner.User); err == nil {
		owner.User = account.Username
	}
	return owner
}

func statusField(folder fs.FS, file, name string) (numbers []int64) {
	status, _ := fs.ReadFile(folder, file)
	_, rest, _ := strings.Cut(string(status), "\n"+name+":")
	line, _, _ := strings.Cut(rest, "\n")
	for word := range strings.FieldsSeq(line) {
		number, _ := strconv.ParseInt(word, 10, 64)
		numbers = append(numbers, number)
	}
	return numbers
}

// verify puts the kernel's ids in place of a report's, and takes out threads that are not the process's.
func (p *peer) verify(report *probewire.Report) error {
	if claimed := slotOf(report); claimed != p.slot {
		return fmt.Errorf("process %d is a worker of %.100q on port %d, and reports for %.100q on port %d",
			p.pid, p.slot.Topology, p.slot.Port, claimed.Topology, claimed.Port)
	}
	// A probe takes all of its ids from one namespace, which its own id shows.
	depth := max(0, slices.Index(p.ids, report.GetPid()))
	report.Pid = new(int64(p.pid))
	// Ids are used again, and a connection can be handed on.
	if time.Since(p.searched) >= threadsLifetime {
		p.findThreads(depth)
		if len(p.threads) == 0 {
			return io.EOF
		}
	}
	for _, e := range report.Executors {
		if e.ThreadId != nil {
			e.ThreadId = p.translate(*e.ThreadId, depth)
		}
	}
	claimed := report.HelperThreads
	report.HelperThreads = nil
	for _, id := range slices.Compact(slices.Sorted(slices.Values(claimed[:min(len(claimed), maxHelpers)]))) {
		if own := p.translate(id, depth); own != nil {
			report.HelperThreads = append(report.HelperThreads, *own)
		}
	}
	return nil
}

// translate returns the collector's id for a thread, or nil if that is not the process's.
func (p *peer) translate(claimed int64, depth int) *int64 {
	if _, known := p.threads[claimed]; !known && time.Since(p.searched) >= minWindow {
		p.findThreads(depth)
	}
	if id, own := p.threads[claimed]; own {
		return &id
	}
	return nil
}

func (p *peer) findThreads(depth int) {
	folder := p.folder.FS()
	tasks, _ := fs.ReadDir(folder, "task")
	clear(p.threads)
	for _, task := range tasks {
		id, _ := strconv.ParseInt(task.Name(), 10, 64)
		if depth == 0 {
			p.threads[id] = id
		} else if ids := statusField(folder, "task/"+task.Name()+"/status", "NSpid"); depth < len(ids) {
			p.threads[ids[depth]] = id
		}
	}
	p.searched = time.Now()
}
