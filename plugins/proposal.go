package plugins

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// Proposal is a policy's answer for one topology.
type Proposal struct {
	// Topology is the topology's ID.
	Topology string
	// Targets are applied together, in one restart if any needs one.
	Targets []instrumentation.Target
	// Kind defaults to Corrective.
	Kind   Kind
	Expect Effect
	Reason Reason
	// Text is the reason as a sentence, with the numbers.
	Text string
	// Findings explain the answer component by component.
	Findings []Finding
	// Outlook says what would change the answer, if the policy can tell.
	Outlook string
	// Chain is the reasoning, from the readings to the answer. The sidecar keeps 32 steps.
	Chain []Step
	// Details is a JSON object of the policy's own, of up to 1 MB, which the status shows. When that of a
	// [Trial] changes, the policy's state is stored before anything is done.
	Details json.RawMessage
}

// Step is one link of a policy's reasoning.
type Step struct {
	// Kind is such as "symptom", "diagnosis" or "action", and Name says which one.
	Kind, Name string
	// Component is empty for a step about the whole topology.
	Component string
	Text      string
}

// Hold returns a proposal to change nothing.
func Hold(topology string, reason Reason, format string, args ...any) Proposal {
	return Proposal{Topology: topology, Reason: reason, Text: fmt.Sprintf(format, args...)}
}

// Kind says how a change should be judged afterwards.
type Kind string

const (
	// Corrective changes answer what is measured now.
	Corrective Kind = "corrective"
	// Anticipatory changes prepare for load that has not come yet, so growth need show no gain.
	// Every rule of the guard holds for them too.
	Anticipatory Kind = "anticipatory"
	// Trial changes are made to learn, and may well be worse. They need the operator's consent,
	// in limits.trials_per_day.
	Trial Kind = "trial"
)

// Effect is what a policy expects once its targets are in force.
type Effect struct {
	// Throughput is over all spouts.
	Throughput instrumentation.Maybe[float64]
	// Latency is the 99th percentile.
	Latency instrumentation.Maybe[time.Duration]
}

// Finding is what a policy concluded about one component.
type Finding struct {
	Component string
	// Executors is the size that it should have.
	Executors int
	Reason    Reason
	Text      string
}

// Reason is a stable code in lower_snake_case. Policies may add their own.
type Reason string

// The reasons that all policies and the sidecar share.
const (
	// Steady means that the sizes fit the load.
	Steady Reason = "steady"
	// NoData means that readings are missing, so nothing can be concluded.
	NoData Reason = "no_data"
	// Unmeasurable means that the work happens where it cannot be timed.
	Unmeasurable     Reason = "unmeasurable"
	Underprovisioned Reason = "underprovisioned"
	Overprovisioned  Reason = "overprovisioned"
	// TaskCeiling means that a component needs more executors than it has tasks.
	TaskCeiling Reason = "task_ceiling"
	// DataSkew means that one task alone gets more than an executor can do.
	DataSkew Reason = "data_skew"
	// UnevenLoad means that a stage's grouping saturates some executors while others have room.
	UnevenLoad Reason = "uneven_load"
	// SlowInstance means that one executor is slower than its peers.
	SlowInstance Reason = "slow_instance"
	// ExternalLimit means that a system outside the topology sets the pace.
	ExternalLimit Reason = "external_limit"
	// Throttled means that a CPU cap sets the pace.
	Throttled Reason = "throttled"
	// MemoryPressure means that garbage collection sets the pace, which more threads would not mend.
	MemoryPressure Reason = "memory_pressure"
	// RestartBudget means that the day's restarts are used up.
	RestartBudget Reason = "restart_budget"
)
