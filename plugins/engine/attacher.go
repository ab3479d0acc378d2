package engine

import "github.com/weir-sidecar/weir/instrumentation"

// Probe is 1 for a topology whose workers are to run the probe, and else 0. It restarts them, and is
// the only target of its change. Only an operator turns it, so no topology lists it among its knobs.
const Probe instrumentation.Knob = "probe"

// Attacher is an engine whose Apply takes the knob [Probe].
type Attacher interface {
	// Attachment answers as of the latest Observe, by the topology's ID.
	Attachment(topology string) Attachment
}

// Attachment is what a topology's stored settings say of the probe. Its workers follow when they restart.
type Attachment struct {
	Attached bool
	// Obstacle, if not empty, says in a clause why that cannot be changed.
	Obstacle string
}
