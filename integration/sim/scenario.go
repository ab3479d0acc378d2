// Package sim is an engine with no cluster behind it. It moves tuples as a
// fluid on virtual time, and shows policies only what Storm with the probe
// would, reading from a durable queue. One seed gives one result.
package sim

import (
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// Cluster is what the topologies of a scenario share.
type Cluster struct {
	// Duration ends the scores. The engine itself runs on for as long as it is observed.
	Duration time.Duration `yaml:"duration"`
	// WarmUp is the first part of Duration, which is left out of the scores.
	WarmUp time.Duration `yaml:"warm_up"`
	// Interval is how far each Observe moves the clock.
	Interval time.Duration `yaml:"interval"`
	Seed     int64         `yaml:"seed"`
	// Noise is the relative standard deviation of readings.
	Noise        float64       `yaml:"noise"`
	RestartPause time.Duration `yaml:"restart_pause"`
	// LiveKnobs gives bolts spare executors, and offers the knobs that need no restart.
	LiveKnobs bool `yaml:"live_knobs"`
	// Elastic gives shuffled stages extra workers, which take WorkerStart to start. It implies LiveKnobs.
	Elastic     bool          `yaml:"elastic"`
	WorkerStart time.Duration `yaml:"worker_start"`
	// JVMWarmUp is how long a worker that has started computes more slowly.
	JVMWarmUp time.Duration `yaml:"jvm_warm_up"`
	// Nodes is nil if CPU is never short.
	Nodes  *Nodes  `yaml:"nodes"`
	Faults []Fault `yaml:"faults"`
}

// Nodes are identical machines.
type Nodes struct {
	Count int     `yaml:"count"`
	Cores float64 `yaml:"cores"`
	// Interference is how much more a tuple's computing costs while other workers use all the cores.
	Interference float64 `yaml:"interference"`
}

// Topology is one job.
type Topology struct {
	Name    string `yaml:"name"`
	Workers int    `yaml:"workers"`
	// WorkerHeapMB is each worker's heap. Zero is ample.
	WorkerHeapMB float64 `yaml:"worker_heap_mb"`
	// MaxPending is the most tuples in flight from each spout component.
	MaxPending int         `yaml:"max_pending"`
	Components []Component `yaml:"components"`

	// Load is offered to each spout that has none in SpoutLoads.
	Load       Load
	SpoutLoads map[string]Load
	// The scores are kept against these.
	Goal  instrumentation.Goal
	Class instrumentation.Class
}

// Component is a stage. One without inputs is a spout.
type Component struct {
	Name   string   `yaml:"name"`
	Inputs []string `yaml:"inputs"`
	// Grouping is shuffle or fields.
	Grouping  Grouping `yaml:"grouping"`
	Executors int      `yaml:"executors"`
	// Tasks is zero for no ceiling and an even split.
	Tasks int `yaml:"tasks"`
	// Cost is the useful time per input tuple, and CPU the share of it that computes.
	Cost        time.Duration `yaml:"cost"`
	CPU         float64       `yaml:"cpu"`
	Selectivity float64       `yaml:"selectivity"`
	// Contention makes n executors pay Cost × (1 + Contention × (n − 1)).
	Contention float64 `yaml:"contention"`
	// Coherency adds Cost × Coherency × n × (n − 1), so that past some size the throughput falls.
	Coherency float64 `yaml:"coherency"`
	Flush     Flush   `yaml:"flush"`
	// Source counts only for a spout.
	Source
	// HotKey is the share of the input that has one key.
	HotKey float64 `yaml:"hot_key"`
	// RateLimit, unless zero, is the most tuples a second that an outside system serves.
	RateLimit float64 `yaml:"rate_limit"`
	// Stateful is set if a restart would lose what the stage keeps in memory.
	Stateful bool `yaml:"stateful"`
	// MemoryMB is the heap that each task keeps live.
	MemoryMB float64 `yaml:"memory_mb"`
}

// Grouping is how a component's input is divided.
type Grouping instrumentation.Grouping

// Choices lists the groupings that are modelled.
func (Grouping) Choices() []string {
	return []string{string(instrumentation.Shuffle), string(instrumentation.Fields)}
}

// Fault is something that goes wrong for a while.
type Fault struct {
	At time.Duration `yaml:"at"`
	// For defaults to one interval; for a killed worker, to the restart pause; for a lost reply,
	// to until there has been one; and for a kind that [FaultKind.Lasts], to the end.
	For  time.Duration `yaml:"for"`
	Kind FaultKind     `yaml:"kind"`
	// Topology and Component narrow it down; empty means all.
	Topology  string `yaml:"topology"`
	Component string `yaml:"component"`
	// Factor multiplies the cost of a slow executor, or what changes.
	Factor float64 `yaml:"factor"`
	// Rate is that of a rate limit. Share is the part of the tuples that have the hot key, or that fail.
	Rate  float64 `yaml:"rate"`
	Share float64 `yaml:"share"`
	// UntilRestart has a slow executor recover when its worker restarts, and without For no sooner.
	UntilRestart bool `yaml:"until_restart"`
}

// FaultKind is what goes wrong.
type FaultKind string

const (
	// MetricsLost silences executors.
	MetricsLost FaultKind = "metrics_lost"
	// MetricsFrozen repeats their last readings, which grow older.
	MetricsFrozen FaultKind = "metrics_frozen"
	// CountersReset loses the readings of each window that it touches.
	CountersReset FaultKind = "counters_reset"
	// ReplyLost carries out a change, and reports that its outcome is unknown.
	ReplyLost FaultKind = "reply_lost"
	// WorkerKilled stops a topology until the worker is back.
	WorkerKilled FaultKind = "worker_killed"
	// SlowExecutor slows a component's first executor.
	SlowExecutor FaultKind = "slow_executor"
	// CostChange multiplies a component's cost.
	CostChange FaultKind = "cost_change"
	// SelectivityChange multiplies a bolt's selectivity.
	SelectivityChange FaultKind = "selectivity_change"
	// RateLimit has an outside system serve less.
	RateLimit FaultKind = "rate_limit"
	// HotKey gives one key a share of a keyed component's input.
	HotKey FaultKind = "hot_key"
	// Failures has a share of the tuples that reach a component fail, and be replayed.
	Failures FaultKind = "failures"
	// PartitionStuck keeps a spout from reading its first partition.
	PartitionStuck FaultKind = "partition_stuck"
)

// Lasts reports whether a fault of this kind is a condition of one component, which holds until it is ended.
func (k FaultKind) Lasts() bool {
	return slices.Contains([]FaultKind{CostChange, SelectivityChange, RateLimit, HotKey, Failures, PartitionStuck}, k)
}

// Choices lists the kinds.
func (FaultKind) Choices() []string {
	return []string{
		string(MetricsLost),
		string(MetricsFrozen),
		string(CountersReset),
		string(ReplyLost),
		string(WorkerKilled),
		string(SlowExecutor),
		string(CostChange),
		string(SelectivityChange),
		string(RateLimit),
		string(HotKey),
		string(Failures),
		string(PartitionStuck),
	}
}
