package policyset

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/weir-sidecar/weir/sidecar/internal/control"
)

// PlanEdit turns the plan of the present set into that of the next. It may be called more than once.
type PlanEdit func(plan *Plan, present *Set) error

// Unworkable is for a policy or options that were asked for in good form, and do not work.
type Unworkable struct{ Cause error }

func (u Unworkable) Error() string { return u.Cause.Error() }
func (u Unworkable) Unwrap() error { return u.Cause }

// errOvertaken means that another swap has replaced the set from which this one was built.
var errOvertaken = errors.New("another change of the policies came first")

// Swap builds the next set beside the loop, and switches to it between two cycles.
// Until then the old one decides, and if any step fails it goes on doing so.
func (s *Slot) Swap(ctx context.Context, edit PlanEdit) (notes []string, err error) {
	return s.manager.Swap(ctx, []*Slot{s}, edit)
}

// Swap switches all of some slots, or none. Swaps do not wait for each other while they start or stop
// policies, since one may hang. A swap that is overtaken builds again, with the policies that it has started.
func (m *Manager) Swap(ctx context.Context, slots []*Slot, edit PlanEdit) (notes []string, err error) {
	var swaps []*pendingSwap
	for _, slot := range slots {
		swaps = append(swaps, &pendingSwap{slot: slot})
	}
	m.building.RLock()
	err = m.trySwap(ctx, swaps, edit)
	for errors.Is(err, errOvertaken) {
		err = m.trySwap(ctx, swaps, edit)
	}
	for _, swap := range swaps {
		swap.finish()
		notes = append(notes, swap.notes...)
	}
	m.building.RUnlock()
	if err != nil {
		return nil, err
	}
	last := swaps[len(swaps)-1]
	m.pruneCopies(last.slot, last.next)
	return slices.Compact(notes), nil
}

func (m *Manager) trySwap(ctx context.Context, swaps []*pendingSwap, edit PlanEdit) error {
	for _, swap := range swaps {
		if err := swap.build(ctx, edit); err != nil {
			return err
		}
	}
	return m.commit(ctx, swaps)
}

// pendingSwap is one slot's way from one set to the next.
type pendingSwap struct {
	slot      *Slot
	old, next *Set
	plan      Plan
	notes     []string
	// tried is set once a plan was made, and switched once the loop runs it.
	tried, switched bool
}

func (p *pendingSwap) build(ctx context.Context, edit PlanEdit) (err error) {
	library, old := p.slot.Library, p.slot.Current()
	if old.IsEmpty() {
		return ErrStopped
	}
	p.plan = Plan{Config: old.Config, Choices: maps.Clone(old.Choices), Alive: p.slot.loop.IsAlive}
	if err := edit(&p.plan, old); err != nil {
		return err
	}
	spare := p.next.Without(p.old)
	p.old, p.plan.Spare, p.tried = old, spare, true
	p.next, err = library.Build(ctx, old, p.plan)
	if err == nil {
		spare.Discard(p.next)
		p.notes, err = library.HandOver(ctx, old, p.next)
	} else {
		spare.Discard(&Set{})
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() == nil && len(old.Without(p.slot.Current()).runners) > 0:
		// It may have asked a policy that another swap was retiring.
		return errOvertaken
	}
	return Unworkable{err}
}

// commit does all that can fail before it switches the first loop.
func (m *Manager) commit(ctx context.Context, swaps []*pendingSwap) error {
	m.switching.Lock()
	defer m.switching.Unlock()
	if slices.ContainsFunc(swaps, func(p *pendingSwap) bool { return p.slot.Current() != p.old }) {
		return errOvertaken
	}
	commitOthers, err := m.prepare(&swaps[0].plan.Config)
	if err != nil {
		return err
	}
	for i, p := range swaps {
		inUse, err := p.slot.loop.Switch(ctx, p.next, p.plan.Subject, func() {
			p.slot.current.Store(p.next)
			commitOthers()
		})
		if errors.Is(err, ErrStopped) && i < len(swaps)-1 {
			// That loop has stopped leading.
			continue
		}
		if err != nil {
			return err
		}
		p.switched, ctx = true, context.WithoutCancel(ctx)
		m.noteCopies(p.slot.Scope, inUse)
	}
	return nil
}

// finish stops the policies of the set that has lost.
func (p *pendingSwap) finish() {
	event := control.Event{Kind: control.SwapEvent, Severity: control.Routine}
	switch {
	case p.switched:
		event.Reason = "done"
		p.slot.Library.env.Events.Publish(event)
		p.slot.Library.Retire(p.old, p.next)
		p.slot.suspendUnasked(p.next)
	case p.tried:
		event.Reason = "failed"
		p.slot.Library.env.Events.Publish(event)
		p.next.Without(p.old).Discard(&Set{})
	}
}
