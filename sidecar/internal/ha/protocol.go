package ha

import (
	"encoding/json"
	"time"

	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// heartbeat goes from each sidecar to the leader.
type heartbeat struct {
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	Warnings []string `json:"warnings"`
	// Topologies are those with a policy of node scope.
	Topologies map[string]api.Host `json:"topologies"`
	Events     []api.Event         `json:"events"`
	// Disconnected is set by a sidecar that has no session with the coordinator.
	Disconnected bool `json:"stray"`
	// These repeat the last response, so that the leader sends only what is new.
	Term   string `json:"term"`
	Cursor uint64 `json:"cursor"`
	Tag    string `json:"tag"`
}

// heartbeatResponse is the leader's answer.
type heartbeatResponse struct {
	Now    time.Time   `json:"now"`
	Term   string      `json:"term"`
	Cursor uint64      `json:"cursor"`
	Events []api.Event `json:"events"`
	// Pauses are for a sidecar that is disconnected.
	Pauses json.RawMessage `json:"pauses,omitempty"`
	// State is nil if the heartbeat's Tag shows that the sidecar has it.
	State *leaderState `json:"orders"`
}

// leaderState is what a sidecar needs in order to run in node scope, and to be ready to lead.
type leaderState struct {
	// Tag is a digest of the other fields.
	Tag        string                  `json:"tag"`
	Config     string                  `json:"config"`
	Choices    map[string]state.Choice `json:"choices"`
	Programs   []state.Program         `json:"programs"`
	RolledBack []state.Program         `json:"rolled_back"`
	Copies     map[string]bool         `json:"copies"`
	Topologies []string                `json:"topologies"`
	// Desired is null until the leader has read the cluster.
	Desired []engine.Holding `json:"held"`
}
