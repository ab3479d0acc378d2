package engine

import "github.com/weir-sidecar/weir/instrumentation"

// Holder is an engine with knobs that stay as they are only while someone holds them, such as
// priorities. It restores them after a restart or drift, and lets go when its Run ends.
type Holder interface {
	// Hold replaces all that is held, and does not wait for the effect. Until its first call,
	// the engine must leave alone what it finds. It may be called from any goroutine.
	Hold(all []Holding)
}

// Capper is an engine that shares out the CPU of its host.
type Capper interface {
	// Cap is like Hold, for the targets of caps and weights alone. A host decides those by
	// itself too, so it may know them before the rest.
	Cap(all []Holding)
}

// Holding is what is held for one topology. Sidecars send it to each other as JSON.
type Holding struct {
	// Topology is the topology's ID.
	Topology string                   `json:"topology"`
	Name     string                   `json:"name"`
	Targets  []instrumentation.Target `json:"targets,omitempty"`
	// Timing is by component. It is kept by the executors that have a priority.
	Timing map[string]instrumentation.Timing `json:"timing,omitempty"`
	// Tasks holds, for each component that a width, an intake or a weight is of, the first task of
	// each executor and then the one after the last. Workers holds a first task of each worker that
	// has a cap or a weight. By these a host knows its own.
	Tasks   map[string][]int `json:"tasks,omitempty"`
	Workers map[string]int   `json:"workers,omitempty"`
	// Stateless is the entry's list. The keys of those stages may move, and a resubmit prepares them for that.
	Stateless []string `json:"stateless,omitempty"`
	// Profile asks for the cost of each tuple.
	Profile bool `json:"profile,omitempty"`
}
