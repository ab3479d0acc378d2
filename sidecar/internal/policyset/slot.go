package policyset

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// ErrStopped is for work that needs a loop which has not started, or has ended.
var ErrStopped = errors.New("the sidecar is not running")

// Loop is the control loop whose policies a slot holds.
type Loop interface {
	// Switch puts a set in force between two cycles, and calls activate at that moment. If subject is not
	// empty, it first stores that topology's choice, and fails if it cannot. It returns what [DigestsInUse] does.
	Switch(ctx context.Context, next *Set, subject string, activate func()) (inUse map[string]bool, _ error)
	// IsAlive reports whether a topology runs, and this loop is the one to refuse a change that breaks its choice.
	IsAlive(topology string) bool
	// PreviousPolicy returns what decided for a topology before its present policy.
	PreviousPolicy(ctx context.Context, topology string) (state.Selection, error)
}

// Slot holds the policies of one loop. Its methods may be called from any goroutine.
type Slot struct {
	Scope   plugins.Scope
	Library *Library

	manager *Manager
	loop    Loop
	current atomic.Pointer[Set]
	// refusedFiles holds, by the policy's name, why its new file is not in use.
	refusedFiles sync.Map
	catalog      Catalog
}

// NewSlot returns a slot with an empty set.
func (m *Manager) NewSlot(scope plugins.Scope, library *Library, loop Loop) *Slot {
	s := &Slot{Scope: scope, Library: library, manager: m, loop: loop}
	s.current.Store(&Set{})
	return s
}

// Current returns the set that is in force.
func (s *Slot) Current() *Set { return s.current.Load() }

// DescribeIdle returns what a policy that is not in use says of itself.
func (s *Slot) DescribeIdle(ctx context.Context, name string) Idle {
	return s.catalog.Describe(ctx, s.Library, s.Current().Config, name)
}

// RefusedFiles returns, by the policy's name, why its new file is not in use.
func (s *Slot) RefusedFiles() map[string]string {
	causes := map[string]string{}
	for name, cause := range s.refusedFiles.Range {
		causes[name.(string)] = cause.(string)
	}
	return causes
}

// suspendUnasked stops, on each host, the policies that only the leader asks.
// They were started only to check that this host could run them.
func (s *Slot) suspendUnasked(set *Set) {
	for _, r := range set.Runners() {
		if s.Scope == plugins.NodeScope && !r.HasScope(s.Scope) {
			r.Suspend()
		}
	}
}

// DigestsInUse returns the copies that run, or could be rolled back to.
func DigestsInUse(set *Set, records state.Records) map[string]bool {
	used := map[string]bool{}
	for _, r := range set.runners {
		used[r.Digest] = true
	}
	for _, program := range set.Installed {
		used[program.Digest] = true
	}
	for _, r := range records.Topologies {
		used[r.Policy.Digest], used[r.Previous.Digest] = true, true
	}
	return used
}
