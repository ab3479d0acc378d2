package devcluster

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const killTimeout = 30 * time.Second

// session identifies a cluster's processes: all are in the Unix session that the reaper leads.
// Process ids are reused, so the number alone proves nothing.
type session struct {
	Leader  int    `json:"leader"`
	Started uint64 `json:"started"` // the leader's start, in clock ticks since boot
	Boot    string `json:"boot"`
	// Mark is an environment entry that all members inherit: the proof once the leader is dead.
	Mark string `json:"mark"`
}

func newSession(leader int, mark string) (session, error) {
	p, ok := readProcess(leader)
	if !ok {
		return session{}, fmt.Errorf("cannot read process %d in /proc", leader)
	}
	return session{Leader: leader, Started: p.started, Boot: bootID(), Mark: mark}, nil
}

// members returns the session's live processes.
func (s session) members() ([]process, error) {
	if s.Leader <= 1 || s.Boot != bootID() {
		return nil, nil
	}
	found, err := processesIn(s.Leader)
	// The kernel does not reuse the number while any member lives, so one live member verifies all.
	if err != nil || !slices.ContainsFunc(found, s.verifies) {
		return nil, err
	}
	return found, nil
}

func (s session) verifies(p process) bool {
	if p.pid == s.Leader {
		return p.started == s.Started
	}
	return s.Mark != "" && slices.Contains(p.list("environ"), s.Mark)
}

func (s session) alive() (bool, error) {
	members, err := s.members()
	return len(members) > 0, err
}

// kill ends all members and waits for them. Nothing is worth saving, so it does not ask first.
func (s session) kill() error {
	members, err := s.members()
	for deadline := time.Now().Add(killTimeout); err == nil && len(members) > 0; {
		if time.Now().After(deadline) {
			return fmt.Errorf("process %d of the cluster is still there %s after SIGKILL", members[0].pid, killTimeout)
		}
		// The group first, so that no supervisor gets to replace a worker. Whether the signals
		// arrived shows in the next look.
		_ = syscall.Kill(-s.Leader, syscall.SIGKILL)
		for _, p := range members {
			_ = syscall.Kill(p.pid, syscall.SIGKILL)
		}
		time.Sleep(10 * time.Millisecond)
		// Dying processes can no longer be verified.
		members, err = processesIn(s.Leader)
	}
	return err
}

type process struct {
	pid, session int
	started      uint64
	dead         bool
}

func processesIn(session int) ([]process, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	var found []process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := readProcess(pid); ok && p.session == session && !p.dead {
				found = append(found, p)
			}
		}
	}
	return found, nil
}

func readProcess(pid int) (process, bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return process{}, false
	}
	return parseStat(pid, string(stat))
}

func parseStat(pid int, stat string) (process, bool) {
	// Positions after the command's name, which may itself hold spaces and parentheses.
	const stateAt, sessionAt, threadsAt, startedAt = 0, 3, 17, 19
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= startedAt {
		return process{}, false
	}
	session, err1 := strconv.Atoi(fields[sessionAt])
	started, err2 := strconv.ParseUint(fields[startedAt], 10, 64)
	// A zombie's other threads may still be exiting, and hold its ports until they have.
	dead := fields[stateAt] == "X" || fields[stateAt] == "Z" && fields[threadsAt] == "1"
	return process{pid: pid, session: session, started: started, dead: dead}, err1 == nil && err2 == nil
}

// list reads "cmdline" or "environ". A process that has gone has neither.
func (p process) list(file string) []string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.pid, file))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
}

// bootID is empty where the kernel hides it, which leaves the other proofs.
func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}
