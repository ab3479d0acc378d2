package httpapi

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/loop"
	"github.com/weir-sidecar/weir/sidecar/internal/policyset"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

func setPolicy(ctx context.Context, c *call, request api.SetPolicy) (api.Swapped, error) {
	return choose(ctx, c, request.Topology, policyset.SetPolicy(policyRequest(request)))
}

func setShadow(ctx context.Context, c *call, request api.SetShadow) (api.Swapped, error) {
	return choose(ctx, c, request.Topology, policyset.SetShadow(policyRequest(request.SetPolicy), request.Remove))
}

func policyRequest(r api.SetPolicy) policyset.Request {
	return policyset.Request{Policy: r.Policy, Options: r.Options, Reset: r.Reset}
}

func rollBackPolicy(ctx context.Context, c *call, request api.Rollback) (api.Swapped, error) {
	return choose(ctx, c, request.Topology, policyset.RollBack)
}

func choose(ctx context.Context, c *call, name string, chooser policyset.Chooser) (api.Swapped, error) {
	slot := c.loop.Policies()
	if err := c.checkKnown(name, slices.Collect(maps.Keys(slot.Current().Choices))); err != nil {
		return api.Swapped{}, err
	}
	notes, err := slot.Choose(ctx, name, chooser)
	if err != nil {
		return api.Swapped{}, hideOthersFailure(c, name, err)
	}
	set := slot.Current()
	entry, _ := set.Config.For(name)
	assignment := set.For(name, entry)
	answer := api.Swapped{
		Topology: name, Policy: assignment.Main.Name, SHA256: assignment.Main.Digest,
		Options: map[string]any{}, Shadows: []string{}, Notes: append([]string{}, notes...),
	}
	if main := assignment.Main; main.Description != nil {
		answer.Version, answer.Options = main.Description.Version, main.AllOptions
	}
	for _, shadow := range assignment.Shadows {
		answer.Shadows = append(answer.Shadows, shadow.Name)
	}
	return answer, nil
}

// hideOthersFailure keeps from a tenant an error that may be about another's topology.
func hideOthersFailure(c *call, name string, err error) error {
	_, unworkable := errors.AsType[policyset.Unworkable](err)
	own, _ := errors.AsType[policyset.ChoiceError](err)
	if !unworkable || !c.isTenant() || own.Topology == name {
		return err
	}
	c.server.process.Log.Warn("a tenant's choice of policy failed", "tenant", c.tenant, "cause", err)
	return policyset.Unworkable{
		Cause: errors.New("that policy cannot be started just now; the operator's log says why"),
	}
}

// listPolicies describes those that run, and then those that could.
func listPolicies(ctx context.Context, c *call) (api.Policies, error) {
	slot := c.loop.Policies()
	set, refused, list := slot.Current(), slot.RefusedFiles(), []api.Policy{}
	topologies := slices.Sorted(maps.Keys(c.status().Topologies))
	for _, r := range set.Runners() {
		p := describePolicy(r.Program, r.Description)
		describeHealth(&p, r.Health(), set.Config.Interval)
		p.Uses, p.FileError = usesOf(r.Program, set, topologies), refused[r.Name]
		list = append(list, p)
	}
	names, err := slot.Library.Names(set.Config.PluginDir)
	for _, name := range names {
		if slices.ContainsFunc(list, func(p api.Policy) bool { return p.Name == name }) {
			continue
		}
		idle := slot.DescribeIdle(ctx, name)
		p := describePolicy(idle.Program, idle.Description)
		p.Health = "idle"
		if idle.Err != nil {
			p.Health, p.Error = "unusable", idle.Err.Error()
		}
		list = append(list, p)
	}
	if c.isTenant() {
		// The errors of a shared process may be about anyone's topology.
		for i := range list {
			p := &list[i]
			p.Error, p.LastError, p.FileError, p.PID = "", "", "", instrumentation.Maybe[int]{}
		}
	}
	return api.Policies{Policies: list}, err
}

func usesOf(program state.Program, set *policyset.Set, topologies []string) []api.Use {
	uses := []api.Use{}
	for _, name := range topologies {
		entry, _ := set.Config.For(name)
		assignment := set.For(name, entry)
		if assignment.Err == nil && assignment.Main.Program == program {
			uses = append(uses, api.Use{Topology: name, Chosen: assignment.Chosen, Options: assignment.Main.AllOptions})
		}
		for _, also := range assignment.Also {
			if also.Program == program {
				uses = append(uses, api.Use{Topology: name, Options: also.AllOptions})
			}
		}
		for _, shadow := range assignment.Shadows {
			if shadow.Program == program {
				uses = append(uses, api.Use{Topology: name, Shadow: true, Options: shadow.AllOptions})
			}
		}
	}
	return uses
}

func describePolicy(program state.Program, d plugins.Description) api.Policy {
	p := api.Policy{
		Name: program.Name, SHA256: program.Digest, Version: d.Version, Summary: d.Summary,
		Knobs: append([]instrumentation.Knob{}, d.Knobs...), Options: []api.Option{}, Uses: []api.Use{},
	}
	for _, o := range d.Options {
		p.Options = append(p.Options, api.Option{
			Name: o.Name, Kind: string(o.Kind), Default: o.Default, Min: o.Min, Max: o.Max, Summary: o.Summary,
		})
	}
	return p
}

func describeHealth(p *api.Policy, h policyset.Health, interval time.Duration) {
	p.Health, p.Restarts, p.Printed, p.CallSeconds = "healthy", h.Restarts, h.Printed, h.Took.Seconds()
	timeout := loop.PolicyTimeout(interval)
	if h.Failure != nil {
		p.Health, p.Error = "failing", h.Failure.Error()
	} else if h.Took > timeout || !h.Calling.IsZero() && time.Since(h.Calling) > timeout {
		p.Health = "slow"
	}
	if h.LastFailure != nil {
		p.LastError = h.LastFailure.Error()
	}
	if h.PID != 0 {
		p.PID = instrumentation.Known(h.PID)
	}
	if bytes, known := h.Memory.Get(); known {
		p.MemoryMB = instrumentation.Known(float64(bytes) / (1 << 20))
	}
}
