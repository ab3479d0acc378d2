package api

import (
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// Policies are those that run, and then those that could.
type Policies struct {
	Policies []Policy `json:"policies"`
}

// Policy is what a policy says of itself, and how its process is doing. After a rollback
// two files of one name may run.
type Policy struct {
	Name string `json:"name"`
	// SHA256 is its file's. A built-in has none.
	SHA256  string                 `json:"sha256,omitempty"`
	Version string                 `json:"version"`
	Summary string                 `json:"summary"`
	Knobs   []instrumentation.Knob `json:"knobs"`
	Options []Option               `json:"options"`
	Uses    []Use                  `json:"uses"`

	// Health is healthy, slow or failing; or idle or unusable for one that does not run.
	Health string `json:"health"`
	// Error is what is wrong now, and LastError the last thing that was.
	Error     string `json:"error,omitempty"`
	LastError string `json:"last_error,omitempty"`
	// FileError is why the newer file in plugin_dir is not used.
	FileError   string                         `json:"file_error,omitempty"`
	Restarts    int                            `json:"restarts"`
	CallSeconds float64                        `json:"call_seconds"`
	PID         instrumentation.Maybe[int]     `json:"pid"`
	MemoryMB    instrumentation.Maybe[float64] `json:"memory_mb"`
	// Printed counts the lines that its present process has written.
	Printed int `json:"printed"`
}

// Option is one setting that a policy takes.
type Option struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	Default any    `json:"default"`
	// Min and Max bound a number, or a duration in seconds.
	Min     instrumentation.Maybe[float64] `json:"min"`
	Max     instrumentation.Maybe[float64] `json:"max"`
	Summary string                         `json:"summary"`
}

// Use is a policy's part in one topology.
type Use struct {
	Topology string `json:"topology"`
	Shadow   bool   `json:"shadow"`
	// Chosen is set if it was chosen through the API, and not by the configuration.
	Chosen  bool           `json:"chosen"`
	Options map[string]any `json:"options"`
}

// Shadow is a shadow policy's latest proposal, which no guard has seen.
type Shadow struct {
	Policy string `json:"policy"`
	Decision
	// Agrees says whether the topology's own policy proposed the same targets, and is null if
	// either had no readings or did not answer. The counts are of cycles since this sidecar started.
	Agrees    instrumentation.Maybe[bool] `json:"agrees"`
	Compared  int                         `json:"compared"`
	Disagreed int                         `json:"disagreed"`
}

// SetPolicy swaps a topology's policy for a built-in, or a file in plugin_dir.
type SetPolicy struct {
	Topology string `json:"topology"`
	Policy   string `json:"policy"`
	// Options replace all others. Without any, the policy keeps those that it last had for this topology.
	Options map[string]any `json:"options,omitempty"`
	// Reset gives it the configuration's options instead, or else its defaults.
	Reset bool `json:"reset,omitempty"`
}

// SetShadow adds a shadow to a topology, changes its options, or removes it.
type SetShadow struct {
	SetPolicy
	Remove bool `json:"remove,omitempty"`
}

// Rollback returns a topology to the policy, file and options that it had before.
type Rollback struct {
	Topology string `json:"topology"`
}

// Swapped is a topology's policies after a change.
type Swapped struct {
	Topology string         `json:"topology"`
	Policy   string         `json:"policy"`
	SHA256   string         `json:"sha256,omitempty"`
	Version  string         `json:"version"`
	Options  map[string]any `json:"options"`
	Shadows  []string       `json:"shadows"`
	// Notes say what became of the policies' state.
	Notes []string `json:"notes"`
}

// Reload has the sidecar read its configuration again.
type Reload struct{}

// Reloaded is the answer to Reload.
type Reloaded struct {
	Notes []string `json:"notes"`
}

// Health is the answer of the health and readiness routes.
type Health struct {
	OK bool `json:"ok"`
}

// Event is something that happened. A listener gets those from the time that it connects,
// and is cut off if it falls far behind.
type Event struct {
	At time.Time `json:"at"`
	// Kind is topology, decision, action, verdict, pause, policy, node, reload, leader or health. More may come.
	Kind     string `json:"kind"`
	Topology string `json:"topology,omitempty"`
	Reason   string `json:"reason"`
	Text     string `json:"text"`
	// Sidecar is where it happened, if that was another of the cluster.
	Sidecar string `json:"sidecar,omitempty"`
}

// Intent is an action that the guard has passed, and that has not been sent.
type Intent struct {
	Topology   string
	TopologyID string
	// Tenant is empty for a topology without one.
	Tenant string
	// By is policy, operator, undo or revert.
	By string
	Decision
}
