package heron

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/heron/internal/service"
)

// The metrics of instances. All but the uptime have a stream after a slash.
const (
	uptimeMetric    = "__jvm-uptime-secs"
	emitCount       = "__emit-count"
	ackCount        = "__ack-count"
	failCount       = "__fail-count"
	executeCount    = "__execute-count"
	executeLatency  = "__execute-latency"
	processLatency  = "__process-latency"
	executeTime     = "__execute-time-ns"
	deserializeTime = "__tuple-deserialization-time-ns"
)

// The metrics of stream managers, which the Tracker shows as a component.
const (
	managers, managerPrefix = "__stmgr__", "stmgr-"

	backpressureTime = "__time_spent_back_pressure_by_compid"
	queuedBytes      = "__connection_buffer_by_instanceid"
	bytesDelivered   = "__server/__bytes_to_workers"
	tuplesDelivered  = "__server/__tuples_to_workers"
)

const (
	// lookBack has room for a few buckets of a minute, and for clocks that differ.
	lookBack = 6 * time.Minute
	// minGap is between two reads of a topology's metrics, and maxGap the most.
	minGap, maxGap = 5 * time.Second, time.Minute
)

// ticks take a bolt's time, and are not its input.
var ticks = service.Stream{Component: "__system", Name: "__tick"}

func isControl(stream string) bool { return strings.HasPrefix(stream, "__") }

// metrics are the latest buckets of a topology.
type metrics struct {
	read time.Time
	// series holds those of instances and of stream managers.
	series service.Timeline
}

func readMetrics(ctx context.Context, tracker *service.Tracker, l *layout, now time.Time) (*metrics, error) {
	m := &metrics{now, service.Timeline{}}
	read := func(component string, names []string) error {
		series, err := tracker.Timeline(ctx, l.Address, component, names, now.Add(-lookBack), now.Add(lookBack))
		maps.Copy(m.series, series)
		return err
	}
	ofManagers := []string{bytesDelivered, tuplesDelivered}
	for _, s := range l.stages {
		if err := read(s.name, s.metrics()); err != nil {
			return nil, err
		}
		for _, i := range s.instances {
			if s.role == instrumentation.Bolt {
				ofManagers = append(ofManagers, i.backpressure(), i.queue())
			}
		}
	}
	return m, read(managers, ofManagers)
}

func (i instance) backpressure() string { return backpressureTime + "/" + i.id }

func (i instance) queue() string { return queuedBytes + "/" + i.id + "/bytes" }

func (i instance) manager() string { return managerPrefix + strconv.Itoa(i.container) }

func (s *stage) metrics() []string {
	names := []string{uptimeMetric}
	for _, output := range s.Outputs {
		names = append(names, emitCount+"/"+output.Name)
		if s.role == instrumentation.Spout {
			names = append(names, ackCount+"/"+output.Name, failCount+"/"+output.Name)
		}
	}
	for _, input := range append(slices.Clone(s.Inputs), ticks) {
		for _, metric := range []string{executeCount, executeLatency, processLatency, executeTime, deserializeTime} {
			if s.role == instrumentation.Bolt {
				names = append(names, metric+"/"+input.Component+"/"+input.Name, metric+"/"+input.Name)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// due reports whether reading them again may show another bucket. m may be nil.
func (m *metrics) due(now time.Time) bool {
	if m == nil || now.Sub(m.read) >= maxGap {
		return true
	}
	for _, all := range m.series {
		if closes, known := nextClose(all[uptimeMetric]); known {
			return now.After(closes) && now.Sub(m.read) >= minGap
		}
	}
	return now.Sub(m.read) >= minGap
}
