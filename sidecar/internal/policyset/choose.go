package policyset

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

const maxShadows = 8

// InvalidChoice is a choice that makes no sense for a topology.
type InvalidChoice string

func (e InvalidChoice) Error() string { return string(e) }

func invalidChoice(format string, args ...any) error {
	return InvalidChoice(fmt.Sprintf(format, args...))
}

// Chooser returns a topology's next choice.
type Chooser func(context.Context, *Present) (state.Choice, error)

// Present is what a topology has before a choice.
type Present struct {
	slot       *Slot
	plan       *Plan
	set        *Set
	entry      config.Topology
	assignment control.Assignment
	choice     state.Choice
}

// Choose changes a topology's policies or its goal, as through the API.
func (s *Slot) Choose(ctx context.Context, topology string, choose Chooser) (notes []string, err error) {
	return s.Swap(ctx, func(plan *Plan, set *Set) (err error) {
		entry, managed := plan.Config.For(topology)
		if !managed {
			return invalidChoice("no entry of the configuration matches %s, so it is only watched", topology)
		}
		plan.Subject = topology
		present := &Present{s, plan, set, entry, set.For(topology, entry), plan.Choices[topology]}
		plan.Choices[topology], err = choose(ctx, present)
		return err
	})
}

func (p *Present) shadow(policy string) *control.Binding {
	if i := slices.IndexFunc(p.assignment.Shadows, func(b control.Binding) bool { return b.Name == policy }); i >= 0 {
		return &p.assignment.Shadows[i]
	}
	return nil
}

// SetPolicy chooses the main policy. Without options, it goes on as it ran in the shadow, or as the file has it.
func SetPolicy(policy string, options instrumentation.Options) Chooser {
	return func(_ context.Context, p *Present) (state.Choice, error) {
		selection, pinned := ByName(policy, options), p.choice.Policy
		if pinned != nil && pinned.Digest != "" && pinned.Name == policy && len(options) > 0 {
			// New options do not bring back the file that a rollback turned away from.
			selection.Program = pinned.Program
			return p.choice.WithPolicy(p.entry, selection, p.choice.Displaced), nil
		}
		p.plan.Refresh = []string{policy}
		switch shadow := p.shadow(policy); {
		case len(options) > 0:
		case shadow != nil:
			selection.Options = shadow.Options
		case policy == p.entry.Policy:
			p.choice.Policy = nil
			return p.choice, nil
		}
		return p.choice.WithPolicy(p.entry, selection, ""), nil
	}
}

// SetShadow adds a shadow, or gives it other options, or removes it.
func SetShadow(policy string, options instrumentation.Options, remove bool) Chooser {
	return func(_ context.Context, p *Present) (state.Choice, error) {
		var shadows []state.Selection
		for _, other := range p.assignment.Shadows {
			if other.Name != policy {
				shadows = append(shadows, ByName(other.Name, other.Options))
			}
		}
		switch topology := p.plan.Subject; {
		case remove && p.shadow(policy) == nil:
			return p.choice, invalidChoice("%.200q is not a shadow of %s", policy, topology)
		case remove:
		case p.assignment.Decides(policy):
			return p.choice, invalidChoice("%s is the policy of %s, and cannot be its shadow too", policy, topology)
		case len(shadows) >= maxShadows:
			return p.choice, invalidChoice("a topology may have %d shadows", maxShadows)
		default:
			p.plan.Refresh = []string{policy}
			shadows = append(shadows, ByName(policy, options))
		}
		return p.choice.WithShadows(p.entry, shadows), nil
	}
}

// RollBack is the chooser that goes back to the previous policy, file and options.
func RollBack(ctx context.Context, p *Present) (state.Choice, error) {
	previous, err := p.slot.loop.PreviousPolicy(ctx, p.plan.Subject)
	if err != nil {
		return p.choice, err
	}
	if previous.Name == "" {
		return p.choice, invalidChoice("%s has had no other policy to go back to", p.plan.Subject)
	}
	displaced, inUse := p.set.Installed[previous.Name]
	if !inUse {
		// A file that is gone or unusable displaces nothing.
		displaced, _ = p.slot.Library.Install(p.plan.Config.PluginDir, previous.Name)
	}
	return p.choice.WithPolicy(p.entry, previous, displaced.Digest), nil
}

// SetGoal chooses a goal, or with nil goes back to the entry's.
func SetGoal(goal *config.Goal) Chooser {
	return func(_ context.Context, p *Present) (state.Choice, error) {
		return p.choice.WithGoal(p.entry, goal), nil
	}
}
