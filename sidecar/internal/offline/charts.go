package offline

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/timeline"
	"github.com/weir-sidecar/weir/sidecar/internal/web"
)

// A report has charts of so many topologies, each of so many points.
const chartedTopologies, chartedPoints = 12, 720

// Charts collects the figures of simulations for a report. A nil one collects nothing.
type Charts struct {
	report   web.Report
	scenario *scenario.Scenario
	// charted are of the present run, in the scenario's order.
	charted []charted
}

type charted struct {
	line timeline.Line
	// actions are by their number, each as it was last seen.
	actions map[uint64]api.Action
}

// NewCharts returns an empty report on the scenario of a file.
func NewCharts(path string, s *scenario.Scenario) *Charts {
	c := &Charts{scenario: s, report: web.Report{
		Title:   filepath.Base(path),
		Start:   float64(scenario.Start.Unix()),
		WarmUp:  s.Cluster.WarmUp.Seconds(),
		Omitted: max(0, len(s.Topologies)-chartedTopologies),
	}}
	c.beginRun()
	return c
}

func (c *Charts) beginRun() {
	step := max(c.scenario.Cluster.Duration/chartedPoints, c.scenario.Cluster.Interval)
	c.charted = make([]charted, len(c.scenario.Topologies)-c.report.Omitted)
	for i := range c.charted {
		c.charted[i] = charted{timeline.Line{Step: step, Steps: chartedPoints + 1}, map[uint64]api.Action{}}
	}
}

// Add takes one cycle of the present run.
func (c *Charts) Add(status api.Status) {
	if c == nil {
		return
	}
	for i := range c.charted {
		t := status.Topologies[c.scenario.Topologies[i].Name]
		c.charted[i].line.Add(status.TakenAt.Or(scenario.Start), &t)
		for _, a := range t.Actions {
			c.charted[i].actions[a.Number] = a
		}
	}
}

// EndRun completes a run.
func (c *Charts) EndRun(run SimulatedRun) {
	if c == nil {
		return
	}
	out := web.Run{Policy: run.Policy, Score: web.Score(run.Score)}
	for i, t := range c.scenario.Topologies {
		topology := web.Topology{Name: t.Name, Score: web.Score(run.Topologies[t.Name].Score)}
		if i < len(c.charted) {
			topology.Past = new(c.charted[i].line.Describe())
			topology.Past.Decisions = c.scoredRestarts(c.charted[i].actions)
		}
		out.Topologies = append(out.Topologies, topology)
	}
	c.report.Runs = append(c.report.Runs, out)
	c.beginRun()
}

func (c *Charts) scoredRestarts(actions map[uint64]api.Action) []api.Decision {
	restarts := []api.Decision{}
	for _, number := range slices.Sorted(maps.Keys(actions)) {
		a := actions[number]
		sent := a.By != string(state.Outsider) && a.OutcomeReason != string(state.Refused)
		if sent && slices.ContainsFunc(a.Targets, restartsAnything) &&
			c.scenario.Cluster.IsScored(a.At.Sub(scenario.Start)) {
			restarts = append(restarts, a.Decision)
		}
	}
	return restarts[:min(len(restarts), chartedPoints)]
}

func restartsAnything(t api.Target) bool {
	return t.Knob.Spec().Disruption.Restarts()
}

// Write saves the report as one HTML file.
func (c *Charts) Write(path string) error {
	var page bytes.Buffer
	if err := web.WriteReport(&page, c.report); err != nil {
		return err
	}
	return os.WriteFile(path, page.Bytes(), 0o644)
}
