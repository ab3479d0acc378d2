// Package collector receives the reports of the probes on this host, and through their
// collectors those on others, and turns their running totals into readings.
package collector

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

// baselineStep is how often a report is set aside for readers yet to come.
const baselineStep = 5 * time.Second

// Options are what a collector must know of its engine. All but Steer are required.
type Options struct {
	Log *slog.Logger
	// IsControl tells the engine's own streams from a topology's.
	IsControl func(stream string) bool
	// Identify says which worker a process is, by its command line.
	Identify func(args []string) (Slot, bool)
	// Steer answers each report from this host, or returns nil to leave the worker as it is.
	Steer func(LocalWorker) *Steering
}

// Slot is where one of a topology's workers runs on a host.
type Slot struct {
	Topology string
	Port     int
}

// Collector holds the latest reports of the workers that are connected.
type Collector struct {
	options Options
	// proc is where the kernel describes processes and cores.
	proc string
	// A refused probe comes back each second.
	logLimiter rate.Sometimes
	refusal    atomic.Pointer[refusal]
	// urgent has a report forwarded at once. Those of a drain are, as the spouts wait for them.
	urgent chan struct{}
	// wake is signalled when a worker with spare executors begins to fall behind.
	wake chan struct{}

	mu    sync.Mutex
	feeds map[*feed]struct{}
	hosts map[*host]struct{}
	// probesByUser counts the connections and files of each user.
	probesByUser map[uint32]int
}

// New returns a collector.
func New(options Options) *Collector {
	return &Collector{
		options: options, proc: "/proc", logLimiter: rate.Sometimes{First: 10, Interval: time.Minute},
		feeds: map[*feed]struct{}{}, hosts: map[*host]struct{}{}, probesByUser: map[uint32]int{},
		urgent: make(chan struct{}, 1), wake: make(chan struct{}, 1),
	}
}

// Worker is what one worker's probe measured.
type Worker struct {
	Slot
	// Machine is the same for workers that share a kernel, and [ThisMachine] for the collector's own.
	Machine string
	Owner
	// Cores is the JVM's own count.
	Cores int
	Limit CPULimit
	// PID is as the collector on its host sees it, and so are its executors' thread ids.
	PID           instrumentation.Maybe[int]
	CPU           instrumentation.Maybe[float64]
	Deserializing instrumentation.Maybe[float64]
	Executors     []Executor
	// MayExit is set if the worker obeys [Collector.Exit], and MayDrain if it obeys a [Drain].
	MayExit, MayDrain bool
	// ExtraWorkers are the numbers of those to which this base worker sends tuples.
	ExtraWorkers []int32
	// Retired is set for an extra worker that is closed and empty, and will stay so for two minutes.
	Retired bool
	// Retiring is set for one that is closed, empty or not.
	Retiring bool
	// Keys is nil unless it routes to keyed stages.
	Keys *Keys
	// Revision tells which override of the topology's settings it was started with, or is 0.
	Revision  int64
	Helpers   instrumentation.Scheduling
	Allotment instrumentation.Allotment
	Memory    instrumentation.Memory
	// ChecksSerialization is set if the probe samples each stream. Serialization then
	// has those that have carried a tuple.
	ChecksSerialization bool
	Serialization       []Serialization
}

// Owner is whose process a worker is, according to the kernel. Anyone can start a process
// with any command line, so the engine must judge whether that user may run the topology.
type Owner struct {
	// User is a name, or a number where the host has none for it.
	User string
	// Privileged is set for root, and for the collector's own user.
	Privileged bool
}

// Executor is what the probe measured of one executor. It does not know the
// executor's component, so Worker and each outgoing Flow's Component are empty.
type Executor struct {
	instrumentation.Executor
	Latency instrumentation.Histogram
	// Backlog is a spout's gauge, and BacklogGrowth its change per second.
	Backlog, BacklogGrowth instrumentation.Maybe[float64]
	// Emits counts all emits and acks since the start, and ForeignEmits those that came from other threads.
	Emits        []Emits
	ForeignEmits int64
	// Positions are a Kafka spout's, at the end of its reading.
	Positions []Position
	Intake    instrumentation.Intake
	// Asleep is the part of the reading's useful time that may have been a wait for input, if this is a spout.
	Asleep float64
}

// Emits are those of one stream.
type Emits struct {
	Stream string
	Tuples int64
}

// Position is the first offset of a partition that a spout has not emitted.
type Position struct {
	Topic     string
	Partition int32
	Next      int64
}

// feed is one probe's connection.
type feed struct {
	owner Owner
	// via is nil for a probe on this host.
	via *host
	// Each sends an encoded Command. One with steering must not take the place of another.
	command, steering func([]byte) error
	// lastSteering is the last steering. Only the goroutine that reads the reports uses it.
	lastSteering *Steering
	// baseline is one or two steps older than latest, and next is to take its place.
	baseline, next, latest received
	surge                  surge
}

type received struct {
	*totals
	// report is kept on the probe's own host, to be relayed.
	report *probewire.Report
	at     time.Time
}

func (c *Collector) record(f *feed, report *probewire.Report, at time.Time) {
	latest := received{totals: c.totalsOf(report), at: at}
	if f.via == nil {
		latest.report = report
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	surges := f.surge.observe(f.latest.totals, latest.totals, at)
	f.latest = latest
	if f.baseline.totals == nil {
		f.baseline, f.next = f.latest, f.latest
	} else if at.Sub(f.next.at) >= baselineStep {
		f.baseline, f.next = f.next, f.latest
	}
	c.feeds[f] = struct{}{}
	if f.via == nil && (report.Drain != nil || report.Retirement != nil || report.Barrier != nil || surges) {
		signal(c.urgent)
	}
	if surges {
		signal(c.wake)
	}
}

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

func (c *Collector) forget(f *feed) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.feeds, f)
}

type refusal struct {
	cause error
	at    time.Time
}

func (c *Collector) refuse(cause error) {
	c.refusal.Store(&refusal{cause, time.Now()})
	c.logLimiter.Do(func() { c.options.Log.Warn("dropped a connection to the probe socket", "cause", cause) })
}

// Refusal returns why a probe was turned away, if one was just now.
func (c *Collector) Refusal() error {
	if r := c.refusal.Load(); r != nil && time.Since(r.at) < staleAfter {
		return r.cause
	}
	return nil
}
