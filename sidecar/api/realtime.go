package api

import (
	"context"

	"github.com/weir-sidecar/weir/instrumentation"
)

// ProfilePath answers POST.
const ProfilePath = "/v1/profile"

// Realtime sets what the analysis promises beside what is measured.
type Realtime struct {
	// Bound is the longest response by the analysis. It is null unless the topology is admitted.
	Bound    instrumentation.Maybe[float64] `json:"bound_ms"`
	Deadline instrumentation.Maybe[float64] `json:"deadline_ms"`
	// Longest is of the latest cycle, as the topology's percentiles are.
	Longest instrumentation.Maybe[float64] `json:"max_ms"`
	// These count since the workers started. Releases are the spouts'.
	Releases int64    `json:"releases"`
	Misses   int64    `json:"misses"`
	Threads  []Thread `json:"threads"`
}

// Thread is an executor, or the threads that carry a worker's tuples.
type Thread struct {
	// Name is COMPONENT#FIRST_TASK, or "network".
	Name   string `json:"name"`
	Worker string `json:"worker"`
	// Granted is the priority that Weir holds, or 0.
	Granted int `json:"granted"`
	// The next four are what the kernel has in force. Class is normal, nice, fifo or deadline, or
	// empty if that is unknown. Cause says why it is less than was granted.
	Class    instrumentation.SchedulingClass `json:"class"`
	Priority int                             `json:"priority"`
	CPU      instrumentation.Maybe[int]      `json:"cpu"`
	Cause    string                          `json:"cause,omitempty"`
	Woken    bool                            `json:"woken"`
	Overruns int64                           `json:"overruns"`
	Early    int64                           `json:"early"`
	Misses   int64                           `json:"misses"`
}

// AskProfile has each tuple of a topology timed, for half a minute from now.
type AskProfile struct {
	Topology string `json:"topology"`
	// Afresh drops what was measured so far.
	Afresh bool `json:"afresh,omitempty"`
}

// Profile is what has been measured since profiling began.
type Profile struct {
	Topology string `json:"topology"`
	// Seconds is the least that any executor was measured for.
	Seconds    float64            `json:"seconds"`
	Components []ComponentProfile `json:"components"`
	Nodes      []ProfiledNode     `json:"nodes"`
}

// ComponentProfile is one spout or bolt.
type ComponentProfile struct {
	Name      string               `json:"name"`
	Role      instrumentation.Role `json:"role"`
	Executors int                  `json:"executors"`
	Inputs    []string             `json:"inputs"`
	// Rate is that of its busiest executor.
	Rate float64 `json:"rate"`
	// Costs counts its tuples by their CPU time, in nanoseconds.
	Costs instrumentation.Histogram `json:"costs"`
}

// ProfiledNode is a host.
type ProfiledNode struct {
	Name   string                     `json:"name"`
	Cores  instrumentation.Maybe[int] `json:"cores"`
	Labels map[string]string          `json:"labels,omitempty"`
}

// Profile begins or prolongs profiling.
func (c Client) Profile(ctx context.Context, request AskProfile) (Profile, error) {
	return call[Profile](ctx, c, loopTimeout, ProfilePath, request)
}
