package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
)

// Capable is an engine that declares its knobs. One that does not is taken to have all.
type Capable interface {
	// Capabilities connects to nothing, and always gives the same answer.
	Capabilities() Capabilities
}

// Capabilities are what an engine can do at best. A topology may offer less.
type Capabilities struct {
	// Name is how a sentence calls the engine. The zero value has all knobs.
	Name  string
	Knobs []instrumentation.Knob
	// Reasons may say, in a clause, why a knob is not among them.
	Reasons map[instrumentation.Knob]string
	// UpdatesDeactivate is set if a resize deactivates the topology, and may leave it so.
	// The sidecar then activates it again, by the knob [instrumentation.Active].
	UpdatesDeactivate bool
	Timeouts          Timeouts

	// The sidecar decides by these two, and so does a replay. They must depend on nothing but their arguments.

	// Fit says what a topology would take once some targets are in force. Nil stands for no limit and no rule.
	Fit func(*instrumentation.Topology, []instrumentation.Node, []instrumentation.Target) Fit
	// Progress says how far a change has got. Nil stands for [ProgressByUptime].
	Progress func(*instrumentation.Topology, PendingChange) Progress
}

// WithDefaults fills in the timeouts and the functions that are not set.
func (c Capabilities) WithDefaults() Capabilities {
	c.Timeouts = c.Timeouts.withDefaults()
	if c.Fit == nil {
		c.Fit = func(*instrumentation.Topology, []instrumentation.Node, []instrumentation.Target) Fit { return Fit{} }
	}
	if c.Progress == nil {
		c.Progress = ProgressByUptime
	}
	return c
}

// Require returns nil if the engine has the knob, and else why not.
func (c Capabilities) Require(knob instrumentation.Knob) error {
	switch {
	case c.Name == "" || slices.Contains(c.Knobs, knob):
		return nil
	case c.Reasons[knob] != "":
		return fmt.Errorf("%s has no knob %.40q: %s", c.Name, knob, c.Reasons[knob])
	}
	return fmt.Errorf("%s has no knob %.40q", c.Name, knob)
}

// CapabilitiesOf returns what an engine declares, if anything.
func CapabilitiesOf(e Engine) Capabilities {
	if capable, declares := e.(Capable); declares {
		return capable.Capabilities()
	}
	return Capabilities{}
}

// Examiner is an engine that can check how its cluster is set up for Weir.
type Examiner interface {
	// Examine changes nothing.
	Examine(ctx context.Context) []Check
}

// Check is one result of that.
type Check struct {
	// Name is a stable code, and Topology is empty for a check of the whole cluster.
	Name     string `json:"name"`
	Topology string `json:"topology,omitempty"`
	Grade    Grade  `json:"grade"`
	Text     string `json:"text"`
	Remedy   string `json:"remedy,omitempty"`
}

// Grade is how a check came out.
type Grade string

// With a Warning Weir works, but less well than it could.
const (
	Passed  Grade = "passed"
	Warning Grade = "warning"
	Failed  Grade = "failed"
)
