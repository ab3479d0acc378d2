package main

import (
	"fmt"
	"time"

	"github.com/prometheus/procfs"
)

// usage is what some processes have cost since they started.
type usage struct {
	cpu time.Duration
	// peakMB adds up each one's peak, so it counts the pages that they share twice.
	peakMB float64
}

// usageOfFamily covers a sidecar and its one policy.
func usageOfFamily(pid int) (usage, error) {
	processes, err := procfs.AllProcs()
	if err != nil {
		return usage{}, err
	}
	var total usage
	found := 0
	for _, p := range processes {
		stat, err := p.Stat()
		if err != nil || stat.PID != pid && stat.PPID != pid {
			continue
		}
		status, err := p.NewStatus()
		if err != nil {
			return usage{}, err
		}
		found++
		total.cpu += time.Duration(stat.CPUTime() * float64(time.Second))
		total.peakMB += float64(status.VmHWM) / 1e6
	}
	if found != 2 {
		return usage{}, fmt.Errorf("found %d processes, not the sidecar and its policy", found)
	}
	return total, nil
}
