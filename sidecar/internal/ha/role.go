// Package ha gives a sidecar its role: on its own with one loop, or in a cluster. There each sidecar runs a loop
// of node scope, and the leader a second one of topology scope, which it builds anew for each term.
package ha

import (
	"context"
	"errors"
	"net/http"

	"github.com/sourcegraph/conc/pool"

	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/loop"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// Role is a [Standalone] or a [Cluster]. All but Open, Run and Close may be called from any goroutine.
type Role interface {
	// Open takes the state directory, so that a second sidecar touches nothing of the first's.
	Open(ctx context.Context) error
	// Run starts the policies, calls started, and then runs the loops until ctx ends.
	// leaderAPI answers the requests that other sidecars pass on.
	Run(ctx context.Context, leaderAPI http.Handler, started func()) error
	Close()

	// Host returns the loop that runs for as long as the sidecar does.
	Host() *loop.Loop
	// Leader returns the loop that decides for whole topologies, or nil if that is another sidecar's.
	Leader() *loop.Loop
	// FollowerError returns why a sidecar that does not lead hears no leader, or nil.
	FollowerError() error
	// Forward answers a request with the leader's answer. It returns an error only if it has written nothing.
	Forward(w http.ResponseWriter, r *http.Request) error

	// Status is that of the whole cluster, as far as this sidecar has it.
	Status() api.Status
	// TopologyNames returns the topologies that the last leader knew. It is nil outside a cluster.
	TopologyNames() []string
	// HostActions returns what each host has done to a topology by itself.
	HostActions(topology string) []api.Action

	// SetPaused returns once no change that the pause forbids is still being sent.
	SetPaused(ctx context.Context, edit state.PauseEdit) (warnings []string, _ error)
	// Reload has this sidecar read its configuration again, and ReloadOthers all the others.
	Reload(ctx context.Context) (notes []string, _ error)
	ReloadOthers(ctx context.Context) (notes []string, _ error)
}

// Options are what either role needs.
type Options struct {
	Process *loop.Process
	Config  config.Config
	Engine  engine.Engine
	// Reread may be nil.
	Reread func(context.Context) (*config.Config, error)
}

// ErrNoLeader is for a request that only a leader can answer.
var ErrNoLeader = errors.New("no sidecar leads just now")

// task runs until its context ends. An error ends the others.
type task = func(context.Context) error

func asTask(work func(context.Context)) task {
	return func(ctx context.Context) error {
		work(ctx)
		return nil
	}
}

// backgroundWork returns the task of an engine, which may have none.
func backgroundWork(e engine.Engine) task {
	return func(ctx context.Context) error {
		runner, ok := e.(engine.Runner)
		if !ok {
			return nil
		}
		if err := runner.Run(ctx); ctx.Err() == nil {
			return errors.Join(errors.New("the engine stopped"), err)
		}
		return nil
	}
}

// RunAll runs tasks side by side until all have returned. The first error ends the others.
func RunAll(ctx context.Context, tasks ...func(context.Context) error) error {
	running := pool.New().WithContext(ctx).WithCancelOnError().WithFirstError()
	for _, t := range tasks {
		running.Go(t)
	}
	return running.Wait()
}

func warningsOf(e engine.Engine) []string {
	if warner, ok := e.(engine.Warner); ok {
		return warner.Warnings()
	}
	return nil
}

func pushMetrics(process *loop.Process, l *loop.Loop) task {
	return asTask(func(ctx context.Context) { process.Metrics.KeepPushing(ctx, *l.Config(), process.Events) })
}
