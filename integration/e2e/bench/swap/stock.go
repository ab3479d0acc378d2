package main

import (
	"bufio"
	"context"
	"errors"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// stock is what a sidecar holds and has done, just after a cycle.
type stock struct {
	at                                          time.Time
	decisions                                   int
	processes, descriptors, sockets, goroutines int
	residentMB, heapMB                          float64
}

// takeStock keeps the least of each count over three cycles, as a request in passing adds to them.
func takeStock(ctx context.Context, sidecar *rig.Sidecar) (stock, error) {
	s := stock{descriptors: math.MaxInt, sockets: math.MaxInt, goroutines: math.MaxInt}
	for range 3 {
		status, err := sidecar.Status(ctx)
		if err != nil {
			return s, err
		}
		// Halfway between two cycles.
		s.at = status.TakenAt.Or(time.Time{}).Add(interval)
		if err := errors.Join(
			rig.Pause(ctx, time.Until(s.at.Add(interval/2))),
			s.readProcess(sidecar.PID),
			s.readMetrics(ctx, sidecar.Client.Address),
		); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (s *stock) readProcess(pid int) error {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return err
	}
	stat, statErr := proc.Stat()
	open, openErr := proc.FileDescriptorTargets()
	children, err := childrenOf(pid)
	s.descriptors = min(s.descriptors, len(open))
	s.sockets = min(s.sockets, strings.Count(strings.Join(open, " "), "socket:"))
	s.processes, s.residentMB = 1+len(children), float64(stat.ResidentMemory())/1e6
	return errors.Join(statErr, openErr, err)
}

func (s *stock) readMetrics(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+api.MetricsPath, nil)
	if err != nil {
		return err
	}
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	s.decisions = 0
	lines := bufio.NewScanner(reply.Body)
	for lines.Scan() {
		series, text, _ := strings.Cut(lines.Text(), " ")
		value, _ := strconv.ParseFloat(text, 64)
		switch {
		case series == "weir_goroutines":
			s.goroutines = min(s.goroutines, int(value))
		case series == "weir_heap_bytes":
			s.heapMB = value / 1e6
		case strings.HasPrefix(series, "weir_topology_decisions_total") && !strings.Contains(series, `"policy_`) &&
			!strings.Contains(series, "no_proposal"):
			s.decisions += int(value)
		}
	}
	return lines.Err()
}

// childrenOf counts zombies too: one that was never waited for is a leak.
func childrenOf(pid int) (children []procfs.Proc, _ error) {
	all, err := procfs.AllProcs()
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && stat.PPID == pid {
			children = append(children, p)
		}
	}
	return children, err
}

func isAlive(p procfs.Proc) bool {
	stat, err := p.Stat()
	return err == nil && stat.State != "Z"
}
