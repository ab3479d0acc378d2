package threads

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// kernelTick is the unit of CPU times in /proc.
const kernelTick = 10 * time.Millisecond

var errEnded = errors.New("its thread has ended")

// thread is known by an open file of its own, which fails once it has ended, whoever then has its id.
type thread struct {
	id, pid int
	stat    *os.File
}

// cpu fails for a thread that has ended. Each call to the kernel by its id comes straight after one of these.
func (t thread) cpu() (time.Duration, error) {
	var buffer [1024]byte
	n, _ := t.stat.ReadAt(buffer[:], 0)
	fields := bytes.Fields(buffer[bytes.LastIndexByte(buffer[:n], ')')+1 : n])
	if len(fields) < 13 || fields[0][0] == 'Z' || fields[0][0] == 'X' {
		return 0, errEnded
	}
	user, _ := strconv.ParseInt(string(fields[11]), 10, 64)
	system, _ := strconv.ParseInt(string(fields[12]), 10, 64)
	return time.Duration(user+system) * kernelTick, nil
}

// group is the threads that share a grant.
type group struct {
	threads []thread
	want    Request
	renewed time.Time
	meter   meter
	inForce instrumentation.Scheduling
}

func openGroup(p Process, ids []int) (*group, error) {
	g := &group{}
	for _, id := range ids {
		stat, err := p.Folder.Open(fmt.Sprintf("task/%d/stat", id))
		if err != nil {
			g.close()
			return nil, errEnded
		}
		// The first thread stands for the process's usual settings.
		g.threads = append(g.threads, thread{id, p.PID, stat})
		if id == p.PID {
			g.close()
			return nil, errors.New("a process's first thread is never changed")
		}
	}
	return g, nil
}

func (g *group) close() {
	for _, t := range g.threads {
		_ = t.stat.Close()
	}
}

func (g *group) holds(ids []int) bool {
	_, alive := g.cpu()
	return alive && len(ids) == len(g.threads) &&
		!slices.ContainsFunc(g.threads, func(t thread) bool { return !slices.Contains(ids, t.id) })
}

func (g *group) cpu() (total time.Duration, alive bool) {
	for _, t := range g.threads {
		used, err := t.cpu()
		total += used
		if err != nil {
			return 0, false
		}
	}
	return total, true
}

// enforce returns what is in force for the first thread that falls short, or else for the last.
func (g *group) enforce() instrumentation.Scheduling {
	want := g.want
	if g.meter.demoted != "" {
		want.Priority = 0
	}
	g.inForce = instrumentation.Scheduling{}
	for _, t := range g.threads {
		if got := t.schedule(want); g.inForce.Cause == "" {
			g.inForce = got
		}
	}
	if g.inForce.Cause == "" && g.want.Priority > 0 {
		g.inForce.Cause = g.meter.demoted
	}
	return g.inForce
}
