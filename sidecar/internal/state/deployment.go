package state

import (
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// Deployment is what follows a topology's ID.
type Deployment struct {
	ID string `json:"id"`
	// Sizes are the last that were seen at rest. Any others are someone else's doing.
	Sizes        Sizes        `json:"sizes,omitzero"`
	Resized      time.Time    `json:"resized,omitzero"`
	Adopted      []Adoption   `json:"adopted,omitempty"`
	ShrinkWindow ShrinkWindow `json:"wishes,omitzero"`
	// Desired are the targets that the sidecar maintains until they are withdrawn.
	Desired     []instrumentation.Target `json:"standing,omitempty"`
	PendingUndo *PendingUndo             `json:"owed,omitempty"`
	// Restorable is the previous deployment's last good size, until this one is resized.
	Restorable Sizes `json:"restorable,omitzero"`
	// Submitted are the sizes with which it began. SubmittedSettings lead back to each setting that Weir has changed.
	Submitted         Sizes                    `json:"submitted,omitzero"`
	SubmittedSettings []instrumentation.Target `json:"submitted_settings,omitempty"`
	// Search is set while a policy's trials have not finished.
	Search *Search `json:"trials,omitempty"`
	// PerWorker is the topology's when it was first seen.
	PerWorker float64 `json:"per_worker,omitempty"`
	// PeakWorkers is the most that it has had, on an engine that finds machines on demand.
	PeakWorkers int `json:"most_workers,omitempty"`
	// Reactivation is set from an update that deactivates the topology until it has run again.
	Reactivation *Reactivation `json:"reactivation,omitempty"`
	// Failures counts the actions that failed in a row.
	Failures int       `json:"failures,omitempty"`
	RetryAt  time.Time `json:"retry_at,omitzero"`
}

// Sizes are a topology's executors, by component, and its workers. The zero value is unknown.
type Sizes struct {
	Executors map[string]int `json:"executors"`
	Workers   int            `json:"workers"`
}

// Known reports whether there are any.
func (s Sizes) Known() bool { return s.Executors != nil }

// Adoption is the latest change of one knob that no policy asked for.
type Adoption struct {
	At     time.Time              `json:"at"`
	Target instrumentation.Target `json:"target"`
	// Load is what it was before, or 0 if that is unknown.
	Load float64 `json:"load"`
}

// PendingUndo is the part of an action that must be turned back.
type PendingUndo struct {
	By      Author                   `json:"by"`
	Reason  plugins.Reason           `json:"reason"`
	Text    string                   `json:"text"`
	Targets []instrumentation.Target `json:"targets"`
}

// Reactivation is the duty to activate a topology, should an update leave it deactivated.
type Reactivation struct {
	// Update is the time of that action.
	Update time.Time `json:"update"`
	// Due is when the next attempt is. It is zero unless the topology is deactivated.
	Due      time.Time `json:"due,omitzero"`
	Attempts int       `json:"attempts,omitempty"`
}

// Search is one policy's series of trials.
type Search struct {
	Policy string `json:"policy"`
	// Originals lead back to the values from before the first trial.
	Originals []instrumentation.Target `json:"originals"`
}

// with returns the search after one more trial. It leaves the receiver, which may be nil, as it is.
func (s *Search) with(trial *Action) *Search {
	var originals []instrumentation.Target
	if s != nil {
		originals = slices.Clone(s.Originals)
	}
	return &Search{trial.Policy, AddOriginals(originals, targets.Only(trial.Targets, targets.IsReversible))}
}

// AddOriginals adds a target that leads back, for each knob that is changed for the first time.
func AddOriginals(originals, changes []instrumentation.Target) []instrumentation.Target {
	for _, t := range changes {
		if _, known := targets.Find(originals, t); !known {
			originals = append(originals, instrumentation.Target{Knob: t.Knob, Subject: t.Subject, To: t.From})
		}
	}
	return originals
}
