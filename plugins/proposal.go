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
