// Package sidecar is Weir's control loop: observe the engine, ask the policies,
// pass their answers through the guard, act, and watch for the effect. It keeps
// no global state, handles no signals and never exits the process.
package sidecar

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc"
	"github.com/sourcegraph/conc/pool"

	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/events"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/recording"
	"github.com/weir-sidecar/weir/sidecar/internal/roster"
	"github.com/weir-sidecar/weir/sidecar/internal/telemetry"
)

// Sidecar manages the topologies of one cluster. Run or Drive may be called once.
type Sidecar struct {
	options Options
	log     *slog.Logger
	events  *events.Hub
	metrics *telemetry.Registry
	library *roster.Library
	idle    roster.Catalogue

	// These may be read from any goroutine.
	status atomic.Pointer[api.Status]
	lineup atomic.Pointer[roster.Lineup]
	gate   atomic.Pointer[gate]
	// refusedFiles holds, by the policy's name, why its new file is not in use.
	refusedFiles sync.Map
	// commands are run by the loop, between cycles, until it has ended.
	commands chan func(context.Context)
	ended    chan struct{}

	// publishing is held to replace the status, which a pause does from outside the loop.
	publishing sync.Mutex
	// acting is held from the last check of the pauses until the engine has answered.
	acting sync.Mutex
	// swapping is held from building the next lineup until the last is retired.
	swapping sync.Mutex

	// The rest is the loop's own.
	config     config.Config
	journal    *journal.Journal
	journalErr error
	recorder   *recording.Writer
	recordErr  error
	look       look
	// realTime is set if a cycle must end before the next is due.
	realTime bool
	// asked are the policies whose answers have yet to come.
	asked   map[*roster.Runner]bool
	answers chan response
	calls   conc.WaitGroup
}

// New checks the options and returns a sidecar that has not started anything.
func New(options Options) (*Sidecar, error) {
	if options.Engine == nil {
		return nil, errors.New("a sidecar needs an engine")
	}
	if err := options.Config.Validate(); err != nil {
		return nil, err
	}
	hub := &events.Hub{}
	s := &Sidecar{
		options: options, config: options.Config, events: hub, metrics: telemetry.New(options.Metrics), journal: journal.InMemory(),
		log:      slog.New(slog.NewMultiHandler(cmp.Or(options.Log, slog.New(slog.DiscardHandler)).Handler(), hub.Handler())),
		commands: make(chan func(context.Context)), ended: make(chan struct{}),
		asked: map[*roster.Runner]bool{}, answers: make(chan response),
	}
	s.library = roster.NewLibrary(options.Builtins, "", s.log)
	s.lineup.Store(&roster.Lineup{})
	s.status.Store(&api.Status{Paused: describePauses(journal.Pauses{}), Warnings: []string{}, Topologies: map[string]api.Topology{}})
	return s, nil
}

// Status returns the state after the latest cycle. The caller must not change it.
func (s *Sidecar) Status() api.Status { return *s.status.Load() }

// Run serves the API and decides at each interval until ctx ends. An engine that
// cannot be reached is tried again at each. Nothing that it starts outlives it.
func (s *Sidecar) Run(ctx context.Context) (err error) {
	defer s.stop()
	// The lock comes first, so that a second sidecar touches nothing of the first's.
	if err := s.openState(); err != nil {
		return err
	}
	server, err := s.listen()
	if err != nil {
		return err
	}
	defer server.close()
	if err := s.startPolicies(ctx); err != nil {
		return err
	}
	s.realTime = true
	s.log.Info("started", "api", server.listener.Addr().String(), "interval", s.config.Interval)

	tasks := pool.New().WithContext(ctx).WithCancelOnError().WithFirstError()
	tasks.Go(server.serve)
	if runner, ok := s.options.Engine.(engine.Runner); ok {
		tasks.Go(func(ctx context.Context) error {
			if err := runner.Run(ctx); ctx.Err() == nil {
				return errors.Join(errors.New("the engine stopped"), err)
			}
			return nil
		})
	}
	for _, task := range []func(context.Context){s.loop, s.watchFiles, s.pushMetrics} {
		tasks.Go(func(ctx context.Context) error {
			task(ctx)
			return nil
		})
	}
	return tasks.Wait()
}

func (s *Sidecar) openState() error {
	opened, err := journal.Open(s.config.StateDir, s.options.Store)
	if err != nil {
		return err
	}
	s.journal, s.library = opened, roster.NewLibrary(s.options.Builtins, filepath.Join(s.config.StateDir, "policies"), s.log)
	s.library.Remember(opened.States)
	if size := s.config.Recording.MaxMB; size > 0 {
		s.recorder = recording.NewWriter(filepath.Join(s.config.StateDir, recording.Folder), int64(size)<<20)
	}
	s.save()
	s.publish(s.Status())
	return nil
}

// stop keeps what the policies have learned, and ends all that was started.
func (s *Sidecar) stop() {
	close(s.ended)
	s.swapping.Lock()
	defer s.swapping.Unlock()
	s.library.Retire(s.lineup.Load(), &roster.Lineup{})
	s.calls.Wait()
	s.metrics.Close()
	s.save()
	err := s.journal.Close()
	if s.recorder != nil {
		err = errors.Join(err, s.recorder.Close())
	}
	if err != nil {
		s.log.Warn("the state directory was not closed cleanly", "cause", err)
	}
}

func (s *Sidecar) loop(ctx context.Context) {
	interval := s.config.Interval
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	// The status and the log carry a cycle's error.
	_ = s.cycle(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case late := <-s.answers:
			delete(s.asked, late.from)
		case command := <-s.commands:
			if command(ctx); s.config.Interval != interval {
				interval = s.config.Interval
				ticker.Reset(interval)
			}
		case <-ticker.C:
			_ = s.cycle(ctx)
		}
	}
}

// inLoop has the loop do some work. Once begun, that no longer depends on the caller.
func inLoop[Answer any](ctx context.Context, s *Sidecar, work func(context.Context) (Answer, error)) (answer Answer, err error) {
	done := make(chan struct{})
	select {
	case <-ctx.Done():
		return answer, ctx.Err()
	case <-s.ended:
		return answer, errStopped
	case s.commands <- func(ctx context.Context) { defer close(done); answer, err = work(ctx) }:
		<-done
		return answer, err
	}
}

var errStopped = errors.New("the sidecar is not running")

// Drive runs cycles one straight after another until more returns false, with no API,
// no state directory and none of the engine's background work. It is for a single look,
// and for an engine whose clock moves when it is observed.
func (s *Sidecar) Drive(ctx context.Context, more func(api.Status) bool) error {
	defer s.stop()
	err := s.startPolicies(ctx)
	for err == nil {
		if err = s.cycle(ctx); err == nil && !more(s.Status()) {
			break
		}
	}
	return err
}
