package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"
)

// The routes that answer POST. They take a JSON document, and the header
// "Authorization: Bearer TOKEN".
const (
	ScalePath     = "/v1/scale"
	ResetPath     = "/v1/reset"
	ActivatePath  = "/v1/activate"
	PausePath     = "/v1/pause"
	ResumePath    = "/v1/resume"
	SetPolicyPath = "/v1/policies/set"
	SetShadowPath = "/v1/policies/shadow"
	RollbackPath  = "/v1/policies/rollback"
	ReloadPath    = "/v1/reload"
)

// Error is the answer to a request that was not carried out.
type Error struct {
	// Status is HTTP's: 400 for a bad request, 401 without a token, 403 with a tenant's where the
	// operator's is needed, 404 for an unknown topology, 413 and 429 beyond the limits, 422 for
	// a policy or options that do not work, and 503 if the sidecar cannot answer just now.
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

// Scale asks for sizes by hand.
type Scale struct {
	Topology  string         `json:"topology"`
	Executors map[string]int `json:"executors,omitempty"`
	// Workers is zero to leave them as they are.
	Workers int `json:"workers,omitempty"`
	// Restore asks instead for the last size at which an earlier deployment kept up.
	Restore bool `json:"restore,omitempty"`
	// DryRun asks only what the guard would say.
	DryRun bool `json:"dry_run,omitempty"`
	// Force passes pauses, freezes, budgets and waits. It needs the operator's token.
	Force bool `json:"force,omitempty"`
}

// Reset asks for the sizes and settings with which a topology was submitted, and pauses it.
// It needs the operator's token.
type Reset struct {
	Topology string `json:"topology"`
	// DryRun and Force are as in Scale.
	DryRun bool `json:"dry_run,omitempty"`
	Force  bool `json:"force,omitempty"`
}

// Activate has a topology's spouts emit again, or with Deactivate stop until then.
type Activate struct {
	Topology   string `json:"topology"`
	Deactivate bool   `json:"deactivate,omitempty"`
}

// Scaled is the answer to Scale, Reset and Activate. Without targets, the reason says which rule refused it.
type Scaled struct {
	Decision
	// Sent is set if the engine was asked to carry it out, or to drain the topology for it.
	Sent bool `json:"sent"`
	// Forceable is set if this caller could pass the rule that refused it, with Force.
	Forceable bool `json:"forceable,omitempty"`
}

// Pause pauses or resumes one topology, or with no name the sidecar as a whole.
type Pause struct {
	Topology string `json:"topology,omitempty"`
}

// UnmarshalJSON refuses a name that is there but empty, as from an unset variable. Only leaving it out means all.
func (p *Pause) UnmarshalJSON(data []byte) error {
	var fields struct {
		Topology json.RawMessage `json:"topology"`
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&fields); err != nil || fields.Topology == nil {
		return err
	}
	if err := json.Unmarshal(fields.Topology, &p.Topology); err != nil {
		return err
	}
	if strings.TrimSpace(p.Topology) == "" {
		return errors.New("the topology's name is empty; leave the key out to mean all topologies")
	}
	return nil
}

// Pauses are what is paused. The pause of all and each topology's own are lifted separately.
type Pauses struct {
	All        bool     `json:"all"`
	Topologies []string `json:"topologies"`
}

// Covers reports whether a topology is paused, by itself or with all.
func (p Pauses) Covers(topology string) bool { return p.All || slices.Contains(p.Topologies, topology) }

// PauseState is the answer to Pause.
type PauseState struct {
	Pauses
	// Warning is set if it could not be stored, or not all sidecars of a cluster could be told.
	Warning string `json:"warning,omitempty"`
}

// History is what was done to the topologies of one name, oldest first.
type History struct {
	Topology string   `json:"topology"`
	Actions  []Action `json:"actions"`
}

// Explanation says why a topology has its size, and what would change it.
type Explanation struct {
	Topology string     `json:"topology"`
	Mode     string     `json:"mode"`
	Policy   string     `json:"policy"`
	Sizes    []Size     `json:"sizes"`
	Decision *Decision  `json:"decision"`
	Also     []Delegate `json:"also,omitempty"`
	// Status is the topology as [Status] has it, and Now is on the clock that its times are on.
	Status Topology  `json:"status"`
	Now    time.Time `json:"now"`
	// LastAction is the latest on this deployment, whether or not it set a size.
	LastAction *Action `json:"last_action"`
	// Chain is the policy's latest reasoning, if it shows any.
	Chain []Step `json:"chain,omitempty"`
	// Outlook is what, according to the policy, would make it propose a change.
	Outlook string `json:"outlook,omitempty"`
	// Obstacles are the rules that would hold some change back now.
	Obstacles []Obstacle `json:"obstacles"`
	// Limits are the bounds and budgets in force, a sentence each.
	Limits []string `json:"limits"`
}

// Size is the present value of one knob.
type Size struct {
	Knob    string `json:"knob"`
	Subject string `json:"subject,omitempty"`
	Value   int    `json:"value"`
	// SetBy is the action that gave it this value, or null if none is on record.
	SetBy *Action `json:"set_by"`
	// Finding is what the policy makes of it now.
	Finding string `json:"finding,omitempty"`
}

// Obstacle is a rule in the way.
type Obstacle struct {
	Reason string `json:"reason"`
	Text   string `json:"text"`
}
