// Package sidecar is Weir's control loop: observe the engine, ask the policies,
// pass their answers through the guard, act, and watch for the effect. It keeps
// no global state, handles no signals and never exits the process.
package sidecar

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/events"
	"github.com/weir-sidecar/weir/sidecar/internal/ha"
	"github.com/weir-sidecar/weir/sidecar/internal/httpapi"
	"github.com/weir-sidecar/weir/sidecar/internal/loop"
	"github.com/weir-sidecar/weir/sidecar/internal/policyset"
	"github.com/weir-sidecar/weir/sidecar/internal/telemetry"
)

// Sidecar manages the topologies of one cluster. Run or Drive may be called once.
type Sidecar struct {
	options Options
	process *loop.Process
	role    ha.Role
}

// New checks the options and returns a sidecar that has not started anything.
func New(options Options) (*Sidecar, error) {
	switch {
	case options.Engine == nil:
		return nil, errors.New("a sidecar needs an engine")
	case (options.Coordinator == nil) != (options.Config.Cluster == nil):
		return nil, errors.New("a sidecar of a cluster needs both Config.Cluster and a Coordinator")
	case options.Coordinator != nil && options.Store != nil:
		return nil, errors.New("a cluster's journal is with its Coordinator, and cannot be in a Store")
	}
	if err := options.Config.Validate(); err != nil {
		return nil, err
	}
	process := newProcess(options)
	shared := ha.Options{Process: process, Config: options.Config, Engine: options.Engine, Reread: options.Reread}
	if options.Coordinator != nil {
		return &Sidecar{options, process, ha.NewCluster(shared, options.Coordinator)}, nil
	}
	return &Sidecar{options, process, ha.NewStandalone(shared, options.Store)}, nil
}

func newProcess(options Options) *loop.Process {
	log := cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	metrics := telemetry.NewMetrics(options.Metrics)
	launch := policyset.Subprocesses(log)
	if options.InProcess {
		launch = policyset.InProcess(options.Builtins, launch)
	}
	return &loop.Process{
		Builtins: options.Builtins, Capabilities: engine.CapabilitiesOf(options.Engine),
		Gauge: options.Gauge, Prometheus: options.Prometheus, Approve: options.Approve,
		Log: log, Events: &events.Publisher{Log: log, Count: metrics.CountEvent}, Metrics: metrics,
		Policies: &policyset.Manager{}, Launch: launch, Now: time.Now,
	}
}

// Run serves the API and decides at each interval until ctx ends. An engine that
// cannot be reached is tried again at each. Nothing that it starts outlives it.
func (s *Sidecar) Run(ctx context.Context) error {
	defer s.role.Close()
	if err := s.role.Open(ctx); err != nil {
		return err
	}
	server, err := httpapi.Listen(s.process, s.role, &s.options.Config)
	if err != nil {
		return err
	}
	defer server.Close()
	started := func() {
		server.SetStarted()
		s.process.Log.Info("started",
			"api", server.Address(), "dashboard", server.DashboardURL(), "interval", s.options.Config.Interval)
	}
	// The API is served at once, so that neither a pause nor a liveness probe waits for a policy to start.
	return ha.RunAll(ctx, server.Serve, func(ctx context.Context) error {
		return s.role.Run(ctx, server.LeaderHandler(), started)
	})
}

// Drive runs cycles one straight after another until more returns false, with no API,
// no state directory and none of the engine's background work. It is for a single look,
// and for an engine whose clock moves when it is observed.
func (s *Sidecar) Drive(ctx context.Context, more func(api.Status) bool) error {
	defer s.role.Close()
	if s.options.Coordinator != nil {
		return errors.New("only a sidecar on its own can be driven")
	}
	// Nobody reads the metrics of a sidecar that serves nothing.
	s.process.Events.Count = nil
	if err := s.role.Host().Start(ctx); err != nil {
		return err
	}
	return s.role.Host().Drive(ctx, more)
}

// Status returns the state after the latest cycle. The caller must not change it. In a
// cluster only the leader's has topologies; the API of any sidecar gives that one.
func (s *Sidecar) Status() api.Status { return s.role.Status() }

// Reload takes the configuration anew from Options.Reread, while Run runs. All of it
// takes effect between two cycles, or none does. The notes say what became of policies' state.
func (s *Sidecar) Reload(ctx context.Context) (notes []string, err error) { return s.role.Reload(ctx) }
