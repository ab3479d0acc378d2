package policyset

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// Manager starts, swaps and stops the policies of all loops of one process. Set its fields before its first use.
type Manager struct {
	// Scopes are those of the loops that share the folder of copies, in this process or after a failover.
	Scopes []plugins.Scope

	// These two are taken in this order. building is shared by the swaps that are under way.
	building sync.RWMutex
	// switching is held while a set is put in force, and guards the rest.
	switching sync.Mutex
	// prepareOthers is set by SetPrepare.
	prepareOthers func(*config.Config) (commit func(), err error)
	// copies are the digests that each scope still needs, or nil where that is not known.
	copies map[plugins.Scope]map[string]bool
}

// Start gives a slot its first set, by the configuration and the stored choices. activate puts that
// in force in a loop that is not running yet, and returns the digests that it needs.
func (m *Manager) Start(
	ctx context.Context, slot *Slot, c config.Config, records state.Records, activate func(*Set) map[string]bool,
) error {
	m.switching.Lock()
	defer m.switching.Unlock()
	plan := Plan{Config: c, Choices: map[string]state.Choice{}, Last: map[string]state.Selection{}}
	for name, r := range records.Topologies {
		plan.Choices[name], plan.Last[name] = r.Choice, r.Policy
	}
	first, err := slot.Library.Build(ctx, slot.Current(), plan)
	if err != nil {
		return err
	}
	notes, err := slot.Library.HandOver(ctx, slot.Current(), first)
	if err != nil {
		notes = append(notes, fmt.Sprintf("A policy will start afresh: %v.", err))
	}
	for _, note := range notes {
		slot.Library.env.Log.Info(note)
	}
	slot.current.Store(first)
	m.noteCopies(slot.Scope, activate(first))
	slot.suspendUnasked(first)
	return nil
}

// Stop waits for the swaps that are under way, ends a slot's policies, and keeps what they have learned.
func (m *Manager) Stop(slot *Slot) {
	m.building.Lock()
	defer m.building.Unlock()
	m.switching.Lock()
	defer m.switching.Unlock()
	slot.Library.Retire(slot.Current(), &Set{})
}

// Refresh waits until a slot's policies have started, and then prepares and commits its present configuration again.
func (m *Manager) Refresh(slot *Slot) (*Set, error) {
	m.switching.Lock()
	defer m.switching.Unlock()
	set := slot.Current()
	if set.IsEmpty() {
		return nil, ErrStopped
	}
	// A fault here comes up again in the swap that follows.
	if commit, err := m.prepare(&set.Config); err == nil {
		commit()
	}
	return set, nil
}

// SetPrepare gives a function that readies whatever else changes with the configuration.
// It may refuse a swap, and commit is called as that takes effect.
func (m *Manager) SetPrepare(prepare func(*config.Config) (commit func(), err error)) {
	m.switching.Lock()
	defer m.switching.Unlock()
	m.prepareOthers = prepare
}

func (m *Manager) prepare(c *config.Config) (commit func(), err error) {
	if m.prepareOthers == nil {
		return func() {}, nil
	}
	return m.prepareOthers(c)
}

// KeepCopies notes the digests that the loop of a scope needs, when it runs in another process.
func (m *Manager) KeepCopies(scope plugins.Scope, digests map[string]bool) {
	m.switching.Lock()
	defer m.switching.Unlock()
	m.noteCopies(scope, digests)
}

func (m *Manager) noteCopies(scope plugins.Scope, digests map[string]bool) {
	if m.copies == nil {
		m.copies = map[plugins.Scope]map[string]bool{}
	}
	m.copies[scope] = digests
}

// pruneCopies removes the copies that nothing needs once a slot has a set. It leaves that to
// any swap that has come since, which may need a new one.
func (m *Manager) pruneCopies(slot *Slot, set *Set) {
	if !m.building.TryLock() {
		return
	}
	defer m.building.Unlock()
	m.switching.Lock()
	defer m.switching.Unlock()
	if slot.Current() != set {
		return
	}
	inUse := map[string]bool{}
	for _, scope := range m.Scopes {
		if m.copies[scope] == nil {
			return
		}
		maps.Copy(inUse, m.copies[scope])
	}
	slot.Library.Prune(inUse)
}
