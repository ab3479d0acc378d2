package httpapi

import (
	"context"
	"maps"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/loop"
	"github.com/weir-sidecar/weir/sidecar/internal/status"
)

func detail(ctx context.Context, c *call, name string) (api.Detail, error) {
	return inLoop(ctx, c, func(access loop.Access) (api.Detail, error) { return describeDetail(c, access, name) })
}

// describeDetail answers while the cluster cannot be read too, with what was last seen.
func describeDetail(c *call, access loop.Access, name string) (api.Detail, error) {
	latest := c.status()
	if err := notReadYet(latest); err != nil {
		return api.Detail{}, err
	}
	shown, seen := latest.Topologies[name]
	t := access.Topology(name)
	if !seen || t == nil {
		return api.Detail{}, unknownTopology(name, slices.Sorted(maps.Keys(latest.Topologies)))
	}
	latest.Topologies = map[string]api.Topology{name: shown}
	goal := describeGoal(t.Entry.Goal)
	out := api.Detail{
		Freshness:  freshness(c, latest),
		Topology:   shown,
		Paused:     latest.Paused.Covers(name),
		Resumable:  canResume(c, name),
		Outlook:    t.Proposal.Outlook,
		Goal:       goal,
		GoalText:   goal.Describe(),
		GoalChosen: c.loop.Policies().Current().Choices[name].Goal != nil,
		Busiest:    busiest(t),
		Policies:   policyDetails(t),
		Previous:   previousPolicy(t),
		Knobs:      status.Knobs(),
		Edges:      []api.Edge{},
		Executors:  []api.ExecutorLoad{},
		Past:       access.Timeline(t),
		Tuning:     access.LatestTuning(t),
	}
	for _, e := range t.Edges {
		edge := api.Edge{From: e.From, To: e.To, Grouping: e.Grouping}
		if !slices.Contains(out.Edges, edge) {
			out.Edges = append(out.Edges, edge)
		}
	}
	for i, component := range t.Components {
		_, measured := shown.Components[i].Busy.Get()
		for _, e := range component.Executors {
			load := api.ExecutorLoad{Component: component.Name, Task: e.FirstTask, Worker: e.Worker, Parked: e.Parked}
			if e.Reading != nil && measured {
				load.Busy = e.Reading.Useful
				load.Saturated = load.Busy.Or(0) >= health.Saturated
			}
			out.Executors = append(out.Executors, load)
		}
	}
	return out, nil
}

// canResume reports whether a topology has a pause of its own that the caller can lift.
func canResume(c *call, name string) bool {
	pauses := c.server.process.Pauses()
	return slices.Contains(pauses.ByTenants, name) || !c.isTenant() && slices.Contains(pauses.Topologies, name)
}

func busiest(t *control.Topology) *api.Busiest {
	sample, known := t.Trend.Recent()
	if !known || !slices.ContainsFunc(sample.Busiest, func(busy float64) bool { return busy > 0 }) {
		return nil
	}
	stage, saturated := sample.Bottleneck(t.Topology)
	return &api.Busiest{Component: stage.Name, Saturated: saturated}
}

func policyDetails(t *control.Topology) map[string]api.PolicyDetail {
	details := map[string]api.PolicyDetail{}
	if !t.Managed {
		return details
	}
	for _, policy := range slices.Concat([]control.Binding{t.Policies.Main}, t.Policies.Also, t.Policies.Shadows) {
		own := api.PolicyDetail{
			Options: map[string]any{}, Defaults: map[string]any{}, Differences: differences(t, policy.Name),
		}
		for name, value := range policy.AllOptions {
			if _, given := policy.Options[name]; given {
				own.Options[name] = value
			} else {
				own.Defaults[name] = value
			}
		}
		details[policy.Name] = own
	}
	return details
}

func differences(t *control.Topology, shadow string) []api.Difference {
	list := []api.Difference{}
	i := slices.IndexFunc(t.Shadows, func(s control.Shadow) bool { return s.Policy == shadow })
	if i < 0 {
		return list
	}
	for _, d := range t.Shadows[i].Differences {
		ofShadow, ofPolicy := status.Decision(&d.Shadow), status.Decision(&d.Policy)
		list = append(list, api.Difference{Shadow: *ofShadow, Policy: *ofPolicy, Cycles: d.Cycles})
	}
	return list
}

func previousPolicy(t *control.Topology) *api.PreviousPolicy {
	previous := t.Record.Previous
	if previous.Name == "" {
		return nil
	}
	out := &api.PreviousPolicy{Name: previous.Name, SHA256: previous.Digest, Options: map[string]any{}}
	maps.Copy(out.Options, previous.Options)
	return out
}
