package api

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// The routes that the dashboard is made from. The first four answer GET, and the last two POST.
// DetailPath takes the parameter "topology".
const (
	CallerPath   = "/v1/caller"
	OverviewPath = "/v1/overview"
	NodesPath    = "/v1/nodes"
	DetailPath   = "/v1/detail"
	GoalPath     = "/v1/goal"
	ApprovePath  = "/v1/approve"
)

// Caller is who holds a token.
type Caller struct {
	// Tenant is empty for the operator.
	Tenant string `json:"tenant"`
}

// Freshness says how far the rest of an answer can be trusted.
type Freshness struct {
	// Now is on the clock that TakenAt is on. The fields up to Warnings are those of [Status].
	Now          time.Time                        `json:"now"`
	TakenAt      instrumentation.Maybe[time.Time] `json:"taken_at"`
	Interval     float64                          `json:"interval_seconds"`
	EngineError  string                           `json:"engine_error,omitempty"`
	JournalError string                           `json:"journal_error,omitempty"`
	PausedAll    bool                             `json:"paused_all"`
	Warnings     []string                         `json:"warnings"`

	// ReadAt is when the oldest of the answer's readings ended. A topology that does not run counts only if none does.
	ReadAt instrumentation.Maybe[time.Time] `json:"read_at"`
	// FaultyReadings says, by the topology's name, what is wrong with its readings.
	FaultyReadings map[string]string `json:"faulty_readings"`
	// AllFaulty is set if some are, and no running topology has sound ones.
	AllFaulty bool `json:"all_faulty"`
}

// Overview has a row for each topology, by name.
type Overview struct {
	Freshness
	Topologies []Row  `json:"topologies"`
	Totals     Totals `json:"totals"`
}

// Totals are over the rows of an overview.
type Totals struct {
	// Each topology counts in one of the first three.
	Met      int `json:"met"`
	Missed   int `json:"missed"`
	Unjudged int `json:"unjudged"`
	// Executors leaves out the topologies whose size is unknown, and then MoreExecutors is set.
	Executors     instrumentation.Maybe[int] `json:"executors"`
	MoreExecutors bool                       `json:"more_executors"`
	// Cores is of the topologies that have sound readings of them.
	Cores instrumentation.Maybe[float64] `json:"cores"`
}

// Row is a topology in brief. It is Paused by a pause of all too.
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
	BacklogAtMost instrumentation.Maybe[float64]   `json:"backlog_at_most"`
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
	// ReadAt is its topology's.
	ReadAt instrumentation.Maybe[time.Time] `json:"read_at"`
	// Realtime has only this worker's threads.
	Realtime *Realtime `json:"realtime,omitempty"`
}

// Detail is all that is known of one topology.
type Detail struct {
	Freshness
	Topology Topology `json:"topology"`
	// Paused is set by a pause of all too. Resumable is set if the topology has one that the caller can lift.
	Paused    bool   `json:"paused"`
	Resumable bool   `json:"resumable"`
	Goal      Goal   `json:"goal"`
	GoalText  string `json:"goal_text"`
	// GoalChosen is set if that was set through the API.
	GoalChosen bool           `json:"goal_chosen"`
	Edges      []Edge         `json:"edges"`
	Executors  []ExecutorLoad `json:"executors"`
	Outlook    string         `json:"outlook,omitempty"`
	Past       Timeline       `json:"past"`
	// Tuning is its latest run, with the trials.
	Tuning *TuningRun `json:"tuning,omitempty"`
	// Busiest is null without sound readings.
	Busiest *Busiest `json:"busiest"`
	// Policies are by name: the topology's own, those under "also", and the shadows.
	Policies map[string]PolicyDetail `json:"policies"`
	// Previous is what a rollback would bring back, with the options that it was given.
	Previous *PreviousPolicy `json:"previous"`
	// Knobs has every knob that a target may name.
	Knobs map[instrumentation.Knob]Knob `json:"knobs"`
}

// Knob is what a change of one means for an operator.
type Knob struct {
	Restarts bool `json:"restarts"`
	// Approvable is set if an operator can carry out advice for it. The others need mode apply.
	Approvable bool `json:"approvable"`
}

// Busiest names the component with the busiest executor, which if it is Saturated sets the pace.
type Busiest struct {
	Component string `json:"component"`
	Saturated bool   `json:"saturated"`
}

// PolicyDetail is how a policy is set up for one topology.
type PolicyDetail struct {
	// Options are those that it was given, and Defaults the rest.
	Options  map[string]any `json:"options"`
	Defaults map[string]any `json:"defaults"`
	// Differences are a shadow's latest, oldest first.
	Differences []Difference `json:"differences"`
}

// Difference is a run of cycles in which a shadow proposed one thing, and the policy another.
type Difference struct {
	Shadow Decision `json:"shadow"`
	Policy Decision `json:"policy"`
	Cycles int      `json:"cycles"`
}

// PreviousPolicy is what decided for a topology before its present policy, file or options.
type PreviousPolicy struct {
	Name    string         `json:"name"`
	SHA256  string         `json:"sha256,omitempty"`
	Options map[string]any `json:"options"`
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
	Saturated bool                           `json:"saturated"`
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

// Describe returns a phrase that can follow "The goal is".
func (g Goal) Describe() string {
	var clauses []string
	if g.Throughput > 0 {
		clauses = append(clauses, "a throughput of "+strconv.FormatFloat(g.Throughput, 'f', -1, 64)+"/s")
	}
	for _, percentile := range slices.Sorted(maps.Keys(g.Latency)) {
		clauses = append(clauses, "a "+percentile+" within "+g.Latency[percentile])
	}
	if g.BacklogAge != "" {
		clauses = append(clauses, "a backlog no older than "+g.BacklogAge)
	}
	return cmp.Or(strings.Join(clauses, ", and "), "to keep up, with 15% headroom")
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
