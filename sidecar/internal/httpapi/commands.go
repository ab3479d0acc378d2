package httpapi

import (
	"context"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/httpserver"
	"github.com/weir-sidecar/weir/sidecar/internal/loop"
	"github.com/weir-sidecar/weir/sidecar/internal/status"
)

// command has the core review a command, and carry it out.
func command(ctx context.Context, c *call, request control.Request) (api.Scaled, error) {
	return withTopology(ctx, c, request.Topology, func(access loop.Access, _ *control.Topology) (api.Scaled, error) {
		reply := access.Command(request)
		if reply.Invalid != "" {
			return api.Scaled{}, httpserver.BadRequest("%s", reply.Invalid)
		}
		return api.Scaled{Decision: *status.Decision(&reply.Decision), Sent: reply.Sent}, nil
	})
}

// forceableCommand is for a command that takes --force. Its refusal says so if that would pass it.
func forceableCommand(ctx context.Context, c *call, request control.Request) (api.Scaled, error) {
	if request.Force && c.isTenant() {
		return api.Scaled{}, errOperatorOnly
	}
	answer, err := command(ctx, c, request)
	if !c.isTenant() && guard.Forceable(plugins.Reason(answer.Reason)) {
		answer.Forceable, answer.Text = true, answer.Text+" --force passes this."
	}
	return answer, err
}

func scale(ctx context.Context, c *call, request api.Scale) (api.Scaled, error) {
	return forceableCommand(ctx, c, control.Request{
		Topology: request.Topology, DryRun: request.DryRun, Force: request.Force,
		Command: control.Scale{Executors: request.Executors, Workers: request.Workers, Restore: request.Restore},
	})
}

func attach(ctx context.Context, c *call, request api.Attach) (api.Scaled, error) {
	return forceableCommand(ctx, c, control.Request{
		Topology: request.Topology,
		DryRun:   request.DryRun,
		Force:    request.Force,
		Command:  control.Attach{On: !request.Detach},
	})
}

// enable returns the preview with a refusal too.
func enable(ctx context.Context, c *call, request api.Enable) (api.Enabled, error) {
	command := &control.Enable{
		Options: engine.ResubmitOptions{
			Executors: request.Executors, ExtraWorkers: request.ExtraWorkers,
			Include: request.Include, Exclude: request.Exclude,
		},
		Resumes: request.Resumes, Previewed: targetsOf(request.Targets),
	}
	answer, err := forceableCommand(ctx, c, control.Request{
		Topology: request.Topology, DryRun: request.DryRun, Force: request.Force, Command: command,
	})
	if err != nil {
		return api.Enabled{}, err
	}
	return api.Enabled{Scaled: answer, Preview: append([]string{}, command.Preview...)}, nil
}

func activate(ctx context.Context, c *call, request api.Activate) (api.Scaled, error) {
	toggle := control.Activate{On: !request.Deactivate}
	return command(ctx, c, control.Request{Topology: request.Topology, Command: toggle})
}

func approve(ctx context.Context, c *call, request api.Approve) (api.Scaled, error) {
	seen := targetsOf(request.Targets)
	return command(ctx, c, control.Request{Topology: request.Topology, Command: control.Approve{Targets: seen}})
}

func targetsOf(shown []api.Target) (list []instrumentation.Target) {
	for _, t := range shown {
		target := instrumentation.Target{Knob: t.Knob, Subject: t.Subject, From: t.From, To: t.To, Node: t.Node}
		list = append(list, target)
	}
	return list
}

// reset pauses the topology first, so that it stays at its submitted sizes. One that is refused is not paused.
func reset(ctx context.Context, c *call, request api.Reset) (api.Scaled, error) {
	attempt := control.Request{Topology: request.Topology, Force: request.Force, DryRun: true, Command: control.Reset{}}
	answer, err := forceableCommand(ctx, c, attempt)
	refused := len(answer.Targets) == 0 && answer.Reason != string(plugins.Steady)
	if err != nil || refused || request.DryRun {
		return answer, err
	}
	// A tenant's own pause would not do, as the tenant could lift it.
	if pauses := c.server.process.Pauses(); !pauses.All && !slices.Contains(pauses.Topologies, request.Topology) {
		if _, err := pause(ctx, c, api.Pause{Topology: request.Topology}); err != nil {
			return api.Scaled{}, err
		}
	}
	attempt.DryRun = false
	return forceableCommand(ctx, c, attempt)
}

// profile shows a tenant only the nodes of its workers.
func profile(ctx context.Context, c *call, request api.AskProfile) (api.Profile, error) {
	return withTopology(ctx, c, request.Topology, func(access loop.Access, t *control.Topology) (api.Profile, error) {
		if !slices.Contains(t.Knobs, instrumentation.Priority) && t.Phase != instrumentation.Unreadable {
			return api.Profile{}, httpserver.BadRequest("%s has no probe, which it takes to time tuples", t.Name)
		}
		access.Profile(t, request.Afresh)
		return status.Profile(t, slices.DeleteFunc(slices.Clone(access.Nodes()), func(n instrumentation.Node) bool {
			return c.isTenant() &&
				!slices.ContainsFunc(t.Workers, func(w instrumentation.Worker) bool { return w.Node == n.ID })
		})), nil
	})
}
