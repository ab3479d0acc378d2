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

	"github.com/weir-sidecar/weir/plugins"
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
	*common
	// In a cluster, the sidecar that New returns runs the loop of node scope. For each spell
	// as the leader it makes another, with the loop of topology scope.
	scope   plugins.Scope
	engine  engine.Engine
	library *roster.Library
	idle    roster.Catalogue
	// term is set in a leader.
	term *term

	// These may be read from any goroutine.
	status atomic.Pointer[api.Status]
	lineup atomic.Pointer[roster.Lineup]
	// refusedFiles holds, by the policy's name, why its new file is not in use.
	refusedFiles sync.Map
	held         holdings
	// commands are run by the loop, between cycles, until it has ended.
	commands chan func(context.Context)
	ended    chan struct{}
	end      func()

	// publishing is held to replace the status, which a pause does from outside the loop.
	publishing sync.Mutex
	// acting is held from the last check of the pauses until the engine has answered.
	acting sync.Mutex

	// The rest is the loop's own.
	config     config.Config
	journal    *journal.Journal
	journalErr error
	// unsaved take back the adjustments that have yet to reach the disk, if they cannot.
	unsaved  []func()
	recorder *recording.Writer
	// recording is the frame that is being written.
	recording conc.WaitGroup
	recordErr atomic.Pointer[error]
	look      look
	// firstLook is by the engine's clock.
	firstLook time.Time
	// realTime is set if a cycle must end before the next is due.
	realTime bool
	// asked are the policies whose answers have yet to come.
	asked   map[*roster.Runner]bool
	answers chan response
	calls   conc.WaitGroup
}

// common is what the loops of one process share.
type common struct {
	options Options
	created time.Time
	log     *slog.Logger
	events  *events.Hub
	metrics *telemetry.Registry
	gate    atomic.Pointer[gate]
	// host is the sidecar that New returned. Its journal has the pauses.
	host *Sidecar
	// peers is nil for a sidecar on its own.
	peers *peers
	// These three are taken in this order. reloading is held during a reload, and while a leader's loop is made.
	reloading sync.Mutex
	// building is shared by the swaps that are under way.
	building sync.RWMutex
	// swapping is held while a lineup is put in force.
	swapping sync.Mutex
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
	hub := &events.Hub{}
	c := &common{
		options: options, created: time.Now(), events: hub, metrics: telemetry.New(options.Metrics),
		log: slog.New(slog.NewMultiHandler(cmp.Or(options.Log, slog.New(slog.DiscardHandler)).Handler(), hub.Handler())),
	}
	if c.host = c.newLoop(options.Config, options.Engine); options.Coordinator != nil {
		c.peers = newPeers(c)
		c.host.scope, c.host.engine = plugins.NodeScope, c.peers.localEngine()
	}
	return c.host, nil
}

func (c *common) newLoop(settings config.Config, e engine.Engine) *Sidecar {
	s := &Sidecar{
		common: c, engine: e, config: settings, journal: journal.InMemory(), library: roster.NewLibrary(c.options.Builtins, engine.CapabilitiesOf(c.options.Engine), "", c.log),
		commands: make(chan func(context.Context)), ended: make(chan struct{}),
		asked: map[*roster.Runner]bool{}, answers: make(chan response),
	}
	s.end = sync.OnceFunc(func() { close(s.ended) })
	s.lineup.Store(&roster.Lineup{})
	s.status.Store(emptyStatus())
	return s
}

func emptyStatus() *api.Status {
	return &api.Status{Paused: describePauses(journal.Pauses{}), Warnings: []string{}, Topologies: map[string]api.Topology{}}
}

// Status returns the state after the latest cycle. The caller must not change it. In a
// cluster only the leader's has topologies; the API of any sidecar gives that one.
func (s *Sidecar) Status() api.Status {
	if s.peers != nil {
		return s.peers.status()
	}
	return s.latest()
}

func (s *Sidecar) latest() api.Status { return *s.status.Load() }

func (c *common) pauses() journal.Pauses { return c.host.journal.Pauses() }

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
	tasks := []task{running(s.options.Engine), endless(s.pushMetrics)}
	if s.peers != nil {
		forPeers, err := s.peers.listen()
		if err != nil {
			return err
		}
		defer forPeers.close()
		tasks = s.peers.tasks(forPeers)
	}
	// The API is served first, so that neither a pause nor a liveness probe waits for a policy to start.
	started := make(chan struct{})
	server.handler = afterStart(started, server.handler)
	return runAll(ctx, server.serve, func(ctx context.Context) error {
		takePauseFiles(s)
		if err := s.startPolicies(ctx); err != nil {
			return err
		}
		close(started)
		s.log.Info("started", "api", server.listener.Addr().String(), "dashboard", server.dashboard, "interval", s.config.Interval)
		return s.runWith(ctx, append(tasks, endless(func(ctx context.Context) { watchPauseFiles(ctx, s) }))...)
	})
}

// task runs until its context ends. An error ends the others.
type task func(context.Context) error

func endless(work func(context.Context)) task {
	return func(ctx context.Context) error {
		work(ctx)
		return nil
	}
}

func running(e engine.Engine) task {
	return func(ctx context.Context) error {
		if runner, ok := e.(engine.Runner); ok {
			if err := runner.Run(ctx); ctx.Err() == nil {
				return errors.Join(errors.New("the engine stopped"), err)
			}
		}
		return nil
	}
}

func (s *Sidecar) runWith(ctx context.Context, others ...task) error {
	s.realTime = true
	return runAll(ctx, append(others, endless(s.loop), endless(s.watchFiles))...)
}

func runAll(ctx context.Context, tasks ...task) error {
	running := pool.New().WithContext(ctx).WithCancelOnError().WithFirstError()
	for _, t := range tasks {
		running.Go(t)
	}
	return running.Wait()
}

func (s *Sidecar) openState() (err error) {
	var opened *journal.Journal
	switch dir := s.config.StateDir; s.scope {
	case plugins.NodeScope:
		opened, err = journal.OpenNode(dir)
	case plugins.TopologyScope:
		opened, err = journal.OpenShared(dir, s.term.session)
	default:
		opened, err = journal.Open(dir, s.options.Store)
	}
	if err != nil {
		return err
	}
	s.journal, s.library = opened, roster.NewLibrary(s.options.Builtins, engine.CapabilitiesOf(s.options.Engine), filepath.Join(s.config.StateDir, "policies"), s.log)
	s.library.Remember(opened.States)
	if size := s.config.Recording.MaxMB; size > 0 && s.scope != plugins.NodeScope {
		s.recorder = recording.NewWriter(filepath.Join(s.config.StateDir, recording.Folder), int64(size)<<20)
	}
	s.save()
	s.publish(s.latest())
	return nil
}

// stop keeps what the policies have learned, and ends all that was started.
func (s *Sidecar) stop() {
	s.end()
	s.building.Lock()
	defer s.building.Unlock()
	s.swapping.Lock()
	defer s.swapping.Unlock()
	s.library.Retire(s.lineup.Load(), &roster.Lineup{})
	s.calls.Wait()
	s.metrics.Close()
	s.save()
	err := s.journal.Close()
	if s.recording.Wait(); s.recorder != nil {
		err = errors.Join(err, s.recorder.Close())
	}
	if err != nil {
		s.log.Warn("the state directory was not closed cleanly", "cause", err)
	}
}

func (s *Sidecar) loop(ctx context.Context) {
	// A swap may be waiting for the loop, and another task for that swap.
	defer s.end()
	interval := s.config.Interval
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	if s.term != nil {
		s.peers.awaitHosts(ctx)
	}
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
	if s.peers != nil {
		return errors.New("only a sidecar on its own can be driven")
	}
	err := s.startPolicies(ctx)
	for err == nil {
		if err = s.cycle(ctx); err == nil && !more(s.latest()) {
			break
		}
	}
	return err
}
