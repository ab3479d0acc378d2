package offline

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
	"github.com/weir-sidecar/weir/sidecar/internal/timeline"
	"github.com/weir-sidecar/weir/sidecar/internal/web"
)

// A report has charts of so many topologies, each of so many points.
const chartedTopologies, chartedPoints = 12, 720

// Charts collects the figures of simulations for a report. A nil one collects nothing.
type Charts struct {
	report web.Report
	names  []string
	step   time.Duration
	lines  map[string]*timeline.Line
}

// NewCharts returns an empty report on the scenario of a file.
func NewCharts(path string, s *scenario.Scenario) *Charts {
	c := &Charts{step: max(s.Cluster.Duration/chartedPoints, s.Cluster.Interval), lines: map[string]*timeline.Line{}}
	c.report = web.Report{
		Title:   filepath.Base(path),
		Start:   float64(scenario.Start.Unix()),
		Omitted: max(0, len(s.Topologies)-chartedTopologies),
	}
	for _, t := range s.Topologies[:len(s.Topologies)-c.report.Omitted] {
		c.names = append(c.names, t.Name)
	}
	return c
}

// Add takes one cycle of the present run.
func (c *Charts) Add(status api.Status) {
	if c == nil {
		return
	}
	for _, name := range c.names {
		if c.lines[name] == nil {
			c.lines[name] = &timeline.Line{Step: c.step, Steps: chartedPoints + 1}
		}
		c.lines[name].Add(status.TakenAt.Or(scenario.Start), new(status.Topologies[name]))
	}
}

// EndRun completes a run. It keeps only the decisions that changed anything.
func (c *Charts) EndRun(run SimulatedRun) {
	if c == nil {
		return
	}
	out := web.Run{
		Policy: run.Policy, Restarts: run.Restarts, ExecutorHours: run.ExecutorHours, CoreHours: run.CoreHours,
		Violation: run.Violation, PeakBacklog: run.PeakBacklog, Topologies: map[string]api.Timeline{},
	}
	for name, line := range c.lines {
		past := line.Describe()
		for _, d := range run.Decisions {
			if d.Topology == name && len(past.Decisions) < chartedPoints &&
				slices.ContainsFunc(d.Targets, restartsAnything) {
				past.Decisions = append(
					past.Decisions,
					api.Decision{
						At:      scenario.Start.Add(time.Duration(d.At * float64(time.Second))),
						Reason:  d.Reason,
						Text:    d.Text,
						Targets: d.Targets,
					},
				)
			}
		}
		out.Topologies[name] = past
	}
	c.report.Runs = append(c.report.Runs, out)
	clear(c.lines)
}

func restartsAnything(t api.Target) bool {
	return t.Knob == instrumentation.Executors || t.Knob == instrumentation.Workers || t.Knob == instrumentation.Restart
}

// Write saves the report as one HTML file.
func (c *Charts) Write(path string) error {
	var page bytes.Buffer
	if err := web.WriteReport(&page, c.report); err != nil {
		return err
	}
	return os.WriteFile(path, page.Bytes(), 0o644)
}
