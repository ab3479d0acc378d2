package journal

import (
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/judge"
	"github.com/weir-sidecar/weir/sidecar/internal/roster"
)

// version is that of the types below, and of those that they hold, as JSON. Fields may
// be added, but in a cluster an older leader drops them: what must outlast that goes under a
// new key of the store, which it keeps. Any other change needs a new version, and a migration from this one.
const version = "1"

// Record is what follows a topology's name, across redeploys.
type Record struct {
	// Seen is the day on which the topology last ran.
	Seen time.Time `json:"seen"`
	// Restarts and Trials are the times at which each budget was charged.
	Restarts []time.Time    `json:"restarts,omitempty"`
	Trials   []time.Time    `json:"trials,omitempty"`
	Lessons  []judge.Lesson `json:"lessons,omitempty"`
	// LastGood is the latest size at which it kept up.
	LastGood   Sizes      `json:"last_good,omitzero"`
	Deployment Deployment `json:"deployment"`
	// Choice is what was chosen through the API. Policy is what decides, however it was
	// chosen, and Previous what did before.
	Choice   roster.Choice    `json:"choice,omitzero"`
	Policy   roster.Selection `json:"policy,omitzero"`
	Previous roster.Selection `json:"previous,omitzero"`
	// Adjustments are the latest changes that restarted nothing, oldest first.
	Adjustments []*Action `json:"adjustments,omitempty"`
	// Actions are stored one by one, oldest first. Only the last may be changed.
	Actions []*Action `json:"-"`
}

// Deployment is what follows a topology's ID.
type Deployment struct {
	ID string `json:"id"`
	// Sizes are the last that were seen at rest. Any others are someone else's doing.
	Sizes   Sizes            `json:"sizes,omitzero"`
	Resized time.Time        `json:"resized,omitzero"`
	Adopted []guard.Adoption `json:"adopted,omitempty"`
	Wishes  guard.Wishes     `json:"wishes,omitzero"`
	// Standing are the targets that are held until they are withdrawn.
	Standing []in.Target `json:"standing,omitempty"`
	// Owed is an undo that has yet to take effect.
	Owed *Owed `json:"owed,omitempty"`
	// Restorable is the previous deployment's last good size, until this one is resized.
	Restorable Sizes `json:"restorable,omitzero"`
	// Submitted are the sizes with which it began, and SubmittedSettings lead back to each setting that Weir has changed.
	Submitted         Sizes       `json:"submitted,omitzero"`
	SubmittedSettings []in.Target `json:"submitted_settings,omitempty"`
	// Trials is set while a policy's search has not finished.
	Trials *Trials `json:"trials,omitempty"`
	// PerWorker is the topology's when it was first seen.
	PerWorker float64 `json:"per_worker,omitempty"`
	// MostWorkers is the most that it has had, on an engine that finds machines on demand.
	MostWorkers int `json:"most_workers,omitempty"`
	// Reactivation is set from an update that deactivates the topology until it has run again.
	Reactivation *Reactivation `json:"reactivation,omitempty"`
	// Failures counts the actions that failed in a row.
	Failures int       `json:"failures,omitempty"`
	RetryAt  time.Time `json:"retry_at,omitzero"`
}

// Reactivation is the duty to activate a topology, should an update leave it deactivated.
type Reactivation struct {
	// Update is the time of that action.
	Update time.Time `json:"update"`
	// Due is when the next attempt is. It is zero unless the topology is deactivated.
	Due      time.Time `json:"due,omitzero"`
	Attempts int       `json:"attempts,omitempty"`
}

// Sizes are a topology's executors, by component, and its workers.
type Sizes struct {
	Executors map[string]int `json:"executors"`
	Workers   int            `json:"workers"`
}

// Trials are one policy's search for the best settings.
type Trials struct {
	Policy string `json:"policy"`
	// Originals lead back to the values from before the first trial.
	Originals []in.Target `json:"originals"`
}

// Owed is the part of an action that must be turned back.
type Owed struct {
	By      guard.Author   `json:"by"`
	Reason  plugins.Reason `json:"reason"`
	Text    string         `json:"text"`
	Targets []in.Target    `json:"targets"`
}

// Action is a change, from the intent to the verdict.
type Action struct {
	// Number rises with each action of any topology.
	Number     uint64         `json:"number"`
	Deployment string         `json:"deployment"`
	At         time.Time      `json:"at"`
	By         guard.Author   `json:"by"`
	Policy     string         `json:"policy,omitempty"`
	Kind       plugins.Kind   `json:"kind"`
	Reason     plugins.Reason `json:"reason"`
	Text       string         `json:"text"`
	Targets    []in.Target    `json:"targets"`
	Drain      time.Duration  `json:"drain"`
	Chain      []api.Step     `json:"chain,omitempty"`

	ExpectedThroughput in.Maybe[float64]       `json:"expected_throughput"`
	ExpectedLatency    in.Maybe[time.Duration] `json:"expected_latency"`
	Before             *health.Sample          `json:"before,omitempty"`

	// Accepted is set once the engine has said so. Until then it may never have been sent.
	Accepted    bool                    `json:"accepted"`
	Result      in.Result               `json:"result"`
	Outcome     string                  `json:"outcome"`
	OutcomeText string                  `json:"outcome_text"`
	Pause       in.Maybe[time.Duration] `json:"pause"`
	Verdict     plugins.Reason          `json:"verdict,omitempty"`
	VerdictText string                  `json:"verdict_text,omitempty"`

	// sealed is its stored form, once that can no longer change.
	sealed []byte
}
