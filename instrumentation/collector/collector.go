// Package collector receives the reports of the probes on this host, and turns
// their running totals into readings.
package collector

import (
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

const (
	// staleAfter is how long a silent worker's last report is believed. Probes
	// report every second.
	staleAfter = 5 * time.Second
	// shortestWindow keeps two reports that came together from making a reading.
	shortestWindow = 500 * time.Millisecond
)

// Collector holds the latest reports of the workers that are connected.
type Collector struct {
	log       *slog.Logger
	isControl func(stream string) bool

	mu    sync.Mutex
	feeds map[*feed]struct{}
}

// New returns a collector. isControl tells the engine's own streams from a topology's.
func New(log *slog.Logger, isControl func(stream string) bool) *Collector {
	return &Collector{log: log, isControl: isControl, feeds: map[*feed]struct{}{}}
}

// Worker is what one worker's probe measured.
type Worker struct {
	Topology      string
	Port          int
	Cores         int
	PID           instrumentation.Maybe[int]
	CPU           instrumentation.Maybe[float64]
	Deserializing instrumentation.Maybe[float64]
	Executors     []Executor
	// MayExit is set if the worker obeys [Collector.Exit].
	MayExit bool
}

// Executor is what the probe measured of one executor. It does not know the
// executor's component, so Worker and each outgoing Flow's Component are empty.
type Executor struct {
	instrumentation.Executor
	Latency instrumentation.Histogram
	// Backlog is a spout's gauge, and BacklogGrowth its change per second.
	Backlog, BacklogGrowth instrumentation.Maybe[float64]
	// Emits counts all emits and acks since the start, per stream, and
	// ForeignEmits those that came from other threads.
	Emits        map[string]int64
	ForeignEmits int64
	// Positions are a Kafka spout's, at the end of its reading.
	Positions []Position
}

// Position is the first offset of a partition that a spout has not emitted.
type Position struct {
	Topic     string
	Partition int32
	Next      int64
}

// feed is one connection. Readings span from one report to a later one.
type feed struct {
	conn             net.Conn
	from, to, latest received
}

type received struct {
	report *probewire.Report
	at     time.Time
}

func (c *Collector) record(f *feed, report *probewire.Report, at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f.latest = received{report, at}
	if f.to.report == nil {
		f.to = f.latest
	}
	c.feeds[f] = struct{}{}
}

func (c *Collector) forget(f *feed) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.feeds, f)
}

// Take returns what each worker did since the previous call. A worker with
// nothing new repeats its readings, older; one that has gone silent is left out.
func (c *Collector) Take(now time.Time) []Worker {
	c.mu.Lock()
	defer c.mu.Unlock()
	var workers []Worker
	for f := range c.feeds {
		if now.Sub(f.latest.at) > staleAfter {
			continue
		}
		if f.latest.report.Clock-f.to.report.Clock >= int64(shortestWindow) {
			f.from, f.to = f.to, f.latest
		}
		workers = append(workers, c.measure(f.from.report, f.to.report, max(0, now.Sub(f.to.at))))
	}
	return workers
}
