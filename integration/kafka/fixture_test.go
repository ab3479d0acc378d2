package kafka

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fake is a cluster's offsets, with a clock that only the test moves.
type fake struct {
	mu             sync.Mutex
	now            time.Time
	logs           map[partition]*marks
	err, commitErr error
	stall          chan struct{}
	// written returns the offset that a partition had reached at some time.
	written func(partition, time.Time) (int64, error)
}

func (f *fake) topics(context.Context) (names []string, _ error) {
	for p := range f.logs {
		names = append(names, p.topic)
	}
	return names, f.err
}

func (f *fake) partitions(ctx context.Context, topics []string) ([]partition, error) {
	if f.stall != nil {
		select {
		case <-f.stall:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Keys(f.logs)), func(p partition) bool {
		return !slices.Contains(topics, p.topic)
	}), f.err
}

func each[T any](f *fake, value func(*marks) (T, bool)) map[partition]T {
	values := map[partition]T{}
	for p, m := range f.logs {
		if v, has := value(m); has {
			values[p] = v
		}
	}
	return values
}

func (f *fake) starts(context.Context, []partition) (map[partition]int64, error) {
	return each(f, func(m *marks) (int64, bool) { return m.start, true }), nil
}

func (f *fake) ends(context.Context, []partition) (map[partition]int64, error) {
	return each(f, func(m *marks) (int64, bool) { return m.end + m.open, m.end >= 0 }), nil
}

func (f *fake) stableEnds(context.Context, []partition) (map[partition]int64, error) {
	return each(f, func(m *marks) (int64, bool) { return m.end, m.end >= 0 }), nil
}

func (f *fake) offsetsAt(_ context.Context, of []partition, at time.Time) (map[partition]int64, error) {
	offsets := map[partition]int64{}
	for _, p := range of {
		offset, err := f.written(p, at)
		if err != nil {
			return nil, err
		}
		if m := f.logs[p]; offset < m.end {
			offsets[p] = max(offset, m.start)
		}
	}
	return offsets, nil
}

func (f *fake) commits(context.Context, string, []partition) (map[partition]commit, error) {
	if f.commitErr != nil {
		return nil, f.commitErr
	}
	return each(f, func(m *marks) (commit, bool) { return commit{offset: m.committed}, m.committed >= 0 }), nil
}

func (*fake) recentError() error { return nil }
func (*fake) close()             {}

// world is one spout on a fake cluster.
type world struct {
	*fake
	engine.Subscription
	t      *testing.T
	gauge  *Gauge
	spout  instrumentation.Component
	dialed []settings
}

func newWorld(t *testing.T, options Options) *world {
	w := &world{
		fake:  &fake{now: time.Unix(1e9, 0), logs: map[partition]*marks{}},
		t:     t,
		gauge: New(options),
		Subscription: engine.Subscription{
			Brokers: []string{"a:9092"},
			Topics:  []string{"t"},
			Group:   "g",
		},
		spout: instrumentation.Component{Name: "spout"},
	}
	w.gauge.now = func() time.Time {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.now
	}
	w.gauge.dial = func(s settings) (brokers, error) {
		w.dialed = append(w.dialed, s)
		return w.fake, nil
	}
	t.Cleanup(func() { w.gauge.Close() })
	return w
}

func (w *world) log(topic string, number int32) *marks {
	if w.logs[partition{topic, number}] == nil {
		w.logs[partition{topic, number}] = &marks{committed: -1}
	}
	return w.logs[partition{topic, number}]
}

type reading struct {
	instrumentation.Source
	notes string
}

// measure lets ten seconds pass first.
func (w *world) measure() reading { return w.measureWithin(w.t.Context()) }

func (w *world) measureWithin(ctx context.Context) reading {
	w.mu.Lock()
	w.now = w.now.Add(10 * time.Second)
	w.mu.Unlock()
	return measure(ctx, w.gauge, w.spout, w.Subscription)
}

func measure(ctx context.Context, g *Gauge, spout instrumentation.Component, s engine.Subscription) reading {
	var topology instrumentation.Topology
	g.Measure(ctx, []engine.Reader{{Topology: &topology, Spout: &spout, Subscription: s}})
	return reading{spout.Source, strings.Join(topology.Notes, " ")}
}

// unknown stands for a figure that must not be known.
const unknown = -1

func (r reading) want(t *testing.T, offered, backlog float64, notes ...string) {
	t.Helper()
	if math.Abs(r.Offered.Or(unknown)-offered) > 1e-6 || math.Abs(r.Backlog.Or(unknown)-backlog) > 1e-6 ||
		len(notes) == 0 && r.notes != "" ||
		slices.ContainsFunc(notes, func(note string) bool { return !strings.Contains(r.notes, note) }) {
		t.Fatalf("got %+v; want %v/s, %v waiting, and %q", r, offered, backlog, notes)
	}
}
