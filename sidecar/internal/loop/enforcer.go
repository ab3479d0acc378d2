package loop

import (
	"maps"
	"slices"
	"sync"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// Enforcer keeps an engine told of the desired state, less what is paused.
// Its methods may be called from any goroutine.
type Enforcer struct {
	engine engine.Engine
	// local is set in node scope, where most of the desired state comes from the leader.
	local  bool
	pauses func() state.Pauses

	mu sync.Mutex
	// whole is the desired state of whole topologies. It is nil until it is known.
	whole []engine.Holding
	// host has what a loop of node scope has decided itself.
	host []engine.Holding
}

// Desired returns the desired state of whole topologies, or nil if that is not known yet.
func (e *Enforcer) Desired() []engine.Holding {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.whole
}

// Set takes the desired state of whole topologies.
func (e *Enforcer) Set(desired []engine.Holding) { e.update(func() { e.whole = desired }) }

// ExpireLeases drops the leased targets of whole topologies, when nobody is left to renew them.
func (e *Enforcer) ExpireLeases() {
	e.update(func() {
		e.whole = slices.Clone(e.whole)
		for i := range e.whole {
			e.whole[i].Targets = targets.Without(e.whole[i].Targets, targets.IsLeased)
		}
	})
}

// Refresh applies the latest pauses.
func (e *Enforcer) Refresh() { e.update(func() {}) }

// setOwn takes what this enforcer's own loop has decided.
func (e *Enforcer) setOwn(desired []engine.Holding) {
	if e.local {
		e.update(func() { e.host = desired })
	} else {
		e.Set(desired)
	}
}

func (e *Enforcer) expireOwnLeases() {
	if e.local {
		e.setOwn(nil)
	} else {
		e.ExpireLeases()
	}
}

func (e *Enforcer) update(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
	pauses := e.pauses()
	if capper, caps := e.engine.(engine.Capper); caps {
		capper.Cap(nodeLocalPart(slices.Concat(e.whole, e.host), pauses))
	}
	holder, holds := e.engine.(engine.Holder)
	// Before the desired state is known, an empty one would take placements away. A host holds none.
	if holds && (e.whole != nil || e.local && pauses.All) {
		holder.Hold(unpaused(e.whole, pauses))
	}
}

// unpaused leaves a paused topology only the targets whose withdrawal would restart workers.
func unpaused(desired []engine.Holding, pauses state.Pauses) []engine.Holding {
	restarts := func(t instrumentation.Target) bool {
		return t.Knob.Spec().Disruption.Restarts()
	}
	desired = slices.Clone(desired)
	for i, h := range desired {
		if pauses.Covers(h.Name) {
			desired[i].Targets = targets.Only(h.Targets, restarts)
		}
	}
	return desired
}

// nodeLocalPart joins, for each topology, the targets that a host applies by itself.
func nodeLocalPart(desired []engine.Holding, pauses state.Pauses) (list []engine.Holding) {
	isNodeLocal := func(t instrumentation.Target) bool { return t.Knob.Spec().NodeLocal }
	index := map[string]int{}
	for _, h := range desired {
		if pauses.Covers(h.Name) || !slices.ContainsFunc(h.Targets, isNodeLocal) {
			continue
		}
		if _, listed := index[h.Topology]; !listed {
			index[h.Topology] = len(list)
			list = append(list, engine.Holding{
				Topology: h.Topology, Name: h.Name, Tasks: map[string][]int{}, Workers: map[string]int{},
			})
		}
		joined := &list[index[h.Topology]]
		joined.Targets = append(joined.Targets, targets.Only(h.Targets, isNodeLocal)...)
		maps.Copy(joined.Tasks, h.Tasks)
		maps.Copy(joined.Workers, h.Workers)
	}
	return list
}
