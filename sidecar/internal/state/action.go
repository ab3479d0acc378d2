package state

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// Author is who wants a change, or made it.
type Author string

const (
	// Policy is bound by every rule.
	Policy Author = "policy"
	// Operator is spared the rules that only doubt the need for a change.
	Operator Author = "operator"
	// Undo turns back a policy's action that did not help. It obeys freezes and the budget.
	Undo Author = "undo"
	// Revert is a rollback of an action that did harm. Only a pause stops it.
	Revert Author = "revert"
	// Outsider is whoever changed a topology without Weir.
	Outsider Author = "outside"
)

// The outcomes of an action, besides those that a snapshot shows. The first five are of a pending one.
const (
	Draining       engine.Outcome = "draining"
	Intended       engine.Outcome = "intended"
	Accepted       engine.Outcome = "accepted"
	OutcomeUnknown engine.Outcome = "outcome_unknown"
	Held           engine.Outcome = "held"

	Refused      engine.Outcome = "refused"
	Withdrawn    engine.Outcome = "withdrawn"
	Superseded   engine.Outcome = "superseded"
	TopologyGone engine.Outcome = "topology_gone"
	Adopted      engine.Outcome = "adopted"
	CrashLoop    engine.Outcome = "crash_loop"
	Unscheduled  engine.Outcome = "unscheduled"
	ChildFailed  engine.Outcome = "child_failed"
)

// maxText bounds each text that a policy or an engine can put into the journal.
const maxText = 2000

// Action is a change, from the intent to the verdict.
type Action struct {
	// Number rises with each action of any subject.
	Number uint64 `json:"number"`
	// Deployment is the ID of its topology. It is empty for an action on
	// a node, which has Children in place of Targets.
	Deployment string  `json:"deployment"`
	Children   []Child `json:"children,omitempty"`
	// Parent is the number of the action of which this one is a child.
	Parent uint64 `json:"parent,omitempty"`

	At      time.Time                `json:"at"`
	By      Author                   `json:"by"`
	Policy  string                   `json:"policy,omitempty"`
	Kind    plugins.Kind             `json:"kind"`
	Reason  plugins.Reason           `json:"reason"`
	Text    string                   `json:"text"`
	Targets []instrumentation.Target `json:"targets"`
	Drain   time.Duration            `json:"drain"`
	Chain   []Step                   `json:"chain,omitempty"`

	ExpectedThroughput instrumentation.Maybe[float64]       `json:"expected_throughput"`
	ExpectedLatency    instrumentation.Maybe[time.Duration] `json:"expected_latency"`
	Before             *health.Sample                       `json:"before,omitempty"`

	// Accepted is set once the engine has said so. Until then it may never have been sent.
	Accepted    bool                                 `json:"accepted"`
	Result      instrumentation.Result               `json:"result"`
	Outcome     engine.Outcome                       `json:"outcome"`
	OutcomeText string                               `json:"outcome_text"`
	Pause       instrumentation.Maybe[time.Duration] `json:"pause"`
	Verdict     plugins.Reason                       `json:"verdict,omitempty"`
	VerdictText string                               `json:"verdict_text,omitempty"`

	// encoded is its JSON as of encodedAt.
	encoded   []byte
	encodedAt Revision
}

// Child is the part of an action on a node that falls to one topology.
type Child struct {
	Topology string                   `json:"topology"`
	Targets  []instrumentation.Target `json:"targets"`
}

// Step is one link of a policy's reasoning.
type Step struct {
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Component string `json:"component,omitempty"`
	Text      string `json:"text"`
}

// Revision differs whenever an action has changed, which it does only with its outcome or its verdict.
type Revision struct {
	number      uint64
	outcome     engine.Outcome
	outcomeText string
	verdict     plugins.Reason
}

// Revision lets a caller keep what it derives from an action.
func (a *Action) Revision() Revision { return Revision{a.Number, a.Outcome, a.OutcomeText, a.Verdict} }

// Encode returns the action's JSON, which is worked out once for each revision. The caller must not change it.
func (a *Action) Encode() ([]byte, error) {
	if a.encoded != nil && a.encodedAt == a.Revision() {
		return a.encoded, nil
	}
	data, err := json.Marshal(a)
	a.encoded, a.encodedAt = data, a.Revision()
	return data, err
}

// Restarts reports whether its targets are of a kind that restarts workers.
func (a *Action) Restarts() bool { return targets.Disruption(a.Targets).Restarts() }

// TouchesWorkers reports whether it restarts, adds or removes workers.
func (a *Action) TouchesWorkers() bool {
	return targets.Disruption(a.Targets) != instrumentation.RestartsNothing
}

// Finish ends the action.
func (a *Action) Finish(result instrumentation.Result, outcome engine.Outcome, text string) {
	a.Result, a.Outcome, a.OutcomeText = result, outcome, Shorten(text)
}

// Shorten cuts a text to what the journal keeps.
func Shorten(text string) string { return clip(text, maxText) }

func clip(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}

// StepsOf cuts a policy's reasoning to what the journal keeps: the last steps, which are the ones that conclude.
func StepsOf(chain []plugins.Step) (steps []Step) {
	const maxSteps, maxName, maxStepText = 32, 100, 400
	for _, s := range chain[max(0, len(chain)-maxSteps):] {
		steps = append(steps, Step{
			Kind: clip(s.Kind, maxName), Name: clip(s.Name, maxName),
			Component: clip(s.Component, maxName), Text: clip(s.Text, maxStepText),
		})
	}
	return steps
}
