// Package sidecar is Weir's control loop: observe the engine, ask the policies,
// pass their answers through the guard, act, and watch for the effect. It keeps
// no global state, handles no signals and never exits the process.
package sidecar

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc/pool"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
)

// Options are the parts of a sidecar.
type Options struct {
	Config config.Config
	// Engine is the cluster to manage. Config.Engine is not read.
	Engine engine.Engine
	// Builtins are the policies that the program's main gives [plugins.ServeBuiltin].
	// Only their names are used here: they run in subprocesses like any other.
	Builtins []plugins.Policy
	// Log defaults to no logging.
	Log *slog.Logger
}

// Sidecar manages the topologies of one cluster. Run or Drive may be called once.
type Sidecar struct {
	config   config.Config
	engine   engine.Engine
	log      *slog.Logger
	policies *policySet
	status   atomic.Pointer[api.Status]
	// publishing is held to replace the status, which a pause does from outside the loop.
	publishing sync.Mutex

	journal    *journal.Journal
	journalErr error
	look       look
	// commands are run by the loop, between cycles.
	commands chan func(context.Context)
	// acting is held from the last check of the pauses until the engine has answered.
	acting sync.Mutex
}

// New checks the options and returns a sidecar that has not started anything.
func New(options Options) (*Sidecar, error) {
	if options.Engine == nil {
		return nil, errors.New("a sidecar needs an engine")
	}
	if err := options.Config.Validate(); err != nil {
		return nil, err
	}
	log := options.Log
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	s := &Sidecar{
		config: options.Config, engine: options.Engine, log: log,
		policies: newPolicySet(options.Builtins, log),
		journal:  journal.InMemory(), commands: make(chan func(context.Context)),
	}
	s.status.Store(&api.Status{Paused: describePauses(journal.Pauses{}), Warnings: []string{}, Topologies: map[string]api.Topology{}})
	return s, nil
}

// Status returns the state after the latest cycle. The caller must not change it.
func (s *Sidecar) Status() api.Status { return *s.status.Load() }

// Run serves the API and decides at each interval until ctx ends. An engine that
// cannot be reached is tried again at each. Nothing that it starts outlives it.
func (s *Sidecar) Run(ctx context.Context) (err error) {
	// The lock comes first, so that a second sidecar touches nothing of the first's.
	if err := s.openJournal(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.journal.Close()) }()
	server, err := listen(s.config)
	if err != nil {
		return err
	}
	defer server.close()
	defer s.policies.stop()
	if err := s.policies.start(ctx, &s.config); err != nil {
		return err
	}
	s.log.Info("started", "api", server.listener.Addr().String(), "interval", s.config.Interval)

	tasks := pool.New().WithContext(ctx).WithCancelOnError().WithFirstError()
	tasks.Go(func(ctx context.Context) error { return server.serve(ctx, s) })
	if runner, ok := s.engine.(engine.Runner); ok {
		tasks.Go(func(ctx context.Context) error {
			if err := runner.Run(ctx); ctx.Err() == nil {
				return errors.Join(errors.New("the engine stopped"), err)
			}
			return nil
		})
	}
	tasks.Go(func(ctx context.Context) error {
		s.loop(ctx)
		return nil
	})
	return tasks.Wait()
}

func (s *Sidecar) openJournal() error {
	opened, err := journal.Open(s.config.StateDir)
	if err != nil {
		return err
	}
	s.journal = opened
	s.save()
	s.publish(s.Status())
	return nil
}

func (s *Sidecar) loop(ctx context.Context) {
	ticker := time.NewTicker(s.config.Interval)
	defer ticker.Stop()
	// The status and the log carry a cycle's error.
	_ = s.cycle(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case command := <-s.commands:
			command(ctx)
		case <-ticker.C:
			_ = s.cycle(ctx)
		}
	}
}

// Drive runs cycles one straight after another until more returns false, with no
// API, no journal on the disk and none of the engine's background work. It is for a single look, and for
// an engine whose clock moves when it is observed.
func (s *Sidecar) Drive(ctx context.Context, more func(api.Status) bool) error {
	defer s.policies.stop()
	err := s.policies.start(ctx, &s.config)
	for err == nil {
		if err = s.cycle(ctx); err == nil && !more(s.Status()) {
			break
		}
	}
	return err
}
