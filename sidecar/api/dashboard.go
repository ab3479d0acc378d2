package api

import (
	"context"
	"net/url"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// The routes that the dashboard is made from. The first three answer GET, and the last two POST.
// DetailPath takes the parameter "topology".
const (
	OverviewPath = "/v1/overview"
	NodesPath    = "/v1/nodes"
	DetailPath   = "/v1/detail"
	GoalPath     = "/v1/goal"
	ApprovePath  = "/v1/approve"
)

// Freshness says how far the rest of an answer can be trusted.
type Freshness struct {
	// Now is on the clock that TakenAt is on. The other fields are those of [Status].
	Now          time.Time                        `json:"now"`
	TakenAt      instrumentation.Maybe[time.Time] `json:"taken_at"`
	Interval     float64                          `json:"interval_seconds"`
	EngineError  string                           `json:"engine_error,omitempty"`
	JournalError string                           `json:"journal_error,omitempty"`
	PausedAll    bool                             `json:"paused_all"`
	Warnings     []string                         `json:"warnings"`
}

// Overview has a row for each topology, by name.
type Overview struct {
	Freshness
	Topologies []Row `json:"topologies"`
}

// Row is a topology in brief.
type Row struct {
	Name    string                      `json:"name"`
	Policy  string                      `json:"policy"`
	Mode    string                      `json:"mode"`
	Phase   instrumentation.Phase       `json:"phase"`
	Paused  bool                        `json:"paused"`
	GoalMet instrumentation.Maybe[bool] `json:"goal_met"`
	// Executors are the spouts' and bolts' that get tuples, and Cores what its workers use.
	Executors instrumentation.Maybe[int]     `json:"executors"`
	Cores     instrumentation.Maybe[float64] `json:"cores"`
	// Load is what is offered, or else what is emitted.
	Load     instrumentation.Maybe[float64] `json:"load"`
	Decision *Decision                      `json:"decision"`

	// The rest is as in [Topology].
	ReadAt        instrumentation.Maybe[time.Time] `json:"read_at"`
	FaultyReading string                           `json:"faulty_reading,omitempty"`
	Behind        instrumentation.Maybe[bool]      `json:"behind"`
	Backlog       instrumentation.Maybe[float64]   `json:"backlog"`
	BacklogAge    instrumentation.Maybe[float64]   `json:"backlog_age_seconds"`
	CatchUp       instrumentation.Maybe[float64]   `json:"catch_up_seconds"`
}

// Nodes are the cluster's, with the workers that the caller may see.
type Nodes struct {
	Freshness
	Nodes    []Node    `json:"nodes"`
	Sidecars []Sidecar `json:"sidecars,omitempty"`
}

// Node is a place for workers.
type Node struct {
	ID        string                         `json:"id"`
	Host      string                         `json:"host"`
	Cores     instrumentation.Maybe[float64] `json:"cores"`
	IdleCores instrumentation.Maybe[float64] `json:"idle_cores"`
	Slots     instrumentation.Maybe[int]     `json:"slots"`
	FreeSlots instrumentation.Maybe[int]     `json:"free_slots"`
	Workers   []PlacedWorker                 `json:"workers"`
}

// PlacedWorker is a worker with what its topology is promised.
type PlacedWorker struct {
	Worker
	Topology string `json:"topology"`
	Class    *Class `json:"class,omitempty"`
	// Realtime has only this worker's threads.
	Realtime *Realtime `json:"realtime,omitempty"`
}

// Detail is all that is known of one topology.
type Detail struct {
	Freshness
	Topology Topology `json:"topology"`
	Paused   bool     `json:"paused"`
	Goal     Goal     `json:"goal"`
	// GoalChosen is set if that was set through the API.
	GoalChosen bool           `json:"goal_chosen"`
	Edges      []Edge         `json:"edges"`
	Executors  []ExecutorLoad `json:"executors"`
	Outlook    string         `json:"outlook,omitempty"`
	Past       Timeline       `json:"past"`
	// Tuning is its latest run, with the trials.
	Tuning *TuningRun `json:"tuning,omitempty"`
}

// Edge is one component's subscription to another.
type Edge struct {
	From     string                   `json:"from"`
	To       string                   `json:"to"`
	Grouping instrumentation.Grouping `json:"grouping"`
}

// ExecutorLoad is one thread's latest reading.
type ExecutorLoad struct {
	Component string                         `json:"component"`
	Task      int                            `json:"task"`
	Worker    string                         `json:"worker"`
	Parked    bool                           `json:"parked"`
	Busy      instrumentation.Maybe[float64] `json:"busy"`
}

// Timeline is a topology's recent past, oldest first.
type Timeline struct {
	// At is in seconds since 1970. Series holds a figure for each, by the names offered, processed,
	// backlog, p50_ms, p99_ms, executors and cores.
	At     []float64                                   `json:"at"`
	Series map[string][]instrumentation.Maybe[float64] `json:"series"`
	// Decisions are those that differed from the one before.
	Decisions []Decision `json:"decisions"`
}

// Goal is written as in the configuration, with durations such as "250ms".
type Goal struct {
	Throughput float64           `json:"throughput,omitempty"`
	Latency    map[string]string `json:"latency,omitempty"`
	BacklogAge string            `json:"backlog_age,omitempty"`
}

// SetGoal puts a goal in place of the configuration's, until that changes. Without one, the configuration's
// holds again.
type SetGoal struct {
	Topology string `json:"topology"`
	Goal     *Goal  `json:"goal,omitempty"`
}

// Approve carries out a change that was advised. Targets must be those of the latest decision.
type Approve struct {
	Topology string   `json:"topology"`
	Targets  []Target `json:"targets"`
}

// Detail describes one topology.
func (c Client) Detail(ctx context.Context, topology string) (Detail, error) {
	return call[Detail](ctx, c, loopTimeout, DetailPath+"?topology="+url.QueryEscape(topology), nil)
}

// SetGoal returns the goal in force.
func (c Client) SetGoal(ctx context.Context, request SetGoal) (Goal, error) {
	return call[Goal](ctx, c, loopTimeout, GoalPath, request)
}

// Approve answers as Scale does.
func (c Client) Approve(ctx context.Context, request Approve) (Scaled, error) {
	return call[Scaled](ctx, c, loopTimeout, ApprovePath, request)
}
