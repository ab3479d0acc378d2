package policyset

import (
	"context"
	"fmt"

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
	// notes tell the caller what else the choice does.
	notes []string
}

// Choose changes a topology's policies or its goal, as through the API.
func (s *Slot) Choose(ctx context.Context, topology string, choose Chooser) ([]string, error) {
	var present Present
	notes, err := s.Swap(ctx, func(plan *Plan, set *Set) (err error) {
		entry, managed := plan.Config.For(topology)
		if !managed {
			return invalidChoice("no entry of the configuration matches %s, so it is only watched", topology)
		}
		plan.Subject = topology
		present = Present{slot: s, plan: plan, set: set, entry: entry, assignment: set.For(topology, entry)}
		present.choice = plan.Choices[topology].Remembering(entry, present.assignment.Main.Selection)
		for _, shadow := range present.assignment.Shadows {
			present.choice = present.choice.Remembering(entry, shadow.Selection)
		}
		plan.Choices[topology], err = choose(ctx, &present)
		return err
	})
	if err != nil {
		return nil, err
	}
	return append(present.notes, notes...), nil
}

// Request names a policy. Options replace all that it had. Without any it keeps those that it
// last had for the topology, unless Reset asks for the entry's, or else its defaults.
type Request struct {
	Policy  string
	Options instrumentation.Options
	Reset   bool
}

func (p *Present) selection(r Request) state.Selection {
	if len(r.Options) > 0 {
		return ByName(r.Policy, r.Options)
	}
	if last, differs := p.choice.Options[r.Policy]; differs && !r.Reset {
		return ByName(r.Policy, last)
	}
	return ByName(r.Policy, p.entry.OptionsOf(r.Policy))
}

// otherShadows returns all but a policy, and whether that is one.
func (p *Present) otherShadows(policy string) (others []state.Selection, isShadow bool) {
	for _, shadow := range p.assignment.Shadows {
		if shadow.Name != policy {
			others = append(others, ByName(shadow.Name, shadow.Options))
		}
	}
	return others, len(others) < len(p.assignment.Shadows)
}

// promote takes a policy that is about to decide off the list of shadows, so that no later swap brings it back.
func (p *Present) promote(policy string) {
	if others, isShadow := p.otherShadows(policy); isShadow {
		p.choice = p.choice.WithShadows(p.entry, others)
		p.notes = append(p.notes, policy+" is no longer a shadow.")
	}
}

// SetPolicy chooses the main policy.
func SetPolicy(r Request) Chooser {
	return func(_ context.Context, p *Present) (state.Choice, error) {
		selection, pinned := p.selection(r), p.choice.Policy
		if pinned != nil && pinned.Digest != "" && pinned.Name == r.Policy && len(r.Options) > 0 {
			// New options do not bring back the file that a rollback turned away from.
			selection.Program = pinned.Program
			return p.choice.WithPolicy(p.entry, selection, p.choice.Displaced), nil
		}
		p.plan.Refresh = []string{r.Policy}
		p.promote(r.Policy)
		if selection.Equal(ByName(p.entry.Policy, p.entry.Options)) {
			p.choice.Policy = nil
			return p.choice, nil
		}
		return p.choice.WithPolicy(p.entry, selection, ""), nil
	}
}

// SetShadow adds a shadow, or gives it other options, or removes it.
func SetShadow(r Request, remove bool) Chooser {
	return func(_ context.Context, p *Present) (state.Choice, error) {
		shadows, isShadow := p.otherShadows(r.Policy)
		switch topology := p.plan.Subject; {
		case remove && !isShadow:
			return p.choice, invalidChoice("%.200q is not a shadow of %s", r.Policy, topology)
		case remove:
		case p.assignment.Decides(r.Policy):
			return p.choice, invalidChoice("%s is the policy of %s, and cannot be its shadow too", r.Policy, topology)
		case len(shadows) >= maxShadows:
			return p.choice, invalidChoice("a topology may have %d shadows", maxShadows)
		default:
			p.plan.Refresh = []string{r.Policy}
			shadows = append(shadows, p.selection(r))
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
	p.promote(previous.Name)
	return p.choice.WithPolicy(p.entry, previous, displaced.Digest), nil
}

// SetGoal chooses a goal, or with nil goes back to the entry's.
func SetGoal(goal *config.Goal) Chooser {
	return func(_ context.Context, p *Present) (state.Choice, error) {
		return p.choice.WithGoal(p.entry, goal), nil
	}
}
