// Package api is the sidecar's HTTP interface: its JSON documents and a client.
// Within a version, such as /v1, keys are only ever added. An unknown figure is
// null; rates are per second, and shares run from 0 to 1.
package api

import (
	"encoding/json"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// The routes that answer GET. The last two take the parameter "topology".
const (
	StatusPath   = "/v1/status"
	HealthPath   = "/v1/health"
	ReadyPath    = "/v1/ready"
	PoliciesPath = "/v1/policies"
	EventsPath   = "/v1/events"
	OpenAPIPath  = "/v1/openapi.json"
	MetricsPath  = "/metrics"
	ExplainPath  = "/v1/explain"
	HistoryPath  = "/v1/history"
)

// Status is what a sidecar knew after its latest cycle.
type Status struct {
	// TakenAt is when the topologies were last read, and null until they have been.
	TakenAt instrumentation.Maybe[time.Time] `json:"taken_at"`
	// EngineError is why the latest attempt to read them failed, if it did.
	EngineError string `json:"engine_error,omitempty"`
	// JournalError is why the journal cannot be written, which stops every action.
	JournalError string              `json:"journal_error,omitempty"`
	Paused       Pauses              `json:"paused"`
	Warnings     []string            `json:"warnings"`
	Topologies   map[string]Topology `json:"topologies"`
	// Sidecars are those of a cluster, in the order in which they would lead. Now is the
	// time on the clock that they share, which all other times are on too.
	Sidecars []Sidecar `json:"sidecars,omitempty"`
	Now      time.Time `json:"now,omitzero"`
}

// Sidecar is one of a cluster's.
type Sidecar struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Version string `json:"version"`
	Leader  bool   `json:"leader"`
	// Heard is set if the leader has its reports and its workers' readings.
	Heard bool `json:"heard"`
}

// Host is what a policy of node scope does for a topology on one host.
type Host struct {
	Sidecar  string     `json:"sidecar"`
	Decision *Decision  `json:"decision"`
	Also     []Delegate `json:"also,omitempty"`
	Actions  []Action   `json:"actions"`
}

// Topology is one topology, its readings, and what was decided.
type Topology struct {
	ID string `json:"id"`
	// Policy is empty, and Mode is "watch", if no entry of the configuration matches.
	Policy string `json:"policy"`
	Mode   string `json:"mode"`
	Tenant string `json:"tenant,omitempty"`
	// Phase is running, inactive, restarting, warming_up, crash_loop or unreadable.
	Phase     instrumentation.Phase `json:"phase"`
	Executors map[string]int        `json:"executors"`
	Workers   []Worker              `json:"workers"`
	// MaxExtraWorkers is zero unless the topology is elastic.
	MaxExtraWorkers int `json:"max_extra_workers,omitempty"`

	// Crashes counts its workers' crashes since this sidecar first saw it. CrashLoop describes a loop
	// of them that has not ended, with the cause if the engine gives one.
	Crashes   int    `json:"crashes"`
	CrashLoop string `json:"crash_loop,omitempty"`
	// MemoryPressure describes a worker that loses much time to garbage collection, if one does.
	MemoryPressure string `json:"memory_pressure,omitempty"`

	// These are over all spouts.
	Offered instrumentation.Maybe[float64] `json:"offered"`
	Backlog instrumentation.Maybe[float64] `json:"backlog"`
	Emitted instrumentation.Maybe[float64] `json:"emitted"`
	Acked   instrumentation.Maybe[float64] `json:"acked"`
	Failed  instrumentation.Maybe[float64] `json:"failed"`
	// Processed is what is acked, and of a spout that gets no acks, what it emits.
	Processed instrumentation.Maybe[float64] `json:"processed"`
	// BacklogAtMost is null unless the backlog is as of a spout's last commit. It is the most that it can be now.
	BacklogAtMost instrumentation.Maybe[float64] `json:"backlog_at_most"`
	// BacklogAge is how long the oldest unread input has waited.
	BacklogAge instrumentation.Maybe[float64] `json:"backlog_age_seconds"`
	P50        instrumentation.Maybe[float64] `json:"p50_ms"`
	P99        instrumentation.Maybe[float64] `json:"p99_ms"`

	// ReadAt is when the oldest of the readings behind these figures ended. While they are lost or frozen, the
	// figures are null, and it is when the last ones ended. It is null until there have been some.
	ReadAt instrumentation.Maybe[time.Time] `json:"read_at"`
	// Behind is whether input waits that it cannot get through, whatever its goal. It is null without sound readings.
	Behind instrumentation.Maybe[bool] `json:"behind"`
	// CatchUp is how long the backlog takes to clear at the present rates. It is null unless that is falling.
	CatchUp instrumentation.Maybe[float64] `json:"catch_up_seconds"`

	// GoalMet is null without sound readings or a latency that it depends on, and until a new goal is judged.
	// With no goal, it is whether it keeps up with 15% headroom.
	GoalMet instrumentation.Maybe[bool] `json:"goal_met"`
	// Shortfall says, in a clause, how the goal is missed.
	Shortfall string `json:"shortfall,omitempty"`

	Components []Component `json:"components"`
	// FaultyReading says, in a clause, which readings are lost, frozen or impossible. There is then no verdict,
	// and nothing shrinks.
	FaultyReading string    `json:"faulty_reading,omitempty"`
	Decision      *Decision `json:"decision"`
	// Also are the decisions of the policies that own some of its knobs.
	Also []Delegate `json:"also,omitempty"`
	// Realtime is there for a topology that declares deadlines, or has priorities.
	Realtime *Realtime `json:"realtime,omitempty"`
	Class    *Class    `json:"class,omitempty"`
	Shadows  []Shadow  `json:"shadows"`
	// Actions are the latest ones, oldest first.
	Actions      []Action `json:"actions"`
	RestartLoses []string `json:"restart_loses"`
	// RestartRefused is set while the entry does not accept those losses, and RestartRemedy says what would.
	RestartRefused bool     `json:"restart_refused,omitempty"`
	RestartRemedy  string   `json:"restart_remedy,omitempty"`
	Notes          []string `json:"notes"`
	Hosts          []Host   `json:"hosts,omitempty"`
	// Tuning is its latest tuning run, without the trials, whatever its policy is by now.
	Tuning *TuningRun `json:"tuning,omitempty"`
	// Details are its policy's own, such as the trials of a tuner.
	Details json.RawMessage `json:"details,omitempty"`
}

// Class is a topology's class, which asks that a share of the tuples finish within a delay.
type Class struct {
	Name  string  `json:"name"`
	Delay float64 `json:"delay_seconds"`
	Share float64 `json:"share"`
	// Measured is that percentile of the latency, plus the wait at the source.
	Measured instrumentation.Maybe[float64] `json:"measured_seconds"`
	// Met is whether that is within the delay. It is null without sound readings.
	Met instrumentation.Maybe[bool] `json:"met"`
	// Violation adds up the cycles in which that was over the delay, since this sidecar began to decide.
	Violation float64 `json:"violation_seconds"`
}

// ExtraWorkers counts those among its workers.
func (t Topology) ExtraWorkers() (n int) {
	for _, w := range t.Workers {
		if w.Extra {
			n++
		}
	}
	return n
}

// Worker is one process of a topology.
type Worker struct {
	ID   string `json:"id"`
	Node string `json:"node"`
	// Extra is set for an extra worker, which is listed only while it gets tuples.
	Extra bool                           `json:"extra,omitempty"`
	PID   instrumentation.Maybe[int]     `json:"pid"`
	CPU   instrumentation.Maybe[float64] `json:"cpu"`
	// Deserializing is the useful time of its network threads, in seconds per second.
	Deserializing instrumentation.Maybe[float64] `json:"deserializing"`
	// HeapLiveMB is what was in use after the latest collection, and GC the share of time spent collecting.
	HeapLiveMB  instrumentation.Maybe[float64] `json:"heap_live_mb"`
	HeapLimitMB instrumentation.Maybe[float64] `json:"heap_limit_mb"`
	GC          instrumentation.Maybe[float64] `json:"gc"`
	// Cap, in cores, and Weight are those in force. Cause says why that is not what was asked for.
	Cap    float64 `json:"cap,omitempty"`
	Weight float64 `json:"weight,omitempty"`
	Cause  string  `json:"cause,omitempty"`
}

// Component is one stage. Its shares of time are means over the executors that get tuples.
type Component struct {
	Name      string               `json:"name"`
	Role      instrumentation.Role `json:"role"`
	Executors int                  `json:"executors"`
	Tasks     int                  `json:"tasks"`
	// Width is how many executors get tuples, for a stage that can be narrowed.
	Width int `json:"width,omitempty"`
	// These are the limits that Weir has in force on a spout.
	RateLimit     float64 `json:"rate_limit,omitempty"`
	InFlightLimit int     `json:"in_flight_limit,omitempty"`
	// Partitions are those of a spout's source.
	Partitions instrumentation.Maybe[int] `json:"partitions"`
	// Origin is exact or coarse, and empty without readings.
	Origin       instrumentation.Origin `json:"origin"`
	Coverage     float64                `json:"coverage"`
	Unmeasurable string                 `json:"unmeasurable,omitempty"`

	In      instrumentation.Maybe[float64] `json:"in"`
	Out     instrumentation.Maybe[float64] `json:"out"`
	Busy    instrumentation.Maybe[float64] `json:"busy"`
	Busiest instrumentation.Maybe[float64] `json:"busiest"`
	Idle    instrumentation.Maybe[float64] `json:"idle"`
	Blocked instrumentation.Maybe[float64] `json:"blocked"`
	Queue   instrumentation.Maybe[float64] `json:"queue"`
	// Throttled is the time for which a CPU cap held it back, which is no part of Busy.
	Throttled instrumentation.Maybe[float64] `json:"throttled"`

	// Advised is the size that the policy thinks it should have, and the rest is why.
	Advised instrumentation.Maybe[int] `json:"advised"`
	Reason  string                     `json:"reason,omitempty"`
	Text    string                     `json:"text,omitempty"`
}

// Decision is the outcome of one cycle for one topology, doing nothing included.
type Decision struct {
	At     time.Time `json:"at"`
	Reason string    `json:"reason"`
	Text   string    `json:"text"`
	// Targets are what passed the guard. They are carried out only in mode apply.
	Targets []Target `json:"targets"`
}

// Target is a change of one knob.
type Target struct {
	Knob    instrumentation.Knob `json:"knob"`
	Subject string               `json:"subject,omitempty"`
	From    float64              `json:"from"`
	To      float64              `json:"to"`
	// Node is the host of a placement, or that for which a priority was worked out.
	Node string `json:"node,omitempty"`
}

// Delegate is a policy under "also", and its latest decision.
type Delegate struct {
	Policy   string                 `json:"policy"`
	Knobs    []instrumentation.Knob `json:"knobs"`
	Decision *Decision              `json:"decision"`
}

// Action is a change that was sent to the engine, or that someone else made.
type Action struct {
	Decision
	// Number rises with each action of any topology.
	Number     uint64 `json:"number"`
	TopologyID string `json:"topology_id"`
	// Sidecar names the one that did it in node scope. Each numbers its own.
	Sidecar string `json:"sidecar,omitempty"`
	// By is policy, operator, undo, revert or outside.
	By     string `json:"by"`
	Policy string `json:"policy,omitempty"`
	// Chain is the reasoning that led the policy to it, if it showed any.
	Chain []Step `json:"chain,omitempty"`
	// Kind is corrective, anticipatory or trial.
	Kind               string                         `json:"kind"`
	ExpectedThroughput instrumentation.Maybe[float64] `json:"expected_throughput"`
	ExpectedP99        instrumentation.Maybe[float64] `json:"expected_p99_ms"`

	// Result is pending, done or failed. OutcomeReason and Outcome say how.
	Result        instrumentation.Result `json:"result"`
	OutcomeReason string                 `json:"outcome_reason"`
	Outcome       string                 `json:"outcome"`
	// Pause runs from the request until the last new executor was running.
	Pause instrumentation.Maybe[float64] `json:"pause_seconds"`
	// Verdict is what a policy's action achieved: helped, kept, unjudged, or the cause
	// for which it is undone. It is empty until that is known.
	Verdict     string `json:"verdict,omitempty"`
	VerdictText string `json:"verdict_text,omitempty"`
}

// Step is one link of a policy's reasoning.
type Step struct {
	// Kind is such as symptom, diagnosis or action, and Name says which one.
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Component string `json:"component,omitempty"`
	Text      string `json:"text"`
}
