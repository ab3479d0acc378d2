package streams

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/rtstorm"
	"github.com/weir-sidecar/weir/scheduler"
)

// Report is the analysis of a file. A response that has no bound is null.
type Report struct {
	Schedulable bool    `json:"schedulable"`
	Utilization float64 `json:"utilization"`
	// NodesNeeded is the paper's bound, in nodes of one core.
	NodesNeeded instrumentation.Maybe[int] `json:"nodes_needed"`
	NodesUsed   int                        `json:"nodes_used"`
	Streams     map[string]StreamReport    `json:"streams"`
	// Order has the streams' names as the file does.
	Order []string `json:"-"`
}

// StreamReport is one stream's part.
type StreamReport struct {
	Release     instrumentation.Release        `json:"release"`
	Schedulable bool                           `json:"schedulable"`
	Response    instrumentation.Maybe[float64] `json:"response_ms"`
	Deadline    instrumentation.Maybe[float64] `json:"deadline_ms"`
	// PeriodBound is the response if each stage took its whole period.
	PeriodBound instrumentation.Maybe[float64] `json:"period_bound_ms"`
	// MaxFrequency is the highest that fits beside the others, and FrequencyPerCore that over the cores that
	// it then takes.
	MaxFrequency     instrumentation.Maybe[float64] `json:"max_frequency_hz"`
	FrequencyPerCore instrumentation.Maybe[float64] `json:"frequency_per_core_hz"`
	Stages           map[string]StageReport         `json:"stages"`
	// Stage and Problem say why it does not fit. Any one of Remedies would make it.
	Stage    string   `json:"stage,omitempty"`
	Problem  string   `json:"problem,omitempty"`
	Remedies []string `json:"remedies,omitempty"`
	Order    []string `json:"-"`
}

// StageReport is one stage's part.
type StageReport struct {
	Node     string                         `json:"node"`
	Core     int                            `json:"core"`
	Priority int                            `json:"priority"`
	Response instrumentation.Maybe[float64] `json:"response_ms"`
}

// Analyze places the streams, and works out their responses. progress gets the share that is done.
func (m *Model) Analyze(ctx context.Context, progress func(float64)) (Report, error) {
	cluster := scheduler.NewCluster(m.nodes)
	var requests []scheduler.Request
	var tasks []rtstorm.Task
	for _, e := range m.entries {
		requests, tasks = append(requests, e.Request), append(tasks, e.stream().Tasks()...)
	}
	cluster.PlaceAll(requests)
	report := Report{
		Schedulable: true,
		Utilization: rtstorm.Utilization(tasks),
		NodesNeeded: rtstorm.NodesNeeded(tasks, m.capacity),
		Streams:     map[string]StreamReport{},
	}
	var failing, used []string
	for _, e := range m.entries {
		s := e.describe(cluster.Outcomes(e.Name)[0])
		used = append(used, cluster.NodesOf(e.Name)...)
		if !s.Schedulable {
			failing = append(failing, e.Name)
		}
		report.Streams[e.Name], report.Order = s, append(report.Order, e.Name)
	}
	report.Schedulable, report.NodesUsed = len(failing) == 0, len(slices.Compact(slices.Sorted(slices.Values(used))))
	for i, e := range m.entries {
		s := report.Streams[e.Name]
		t := m.newTrial(ctx, cluster, e, failing, len(tasks))
		if period, cores, found := t.shortestPeriod(); found {
			frequency := float64(time.Second) / float64(period)
			s.MaxFrequency = instrumentation.Known(frequency)
			s.FrequencyPerCore = instrumentation.Known(frequency / float64(cores))
		}
		if !s.Schedulable {
			s.Remedies = t.remedies(s)
		}
		report.Streams[e.Name] = s
		progress(float64(i+1) / float64(len(m.entries)))
	}
	return report, ctx.Err()
}

func (e *entry) describe(o scheduler.Outcome) StreamReport {
	stream := e.stream()
	s := StreamReport{
		Release:     cmp.Or(e.release, instrumentation.Periodic),
		Schedulable: o.Fault == nil,
		Response:    millis(o.Response),
		Stages:      map[string]StageReport{},
	}
	if stream.Deadline > 0 {
		s.Deadline = millis(instrumentation.Known(stream.Deadline))
	}
	if !stream.Aperiodic {
		s.PeriodBound = millis(instrumentation.Known(o.PeriodBound))
	}
	if o.Fault != nil {
		s.Stage, s.Problem = o.Fault.Stage, o.Fault.Text
	}
	for i, stage := range o.Stages {
		if stream.Aperiodic {
			// Its input may have waited for any time.
			stage.Response = instrumentation.Maybe[time.Duration]{}
		}
		name := stream.Stages[i].Name
		s.Stages[name] = StageReport{stage.Node, stage.Core, stage.Priority, millis(stage.Response)}
		s.Order = append(s.Order, name)
	}
	return s
}

func millis(m instrumentation.Maybe[time.Duration]) instrumentation.Maybe[float64] {
	if d, known := m.Get(); known {
		return instrumentation.Known(float64(d) / float64(time.Millisecond))
	}
	return instrumentation.Maybe[float64]{}
}
