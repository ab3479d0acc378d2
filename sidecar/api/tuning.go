package api

import (
	"context"
	"encoding/json"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// TuningPath answers GET.
const TuningPath = "/v1/tuning"

// Tuning has all runs that are stored, by topology, and of each the latest first.
type Tuning struct {
	Freshness
	Runs []TuningRun `json:"runs"`
}

// TuningRun is one search for a topology's best settings.
type TuningRun struct {
	Topology string `json:"topology"`
	Policy   string `json:"policy"`
	// Stage is searching, paused, concluding, suspended, stopped, finished or refused.
	Stage string `json:"stage"`
	// Problem says why it is refused or suspended, or did not get to the settings to end with.
	Problem string `json:"problem,omitempty"`
	// Summary says what the trials have found. State says how far it is, and which settings are in force.
	Summary string   `json:"summary"`
	State   string   `json:"state"`
	Notes   []string `json:"notes"`
	// Budget is the most trials, and Percentile that of each latency. They are 0 until the search has begun.
	Budget     int                              `json:"budget"`
	Percentile float64                          `json:"percentile"`
	LastTrial  instrumentation.Maybe[time.Time] `json:"last_trial"`
	// Winner has the pooled figures of its two trials. It is null until some settings have met the floor twice.
	Winner *Trial `json:"winner"`
	// InForce is whether the topology has the winner's settings now. It is null without a winner, or if they
	// cannot be read. Settings are those that it has, of the ones that were varied.
	InForce  instrumentation.Maybe[bool] `json:"in_force"`
	Settings map[string]any              `json:"settings"`

	Trials []Trial `json:"trials,omitempty"`
	// Details are the run as its policy has stored it.
	Details json.RawMessage `json:"details,omitempty"`
}

// Trial is some settings, and what came of them.
type Trial struct {
	// Purpose is baseline, search or repeat.
	Purpose    string         `json:"purpose,omitempty"`
	Settings   map[string]any `json:"settings"`
	Throughput float64        `json:"throughput"`
	// Latency is in ms, at the run's percentile.
	Latency float64 `json:"latency"`
	P90     float64 `json:"p90_ms,omitempty"`
	P99     float64 `json:"p99_ms,omitempty"`
	// Feasible is whether it met the floor. Failure, if not empty, says why it has no figures.
	Feasible bool    `json:"feasible"`
	Failure  string  `json:"failure,omitempty"`
	Remark   string  `json:"remark,omitempty"`
	Seconds  float64 `json:"seconds,omitempty"`
	// In a list of trials, Winner marks those of the winner's settings, and Result says how each did.
	Winner bool   `json:"winner,omitempty"`
	Result string `json:"result,omitempty"`
}

// Tuning returns the stored runs.
func (c Client) Tuning(ctx context.Context) (Tuning, error) {
	return call[Tuning](ctx, c, loopTimeout, TuningPath, nil)
}
