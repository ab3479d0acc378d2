// Package simulated runs "weir simulate" for the benchmarks.
package simulated

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/weir-sidecar/weir/sidecar/api"
)

// Class is how the topologies of one class fared.
type Class struct {
	Violation   float64 `json:"violation_seconds"`
	MeanLatency float64 `json:"mean_latency_ms"`
	LateShare   float64 `json:"late_share"`
}

// Run is one policy's result, and what it cost to get.
type Run struct {
	Restarts      int
	Violation     float64 `json:"violation_seconds"`
	Utilization   float64
	ExecutorHours float64 `json:"executor_hours"`
	NodeHours     float64 `json:"node_hours"`
	Stopped       float64 `json:"stopped_seconds"`
	Classes       map[string]Class
	Topologies    map[string]struct {
		Restarts  int
		Executors map[string]int
	}
	Decisions []struct {
		At           float64
		Reason, Text string
		Targets      []api.Target
	}
	Took time.Duration `json:"-"`
	// PeakMB is the larger of the sidecar's and its policy's.
	PeakMB float64 `json:"-"`
}

// Simulate runs the built binary from the repository's root.
func Simulate(scenario, policy string, flags ...string) (Run, error) {
	file, err := os.CreateTemp("", "scenario-*.yaml")
	if err != nil {
		return Run{}, err
	}
	defer os.Remove(file.Name())
	if _, err := file.WriteString(scenario); err != nil {
		return Run{}, err
	}
	var output bytes.Buffer
	cmd := exec.Command(
		"bin/weir",
		append([]string{"simulate", file.Name(), "--policy", policy, "--json"}, flags...)...)
	cmd.Stdout, cmd.Stderr = &output, os.Stderr
	started := time.Now()
	if err := errors.Join(file.Close(), cmd.Run()); err != nil {
		return Run{}, err
	}
	var result struct{ Runs [1]Run }
	err = json.Unmarshal(output.Bytes(), &result)
	r := result.Runs[0]
	r.Took, r.PeakMB = time.Since(started), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6
	return r, err
}
