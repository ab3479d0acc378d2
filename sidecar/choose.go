package sidecar

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/roster"
)

// choosing is a topology whose policies are about to be changed through the API.
type choosing struct {
	plan   *roster.Plan
	lineup *roster.Lineup
	entry  config.Topology
	cast   roster.Cast
	choice roster.Choice
}

func (s *Sidecar) choose(ctx context.Context, c caller, name string, pick func(choosing) (roster.Choice, error)) (api.Swapped, error) {
	if err := s.checkKnown(c, name, slices.Collect(maps.Keys(s.lineup.Load().Choices))); err != nil {
		return api.Swapped{}, err
	}
	notes, err := s.swap(ctx, func(plan *roster.Plan, lineup *roster.Lineup) (err error) {
		entry, managed := plan.Config.For(name)
		if !managed {
			return badRequest("no entry of the configuration matches %s, so it is only watched", name)
		}
		plan.Subject = name
		plan.Choices[name], err = pick(choosing{plan, lineup, entry, lineup.For(name, entry), plan.Choices[name]})
		return err
	})
	if _, failed := errors.AsType[unworkable](err); failed && c.tenant != "" {
		// Anything else may be about another's topology.
		if own, ok := errors.AsType[roster.ChoiceError](err); !ok || own.Topology != name {
			s.log.Warn("a tenant's choice of policy failed", "tenant", c.tenant, "cause", err)
			err = unworkable{errors.New("that policy cannot be started just now; the operator's log says why")}
		}
	}
	if err != nil {
		return api.Swapped{}, err
	}
	lineup := s.lineup.Load()
	entry, _ := lineup.Config.For(name)
	cast := lineup.For(name, entry)
	answer := api.Swapped{Topology: name, Policy: cast.Name, SHA256: cast.Digest, Options: map[string]any{}, Shadows: []string{}, Notes: append([]string{}, notes...)}
	if cast.Runner != nil {
		answer.Version, answer.Options = cast.Runner.Description.Version, cast.Complete
	}
	for _, shadow := range cast.Shadows {
		answer.Shadows = append(answer.Shadows, shadow.Name)
	}
	return answer, nil
}

func (s *Sidecar) setPolicy(ctx context.Context, c caller, request api.SetPolicy) (api.Swapped, error) {
	return s.choose(ctx, c, request.Topology, func(now choosing) (roster.Choice, error) {
		now.plan.Refresh = []string{request.Policy}
		selection := roster.Selection{Program: roster.Program{Name: request.Policy}, Options: request.Options}
		if pinned := now.choice.Policy; pinned != nil && pinned.Digest != "" && pinned.Name == request.Policy && len(request.Options) > 0 {
			// New options do not bring back the file that a rollback turned away from.
			selection.Program, now.plan.Refresh = pinned.Program, nil
			return now.choice.WithPolicy(now.entry, selection, now.choice.Displaced), nil
		}
		// Without options, a policy goes on as the file has it, or as it ran in the shadow.
		if i := now.shadow(request.Policy); len(request.Options) == 0 && i >= 0 {
			selection.Options = now.cast.Shadows[i].Options
		} else if len(request.Options) == 0 && request.Policy == now.entry.Policy {
			now.choice.Policy = nil
			return now.choice, nil
		}
		return now.choice.WithPolicy(now.entry, selection, ""), nil
	})
}

func (c choosing) shadow(policy string) int {
	return slices.IndexFunc(c.cast.Shadows, func(seat roster.Seat) bool { return seat.Name == policy })
}

func (s *Sidecar) setShadow(ctx context.Context, c caller, request api.SetShadow) (api.Swapped, error) {
	const mostShadows = 8
	return s.choose(ctx, c, request.Topology, func(now choosing) (roster.Choice, error) {
		var shadows []roster.Selection
		for _, seat := range now.cast.Shadows {
			if seat.Name != request.Policy {
				shadows = append(shadows, roster.Selection{Program: roster.Program{Name: seat.Name}, Options: seat.Options})
			}
		}
		switch {
		case request.Remove && now.shadow(request.Policy) < 0:
			return now.choice, badRequest("%.200q is not a shadow of %s", request.Policy, request.Topology)
		case request.Remove:
		case now.cast.Decides(request.Policy):
			return now.choice, badRequest("%s is the policy of %s, and cannot be its shadow too", request.Policy, request.Topology)
		case len(shadows) >= mostShadows:
			return now.choice, badRequest("a topology may have %d shadows", mostShadows)
		default:
			now.plan.Refresh = []string{request.Policy}
			shadows = append(shadows, roster.Selection{Program: roster.Program{Name: request.Policy}, Options: request.Options})
		}
		return now.choice.WithShadows(now.entry, shadows), nil
	})
}

func (s *Sidecar) rollback(ctx context.Context, c caller, request api.Rollback) (api.Swapped, error) {
	return s.choose(ctx, c, request.Topology, func(now choosing) (roster.Choice, error) {
		previous, err := inLoop(ctx, s, func(context.Context) (roster.Selection, error) {
			return s.journal.Record(request.Topology).Previous, nil
		})
		if err == nil && previous.Name == "" {
			err = badRequest("%s has had no other policy to go back to", request.Topology)
		}
		displaced, inUse := now.lineup.Installed[previous.Name]
		if err == nil && !inUse {
			// A file that is gone or unusable displaces nothing.
			displaced, _ = s.library.Install(now.plan.Config.PluginDir, previous.Name)
		}
		return now.choice.WithPolicy(now.entry, previous, displaced.Digest), err
	})
}
